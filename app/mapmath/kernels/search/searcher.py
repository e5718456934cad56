"""The dense and the sparse search behind one interface, on arrays."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Literal

import numpy as np
import scipy.sparse as sp

from mapmath.data.arrays import Values
from mapmath.errors import TaskInputError
from mapmath.kernels.pruning import Pruning
from mapmath.kernels.scope import Excluded, Visits
from mapmath.kernels.search import dense, sparse
from mapmath.kernels.search.best import Cells, Rule
from mapmath.kernels.search.dense_vectors import Frame, Vectors
from mapmath.kernels.search.lengths import Lengths
from mapmath.kernels.search.sparse_index import Index
from mapmath.kernels.tile_product import NOT_FINITE

# A cell is x·y, the cosine, or −|x − y|²/2. So the largest is always the best.
Metric = Literal["dot", "cosine", "euclidean"]


class Searcher:
    """Finds the cells that a pruning keeps, between some rows and these `vectors` (columns, d)."""

    def __init__(self, vectors: Values, metric: Metric, pruning: Pruning) -> None:
        self._vectors, self._metric, self._count = vectors, metric, vectors.shape[0]
        slacks = (pruning.rounding, 0.0) if pruning.cosines else (0.0, pruning.rounding)
        self.n = min(pruning.top or 0, self._count)
        kinds = bool(pruning.zeros), metric == "euclidean"
        self._rule = Rule(self.n, float(pruning.least), *kinds, *map(float, slacks))

    def lengths(self, rows: Values) -> Lengths:
        return Lengths.of_rows(rows, normalize=self._metric == "cosine")

    def search_dense(
        self,
        rows: Values,
        excluded: Excluded,
        visits: Visits | None = None,
        lengths: Lengths | None = None,
    ) -> Iterator[Cells]:
        """The kept cells. With a `top`, they all come at once.

        `lengths` are those of the whole rows, if `rows` holds only a part of each.
        """
        left, right = self._as_dense(rows, lengths), self._dense
        _check_range(left.lengths, right.lengths)
        visits = visits or Visits.everything(rows.shape[0], self._count)
        return dense.search(left, right, self._rule, excluded, visits)

    def search_own_transpose(self, excluded: Excluded, task: int, tasks: int) -> Iterator[Cells]:
        """One task's share of the vectors' search among themselves, which needs half the blocks."""
        left = self._as_dense(self._vectors) if self._frame else self._dense
        _check_range(left.lengths, self._dense.lengths)
        return dense.search_share(left, self._dense, self._rule, excluded, task, tasks)

    def search_sparse(
        self,
        rows: Values,
        excluded: Excluded,
        visits: Visits | None = None,
        lengths: Lengths | None = None,
    ) -> Iterator[Cells]:
        """As `search_dense`, among the cells whose row and column have a key in common."""
        lengths = lengths or self.lengths(rows)
        _check_range(lengths, self._index.columns.lengths)
        visits = visits or Visits.everything(rows.shape[0], self._count)
        return sparse.search(sp.csr_array(rows), lengths, self._index, self._rule, excluded, visits)

    @cached_property
    def _frame(self) -> Frame | None:
        return Frame.around(self._vectors) if self._metric == "euclidean" else None

    @cached_property
    def _dense(self) -> Vectors:
        if self._frame:
            return self._frame.vectors(self._vectors, side="right")
        return self._as_dense(self._vectors)

    def _as_dense(self, rows: Values, lengths: Lengths | None = None) -> Vectors:
        rows = rows.toarray() if sp.issparse(rows) else rows
        if self._frame:
            return self._frame.vectors(rows, side="left")
        return Vectors.of(rows, lengths or self.lengths(rows))

    @cached_property
    def _index(self) -> Index:
        vectors = sp.csr_array(self._vectors)
        return Index.of(vectors, self.lengths(vectors))


def _check_range(left: Lengths, right: Lengths) -> None:
    if not left.longest * right.longest < np.inf:
        raise TaskInputError(NOT_FINITE)
