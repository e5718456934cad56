"""The best cells of a sparse product, which is never built.

Method: Gustavson's row-by-row product (1978) in float32, on one band of columns at a time so that
the sums stay in the CPU's first cache.

A row's commonest keys make most of its terms. By Cauchy-Schwarz they add to a cell at most the
row's length over those keys, times the column's. So they are left out while their length is a
fraction of the row's bar, and a cell is screened with that bound in their place (Bayardo, Ma and
Srikant's AllPairs, 2007; Anastasiu and Karypis' L2AP, 2014). The cells that pass are computed in
float64, so the result is that of a float64 product.

For distances nothing is left out, and a sum is screened less half of both squared lengths.

Workspace: RIGHT's `Index`, one band of sums, and n cells for each row.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from mapmath.kernels.jit import bisect, compiled
from mapmath.kernels.scope import Excluded, Visits
from mapmath.kernels.search.best import Best, Cells, Rule, offer
from mapmath.kernels.search.lengths import Lengths
from mapmath.kernels.search.sparse_index import LEVELS, RUN, Band, Index, Vectors

_LEFT_OUT = 0.62  # of the bar; with more, too many cells have to be computed in float64
_TINY = np.float32(1e-30)


class _Row(NamedTuple):
    """One row's search in one band. Sums are in units of `reach`, the most that a cell can be."""

    number: int
    cols: tuple[int, int]  # those of the band that it visits
    ranks: np.ndarray
    reach: float
    error: float  # of a float32 sum
    left_out: np.float32  # the length of the common keys, in the row of length 1
    common: np.ndarray  # and theirs in each column
    spread: np.ndarray  # the whole row in float64, by rank


def search(
    left: sp.csr_array,
    lengths: Lengths,
    right: Index,
    rule: Rule,
    excluded: Excluded,
    visits: Visits,
) -> Iterator[Cells]:
    """The visited cells of left·right that the rule keeps. With an n, they all come at once."""
    rows, width = Vectors.of(left, right.ranks, lengths), right.bands[0].common.shape[1]
    best = Best.empty(rule, excluded, 2 * max(width, 1 << 19))
    sums, spread = np.zeros(width, np.float32), np.zeros(len(right.ranks))
    for band in right.bands:
        waiting = visits.select((visits.starts < band.first + width) & (visits.stops > band.first))
        while len(waiting.rows):
            if best.lacks_room(width):
                yield best.drain()
            done = _search_band(rows, waiting, right.columns, band, sums, spread, best)
            waiting = waiting.select(slice(done, None))
    yield best.drain()


@compiled()
def _search_band(
    rows: Vectors,
    visits: Visits,
    columns: Vectors,
    band: Band,
    sums: np.ndarray,
    spread: np.ndarray,
    best: Best,
) -> int:
    """Offer the visited cells of one band. Returns the visit at which the list ran out of room."""
    for visit in range(len(visits.rows)):
        number = visits.rows[visit]
        if not best.rule.n and best.sizes[0] + len(sums) > len(best.rows):
            return visit
        begin, end = rows.starts[number], rows.starts[number + 1]
        ranks, values = rows.ranks[begin:end], rows.values[begin:end]
        to_unit, length = rows.lengths.to_unit[number], rows.lengths.norms[number]
        reach = length * columns.lengths.longest
        if not reach:
            continue
        low, high = visits.starts[visit] - band.first, visits.stops[visit] - band.first
        cols = max(low, 0), min(high, len(sums))
        # The bar of a distance is below 0, so nothing is left out.
        skipped, left_out, level = _common_keys(ranks, values, to_unit, best.bars[number] / reach)
        terms = _accumulate(ranks[skipped:], values[skipped:], to_unit, band, cols, sums)
        if not terms:
            continue
        for at in range(len(ranks)):
            spread[ranks[at]] = values[at] * rows.lengths.scales[number]
        error, common = (len(ranks) + 16) * 2.0**-23, band.common[level]
        row = _Row(number, cols, ranks, reach, error, np.float32(left_out), common, spread)
        is_crowded = 16 * terms > cols[1] - cols[0]
        if best.rule.distances:
            _offer_distances(row, length, columns, band, sums, best)
        elif is_crowded:
            _offer_by_scan(row, columns, band, sums, best)
        # Under a bar of 0 or less, sums of 0 count too, where the row met the column.
        if not best.rule.distances and (not is_crowded or _bar(row, best) < _TINY):
            _offer_by_postings(row, ranks[skipped:], columns, band, sums, best)
        _clear(ranks[skipped:], band, cols, sums, is_crowded)
        for rank in ranks:
            spread[rank] = 0
    return len(visits.rows)


@compiled(inline=True)
def _postings(band: Band, rank: int, cols: tuple[int, int]) -> tuple[np.uint64, np.uint64]:
    """Where a key's entries in those columns lie."""
    low, high = int(np.int64(band.starts[rank])), int(np.int64(band.starts[rank + 1]))
    if cols[0]:
        low = bisect(band.cols, low, high, cols[0])
    if low < high and band.cols[high - 1] >= cols[1]:
        high = bisect(band.cols, low, high, cols[1])
    return np.uint64(low), np.uint64(high)


