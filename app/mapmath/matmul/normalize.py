"""--normalize: rows of length 1, so that the product is cosine similarity."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from mapmath.data.matrix import SPARSE_WORKSPACE, TiledMatrix, band_count, repartition_by_range
from mapmath.data.tile import Tile
from mapmath.errors import LimitError, option
from mapmath.limits import in_bytes
from mapmath.spark.resources import Resources

NORMALIZE = option("--normalize", "normalize=True")


def with_unit_rows(matrix: TiledMatrix, resources: Resources) -> TiledMatrix:
    """The matrix with each row scaled to length 1. Rows that lie in several tiles are shuffled."""
    stats, tiles = matrix.stats, matrix.tiles
    if stats.entries and not matrix.whole_rows:
        longest = int(stats.nbytes * stats.rows.counts.max() / stats.entries)
        if longest * SPARSE_WORKSPACE > resources.task_memory:
            raise LimitError(
                f"{NORMALIZE} needs a whole row or column in one task, and the longest takes "
                f"{in_bytes(longest * SPARSE_WORKSPACE)} of the {in_bytes(resources.task_memory)} "
                "that a task has. Raise spark.mapmath.taskMemory."
            )
        bands = band_count(stats.nbytes, resources)
        tiles = repartition_by_range(tiles, stats.rows.bounds(bands))
        largest = max(longest, 2 * stats.nbytes // bands)
        stats = replace(stats, largest_tile=min(largest, stats.nbytes))
    whole_cols = matrix.whole_cols and tiles is matrix.tiles
    return replace(
        matrix,
        tiles=tiles.map(_scaled),
        integer=False,
        whole_rows=True,
        whole_cols=whole_cols,
        known=stats,
    )


def _scaled(tile: Tile) -> Tile:
    i, _, values = tile.codes()
    largest = np.zeros(len(tile.rows))
    np.maximum.at(largest, i, np.abs(values := values.astype(np.float64)))
    values /= np.where(largest > 0, largest, 1)[i]  # first, so that no square overflows
    values /= np.maximum(np.sqrt(np.bincount(i, values * values, len(tile.rows))), 1)[i]
    return tile.with_data(values.reshape(tile.data.shape))
