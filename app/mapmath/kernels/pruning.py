"""--no-diagonal, --threshold and --top: what they mean, and how they apply to finished sums."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from mapmath.data.keys import as_text, is_text, locate
from mapmath.data.tile import Tile
from mapmath.errors import InputError
from mapmath.kernels.top_n import top_n


@dataclass(frozen=True)
class Pruning:
    no_diagonal: bool = False
    threshold: float | None = None
    top: int | None = None
    # What the product that is pruned is like:
    zeros: bool = False  # a zero sum is a value
    rounding: float = 0.0  # equal floats may differ by this share
    cosines: bool = False  # then that share is of 1

    def __post_init__(self) -> None:
        if self.threshold is not None and not math.isfinite(self.threshold):
            raise InputError("The threshold must be a finite number.")
        if self.top is not None and self.top < 1:
            raise InputError("top must be at least 1.")

    def __bool__(self) -> bool:
        return self.no_diagonal or self.by_value

    @property
    def by_value(self) -> bool:
        return self.threshold is not None or self.top is not None

    @property
    def least(self) -> float:
        """The lowest value that reaches the threshold."""
        return -math.inf if self.threshold is None else self.threshold - self.slack(self.threshold)

    def diagonal(self, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        """For each row key, the index of the column that is never kept, or −1."""
        if not self.no_diagonal:
            return np.full(len(rows), -1, np.int32)
        if is_text(rows) == is_text(cols):
            return locate(rows, cols).astype(np.int32)
        order = np.argsort(cols := as_text(cols))
        return np.append(order, -1)[locate(as_text(rows), cols[order])].astype(np.int32)

    def __call__(self, tile: Tile) -> Tile:
        """The tile's entries that pass. A part of a row keeps all that the whole row would."""
        if not self:
            return tile
        i, j, values = tile.codes()
        kept = np.ones(len(values), bool) if self.zeros else values != 0
        if self.no_diagonal:
            kept &= self.diagonal(tile.rows, tile.cols)[i] != j
        if self.threshold is not None:
            # Integers are compared as integers, where a float could not tell neighbours apart.
            exact = values.dtype.kind == "i" and abs(self.least) < 2**63
            kept &= values >= (math.ceil(self.least) if exact else self.least)
        i, j, values = i[kept], j[kept], values[kept]
        if self.top is not None:
            best = top_n(i, j, values, self.top, self.slack)
            i, j, values = i[best], j[best], values[best]
        return Tile.in_row_order(tile.rows, tile.cols, i, j, values)

    def slack(self, values: Any) -> Any:
        """How far below each value another may lie and still be equal to it."""
        return self.rounding and self.rounding * (1 if self.cosines else abs(values))


def rounding_of_sums(terms: int) -> float:
    """The share by which two float sums of so many terms may differ, though they are equal."""
    return 2.0**-52 * min(terms + 8, 4096)
