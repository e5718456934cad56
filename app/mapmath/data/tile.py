"""A tile: some entries of a matrix, with the keys of their rows and columns.

A tile names only the rows and columns it has entries in. So its cost follows its entries,
whether the keys are 1, 2, 3, or scattered 64-bit ids, or strings, and no table of keys is needed.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from mapmath.data.arrays import magnitude, slices_by_cost
from mapmath.data.keys import as_text, factorize, key_bytes, take
from mapmath.errors import TaskInputError, option


@dataclass(frozen=True)
class Tile:
    rows: np.ndarray  # sorted keys
    cols: np.ndarray
    values: Any  # (rows, cols): an ndarray if every cell is listed, else CSR; see `widened`
    repeated: tuple[Any, Any] | None = None  # the keys of a cell that was listed twice and summed

    @classmethod
    def from_cells(cls, rows: Any, cols: Any, values: np.ndarray) -> Tile:
        (row_keys, i), (col_keys, j) = factorize(rows), factorize(cols)
        return cls.from_codes(row_keys, col_keys, i, j, values)

    @classmethod
    def from_array(cls, values: Any, first_row: int, first_col: int) -> Tile:
        """From a NumPy or SciPy array, whose positions count from those keys."""
        values = widened(values)
        if not sp.issparse(values):
            m, n = values.shape
            return cls(first_row + np.arange(m), first_col + np.arange(n), values)
        cells = values.tocoo()
        (rows, i), (cols, j) = factorize(cells.row), factorize(cells.col)
        return cls.from_codes(rows + first_row, cols + first_col, i, j, cells.data)

    @classmethod
    def from_codes(
        cls,
        rows: np.ndarray,
        cols: np.ndarray,
        i: np.ndarray,
        j: np.ndarray,
        values: np.ndarray,
        check: bool = True,
    ) -> Tile:
        """From cells whose `i` and `j` index the keys. A cell that comes twice is summed."""
        shape = len(rows), len(cols)
        values = values.astype(np.float64) if values.dtype == np.float32 else values  # to be summed
        if len(values) == shape[0] * shape[1]:
            full, listed = np.empty(shape, values.dtype), np.zeros(shape, bool)
            full[i, j], listed[i, j] = values, True
            if listed.all():
                return cls(rows, cols, full)
        matrix = sp.coo_array((values, (i, j)), shape=shape).tocsr()
        if matrix.nnz == len(values) or not check:
            return cls(rows, cols, matrix)
        counts = sp.coo_array((np.ones(len(i), np.int32), (i, j)), shape=shape).tocsr().tocoo()
        if values.dtype.kind == "i" and magnitude(values) * int(counts.data.max()) >= 2**63:
            rough = sp.coo_array((values.astype(float), (i, j)), shape=shape).tocsr()
            if np.abs(rough.data - matrix.data).max() > 2.0**62:
                raise TaskInputError(
                    f"A repeated cell adds up to over 64 bits. Pass {option('--dtype float64')}."
                )
        first = int((counts.data > 1).argmax())
        return cls(rows, cols, matrix, (rows.item(counts.row[first]), cols.item(counts.col[first])))

    @classmethod
    def in_row_order(
        cls, rows: np.ndarray, cols: np.ndarray, i: np.ndarray, j: np.ndarray, values: np.ndarray
    ) -> Tile:
        """From distinct cells that come row by row. They keep their order."""
        starts = i.searchsorted(np.arange(len(rows) + 1, dtype=i.dtype)).astype(j.dtype)
        return cls(rows, cols, sp.csr_array((values, j, starts), shape=(len(rows), len(cols))))

    @property
    def is_dense(self) -> bool:
        return isinstance(self.values, np.ndarray)

    @property
    def data(self) -> np.ndarray:
        return self.values if self.is_dense else self.values.data

    @property
    def nbytes(self) -> int:
        index = 0 if self.is_dense else self.values.indices.nbytes + self.values.indptr.nbytes
        return 8 * self.data.size + index + key_bytes(self.rows) + key_bytes(self.cols)

    @property
    def T(self) -> Tile:
        return Tile(self.cols, self.rows, self.values.T if self.is_dense else self.values.T.tocsr())

    def codes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The listed cells, row by row, as indices into the keys, and values."""
        i = np.repeat(np.arange(len(self.rows), dtype=np.int32), self.row_counts())
        if self.is_dense:
            j = np.tile(np.arange(len(self.cols), dtype=np.int32), len(self.rows))
            return i, j, self.values.ravel()
        return i, self.values.indices, self.values.data

    def cells(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The listed cells, row by row, as keys and values."""
        rows = np.repeat(self.rows, self.row_counts())
        if self.is_dense:
            return rows, np.tile(self.cols, len(self.rows)), self.values.ravel()
        return rows, take(self.cols, self.values.indices), self.values.data

    def row_counts(self) -> np.ndarray:
        if self.is_dense:
            return np.full(len(self.rows), len(self.cols))
        return np.diff(self.values.indptr)

    def col_counts(self) -> np.ndarray:
        if self.is_dense:
            return np.full(len(self.cols), len(self.rows))
        return np.bincount(self.values.indices, minlength=len(self.cols))

    def with_data(self, data: np.ndarray) -> Tile:
        """A tile of the same cells, with other values."""
        if self.is_dense:
            return replace(self, values=data)
        parts = data, self.values.indices, self.values.indptr
        return replace(self, values=sp.csr_array(parts, shape=self.values.shape))

    def with_cols(self, keys: np.ndarray) -> Tile:
        """The tile with those distinct keys, in any order, in the place of its columns'."""
        order = np.argsort(keys, kind="stable")
        in_order = (np.diff(order) > 0).all()
        return Tile(self.rows, keys[order], self.values if in_order else self.values[:, order])

    def with_text_keys(self, rows: bool, cols: bool) -> Tile:
        """The tile with the keys of those axes as strings, and so in the order of strings."""
        (row_keys, row_at), (col_keys, col_at) = (
            factorize(as_text(keys) if text else keys)
            for keys, text in ((self.rows, rows), (self.cols, cols))
        )
        i, j, values = self.codes()
        tile = Tile.from_codes(row_keys, col_keys, row_at[i], col_at[j], values)
        if self.repeated:
            row, col = self.repeated
            tile = replace(tile, repeated=(str(row) if rows else row, str(col) if cols else col))
        return tile

    def strips(self, cells: int) -> Iterator[Tile]:
        """Runs of whole rows, each with about that many listed cells."""
        for rows in slices_by_cost(self.row_counts(), cells):
            whole = rows.stop - rows.start == len(self.rows)
            yield self if whole else Tile(self.rows[rows], self.cols, self.values[rows])


def widened(values: Any) -> Any:
    """The values in a type that tiles have: int64 or float64, or float32 if they are that."""
    if values.dtype == np.float32:
        return values
    return values.astype(np.float64 if values.dtype.kind == "f" else np.int64, copy=False)
