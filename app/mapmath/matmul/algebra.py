"""Cell-by-cell arithmetic on tiled matrices, their sums, and their masks."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from mapmath.data.keys import NO_KEYS, union_keys
from mapmath.data.matrix import TiledMatrix, band_count, paired_by_range, tile_bytes
from mapmath.data.tile import Tile
from mapmath.errors import InputError
from mapmath.kernels.cellwise import checked, combine
from mapmath.matmul.conform import conform
from mapmath.spark.job import Job

Operation = Callable[[Any, Any], Any]


def cellwise(
    job: Job, operation: Operation, a: TiledMatrix, b: TiledMatrix, outline: TiledMatrix
) -> TiledMatrix:
    """Shuffle two conforming matrices into the same blocks, and combine each pair."""
    both, integer, full = a.stats + b.stats, outline.integer, outline.full
    rows = both.rows.bounds(band_count(both.nbytes, job.resources))
    longest = both.nbytes * both.rows.counts.max(initial=0) / max(both.entries, 1)
    across = math.ceil(longest / tile_bytes(job.resources))
    pairs = paired_by_range(
        a.tiles, b.tiles, rows, both.cols.bounds(across) if across > 1 else NO_KEYS
    )

    def combined(pair: tuple[Tile, Tile]) -> Tile:
        tile = combine(operation, *pair, integer)
        return replace(tile, values=tile.values.toarray()) if full and not tile.is_dense else tile

    return replace(outline, tiles=pairs.map(combined), whole_rows=across <= 1, known=None)


def scaled(
    matrix: TiledMatrix, operation: Operation, factors: Callable[[Tile], np.ndarray], integer: bool
) -> TiledMatrix:
    """Each listed value with its factor. `factors` gives a tile's, in the shape of its data."""
    tiles = matrix.tiles.map(
        lambda it: it.with_data(checked(operation, [it.data, factors(it)], integer))
    )
    return replace(matrix, tiles=tiles, integer=integer, known=None)


def row_sums(matrix: TiledMatrix, total: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """The keys of the rows that have entries, and their sums; or one row's, of the `total`.

    The caller has checked that the rows fit the driver.
    """
    # Integers are summed in two halves, so that no partial sum overflows.
    halves = (
        [lambda it: it >> 32, lambda it: it & 0xFFFFFFFF] if matrix.integer else [lambda it: it]
    )
    dtype = np.int64 if matrix.integer else np.float64

    def of_tile(tile: Tile) -> Tile:
        parts = (tile.with_data(half(tile.data.astype(dtype))).values for half in halves)
        sums = np.column_stack([part.sum(axis=1) for part in parts])
        rows = np.zeros(1, int) if total else tile.rows
        return Tile(
            rows, np.arange(len(halves)), sums.sum(axis=0, keepdims=True) if total else sums
        )

    def add(tiles: Iterable[Tile]) -> list[Tile]:
        if not (tiles := [it for it in tiles if len(it.rows)]):
            return []
        rows, places = union_keys([it.rows for it in tiles])
        sums: Any = np.zeros((len(rows), len(halves)), dtype)
        for tile, at in zip(tiles, places, strict=True):
            sums[at] += tile.values
        if len(halves) > 1:  # carry
            sums[:, 0] += sums[:, 1] >> 32
            sums[:, 1] &= 0xFFFFFFFF
        return [Tile(rows, tiles[0].cols, sums)]

    partial = matrix.tiles.map(of_tile).mapPartitions(lambda tiles: [add(tiles)])
    with np.errstate(over="ignore", invalid="ignore"):
        found = partial.treeReduce(lambda a, b: add(a + b))
    if not found:
        return NO_KEYS, np.empty(0, dtype)
    sums = found[0].values
    if matrix.integer and not (np.abs(sums[:, 0] + 0.5) < 2**31).all():
        raise InputError("A sum overflows 64-bit integers. Multiply by 1.0 for a rounded one.")
    if not np.isfinite(sums).all():
        raise InputError("A sum is not finite: it overflows float64.")
    return found[0].rows, (sums[:, 0] << 32) + sums[:, 1] if matrix.integer else sums[:, 0]


class Mask(NamedTuple):
    """Its matrix lists the `only` cells of a product, or else those to leave out."""

    matrix: TiledMatrix
    only: bool

    @property
    def T(self) -> Mask:
        return Mask(self.matrix.T, self.only)


def pattern(matrix: TiledMatrix, zeros: bool) -> TiledMatrix:
    """A 1 for each non-zero, and for each listed zero if `zeros`."""

    def ones(tile: Tile) -> Tile:
        values = sp.csr_array(
            tile.with_data(((tile.data != 0) | zeros).astype(np.int64)).values, copy=True
        )
        values.eliminate_zeros()
        return Tile(tile.rows, tile.cols, values)

    return replace(matrix, tiles=matrix.tiles.map(ones), integer=True, full=False)


def mask_for(
    job: Job, result: TiledMatrix, exclude: TiledMatrix | None, only: TiledMatrix | None
) -> Mask | None:
    """One mask in the keys of a result, from up to two patterns."""
    exclude, only = (
        it and conform(job, result, it, "The result and the mask", keeps_first=True)[1]
        for it in (exclude, only)
    )
    if exclude and only:
        rest = cellwise(job, lambda a, b: a - operator.mul(a, b), only, exclude, only)
        return Mask(rest.cached(job), only=True)
    return Mask(given, only is not None) if (given := only or exclude) else None
