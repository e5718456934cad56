"""A matrix as an RDD of tiles."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from mapmath.data.axis import Axis
from mapmath.data.bands import Bounds, cut, merge
from mapmath.data.keys import NO_KEYS, union_keys
from mapmath.data.stats import MatrixStats, matrix_stats
from mapmath.data.tile import Tile
from mapmath.spark.job import Job
from mapmath.spark.resources import Resources
from mapmath.spark.shuffle import shuffle

if TYPE_CHECKING:
    from pyspark import RDD

# Cutting or merging tiles takes this many times their bytes; benchmarks/memory.py holds it to that.
DENSE_WORKSPACE, SPARSE_WORKSPACE = 2.5, 6.0


@dataclass(frozen=True)
class TiledMatrix:
    """No cell is listed in two tiles."""

    tiles: RDD[Tile]
    rows: Axis
    cols: Axis
    integer: bool
    full: bool = False  # every cell is listed
    whole_rows: bool = False  # each row lies in one tile
    whole_cols: bool = False
    known: MatrixStats | None = None  # read it through `stats`
    pruned_from_full: bool = False

    @property
    def stats(self) -> MatrixStats:
        assert self.known is not None, "call `measured` first: no property launches a job"
        return self.known

    def measured(self) -> TiledMatrix:
        """The matrix with its `stats`. Unless they are known, that takes one Spark job."""
        return self if self.known else replace(self, known=matrix_stats(self.tiles))

    def cached(self, job: Job) -> TiledMatrix:
        """As `measured`, but tiles that this computes stay cached until the job ends."""
        if self.known is None:
            job.persist(self.tiles)
        return self.measured()

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows.size, self.cols.size

    @property
    def counted_shape(self) -> tuple[int, int]:
        return self.rows.counted, self.cols.counted

    @property
    def outline(self) -> TiledMatrix:
        """Its axes and type, with no entries."""
        return replace(self, tiles=self.tiles.context.emptyRDD(), known=MatrixStats.empty())

    @property
    def lists_zeros(self) -> bool:
        """Whether a zero in a tile is a value, and not only the lack of one."""
        return self.full or self.pruned_from_full

    def with_base(self, base: int | None) -> TiledMatrix:
        if base is None:
            return self
        rows, cols = self.rows.with_base(base), self.cols.with_base(base)
        return replace(self, rows=rows, cols=cols)

    def require_positions(self) -> None:
        self.rows.require_positions()
        self.cols.require_positions()

    @property
    def T(self) -> TiledMatrix:
        return replace(
            self,
            tiles=self.tiles.map(lambda tile: tile.T),
            rows=self.cols,
            cols=self.rows,
            whole_rows=self.whole_cols,
            whole_cols=self.whole_rows,
            known=self.known and self.known.T,
        )

    def shifted(self, rows: int, cols: int) -> TiledMatrix:
        """The matrix with those amounts added to its row and column keys."""
        if rows == cols == 0:
            return self

        def shift(tile: Tile) -> Tile:
            return Tile(
                tile.rows + rows if rows else tile.rows,
                tile.cols + cols if cols else tile.cols,
                tile.values,
            )

        return replace(
            self,
            tiles=self.tiles.map(shift),
            rows=self.rows.shifted(rows),
            cols=self.cols.shifted(cols),
            known=None,
        )


def tile_bytes(resources: Resources) -> int:
    """The size in bytes at which tiles are cached and strips of a product are made."""
    return min(32 << 20, resources.task_memory // 32)


def band_count(nbytes: float, resources: Resources) -> int:
    """How many bands to cut `nbytes` into: of the usual tile size, and evenly among the cores."""
    least = math.ceil(nbytes / tile_bytes(resources))
    even = math.ceil(least / resources.cores) * resources.cores
    return max(least, min(even, int(nbytes) >> 20), 1)


def repartition_by_range(
    tiles: RDD[Tile], row_bounds: Bounds, col_bounds: Bounds = NO_KEYS
) -> RDD[Tile]:
    """Shuffle tiles by ranges of keys. Each partition gets one tile at most, in order of rows."""

    def merged(partition: Iterable[Tile]) -> list[Tile]:
        return [merge(parts)] if (parts := list(partition)) else []

    blocks = (len(row_bounds) + 1) * (len(col_bounds) + 1)
    return shuffle(_by_block(tiles, row_bounds, col_bounds), blocks).mapPartitions(merged)


def with_whole_rows(job: Job, matrix: TiledMatrix) -> TiledMatrix:
    if matrix.whole_rows:
        return matrix
    stats = matrix.cached(job).stats
    tiles = repartition_by_range(
        matrix.tiles, stats.rows.bounds(band_count(stats.nbytes, job.resources))
    )
    return replace(matrix, tiles=tiles, whole_rows=True, whole_cols=False, known=None)


def paired_by_range(
    a: RDD[Tile], b: RDD[Tile], row_bounds: Bounds, col_bounds: Bounds = NO_KEYS
) -> RDD[tuple[Tile, Tile]]:
    """The same for two matrices at once. One tile of a pair may be empty."""

    def tagged(side: int, tiles: RDD[Tile]) -> RDD[tuple[int, tuple[int, Tile]]]:
        return _by_block(tiles, row_bounds, col_bounds).mapValues(lambda tile: (side, tile))

    def merged(partition: Iterable[tuple[int, Tile]]) -> list[tuple[Tile, Tile]]:
        pieces = list(partition)
        first, second = ([tile for side, tile in pieces if side == it] for it in (0, 1))
        return [(merge(first), merge(second))] if pieces else []

    blocks = (len(row_bounds) + 1) * (len(col_bounds) + 1)
    return shuffle(tagged(0, a) + tagged(1, b), blocks).mapPartitions(merged)


def _by_block(tiles: RDD[Tile], row_bounds: Bounds, col_bounds: Bounds) -> RDD[tuple[int, Tile]]:
    def pieces(tile: Tile) -> Iterator[tuple[int, Tile]]:
        across = len(col_bounds) + 1
        return ((r * across + c, piece) for r, c, piece in cut(tile, row_bounds, col_bounds))

    return tiles.flatMap(pieces)


def distinct_keys(keys: RDD[np.ndarray], bounds: Bounds) -> RDD[np.ndarray]:
    """From sorted arrays of keys, one array of the distinct ones for each band."""

    def pieces(some: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        bands = enumerate(np.split(some, some.searchsorted(bounds)))
        return ((band, part) for band, part in bands if len(part))

    def united(partition: Iterable[np.ndarray]) -> list[np.ndarray]:
        return [union_keys(parts)[0]] if (parts := list(partition)) else []

    return shuffle(keys.flatMap(pieces), len(bounds) + 1).mapPartitions(united)


def key_bounds(keys: RDD[np.ndarray], count: int, step: int) -> Bounds:
    """Bounds that cut sorted arrays of `count` keys into bands of about `step`."""
    if count <= step:
        return NO_KEYS
    fine = max(step // 8, 1)
    marks = union_keys(keys.map(lambda some: some[::fine]).collect())[0]
    return marks[step // fine :: step // fine]
