"""--no-diagonal, --threshold and --top, for tiles whose sums are final."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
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
    zeros: bool = field(default=False, compare=False)  # a zero sum is a value
    rounding: float = field(default=0.0, compare=False)  # equal floats may differ by this share
    cosines: bool = field(default=False, compare=False)  # then that share is of 1

    def __post_init__(self) -> None:
        if self.threshold is not None and not math.isfinite(self.threshold):
            raise InputError("The threshold must be a finite number.")
        if self.top is not None and self.top < 1:
            raise InputError("top must be at least 1.")

    def __bool__(self) -> bool:
        return self.no_diagonal or self.threshold is not None or self.top is not None

    def __call__(self, tile: Tile) -> Tile:
        """The tile's entries that pass. A part of a row keeps all that the whole row would."""
        if not self:
            return tile
        i, j, values = tile.codes()
        kept = np.ones(len(values), bool) if self.zeros else values != 0
        if self.no_diagonal:
            kept &= _diagonal(tile)[i] != j
        if self.threshold is not None:
            kept &= values >= _least(self.threshold - self._slack(self.threshold), values)
        i, j, values = i[kept], j[kept], values[kept]
        if self.top is not None:
            best = top_n(i, j, values, self.top, self._slack)
            i, j, values = i[best], j[best], values[best]
        return Tile.in_row_order(tile.rows, tile.cols, i, j, values)

    def _slack(self, values: Any) -> Any:
        """How far below each value another may lie and still be equal to it."""
        return self.rounding and self.rounding * (1 if self.cosines else abs(values))


def _least(threshold: float, values: np.ndarray) -> float:
    """Integers are compared as integers, where a float could not tell neighbours apart."""
    return (
        math.ceil(threshold) if values.dtype.kind == "i" and abs(threshold) < 2**63 else threshold
    )


def _diagonal(tile: Tile) -> np.ndarray:
    """For each row, the column that has the same key, or −1."""
    if is_text(tile.rows) == is_text(tile.cols):
        return locate(tile.rows, tile.cols).astype(np.int32)
    order = np.argsort(cols := as_text(tile.cols))
    return np.append(order, -1)[locate(as_text(tile.rows), cols[order])]
