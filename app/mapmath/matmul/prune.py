"""--no-diagonal, --threshold and --top, for tiles whose sums are final."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mapmath.data.keys import as_text, is_text, locate
from mapmath.data.tile import Tile
from mapmath.errors import InputError


@dataclass(frozen=True)
class Pruning:
    no_diagonal: bool = False
    threshold: float | None = None
    top: int | None = None
    # What the product that is pruned is like:
    zeros: bool = field(default=False, compare=False)  # a zero sum is a value
    rounding: float = field(
        default=0.0, compare=False
    )  # the share by which equal floats may differ
    cosines: bool = field(default=False, compare=False)  # then that share is of 1

    def __post_init__(self) -> None:
        if self.threshold is not None and not math.isfinite(self.threshold):
            raise InputError("The threshold must be a finite number.")
        if self.top is not None and self.top < 1:
            raise InputError("top must be at least 1.")

    def __bool__(self) -> bool:
        return self != Pruning()

    def __call__(self, tile: Tile) -> Tile:
        """Pruning a part of a row loses nothing that pruning the whole row would keep."""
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
            best = _best(i, j, values, self.top, len(tile.rows), self._slack)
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


def _best(
    i: np.ndarray,
    j: np.ndarray,
    values: np.ndarray,
    top: int,
    rows: int,
    slack: Callable[[Any], Any],
) -> np.ndarray:
    """The cells that are among their row's `top` largest: row by row, best first."""
    starts = i.searchsorted(np.arange(rows + 1, dtype=i.dtype))
    counts, candidates = np.diff(starts), np.arange(len(i))
    if len(long := np.flatnonzero(counts > 2 * top)):
        # Cut a row into `top` parts: no winner is below the least of their maxima. That spares
        # the sort nearly all of a long row.
        cuts = starts[long, None] + counts[long, None] * np.arange(top + 1) // top
        maxima = np.maximum.reduceat(np.append(values, 0), cuts.ravel()).reshape(cuts.shape)
        bars = np.full(rows, values.min())
        bars[long] = maxima[:, :top].min(axis=1)
        candidates = np.flatnonzero(values >= np.repeat(bars - slack(bars), counts))
        i, j, values = i[candidates], j[candidates], values[candidates]
    order = np.lexsort((j, ~values if values.dtype.kind == "i" else -values, i))
    ranked = values[order]
    # Neighbours within rounding of each other are a tie, which goes to the lowest column.
    apart = (i[1:] != i[:-1]) | (ranked[1:] < ranked[:-1] - slack(ranked[:-1]))
    if (~apart & (ranked[1:] != ranked[:-1])).any():
        order = order[np.lexsort((j[order], np.append(0, np.cumsum(apart))))]
    return candidates[order[np.arange(len(i)) - i.searchsorted(i) < top]]
