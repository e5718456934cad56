"""A matrix with every cell listed, or as one array on the driver."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from mapmath.blocks.keys import NO_KEYS
from mapmath.blocks.matrix import Axis, Tiled, band_count, regroup
from mapmath.blocks.tile import Tile
from mapmath.formats.rows import check_fits_driver
from mapmath.runtime import limits
from mapmath.runtime.cluster import Resources
from mapmath.runtime.errors import LimitError

_STRIP_CELLS = 1 << 18


def check_fillable(rows: Axis, cols: Axis, entries: int, what: str) -> None:
    cells = rows.size * cols.size
    long = cols.size > 64 * limits.COLUMNS or any(
        a.kind == "name" and a.size > limits.COLUMNS for a in (rows, cols)
    )
    if long or (cells > limits.FILLED_CELLS and cells > 100 * entries):
        raise LimitError(
            f"{what} would write all {cells:,} cells of a {rows.size:,} × {cols.size:,} result "
            f"that has about {entries:,} entries. Write it as cells, mtx or parquet, without "
            "--keep-zeros."
        )


def filled(matrix: Tiled, resources: Resources) -> Tiled:
    """Dense strips of whole rows, in order, with zeros for what is not listed."""
    (m, n), base, dtype = matrix.shape, matrix.rows.base, np.int64 if matrix.integer else np.float64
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
                _put(values, Tile(tile.rows[own], tile.cols, tile.values[own]), rows, cols)
            yield Tile(rows, cols, values)

    tiles = regroup(matrix.tiles, bounds, NO_KEYS).mapPartitionsWithIndex(strips)
    return replace(matrix, tiles=tiles, full=True, whole_rows=True, whole_cols=False, known=None)


def _put(values: np.ndarray, tile: Tile, rows: np.ndarray, cols: np.ndarray) -> None:
    at_rows, at_cols = rows.searchsorted(tile.rows), cols.searchsorted(tile.cols)
    if tile.is_dense:
        values[np.ix_(at_rows, at_cols)] = tile.values
    else:
        i, j, data = tile.codes()
        values[at_rows[i], at_cols[j]] = data


def to_numpy(matrix: Tiled) -> np.ndarray:
    m, n = matrix.shape
    check_fits_driver(8 * m * n, f"A dense {m:,} × {n:,} array")
    values = np.zeros((m, n), np.int64 if matrix.integer else np.float64)
    rows, cols = matrix.rows.keys(), matrix.cols.keys()
    for tile in _fetched(matrix, 12 * m * n):
        _put(values, tile, rows, cols)
    return values


def to_scipy(matrix: Tiled) -> sp.csr_array:
    (m, n), entries = matrix.shape, matrix.census.entries
    check_fits_driver(16 * entries + 8 * m, f"A {m:,} × {n:,} CSR array with {entries:,} entries")
    names = [axis.keys() if axis.kind == "name" else None for axis in (matrix.rows, matrix.cols)]
    parts: list[Any] = [(NO_KEYS, NO_KEYS, np.empty(0, np.int64 if matrix.integer else np.float64))]
    for tile in _fetched(matrix, matrix.census.nbytes):
        i, j, data = tile.codes()
        rows = (
            tile.rows - matrix.rows.base if names[0] is None else names[0].searchsorted(tile.rows)
        )
        cols = (
            tile.cols - matrix.cols.base if names[1] is None else names[1].searchsorted(tile.cols)
        )
        parts.append((rows[i[data != 0]], cols[j[data != 0]], data[data != 0]))
    i, j, data = map(np.concatenate, zip(*parts, strict=True))
    return sp.coo_array((data, (i, j)), shape=(m, n)).tocsr()


def _fetched(matrix: Tiled, nbytes: int) -> Iterable[Tile]:
    """All at once if small; else a partition at a time, under spark.driver.maxResultSize."""
    return matrix.tiles.collect() if nbytes < 128 << 20 else matrix.tiles.toLocalIterator(True)
