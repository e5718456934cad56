"""Dense vectors as `dense.py` screens them: at length 1, in float32."""

from __future__ import annotations

from typing import Literal, NamedTuple

import numpy as np

from mapmath.data.arrays import squared_norms, strips
from mapmath.kernels.search.lengths import Lengths


class Vectors(NamedTuple):
    """LEFT's rows, or RIGHT's columns. A cell is about their units' product times their lengths."""

    values: np.ndarray  # (n, d), float32 or float64
    units: np.ndarray
    lengths: Lengths

    @classmethod
    def of(cls, values: np.ndarray, lengths: Lengths) -> Vectors:
        values, units = _as_floats(values), np.empty(values.shape, np.float32)
        np.multiply(values, lengths.to_unit[:, None], out=units, casting="same_kind")
        return cls(values, units, lengths)


class Frame(NamedTuple):
    """Turns distances into products: [x, s, −|x|²/2s] · [y, −|y|²/2s, s] is −|x − y|²/2.

    x and y are taken from an origin among the vectors, and s is their usual distance from it.
    Both keep the rounding small, and so the number of cells that need a second look.
    """

    origin: np.ndarray
    s: float

    @classmethod
    def around(cls, vectors: np.ndarray) -> Frame:
        some = vectors[:: len(vectors) // 255 + 1].astype(np.float64)
        origin = np.median(some, axis=0)
        usual = np.median(np.sqrt(squared_norms(some - origin)))
        return cls(origin, float(max(usual, 1e-4 * np.ptp(some, axis=0).max(), 1e-10)))

    def vectors(self, values: np.ndarray, side: Literal["left", "right"]) -> Vectors:
        (n, d), values = values.shape, _as_floats(values)
        units, lengths = np.empty((n, d + 2), np.float32), np.empty(n)
        for strip in strips(n, d):
            moved = values[strip] - self.origin
            half = squared_norms(moved) / (2 * self.s)
            lengths[strip] = length = np.hypot(np.hypot(half, self.s), np.sqrt(2 * self.s * half))
            ends = np.column_stack([self.s / length, -half / length])
            units[strip, :d] = moved / length[:, None]
            units[strip, d:] = ends if side == "left" else ends[:, ::-1]
        return Vectors(values, units, Lengths.from_norms(lengths, normalize=False))


def _as_floats(values: np.ndarray) -> np.ndarray:
    return np.require(values, np.float32 if values.dtype == np.float32 else np.float64, ["C", "W"])
