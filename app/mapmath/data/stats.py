"""What one pass learns of a matrix, in a size that does not grow with it."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from mapmath.data.arrays import magnitude
from mapmath.data.bands import Bounds, even_cuts
from mapmath.data.keys import NO_KEYS, factorize, hashes
from mapmath.data.tile import Tile
from mapmath.spark.shuffle import tree_depth

if TYPE_CHECKING:
    from pyspark import RDD

_FINE_BANDS = 1 << 14
_RANGES = 1 << 16
_BUCKETS = 1 << 14
_LEAST_HASHES = 1 << 11


@dataclass(frozen=True)
class AxisStats:
    """How the entries spread over one axis."""

    keys: np.ndarray  # sorted; all of them, or quantiles
    counts: np.ndarray  # the entries that each of those keys stands for
    low: Any  # the extreme keys; None without entries
    high: Any
    least_hashes: np.ndarray  # to estimate the number of keys (Bar-Yossef et al., 2002)
    sketch: np.ndarray  # signed counts by hash, to estimate a join (Alon, Matias and Szegedy)

    @classmethod
    def of(cls, keys: np.ndarray, counts: np.ndarray) -> AxisStats:
        """The statistics of sorted keys that each have `counts` entries."""
        keys, counts = keys[counts > 0], counts[counts > 0]
        bits = hashes(keys)
        signed = np.where(bits & np.uint64(_BUCKETS), counts, -counts)
        sketch = np.bincount((bits & np.uint64(_BUCKETS - 1)).view(np.int64), signed, _BUCKETS)
        low, high = (keys.item(0), keys.item(-1)) if len(keys) else (None, None)
        if len(bits) > _LEAST_HASHES:
            bits = np.partition(bits, _LEAST_HASHES)[:_LEAST_HASHES]
        return cls(*_thinned(keys, counts), low, high, np.sort(bits), sketch)

    def __add__(self, other: AxisStats) -> AxisStats:
        if self.low is None or other.low is None:
            return other if self.low is None else self
        keys, codes = factorize(np.concatenate([self.keys, other.keys]))
        counts = np.bincount(codes, np.concatenate([self.counts, other.counts]))
        return AxisStats(
            *_thinned(keys, counts),
            min(self.low, other.low),
            max(self.high, other.high),
            np.union1d(self.least_hashes, other.least_hashes)[:_LEAST_HASHES],
            self.sketch + other.sketch,
        )

    @property
    def is_text(self) -> bool:
        return isinstance(self.low, str)

    @property
    def distinct(self) -> int:
        """Exact up to 2,047 keys, and within a few percent beyond."""
        if len(self.least_hashes) < _LEAST_HASHES:
            return len(self.least_hashes)
        estimate = round((_LEAST_HASHES - 1) * 2.0**64 / float(self.least_hashes[-1]))
        return estimate if self.is_text else min(estimate, self.high - self.low + 1)

    @property
    def has_every_key(self) -> bool:
        """Whether `keys` are all there are: they are far too few to have been thinned."""
        return self.distinct < 1.5 * _FINE_BANDS

    def bounds(self, bands: int) -> Bounds:
        """Keys that cut the axis into at most that many bands, of about equal entries."""
        return self.keys[even_cuts(self.counts, bands)]


def _thinned(keys: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if len(keys) <= 2 * _FINE_BANDS:
        return keys, counts.astype(float)
    ends = np.cumsum(counts, dtype=float)
    marks = (np.arange(_FINE_BANDS) + 0.5) * (ends[-1] / _FINE_BANDS)
    chosen, times = np.unique(ends.searchsorted(marks), return_counts=True)
    return keys[chosen], times * (ends[-1] / _FINE_BANDS)


@dataclass(frozen=True)
class MatrixStats:
    """The size, spread and type of a matrix's entries. Those of two tiles add up."""

    rows: AxisStats
    cols: AxisStats
    entries: int = 0
    nbytes: int = 0
    largest_tile: int = 0  # bytes
    magnitude: Any = 0
    dense: bool = True  # every tile is
    integer: bool = True  # every tile's type is
    whole_numbers: bool = True  # every value is, and is small enough to be exact
    repeated: tuple[Any, Any] | None = None
    nonzeros: int = 0
    row_ranges: tuple[tuple[Any, Any], ...] | None = ()  # of each tile; None if there are too many

    @classmethod
    def empty(cls) -> MatrixStats:
        return cls(nothing := AxisStats.of(NO_KEYS, NO_KEYS), nothing)

    @classmethod
    def of(cls, tile: Tile) -> MatrixStats:
        """The statistics of one tile."""
        data, integer, size = tile.data, tile.data.dtype.kind == "i", tile.nbytes
        largest = magnitude(data)
        whole = integer or (largest <= 2**53 and _is_whole(data.ravel("K")))
        spreads = (
            AxisStats.of(tile.rows, tile.row_counts()),
            AxisStats.of(tile.cols, tile.col_counts()),
        )
        dense = data.size == len(tile.rows) * len(tile.cols)
        kinds, nonzeros = (dense, integer, whole), int(np.count_nonzero(data))
        ranges = ((spreads[0].low, spreads[0].high),) if data.size else ()
        return cls(
            *spreads, data.size, size, size, largest, *kinds, tile.repeated, nonzeros, ranges
        )

    @classmethod
    def of_all(cls, tiles: Iterable[Tile]) -> MatrixStats:
        return functools.reduce(cls.__add__, map(cls.of, tiles), cls.empty())

    def __add__(self, other: MatrixStats) -> MatrixStats:
        ranges = None
        if self.row_ranges is not None and other.row_ranges is not None:
            ranges = self.row_ranges + other.row_ranges
        return MatrixStats(
            self.rows + other.rows,
            self.cols + other.cols,
            self.entries + other.entries,
            self.nbytes + other.nbytes,
            max(self.largest_tile, other.largest_tile),
            max(self.magnitude, other.magnitude),
            self.dense and other.dense,
            self.integer and other.integer,
            self.whole_numbers and other.whole_numbers,
            self.repeated or other.repeated,
            self.nonzeros + other.nonzeros,
            ranges if len(ranges or ()) <= _RANGES else None,
        )

    @property
    def rows_apart(self) -> bool:
        """Whether each tile is known to have a range of rows to itself."""
        ranges = itertools.pairwise(sorted(self.row_ranges or ()))
        return self.row_ranges is not None and all(a[1] < b[0] for a, b in ranges)

    @property
    def T(self) -> MatrixStats:
        return replace(self, rows=self.cols, cols=self.rows, row_ranges=None)


def _is_whole(values: np.ndarray) -> bool:
    return all(np.array_equal(part, np.rint(part)) for part in (values[:64], values))


def matrix_stats(tiles: RDD[Tile]) -> MatrixStats:
    """The statistics of all the tiles, by one Spark job."""
    partial = tiles.mapPartitions(lambda partition: [MatrixStats.of_all(partition)])
    return partial.treeReduce(MatrixStats.__add__, tree_depth(tiles.getNumPartitions(), 2 << 20))
