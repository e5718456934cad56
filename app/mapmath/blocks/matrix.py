"""A matrix as an RDD of tiles."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np

from mapmath.blocks.bands import Bounds, cut, merge
from mapmath.blocks.census import Census, take_census
from mapmath.blocks.keys import NO_KEYS, unite
from mapmath.blocks.tile import Tile
from mapmath.runtime.cluster import Resources
from mapmath.runtime.shuffle import shuffle

if TYPE_CHECKING:
    from pyspark import RDD

# Cutting or merging tiles takes this many times their bytes; benchmarks/memory.py holds it to that.
DENSE_WORKSPACE, SPARSE_WORKSPACE = 2.5, 6.0


@dataclass(frozen=True)
class Axis:
    """What the keys along one side mean.

    position: the format has no numbers of its own (rows, npy) or fixes them (mtx, vectors)
    index:    numbers from a cell list
    key:      integers that the user chose as keys, and that are never renumbered
    name:     strings or negative integers; `size` counts the distinct ones
    """

    kind: Literal["position", "index", "key", "name"]
    size: int
    base: int = 1  # the first key, unless they are names
    proved: bool = False  # if not, `base` is a guess that the other operand may overrule
    firm: Literal["stated", "listed", None] = None  # else `size` is only the largest key's place
    text: bool = False
    names: RDD[np.ndarray] | None = field(default=None, compare=False)

    @classmethod
    def positions(cls, size: int, base: int = 1) -> Axis:
        return cls("position", size, base, proved=True, firm="stated")

    def based(self, base: int) -> Axis:
        """With its guess at the base settled. The last key stays, unless the size is firm."""
        if self.proved or self.kind == "name":
            return self
        size = self.size if self.firm else self.size + self.base - base
        return replace(self, base=base, proved=True, size=size)

    def keys(self) -> np.ndarray:
        """Every key, on the driver: for callers that have checked `size`."""
        if self.names is None:
            return np.arange(self.base, self.base + self.size)
        return unite(self.names.collect() or [NO_KEYS])[0]


@dataclass(frozen=True)
class Tiled:
    """No cell is listed in two tiles."""

    tiles: RDD[Tile]
    rows: Axis
    cols: Axis
    integer: bool
    full: bool = False  # every cell is listed
    whole_rows: bool = False  # each row lies in one tile
    whole_cols: bool = False
    known: Census | None = None  # if a pass has already taken it

    @cached_property
    def census(self) -> Census:
        return self.known or take_census(self.tiles)

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows.size, self.cols.size

    @property
    def T(self) -> Tiled:
        tiles, census = self.tiles.map(lambda tile: tile.T), self.census.T
        flags = self.integer, self.full, self.whole_cols, self.whole_rows
        return Tiled(tiles, self.cols, self.rows, *flags, census)

    def shifted(self, rows: int, cols: int) -> Tiled:
        """With those amounts added to the keys."""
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
            rows=replace(self.rows, base=self.rows.base + rows),
            cols=replace(self.cols, base=self.cols.base + cols),
            known=None,
        )


def tile_bytes(resources: Resources) -> int:
    """The size at which tiles are cached and strips of a product are made."""
    return min(32 << 20, resources.task_memory // 32)


def band_count(nbytes: float, resources: Resources) -> int:
    """Enough bands for tiles of the usual size, and as many for each core if there is the work."""
    least = math.ceil(nbytes / tile_bytes(resources))
    even = math.ceil(least / resources.cores) * resources.cores
    return max(least, min(even, int(nbytes) >> 20), 1)


def regroup(tiles: RDD[Tile], row_bounds: Bounds, col_bounds: Bounds = NO_KEYS) -> RDD[Tile]:
    """One tile for each band that has entries, each in its own partition, in order of rows."""
    across = len(col_bounds) + 1

    def pieces(tile: Tile) -> Iterator[tuple[int, Tile]]:
        return ((r * across + c, piece) for r, c, piece in cut(tile, row_bounds, col_bounds))

    def merged(partition: Iterable[Tile]) -> list[Tile]:
        return [merge(parts)] if (parts := list(partition)) else []

    return shuffle(tiles.flatMap(pieces), (len(row_bounds) + 1) * across).mapPartitions(merged)


def distinct_keys(tiles: RDD[Tile], side: str, bounds: Bounds) -> RDD[np.ndarray]:
    """The keys of `side`, rows or cols, once each."""

    def pieces(tile: Tile) -> Iterator[tuple[int, np.ndarray]]:
        keys = getattr(tile, side)
        bands = enumerate(np.split(keys, keys.searchsorted(bounds)))
        return ((band, part) for band, part in bands if len(part))

    def united(partition: Iterable[np.ndarray]) -> list[np.ndarray]:
        return [unite(parts)[0]] if (parts := list(partition)) else []

    return shuffle(tiles.flatMap(pieces), len(bounds) + 1).mapPartitions(united)
