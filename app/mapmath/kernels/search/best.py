"""Keeps the cells of a product that pass a threshold and are among their row's n best.

The searches in `dense.py` and `sparse.py` screen cells in float32, compute the few
that may pass in float64, and `offer` them here. Each row has a heap with its worst kept cell on
top, and a bar: no cell below it can be kept. With no n, cells go to a list that the caller drains.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mapmath.kernels.jit import bisect, compiled
from mapmath.kernels.scope import Excluded

Cells = tuple[np.ndarray, np.ndarray, np.ndarray]  # rows, columns and values, in no order


class Rule(NamedTuple):
    """Which cells are kept."""

    n: int  # for each row; 0 for any number
    threshold: float  # or −inf
    zeros: bool  # a zero is a value
    distances: bool  # a cell is −|x − y|²/2, not x·y
    atol: float  # values that differ by at most atol + rtol × |value| tie
    rtol: float


class Best(NamedTuple):
    """A heap of the n best cells for each row or, with no n, one list of cells."""

    rule: Rule
    excluded: Excluded
    bars: np.ndarray  # (rows,)
    sizes: np.ndarray  # (rows,) of the heaps; with no n, (1,) of the list
    rows: np.ndarray  # of the list
    cols: np.ndarray  # the heaps side by side, or the list
    values: np.ndarray

    @classmethod
    def empty(cls, rule: Rule, excluded: Excluded, room: int) -> Best:
        """`room` is the length of the list, if there is no n."""
        rows = excluded.rows
        size = rows * rule.n or room
        sizes = np.zeros(rows if rule.n else 1, np.int64)
        listed, cols = np.empty(0 if rule.n else size, np.int32), np.empty(size, np.int32)
        return cls(
            rule, excluded, np.full(rows, rule.threshold), sizes, listed, cols, np.empty(size)
        )

    def lacks_room(self, cells: int) -> bool:
        """Whether the list must be drained before that many more are offered."""
        return not self.rule.n and self.sizes[0] + cells > len(self.rows)

    def drain(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Take out the kept cells, as rows, columns and values in no order."""
        if self.rule.n:
            kept = np.flatnonzero(np.arange(self.rule.n) < self.sizes[:, None])
            rows = (kept // self.rule.n).astype(np.int32)
        else:
            kept = np.arange(self.sizes[0])
            rows = self.rows[kept]
        self.sizes[:] = 0
        return rows, self.cols[kept], self.values[kept]


@compiled()
def offer(best: Best, row: int, col: int, value: float) -> None:
    """Keep the cell, if the rule allows and it beats the row's worst."""
    rule = best.rule
    is_zero = abs(value) <= rule.atol
    if value < best.bars[row] or (is_zero and not rule.zeros):
        return
    starts, excluded = best.excluded
    at = bisect(excluded, starts[row], starts[row + 1], col)
    if at < starts[row + 1] and excluded[at] == col:
        return
    if not rule.n:
        at = best.sizes[0]
        best.rows[at], best.cols[at], best.values[at] = row, col, value
        best.sizes[0] = at + 1
        return
    cols, values, top, size = best.cols, best.values, row * rule.n, best.sizes[row]
    if size < rule.n:  # sift up from the end
        best.sizes[row], at = size + 1, size
        while at:
            parent = top + (at - 1) // 2
            if not _is_worse(rule, value, col, values[parent], cols[parent]):
                break
            cols[top + at], values[top + at] = cols[parent], values[parent]
            at = parent - top
    elif _is_worse(rule, values[top], cols[top], value, col):  # sift down from the top
        at = 0
        while 2 * at + 1 < size:
            child = top + 2 * at + 1
            if child + 1 < top + size:
                child += _is_worse(
                    rule, values[child + 1], cols[child + 1], values[child], cols[child]
                )
            if not _is_worse(rule, values[child], cols[child], value, col):
                break
            cols[top + at], values[top + at] = cols[child], values[child]
            at = child - top
    else:
        return
    cols[top + at], values[top + at] = col, value
    if best.sizes[row] == rule.n and np.isfinite(values[top]):
        best.bars[row] = max(rule.threshold, values[top] - _slack(rule, values[top]))


@compiled()
def _slack(rule: Rule, value: float) -> float:
    return rule.atol + rule.rtol * abs(value)


@compiled()
def _is_worse(rule: Rule, value: float, col: int, other: float, other_col: int) -> bool:
    """Of two values that tie, the one in the higher column is the worse."""
    if abs(value - other) <= _slack(rule, max(value, other)):
        return col > other_col
    return value < other
