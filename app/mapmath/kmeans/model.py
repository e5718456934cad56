"""A model: centres and the space they were found in."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mapmath.data.points import Values
from mapmath.errors import InputError
from mapmath.kmeans.kernel import Finder, squared_distances
from mapmath.kmeans.space import Space


@dataclass(frozen=True)
class Model:
    centers: np.ndarray  # (k, d), in the data's units
    space: Space

    @cached_property
    def finder(self) -> Finder:
        return Finder(self.space.enter(self.centers))

    @property
    def needs_direction(self) -> bool:
        """Whether a row of zeros is a bad row."""
        return self.space.cosine and self.space.scale is None

    def label(self, values: Values) -> tuple[np.ndarray, np.ndarray]:
        """Each row's cluster, and its distance to that centre."""
        points = self.space.enter(values)
        labels, _ = self.finder.nearest(points)
        return labels, self.space.distance(squared_distances(points, self.finder.centers, labels))

    def to_summary(self) -> dict[str, Any]:
        """All of the model but its centres."""
        k, d = self.centers.shape
        return {"kind": "kmeans", "k": k, "dimensions": d, **self.space.to_summary()}

    @classmethod
    def from_summary(cls, centers: np.ndarray, summary: dict[str, Any]) -> Model:
        try:
            return cls(centers, Space.from_summary(summary))
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"The model's summary is damaged: {error}") from None
