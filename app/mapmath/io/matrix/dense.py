"""A matrix with every cell listed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from mapmath import limits
from mapmath.data.keys import NO_KEYS
from mapmath.data.matrix import Axis, TiledMatrix, band_count, repartition_by_range
from mapmath.data.tile import Tile
from mapmath.errors import LimitError, option
from mapmath.spark.resources import Resources

_STRIP_CELLS = 1 << 18
KEEP_ZEROS = option("--keep-zeros", "keep_zeros=True")


def check_fillable(rows: Axis, cols: Axis, entries: int, what: str) -> None:
    cells = rows.size * cols.size
    long = cols.size > 64 * limits.COLUMNS or any(
        a.kind == "name" and a.size > limits.COLUMNS for a in (rows, cols)
    )
    if long or (cells > limits.FILLED_CELLS and cells > 100 * entries):
        raise LimitError(
            f"{what} would write all {cells:,} cells of a {rows.size:,} × {cols.size:,} result "
            f"that has about {entries:,} entries. Write it as cells, mtx or parquet, without "
            f"{KEEP_ZEROS}."
        )


def filled(matrix: TiledMatrix, resources: Resources) -> TiledMatrix:
    """Dense strips of whole rows, in order, with zeros for what is not listed."""
    (m, n), base, dtype = (
        matrix.shape,
        matrix.rows.first,
        np.int64 if matrix.integer else np.float64,
    )
    names = matrix.rows.keys() if matrix.rows.kind == "name" else None
    cols = matrix.cols.keys()
    step = -(-m // band_count(8 * m * n, resources)) or 1
    bounds = np.arange(base + step, base + m, step) if names is None else names[step::step]

    def strips(band: int, tiles: Iterable[Tile]) -> Iterator[Tile]:
        tile = next(iter(tiles), None)
        stop, height = min(m, (band + 1) * step), max(1, _STRIP_CELLS // max(n, 1))
        for start in range(band * step, stop if n else 0, height):
            end = min(start + height, stop)
            rows = np.arange(base + start, base + end) if names is None else names[start:end]
            values = np.zeros((len(rows), n), dtype)
            if tile is not None:
                own = slice(
                    tile.rows.searchsorted(rows[0]), tile.rows.searchsorted(rows[-1], "right")
                )
                put(values, Tile(tile.rows[own], tile.cols, tile.values[own]), rows, cols)
            yield Tile(rows, cols, values)

    tiles = repartition_by_range(matrix.tiles, bounds, NO_KEYS).mapPartitionsWithIndex(strips)
    return replace(matrix, tiles=tiles, full=True, whole_rows=True, whole_cols=False, known=None)


def put(values: np.ndarray, tile: Tile, rows: np.ndarray, cols: np.ndarray) -> None:
    """Copy a tile into a dense array whose rows and columns have those keys."""
    at_rows, at_cols = rows.searchsorted(tile.rows), cols.searchsorted(tile.cols)
    if tile.is_dense:
        values[np.ix_(at_rows, at_cols)] = tile.values
    else:
        i, j, data = tile.codes()
        values[at_rows[i], at_cols[j]] = data