@compiled()
def _clear(
    ranks: np.ndarray, band: Band, cols: tuple[int, int], sums: np.ndarray, is_crowded: bool
) -> None:
    if is_crowded:
        for col in range(np.uint64(cols[0]), np.uint64(cols[1])):
            sums[col] = 0
        return
    for rank in ranks:
        low, high = _postings(band, rank, cols)
        for at in range(low, high):
            sums[band.cols[at]] = 0


@compiled()
def _common_keys(
    ranks: np.ndarray, values: np.ndarray, to_unit: float, bar: float
) -> tuple[int, float, int]:
    """How many of a row's keys to leave out, their length, and the level that covers them."""
    allowed, squares, count, level = (_LEFT_OUT * max(bar, 0.0)) ** 2, 0.0, 0, 0
    while count < len(values) and squares + (values[count] * to_unit) ** 2 < allowed:
        squares += (values[count] * to_unit) ** 2
        count += 1
    while count and level < LEVELS - 1 and ranks[count - 1] >= 1 << level:
        level += 1
    return count, np.sqrt(squares), level


@compiled()
def _accumulate(
    ranks: np.ndarray,
    values: np.ndarray,
    to_unit: float,
    band: Band,
    cols: tuple[int, int],
    sums: np.ndarray,
) -> int:
    """Add those keys' terms to the sums. Returns how many there were."""
    terms = 0
    for key in range(len(ranks)):
        unit = np.float32(values[key] * to_unit)
        low, high = _postings(band, ranks[key], cols)
        terms += int(np.int64(high - low))
        for at in range(low, high):
            sums[band.cols[at]] += unit * band.values[at]
    return terms


@compiled(inline=True)
def _bar(row: _Row, best: Best) -> np.float32:
    return np.float32(best.bars[row.number] / row.reach - row.error)


@compiled()
def _offer_by_scan(row: _Row, columns: Vectors, band: Band, sums: np.ndarray, best: Best) -> None:
    """Look at every visited column, a run at a time, for positive bounds that reach the bar."""
    bar = max(_bar(row, best), _TINY)
    low, high = row.cols
    for start in range(low - low % RUN, high, RUN):
        hits = 0
        for k in range(RUN):
            at = np.uint64(start + k)
            hits |= sums[at] + row.left_out * row.common[at] >= bar
        for col in range(max(start, low), min(start + RUN, high) if hits else 0):
            if sums[col] + row.left_out * row.common[col] >= bar:
                _offer_exact(row, columns, band.first + col, best)
                sums[col], bar = np.nan, max(_bar(row, best), _TINY)  # NaN passes no later test


@compiled()
def _offer_by_postings(
    row: _Row, ranks: np.ndarray, columns: Vectors, band: Band, sums: np.ndarray, best: Best
) -> None:
    """Look only at the columns that have one of those keys."""
    bar = _bar(row, best)
    for rank in ranks:
        low, high = _postings(band, rank, row.cols)
        for at in range(low, high):
            col = band.cols[at]
            if sums[col] + row.left_out * row.common[col] >= bar:
                _offer_exact(row, columns, band.first + col, best)
                sums[col], bar = np.nan, _bar(row, best)


@compiled(inline=True)
def _offer_exact(row: _Row, columns: Vectors, col: int, best: Best) -> None:
    total, scale = 0.0, columns.lengths.scales[col]
    for at in range(columns.starts[col], columns.starts[col + 1]):
        total += row.spread[columns.ranks[at]] * (columns.values[at] * scale)
    offer(best, row.number, col, total)


@compiled()
def _offer_distances(
    row: _Row, length: float, columns: Vectors, band: Band, sums: np.ndarray, best: Best
) -> None:
    """As `_offer_by_postings`, for −|x − y|²/2."""
    for key in row.ranks:
        low, high = _postings(band, key, row.cols)
        for at in range(low, high):
            col = band.cols[at]
            halves = (length**2 + columns.lengths.norms[band.first + col] ** 2) / 2
            most = (sums[col] + row.error) * row.reach - halves * (1 - row.error)
            if most >= best.bars[row.number]:
                offer(best, row.number, band.first + col, _distance(row, columns, band.first + col))
            sums[col] = np.nan


@compiled()
def _distance(row: _Row, columns: Vectors, col: int) -> float:
    """−|x − y|²/2 by direct differences. Both have their keys in order of rank."""
    total, own = 0.0, 0
    for at in range(columns.starts[col], columns.starts[col + 1]):
        rank = columns.ranks[at]
        total += (row.spread[rank] - columns.values[at]) ** 2
        while own < len(row.ranks) and row.ranks[own] <= rank:
            total += row.spread[row.ranks[own]] ** 2 if row.ranks[own] < rank else 0
            own += 1
    for rank in row.ranks[own:]:
        total += row.spread[rank] ** 2
    return -total / 2
