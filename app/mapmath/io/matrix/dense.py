"""A matrix with every cell listed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from mapmath import limits
from mapmath.data.axis import Axis
from mapmath.data.bands import merge
from mapmath.data.matrix import TiledMatrix, band_count, key_bounds, paired_by_range
from mapmath.data.tile import Tile
from mapmath.errors import LimitError, option
from mapmath.spark.resources import Resources

_STRIP_CELLS = 1 << 18
KEEP_ZEROS = option("--keep-zeros", "keep_zeros=True")


def check_fillable(rows: Axis, cols: Axis, entries: int, what: str) -> None:
    cells = rows.size * cols.size
    long = cols.size > (1 if cols.kind == "name" else 64) * limits.COLUMNS
    if long or (cells > limits.FILLED_CELLS and cells > 100 * entries):
        raise LimitError(
            f"{what} would write all {cells:,} cells of a {rows.size:,} × {cols.size:,} result "
            f"that has about {entries:,} entries. Write it as cells, mtx or parquet, without "
            f"{KEEP_ZEROS}."
        )


def filled(matrix: TiledMatrix, resources: Resources) -> TiledMatrix:
    """Dense strips of whole rows, in order, with zeros for what is not listed."""
    (m, n), base, cols = matrix.shape, matrix.rows.first, matrix.cols.keys()
    dtype = np.int64 if matrix.integer else np.float64
    step, height = -(-m // band_count(8 * m * n, resources)) or 1, max(1, _STRIP_CELLS // max(n, 1))
    names = matrix.rows.names if matrix.rows.kind == "name" else None
    bounds = np.arange(base + step, base + m, step) if names is None else key_bounds(names, m, step)
    is_numbered = names is None

    def strips(band: int, pairs: Iterable[tuple[Tile, Tile]]) -> Iterator[Tile]:
        tile, named = next(iter(pairs), (merge([]), merge([])))
        numbers = base + band * step, base + min(m, (band + 1) * step)
        keys = np.arange(*numbers) if is_numbered else named.rows
        for start in range(0, len(keys) if n else 0, height):
            rows = keys[start : start + height]
            values = np.zeros((len(rows), n), dtype)
            if tile.data.size:
                own = slice(
                    tile.rows.searchsorted(rows[0]), tile.rows.searchsorted(rows[-1], "right")
                )
                part = Tile(tile.rows[own], tile.cols, tile.values[own])
                put(values, part, rows.searchsorted(part.rows), cols.searchsorted(part.cols))
            yield Tile(rows, cols, values)

    # The names travel as a matrix of one column, so that each band learns its own.
    keys = (names or matrix.tiles.context.emptyRDD()).map(
        lambda some: Tile(some, np.zeros(1, int), np.ones((len(some), 1), np.int8))
    )
    tiles = paired_by_range(matrix.tiles, keys, bounds).mapPartitionsWithIndex(strips)
    return replace(matrix, tiles=tiles, full=True, whole_rows=True, whole_cols=False, known=None)


def put(values: np.ndarray, tile: Tile, rows: np.ndarray, cols: np.ndarray) -> None:
    """Copy a tile into a dense array, in which its rows and columns have those places."""
    if tile.is_dense:
        values[np.ix_(rows, cols)] = tile.values
    else:
        i, j, data = tile.codes()
        values[rows[i], cols[j]] = data
