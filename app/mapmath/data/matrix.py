"""A matrix as an RDD of tiles."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pyarrow as pa

from mapmath.data.bands import Bounds, cut, merge
from mapmath.data.keys import NO_KEYS, union_keys
from mapmath.data.stats import MatrixStats, matrix_stats
from mapmath.data.tile import Tile
from mapmath.errors import InputError, option
from mapmath.spark.job import Job
from mapmath.spark.resources import Resources
from mapmath.spark.shuffle import shuffle

if TYPE_CHECKING:
    from pyspark import RDD, SparkContext

# Cutting or merging tiles takes this many times their bytes; benchmarks/memory.py holds it to that.
DENSE_WORKSPACE, SPARSE_WORKSPACE = 2.5, 6.0


class Rank(IntEnum):
    """How likely some labels are to be meant as names. The likeliest come first."""

    ID = 0  # a header, or a column of ids
    TEXT = 1
    INDEX = 2  # an index without a name, which has been filtered or shuffled
    COUNTER = 3  # one that only counts
    SPARE = 4  # any other column of whole numbers that is no feature


@dataclass(frozen=True, eq=False)
class Labels:
    """Names for the positions along an axis: a table's header, or one of its columns."""

    title: str  # for messages
    column: str | None  # its name, in lower case
    rank: Rank
    # Reads runs of names, each after its first position from 0. A stored result may have lost them.
    load: Callable[[], RDD[tuple[int, Any]]] | None
    header: list[Any] | None = None  # all the names, if they are a header's

    @classmethod
    def of_header(cls, sc: SparkContext, title: str, names: list[Any]) -> Labels:
        rank = Rank.COUNTER if names == [*range(len(names))] else Rank.ID
        return cls(title, None, rank, lambda: sc.parallelize([(0, pa.array(names))], 1), names)


@dataclass(frozen=True)
class Axis:
    """What the keys along one side mean.

    position: the format has no numbers of its own (rows, npy) or fixes them (mtx, vectors)
    index:    numbers from a cell list
    key:      integers that the user chose as keys, and that come back as they are
    name:     strings or negative integers; `size` counts the distinct ones

    Names from a header or a column of ids are no keys. They are `labels` of positions.
    """

    kind: Literal["position", "index", "key", "name"]
    size: int
    base: int | None = None  # the first key, if that is certain
    extent: Literal["stated", "listed", None] = None  # else `size` is only the largest key's place
    text: bool = False  # the keys are written as strings, even if they are all digits
    names: RDD[np.ndarray] | None = field(default=None, compare=False)
    labels: tuple[Labels, ...] = ()
    column: str | None = None  # the name, in lower case, of a list's column of keys

    @classmethod
    def positions(cls, size: int, base: int = 1) -> Axis:
        return cls("position", size, base, "stated")

    @property
    def first(self) -> int:
        """The first key. A list that has no 0 counts from 1."""
        return 1 if self.base is None else self.base

    def with_base(self, base: int | None) -> Axis:
        """The axis with that base, if it has none. Its last key stays, or else its stated size."""
        if base is None or self.base is not None or self.kind == "name":
            return self
        if self.extent == "stated" or base == 1 or not self.size:
            return replace(self, base=base)
        return replace(self, base=base, size=self.size + 1, extent=None)

    def require_positions(self) -> None:
        """Ask for the base, if the keys fit the stated size both from 0 and from 1."""
        if self.base is None and self.extent == "stated":
            raise InputError(
                f"The indices fit the stated size {self.size} whether they count from 0 or from 1. "
                f"Pass {option('--index-base 0')} or {option('--index-base 1')}."
            )

    def keys(self) -> np.ndarray:
        """Every key of the axis, collected on the driver. The caller checks `size` first."""
        if self.names is None:
            return np.arange(self.first, self.first + self.size)
        return union_keys(self.names.collect() or [NO_KEYS])[0]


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
            rows=replace(self.rows, base=self.rows.first + rows) if rows else self.rows,
            cols=replace(self.cols, base=self.cols.first + cols) if cols else self.cols,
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
    across = len(col_bounds) + 1

    def pieces(tile: Tile) -> Iterator[tuple[int, Tile]]:
        return ((r * across + c, piece) for r, c, piece in cut(tile, row_bounds, col_bounds))

    def merged(partition: Iterable[Tile]) -> list[Tile]:
        return [merge(parts)] if (parts := list(partition)) else []

    return shuffle(tiles.flatMap(pieces), (len(row_bounds) + 1) * across).mapPartitions(merged)


def distinct_keys(tiles: RDD[Tile], side: str, bounds: Bounds) -> RDD[np.ndarray]:
    """The distinct keys along `side`, "rows" or "cols": a sorted array for each band."""

    def pieces(tile: Tile) -> Iterator[tuple[int, np.ndarray]]:
        keys = getattr(tile, side)
        bands = enumerate(np.split(keys, keys.searchsorted(bounds)))
        return ((band, part) for band, part in bands if len(part))

    def united(partition: Iterable[np.ndarray]) -> list[np.ndarray]:
        return [union_keys(parts)[0]] if (parts := list(partition)) else []

    return shuffle(tiles.flatMap(pieces), len(bounds) + 1).mapPartitions(united)
