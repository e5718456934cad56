"""The best cells of a sparse product, which is never built.

Method: Gustavson's row-by-row product (1978) in float32, on one band of columns at a time so that
the sums stay in the CPU's first cache.

A row's commonest keys make most of its terms. By Cauchy-Schwarz they add to a cell at most the
row's length over those keys, times the column's. So they are left out while their length is a
fraction of the row's bar, and a cell is screened with that bound in their place (Bayardo, Ma and
Srikant's AllPairs, 2007; Anastasiu and Karypis' L2AP, 2014). The cells that pass are computed in
float64, so the result is that of a float64 product.

Workspace: RIGHT's `Index`, one band of sums, and n cells for each row.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from mapmath.kernels.search.best import Best, Cells, Rule, compiled, offer
from mapmath.kernels.search.lengths import Lengths
from mapmath.kernels.search.sparse_index import LEVELS, RUN, Band, Index, Vectors

_LEFT_OUT = 0.62  # of the bar; with more, too many cells have to be computed in float64
_TINY = np.float32(1e-30)


class _Row(NamedTuple):
    """One row's search in one band. Sums are in units of `reach`, the most that a cell can be."""

    number: int
    reach: float
    error: float  # of a float32 sum
    left_out: np.float32  # the length of the common keys, in the row of length 1
    common: np.ndarray  # and theirs in each column
    spread: np.ndarray  # the whole row in float64, by rank


def search(
    left: sp.csr_array, found: Lengths, right: Index, rule: Rule, excluded: np.ndarray
) -> Iterator[Cells]:
    """The cells of left·right that the rule keeps. With an n, they all come at once."""
    rows, width = Vectors.of(left, right.ranks, found), right.bands[0].common.shape[1]
    best = Best.empty(rule, excluded, 2 * max(width, 1 << 19))
    sums, spread = np.zeros(width, np.float32), np.zeros(len(right.ranks))
    for band in right.bands:
        row = 0
        while row < len(excluded):
            if best.lacks_room(width):
                yield best.drain()
            row = _search_band(rows, row, right.columns, band, sums, spread, best)
    yield best.drain()


@compiled()
def _search_band(
    rows: Vectors,
    first_row: int,
    columns: Vectors,
    band: Band,
    sums: np.ndarray,
    spread: np.ndarray,
    best: Best,
) -> int:
    """Offer the rows' cells in one band. Returns the row at which the list ran out of room."""
    for number in range(first_row, len(rows.starts) - 1):
        if not best.rule.n and best.sizes[0] + len(sums) > len(best.rows):
            return number
        begin, end = rows.starts[number], rows.starts[number + 1]
        ranks, values = rows.ranks[begin:end], rows.values[begin:end]
        to_unit, reach = (
            rows.lengths.to_unit[number],
            rows.lengths.of[number] * columns.lengths.longest,
        )
        if not reach:
            continue
        skipped, left_out, level = _common_keys(ranks, values, to_unit, best.bars[number] / reach)
        terms = _accumulate(ranks[skipped:], values[skipped:], to_unit, band, sums)
        if not terms:
            continue
        for at in range(len(ranks)):
            spread[ranks[at]] = values[at] * rows.lengths.scales[number]
        error = (len(ranks) + 16) * 2.0**-23
        row = _Row(number, reach, error, np.float32(left_out), band.common[level], spread)
        if 16 * terms > len(sums):
            _offer_by_scan(row, columns, band, sums, best)
            if _bar(row, best) < _TINY:  # so sums of 0 count too, where the row met the column
                _offer_by_postings(row, ranks[skipped:], columns, band, sums, best)
            for col in range(len(sums)):
                sums[col] = 0
        else:
            _offer_by_postings(row, ranks[skipped:], columns, band, sums, best)
            for rank in ranks[skipped:]:
                for at in range(band.starts[rank], band.starts[rank + 1]):
                    sums[band.cols[at]] = 0
        for rank in ranks:
            spread[rank] = 0
    return len(rows.starts) - 1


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
    ranks: np.ndarray, values: np.ndarray, to_unit: float, band: Band, sums: np.ndarray
) -> int:
    """Add those keys' terms to the sums. Returns how many there were."""
    terms = 0
    for key in range(len(ranks)):
        unit = np.float32(values[key] * to_unit)
        low, high = np.uint64(band.starts[ranks[key]]), np.uint64(band.starts[ranks[key] + 1])
        terms += int(np.int64(high - low))
        for at in range(low, high):
            sums[band.cols[at]] += unit * band.values[at]
    return terms


@compiled()
def _bar(row: _Row, best: Best) -> np.float32:
    return np.float32(best.bars[row.number] / row.reach - row.error)


@compiled()
def _offer_by_scan(row: _Row, columns: Vectors, band: Band, sums: np.ndarray, best: Best) -> None:
    """Look at every column of the band, a run at a time, for positive bounds that reach the bar."""
    bar = max(_bar(row, best), _TINY)
    for start in range(0, len(sums), RUN):
        hits = 0
        for k in range(RUN):
            at = np.uint64(start + k)
            hits |= sums[at] + row.left_out * row.common[at] >= bar
        for col in range(start, start + RUN if hits else start):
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
        for at in range(band.starts[rank], band.starts[rank + 1]):
            col = band.cols[at]
            if sums[col] + row.left_out * row.common[col] >= bar:
                _offer_exact(row, columns, band.first + col, best)
                sums[col], bar = np.nan, _bar(row, best)


@compiled()
def _offer_exact(row: _Row, columns: Vectors, col: int, best: Best) -> None:
    total, scale = 0.0, columns.lengths.scales[col]
    for at in range(columns.starts[col], columns.starts[col + 1]):
        total += row.spread[columns.ranks[at]] * (columns.values[at] * scale)
    offer(best, row.number, col, total)
