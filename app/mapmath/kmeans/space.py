"""The space in which points are clustered: standardized, normalized, or the data's own."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from mapmath import limits
from mapmath.data.arrays import EPS, Values, dense, narrowed, signed_log, unit_rows


@dataclass(frozen=True)
class Space:
    """Logs of some features, then z-scores if there is a scale, then unit length if cosine.

    Between unit vectors |x − c|² is 2(1 − cos), so every kernel can stay Euclidean.

    Of wide sparse vectors only the `columns` in use are kept. One more column holds the length of
    all the rest, where centres are 0. So distances are as they were, also for new points.
    """

    cosine: bool = False
    offset: np.ndarray | None = None
    scale: np.ndarray | None = None
    columns: np.ndarray | None = None  # of sparse vectors, those in use
    size: int = 0  # of those vectors
    logs: tuple[int, ...] = ()

    def standardized(self, mean: np.ndarray, std: np.ndarray) -> Space:
        """The space of z-scores for that mean and standard deviation. A constant stays as it is."""
        std = np.where(std > 4 * EPS * np.abs(mean), std, 0)  # rounding noise is no spread
        # The last bits of a sum depend on the partitioning; with them gone, the space does not.
        fraction, exponent = np.frexp(np.where(std > 0, std, 1.0))
        grain = np.ldexp(1.0, exponent - 36)
        offset = np.where(std > 0, np.round(mean / grain) * grain, 0.0)
        return replace(self, offset=offset, scale=np.round(fraction * 2.0**36) * grain)

    def transform(self, values: Values) -> Values:
        """Rows in the data's units, as points of this space."""
        if self.logs:
            values = np.array(values, np.float64)
            values[:, self.logs] = signed_log(values[:, self.logs])
        if self.scale is not None:
            values = (dense(values) - self.offset) / self.scale
        values = unit_rows(values) if self.cosine else values
        return values if self.columns is None else narrowed(values, self.columns)

    def inverse_transform(self, centers: np.ndarray) -> Values:
        """Centres of this space, in the data's units: as CSR, if they are too many to be dense."""
        if self.columns is not None:
            narrow = sp.csr_array(centers[:, :-1])
            parts = narrow.data, self.columns[narrow.indices], narrow.indptr
            wide = sp.csr_array(parts, shape=(len(centers), self.size))
            return wide if len(centers) * self.size > limits.CENTER_VALUES else wide.toarray()
        centers = centers.copy() if self.scale is None else centers * self.scale + self.offset
        centers[:, self.logs] = np.sign(centers[:, self.logs]) * np.expm1(
            np.abs(centers[:, self.logs])
        )
        return centers

    def distance(self, squared: np.ndarray) -> np.ndarray:
        return squared / 2 if self.cosine else np.sqrt(squared)

    def inertia(self, squared: np.ndarray) -> np.ndarray:
        return squared / 2 if self.cosine else squared

    def to_summary(self) -> dict[str, Any]:
        z = None
        if self.offset is not None and self.scale is not None:
            z = {"offset": self.offset.tolist(), "scale": self.scale.tolist()}
        return {
            "metric": "cosine" if self.cosine else "euclidean",
            "standardize": z,
            "log": [*self.logs],
        }

    @classmethod
    def from_summary(cls, summary: Mapping[str, Any]) -> Space:
        z = summary["standardize"]
        scaling = (np.array(z["offset"], float), np.array(z["scale"], float)) if z else ()
        return replace(
            cls(summary["metric"] == "cosine", *scaling), logs=(*summary.get("log", ()),)
        )
