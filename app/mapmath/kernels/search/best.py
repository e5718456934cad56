"""Keeps the cells of a product that pass a threshold and are among their row's n best.

The searches in `dense.py` and `sparse.py` screen cells in float32, compute the few
that may pass in float64, and `offer` them here. Each row has a heap with its worst kept cell on
top, and a bar: no cell below it can be kept. With no n, cells go to a list that the caller drains.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numba
import numpy as np

from mapmath.kernels.scope import Excluded

F = TypeVar("F", bound=Callable[..., Any])
Cells = tuple[np.ndarray, np.ndarray, np.ndarray]  # rows, columns and values, in no order


def compiled(
    *, allocates: bool = False, sums: bool = False, inline: bool = False
) -> Callable[[F], F]:
    """`numba.njit`, cached on disk unless there is no folder that it can write to.

    A function that `allocates` no array skips reference counts, which slow its calls.
    One of `sums` may add in any order, so that it can be vectorised. `inline` spares a
    small one the copying of its tuples of arrays.
    """
    fastmath = {"reassoc", "contract"} if sums else False
    options: dict[str, Any] = {"_nrt": allocates, "fastmath": fastmath, "error_model": "numpy"}
    options["forceinline"] = inline

    def compile(function: F) -> Any:
        try:
            return numba.njit(cache=True, **options)(function)
        except RuntimeError:
            return numba.njit(**options)(function)

    return compile


class Rule(NamedTuple):
    """Which cells are kept."""

    n: int  # for each row; 0 for any number
    least: float  # the threshold, or −inf
    zeros: bool  # a zero is a value
    distances: bool  # a cell is −|x − y|²/2, not x·y
    absolute: float  # values that differ by at most absolute + relative × |value| tie
    relative: float


class Best(NamedTuple):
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
        return cls(rule, excluded, np.full(rows, rule.least), sizes, listed, cols, np.empty(size))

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
    is_zero = abs(value) <= rule.absolute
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
        best.bars[row] = max(rule.least, values[top] - _slack(rule, values[top]))


@compiled(inline=True)
def bisect(ascending: np.ndarray, low: int, high: int, value: int) -> int:
    """The first index from `low` to `high` whose item is at least the value."""
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ascending[middle] < value else (low, middle)
    return low


@compiled()
def _slack(rule: Rule, value: float) -> float:
    return rule.absolute + rule.relative * abs(value)


@compiled()
def _is_worse(rule: Rule, value: float, col: int, other: float, other_col: int) -> bool:
    """Of two values that tie, the one in the higher column is the worse."""
    if abs(value - other) <= _slack(rule, max(value, other)):
        return col > other_col
    return value < other
