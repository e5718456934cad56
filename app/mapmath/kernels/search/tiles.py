"""From two tiles to the dense or the sparse search, and from its cells back to tiles."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from mapmath.data.arrays import slices_by_cost
from mapmath.data.tile import Tile
from mapmath.errors import TaskInputError
from mapmath.kernels.pruning import Pruning
from mapmath.kernels.search import dense, sparse
from mapmath.kernels.search.best import Cells, Rule
from mapmath.kernels.search.lengths import Lengths, lengths
from mapmath.kernels.search.sparse_index import Index
from mapmath.kernels.tile_product import NOT_FINITE, is_worth_blas, over_inner_keys


class Searcher:
    """Finds the cells that a pruning keeps, in products with one right-hand tile."""

    def __init__(self, right: Tile, pruning: Pruning, normalize: bool) -> None:
        self._right, self._pruning, self._normalize = right, pruning, normalize

    @cached_property
    def _dense(self) -> dense.Vectors:
        by_columns = self._right.T
        return dense.Vectors.of(_as_array(by_columns.values), self._lengths(by_columns))

    @cached_property
    def _index(self) -> Index:
        by_columns = self._right.T
        return Index.of(sp.csr_array(by_columns.values), self._lengths(by_columns))

    def search(self, left: Tile, strip_bytes: int) -> Iterator[Tile]:
        """The kept cells of left·right. With a `top`, each row lies in one tile."""
        right = self._right
        kept = min(self._pruning.top or 0, len(right.cols))
        for rows in slices_by_cost(24 * left.row_counts() + 32 * kept + 64, strip_bytes):
            strip = Tile(left.rows[rows], left.cols, left.values[rows])
            # Lengths are of whole rows, whichever of their keys RIGHT has.
            values, found = over_inner_keys(strip, right.rows), self._lengths(strip)
            rule, excluded = self._rule(), self._pruning.excluded(strip.rows, right.cols)
            if rule.zeros or (is_worth_blas(values) and is_worth_blas(right.values)):
                _check_range(found, self._dense.lengths)
                vectors = dense.Vectors.of(_as_array(values), found)
                cells = dense.search(vectors, self._dense, rule, excluded)
            else:
                _check_range(found, self._index.columns.lengths)
                cells = sparse.search(sp.csr_array(values), found, self._index, rule, excluded)
            yield from _as_tiles(cells, strip.rows, right.cols)

    def search_own_transpose(self, task: int, tasks: int) -> Iterator[Tile]:
        """One task's share of the kept cells of rightᵀ·right, for a dense right."""
        keys, vectors = self._right.cols, self._dense
        _check_range(vectors.lengths, vectors.lengths)
        excluded = self._pruning.excluded(keys, keys)
        cells = dense.search_share(vectors, self._rule(), excluded, task, tasks)
        return _as_tiles(cells, keys, keys)

    def _lengths(self, tile: Tile) -> Lengths:
        data = tile.data if tile.data.dtype.kind == "f" else tile.data.astype(np.float64)
        starts = np.append(0, np.cumsum(tile.row_counts()))
        return lengths(
            np.require(data, requirements=["C", "W"]).reshape(-1), starts, self._normalize
        )

    def _rule(self) -> Rule:
        pruning = self._pruning
        slacks = (pruning.rounding, 0.0) if pruning.cosines else (0.0, pruning.rounding)
        n = min(pruning.top or 0, len(self._right.cols))
        return Rule(n, float(pruning.least), bool(pruning.zeros), *map(float, slacks))


def _as_array(values: Any) -> np.ndarray:
    return values.toarray() if sp.issparse(values) else values


def _check_range(left: Lengths, right: Lengths) -> None:
    if not left.longest * right.longest < np.inf:
        raise TaskInputError(NOT_FINITE)


def _as_tiles(found: Iterable[Cells], rows: np.ndarray, cols: np.ndarray) -> Iterator[Tile]:
    for i, j, values in found:
        order = np.argsort(i, kind="stable")
        yield Tile.in_row_order(rows, cols, i[order], j[order], values[order])
