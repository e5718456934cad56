"""The best cells of a dense product, which is never built.

Method: rows and columns are scaled to length 1 in float32, and BLAS multiplies one block of each.
While the block of cosines is in the CPU's cache it is scanned against each row's bar, 32 cells at
a time with no branch. A float32 dot product of unit vectors is off by at most d × 2⁻²⁴
(Higham, "Accuracy and Stability of Numerical Algorithms", chapter 3), and 16 × 2⁻²⁴ more covers
the scaling. So each cell has bounds.
The n-th best lower bound is the row's bar, and only the cells whose upper bounds reach it in the
end are computed in float64. The result is that of a float64 product.

Distances are screened as products (see `Frame`), and computed from direct differences.

In X·Xᵀ one block serves both its rows and its columns, which halves the work.

Workspace: a float32 copy of each side, one block, and n cells for each row.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from mapmath.kernels.jit import compiled
from mapmath.kernels.scope import Excluded, Visits
from mapmath.kernels.search.best import Best, Cells, Rule, offer
from mapmath.kernels.search.dense_vectors import Vectors
from mapmath.kernels.search.lengths import Lengths

_BLOCK = 1024
_RUN = 32
_FEW = 128  # so many visits, or columns, share a block even if they have little in common


class _Block(NamedTuple):
    visits: Visits
    first: int  # column
    stop: int
    mirror: bool = False  # it also stands for its transpose


def search(
    left: Vectors, right: Vectors, rule: Rule, excluded: Excluded, visits: Visits
) -> Iterator[Cells]:
    """The visited cells of left·rightᵀ that the rule keeps. With an n, they all come at once."""
    return _search_blocks(left, right, rule, excluded, _blocks(visits))


def search_share(
    left: Vectors, right: Vectors, rule: Rule, excluded: Excluded, task: int, tasks: int
) -> Iterator[Cells]:
    """As `search` of a symmetric product, for a share of the blocks on and above its diagonal."""
    count = len(left.values)
    everything, side = Visits.everything(count, count), -(-count // _BLOCK)
    corners = np.array_split(np.column_stack(np.triu_indices(side)), tasks)[task] * _BLOCK

    def blocks() -> Iterator[_Block]:
        for top in np.unique(corners[:, 0]).tolist():
            visits = everything.select(slice(top, top + _BLOCK))
            for first in corners[corners[:, 0] == top, 1].tolist():
                yield _Block(visits, first, min(first + _BLOCK, count), mirror=first != top)

    return _search_blocks(left, right, rule, excluded, blocks())


def _blocks(visits: Visits) -> Iterator[_Block]:
    """Blocks that cover the visits. Each has a run of them with the same first column, or a few."""
    starts, at = visits.starts, 0
    changes = np.append(np.flatnonzero(np.diff(starts)) + 1, len(starts))
    while at < len(starts):
        ahead = starts[at : at + _FEW]
        near = np.abs(ahead - ahead[0]) < _FEW
        least = at + (len(near) if near.all() else int(near.argmin()))
        end = min(int(changes[changes.searchsorted(least)]), at + _BLOCK)
        run, at = visits.select(slice(at, end)), end
        stop = int(run.stops.max())
        for first in range(int(run.starts.min()), stop, _BLOCK):
            yield _Block(run, first, min(first + _BLOCK, stop))


def _search_blocks(
    left: Vectors, right: Vectors, rule: Rule, excluded: Excluded, blocks: Iterable[_Block]
) -> Iterator[Cells]:
    room = 3 * _BLOCK**2
    lower, exact = Best.empty(rule, excluded, 0), Best.empty(rule, excluded, room)
    # The candidates are a list of upper bounds, held to the bars that the lower bounds raise.
    candidates = Best.empty(rule._replace(n=0, zeros=True), excluded, room)._replace(
        bars=lower.bars
    )
    buffer, visits = np.empty(_BLOCK**2, np.float32), None
    for block in blocks:
        if block.visits is not visits:
            visits, rows = block.visits, left.units.take(block.visits.rows, axis=0)
        cols = right.units[block.first : block.stop]
        cosines = buffer[: len(rows) * len(cols)].reshape(len(rows), len(cols))
        np.matmul(rows, cols.T, out=cosines)
        _scan(
            cosines, block, np.full(len(cols), np.inf, np.float32), left, right, lower, candidates
        )
        if candidates.lacks_room(2 * _BLOCK**2):
            _decide(candidates, left, right, exact)
            if not rule.n:
                yield exact.drain()
    _decide(candidates, left, right, exact)
    yield exact.drain()


@compiled()
def _scan(
    cosines: np.ndarray,
    block: _Block,
    col_bars: np.ndarray,
    left: Vectors,
    right: Vectors,
    lower: Best,
    candidates: Best,
) -> None:
    """List the cells of a block that may reach their row's bar or, if mirrored, their column's."""
    visits, first = block.visits, block.first
    for c in range(len(col_bars) if block.mirror else 0):
        col_bars[c] = _screening_bar(lower, first + c, right.lengths, left.lengths)
    error = np.float32((left.units.shape[1] + 16) * 2.0**-24)
    for v in range(len(cosines)):
        low, high = max(visits.starts[v] - first, 0), max(visits.stops[v] - first, 0)
        place, lengths = (visits.rows[v], first + low), (left.lengths, right.lengths)
        _scan_row(cosines[v, low:high], error, place, col_bars[low:], lengths, lower, candidates)


@compiled(inline=True)
def _scan_row(
    cosines: np.ndarray,
    error: np.float32,
    place: tuple[int, int],
    col_bars: np.ndarray,
    lengths: tuple[Lengths, Lengths],
    lower: Best,
    candidates: Best,
) -> None:
    (row, first), (left, right) = place, lengths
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
                _list(
                    lower,
                    candidates,
                    row,
                    col,
                    cosines[c],
                    error,
                    left.norms[row] * right.norms[col],
                )
                bar = _screening_bar(lower, row, left, right)
            if most * length >= col_bars[c]:
                _list(
                    lower,
                    candidates,
                    col,
                    row,
                    cosines[c],
                    error,
                    left.norms[row] * right.norms[col],
                )
                col_bars[c] = _screening_bar(lower, col, right, left)


@compiled(inline=True)
def _list(
    lower: Best, candidates: Best, row: int, col: int, cosine: Any, error: Any, reach: float
) -> None:
    """List a cell with its upper bound. Its lower bound raises the bar, unless it may be a 0."""
    least, most = (np.float64(cosine) - error) * reach, (np.float64(cosine) + error) * reach
    offer(candidates, row, col, most)
    rule = lower.rule
    if rule.n and (rule.zeros or least > rule.atol or most < -rule.atol):
        offer(lower, row, col, least)


@compiled(inline=True)
def _screening_bar(best: Best, row: int, own: Lengths, others: Lengths) -> np.float32:
    """A row's bar as cosine × relative length, lowered by what float32 could lose."""
    bar, length = best.bars[row], own.norms[row]
    if not length:  # its cells are all 0
        return np.float32(-4 if bar <= 0 and best.rule.zeros else 4)
    scaled = min(max(bar / length / others.longest, -4.0), 4.0)
    return np.float32(scaled - 2.0**-21 * abs(scaled) - 1e-37)


@compiled(reassociate=True)
def _decide(candidates: Best, left: Vectors, right: Vectors, exact: Best) -> None:
    """Offer in float64 the candidates that still reach their bars, and empty their list."""
    for at in range(candidates.sizes[0]):
        row, col = candidates.rows[at], candidates.cols[at]
        if candidates.values[at] >= candidates.bars[row]:
            a, b, total = left.values[row], right.values[col], 0.0
            a_scale, b_scale = left.lengths.scales[row], right.lengths.scales[col]
            if exact.rule.distances:
                for k in range(len(a)):
                    total -= 0.5 * (np.float64(a[k]) - np.float64(b[k])) ** 2
            else:
                for k in range(len(a)):
                    total += (np.float64(a[k]) * a_scale) * (np.float64(b[k]) * b_scale)
            offer(exact, row, col, total)
    candidates.sizes[0] = 0
