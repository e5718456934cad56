"""The best cells of a dense product, which is never built.

Method: rows and columns are scaled to length 1 in float32, and BLAS multiplies one block of each.
While the block of cosines is in the CPU's cache it is scanned against each row's bar, 64 cells at
a time with no branch. A float32 dot product of unit vectors is off by at most (d + 8) × 2⁻²⁴
(Higham, "Accuracy and Stability of Numerical Algorithms", chapter 3). So each cell has bounds.
The n-th best lower bound is the row's bar, and only the cells whose upper bounds reach it in the
end are computed in float64. The result is that of a float64 product.

In X·Xᵀ one block serves both its rows and its columns, which halves the work.

Workspace: a float32 copy of each side, one block, and n cells for each row.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from mapmath.kernels.search.best import Best, Cells, Rule, compiled, offer
from mapmath.kernels.search.lengths import Lengths

_BLOCK = 1024
_RUN = 32


class Vectors(NamedTuple):
    """LEFT's rows, or RIGHT's columns."""

    values: np.ndarray  # (n, d), float32 or float64
    units: np.ndarray  # the same at length 1, in float32
    lengths: Lengths

    @classmethod
    def of(cls, values: np.ndarray, found: Lengths) -> Vectors:
        values = np.require(
            values, np.float32 if values.dtype == np.float32 else np.float64, ["C", "W"]
        )
        units = np.empty(values.shape, np.float32)
        np.multiply(values, found.to_unit[:, None], out=units, casting="same_kind")
        return cls(values, units, found)


def search(left: Vectors, right: Vectors, rule: Rule, excluded: np.ndarray) -> Iterator[Cells]:
    """The cells of left·rightᵀ that the rule keeps. With an n, they all come at once."""
    blocks = [(i, j) for i in _starts(left) for j in _starts(right)]
    return _search_blocks(left, right, rule, excluded, blocks, mirrored=False)


def search_share(
    x: Vectors, rule: Rule, excluded: np.ndarray, task: int, tasks: int
) -> Iterator[Cells]:
    """As `search(x, x)`, for one task's share of the blocks on and above the diagonal."""
    blocks = [(i, j) for i in _starts(x) for j in _starts(x) if i <= j]
    share = blocks[len(blocks) * task // tasks : len(blocks) * (task + 1) // tasks]
    return _search_blocks(x, x, rule, excluded, share, mirrored=True)


def _starts(vectors: Vectors) -> range:
    return range(0, len(vectors.values), _BLOCK)


def _search_blocks(
    left: Vectors,
    right: Vectors,
    rule: Rule,
    excluded: np.ndarray,
    blocks: list[tuple[int, int]],
    mirrored: bool,
) -> Iterator[Cells]:
    room = 3 * _BLOCK**2
    lower, exact = Best.empty(rule, excluded, 0), Best.empty(rule, excluded, room)
    # The candidates are a list of upper bounds, held to the bars that the lower bounds raise.
    candidates = Best.empty(rule._replace(n=0, zeros=True), excluded, room)._replace(
        bars=lower.bars
    )
    buffer = np.empty(_BLOCK**2, np.float32)
    for number, (i, j) in enumerate(blocks, 1):
        rows, cols = left.units[i : i + _BLOCK], right.units[j : j + _BLOCK]
        cosines = buffer[: len(rows) * len(cols)].reshape(len(rows), len(cols))
        np.matmul(rows, cols.T, out=cosines)
        _scan(cosines, (i, j), left, right, lower, candidates, mirrored and i != j)
        is_last = number == len(blocks)
        if is_last or candidates.lacks_room(2 * _BLOCK**2):
            _decide(candidates, left, right, exact)
            if is_last or not rule.n:
                yield exact.drain()


@compiled(allocates=True)
def _scan(
    cosines: np.ndarray,
    corner: tuple[int, int],
    left: Vectors,
    right: Vectors,
    lower: Best,
    candidates: Best,
    mirror: bool,
) -> None:
    """List the cells of a block that may reach their row's bar or, if `mirror`, their column's."""
    top, first = corner
    col_bars = np.full(cosines.shape[1], np.inf, np.float32)
    for c in range(len(col_bars) if mirror else 0):
        col_bars[c] = _screening_bar(lower, first + c, right.lengths, left.lengths)
    error = np.float32((left.values.shape[1] + 16) * 2.0**-24)
    for r in range(len(cosines)):
        place = top + r, first
        _scan_row(
            cosines[r], error, place, col_bars, left.lengths, right.lengths, lower, candidates
        )


@compiled()
def _scan_row(
    cosines: np.ndarray,
    error: np.float32,
    place: tuple[int, int],
    col_bars: np.ndarray,
    left: Lengths,
    right: Lengths,
    lower: Best,
    candidates: Best,
) -> None:
    row, first = place
    length, col_lengths = left.relative[row], right.relative[first:]
    bar = _screening_bar(lower, row, left, right)
    for start in range(0, len(cosines), _RUN):
        stop, hits = min(start + _RUN, len(cosines)), 0
        if stop - start == _RUN:
            for k in range(_RUN):
                at = np.uint64(start + k)
                most = cosines[at] + error
                hits |= (most * col_lengths[at] >= bar) | (most * length >= col_bars[at])
            if not hits:
                continue
        for c in range(start, stop):
            most, col = cosines[c] + error, first + c
            if most * col_lengths[c] >= bar:
                _list(lower, candidates, row, col, cosines[c], error, left.of[row] * right.of[col])
                bar = _screening_bar(lower, row, left, right)
            if most * length >= col_bars[c]:
                _list(lower, candidates, col, row, cosines[c], error, left.of[row] * right.of[col])
                col_bars[c] = _screening_bar(lower, col, right, left)


@compiled()
def _list(
    lower: Best, candidates: Best, row: int, col: int, cosine: Any, error: Any, reach: float
) -> None:
    """List a cell with its upper bound. Its lower bound raises the bar, unless it may be a 0."""
    least, most = (np.float64(cosine) - error) * reach, (np.float64(cosine) + error) * reach
    offer(candidates, row, col, most)
    rule = lower.rule
    if rule.n and (rule.zeros or least > rule.absolute or most < -rule.absolute):
        offer(lower, row, col, least)


@compiled()
def _screening_bar(best: Best, row: int, own: Lengths, others: Lengths) -> np.float32:
    """A row's bar as cosine × relative length, lowered by what float32 could lose."""
    bar, length = best.bars[row], own.of[row]
    if not length:  # its cells are all 0
        return np.float32(-4 if bar <= 0 and best.rule.zeros else 4)
    scaled = min(max(bar / length / others.longest, -4.0), 4.0)
    return np.float32(scaled - 2.0**-21 * abs(scaled) - 1e-37)


@compiled(sums=True)
def _decide(candidates: Best, left: Vectors, right: Vectors, exact: Best) -> None:
    """Offer in float64 the candidates that still reach their bars, and empty their list."""
    for at in range(candidates.sizes[0]):
        row, col = candidates.rows[at], candidates.cols[at]
        if candidates.values[at] >= candidates.bars[row]:
            a, b, total = left.values[row], right.values[col], 0.0
            a_scale, b_scale = left.lengths.scales[row], right.lengths.scales[col]
            for k in range(len(a)):
                total += (np.float64(a[k]) * a_scale) * (np.float64(b[k]) * b_scale)
            offer(exact, row, col, total)
    candidates.sizes[0] = 0
