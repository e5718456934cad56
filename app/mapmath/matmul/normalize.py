"""--normalize: rows of length 1, so that the product is cosine similarity."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from mapmath.blocks.matrix import SPARSE_WORKSPACE, Tiled, band_count, regroup
from mapmath.blocks.tile import Tile
from mapmath.runtime.cluster import Resources
from mapmath.runtime.errors import LimitError
from mapmath.runtime.limits import in_bytes


def with_unit_rows(matrix: Tiled, resources: Resources) -> Tiled:
    census, tiles = matrix.census, matrix.tiles
    if census.entries and not matrix.whole_rows:
        longest = int(census.nbytes * census.rows.counts.max() / census.entries)
        if longest * SPARSE_WORKSPACE > resources.task_memory:
            raise LimitError(
                f"--normalize needs a whole row or column in one task, and the longest takes "
                f"{in_bytes(longest * SPARSE_WORKSPACE)} of the {in_bytes(resources.task_memory)} "
                "that a task has. Raise spark.mapmath.taskMemory."
            )
        bands = band_count(census.nbytes, resources)
        tiles = regroup(tiles, census.rows.bounds(bands))
        largest = max(longest, 2 * census.nbytes // bands)
        census = replace(census, largest_tile=min(largest, census.nbytes))
    whole_cols = matrix.whole_cols and tiles is matrix.tiles
    return replace(
        matrix,
        tiles=tiles.map(_scaled),
        integer=False,
        whole_rows=True,
        whole_cols=whole_cols,
        known=census,
    )


def _scaled(tile: Tile) -> Tile:
    i, _, values = tile.codes()
    largest = np.zeros(len(tile.rows))
    np.maximum.at(largest, i, np.abs(values := values.astype(np.float64)))
    values /= np.where(largest > 0, largest, 1)[i]  # first, so that no square overflows
    values /= np.maximum(np.sqrt(np.bincount(i, values * values, len(tile.rows))), 1)[i]
    return tile.with_data(values.reshape(tile.data.shape))
