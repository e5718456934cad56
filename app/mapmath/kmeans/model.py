"""A model, which is centres and the space they were found in; and how it divides some points."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from mapmath.data.arrays import Values, dense
from mapmath.data.encoding import Encoding
from mapmath.data.points import Block, Points
from mapmath.errors import InputError
from mapmath.kernels.cluster_sums import ClusterSums
from mapmath.kernels.nearest import NearestCenter, squared_distances
from mapmath.kmeans.bounds.lloyd import Bounded
from mapmath.kmeans.space import Space
from mapmath.kmeans.step import step


@dataclass(frozen=True)
class Model:
    centers: Values  # (k, d), in the data's units; CSR only if they are too many to be dense
    space: Space
    encoding: Encoding = field(default_factory=Encoding)  # from rows as they are read, to features

    @property
    def k(self) -> int:
        return self.centers.shape[0]

    @cached_property
    def nearest(self) -> NearestCenter:
        return NearestCenter(dense(self.space.transform(self.centers)))

    @property
    def needs_direction(self) -> bool:
        """Whether a row of zeros is a bad row."""
        return self.space.cosine and self.space.scale is None

    def label(self, values: Values, distances: bool = True) -> tuple[np.ndarray, ...]:
        """Each row's cluster and, if asked for, its distance to that centre."""
        points = self.space.transform(values)
        labels, _ = self.nearest.find(points)
        if not distances:
            return (labels,)
        return labels, self.space.distance(squared_distances(points, self.nearest.centers, labels))

    def label_as_read(self, block: Block, bounded: Bounded | None = None) -> tuple[np.ndarray, ...]:
        """As `label`, for rows that are not yet encoded. The training rows may be `bounded`."""
        block = replace(block, values=self.encoding(block.values))
        if bounded is None or not len(block):
            return self.label(block.values)
        labels, points = bounded.labels(block), self.space.transform(block.values)
        return labels, self.space.distance(squared_distances(points, self.nearest.centers, labels))

    def sample_labels(self, values: Values, bounded: Bounded | None) -> np.ndarray:
        """The clusters of a sample of the encoded training rows."""
        return bounded.sample_labels(values) if bounded else self.label(values, distances=False)[0]

    @property
    def format_version(self) -> int:
        """The oldest that can hold it."""
        return 2 if self.encoding or self.space.logs or sp.issparse(self.centers) else 1

    def to_summary(self) -> dict[str, Any]:
        """What `_summary.json` stores of the model: everything except its centres."""
        k, d = self.centers.shape
        preparation = {**self.encoding.to_summary(), **self.space.to_summary()}
        return {"kind": "kmeans", "k": k, "dimensions": d, **preparation}

    @classmethod
    def from_summary(cls, centers: Values, summary: dict[str, Any]) -> Model:
        try:
            space, encoding = Space.from_summary(summary), Encoding.from_summary(summary)
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"The model's summary is damaged: {error}") from None
        if sp.issparse(centers):
            space = replace(space, columns=np.unique(centers.indices), size=centers.shape[1])
        return cls(centers, space, encoding)


@dataclass(frozen=True)
class Measures:
    sizes: np.ndarray  # (k,) rows
    cluster_inertia: np.ndarray  # (k,)

    @classmethod
    def of(cls, sums: ClusterSums, space: Space) -> Measures:
        return cls(sums.sizes, space.inertia(np.maximum(sums.inertia, 0)))

    @property
    def inertia(self) -> float:
        return float(self.cluster_inertia.sum())

    def to_summary(self) -> dict[str, Any]:
        return {
            "rows": int(self.sizes.sum()),
            "inertia": self.inertia,
            "sizes": self.sizes.tolist(),
            "cluster_inertia": self.cluster_inertia.tolist(),
        }


def measure(points: Points, model: Model, order: np.ndarray | None = None) -> Measures:
    """Each cluster's size and inertia under the very centres that the model stores: one pass."""
    return Measures.of(step(points, model.nearest.centers, model.space, order), model.space)
