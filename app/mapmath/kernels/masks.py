"""A mask is a tile whose listed cells are the only ones of a product, or are left out of it."""

from __future__ import annotations

import numpy as np

from mapmath.data.keys import locate
from mapmath.data.tile import Tile


def masked_cells(mask: Tile, rows: np.ndarray, cols: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mask's cells among those keys, row by row, as indices into them."""
    if not (mask.data.size and len(rows)):
        return np.empty(0, np.int32), np.empty(0, np.int32)
    span = slice(mask.rows.searchsorted(rows[0]), mask.rows.searchsorted(rows[-1], "right"))
    i, j, _ = Tile(mask.rows[span], mask.cols, mask.values[span]).codes()
    i, j = (
        locate(mask.rows[span], rows).astype(np.int32)[i],
        locate(mask.cols, cols).astype(np.int32)[j],
    )
    both = (i >= 0) & (j >= 0)
    return i[both], j[both]


def without(tile: Tile, rows: np.ndarray, cols: np.ndarray) -> Tile:
    """The tile less the cells at those indices."""
    if not len(rows):
        return tile
    (i, j, values), width = tile.codes(), np.int64(len(tile.cols))
    kept = locate(i * width + j, np.sort(rows * width + cols)) < 0
    return Tile.in_row_order(tile.rows, tile.cols, i[kept], j[kept], values[kept])
