"""From two tiles to a search, and from its cells back to tiles."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from mapmath.data.arrays import slices_by_cost
from mapmath.data.tile import Tile
from mapmath.kernels.masks import masked_cells
from mapmath.kernels.pruning import Pruning
from mapmath.kernels.scope import Excluded
from mapmath.kernels.search.best import Cells
from mapmath.kernels.search.searcher import Searcher
from mapmath.kernels.tile_product import is_worth_blas, over_inner_keys


class TileSearcher:
    """Finds the cells that a pruning keeps, in products with one right-hand tile."""

    def __init__(self, right: Tile, pruning: Pruning, normalize: bool) -> None:
        self._right, self._pruning = right, pruning
        self._searcher = Searcher(right.T.values, "cosine" if normalize else "dot", pruning)

    def search(self, left: Tile, strip_bytes: int, mask: Tile | None = None) -> Iterator[Tile]:
        """The kept cells of left·right, less the mask's. With a `top`, a row lies in one tile."""
        right, searcher = self._right, self._searcher
        for rows in slices_by_cost(24 * left.row_counts() + 32 * searcher.n + 64, strip_bytes):
            strip = Tile(left.rows[rows], left.cols, left.values[rows])
            # Lengths are of whole rows, whichever of their keys RIGHT has.
            values, lengths = over_inner_keys(strip, right.rows), searcher.lengths(strip.values)
            densely = self._pruning.zeros or (is_worth_blas(values) and is_worth_blas(right.values))
            search = searcher.search_dense if densely else searcher.search_sparse
            cells = search(values, self._excluded(strip.rows, mask), lengths=lengths)
            yield from _as_tiles(cells, strip.rows, right.cols)

    def search_own_transpose(self, task: int, tasks: int) -> Iterator[Tile]:
        """One task's share of the kept cells of rightᵀ·right, for a dense right."""
        keys = self._right.cols
        cells = self._searcher.search_own_transpose(self._excluded(keys), task, tasks)
        return _as_tiles(cells, keys, keys)

    def _excluded(self, rows: np.ndarray, mask: Tile | None = None) -> Excluded:
        diagonal = self._pruning.diagonal(rows, self._right.cols)
        i, j = np.flatnonzero(diagonal >= 0), diagonal[diagonal >= 0]
        if mask is not None:
            i, j = map(np.append, (i, j), masked_cells(mask, rows, self._right.cols))
        return Excluded.of(len(rows), i, j)


def _as_tiles(found: Iterable[Cells], rows: np.ndarray, cols: np.ndarray) -> Iterator[Tile]:
    for i, j, values in found:
        order = np.argsort(i, kind="stable")
        yield Tile.in_row_order(rows, cols, i[order], j[order], values[order])
