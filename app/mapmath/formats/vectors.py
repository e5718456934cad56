"""Array columns and Spark ML vectors, dense and sparse, as they arrive in Arrow."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from mapmath.formats.table import Rows
from mapmath.runtime.errors import counted

PARTS = ["type", "size", "indices", "values"]  # of an ML vector; type 0 is sparse
NARROW = 1024  # up to this size, BLAS on dense rows is the faster


class Layout(NamedTuple):
    size: int
    stored: int  # values that a vector lists

    @property
    def sparse(self) -> bool:
        """Whether such vectors are best kept sparse."""
        return self.size > NARROW and self.size > 16 * self.stored

    @classmethod
    def of(cls, vector: Any) -> Layout:
        """Of an array, or of an ML vector's struct."""
        if isinstance(vector, list):
            return cls(len(vector), len(vector))
        stored = len(vector["values"])
        return cls(vector["size"] if vector["type"] == 0 else stored, stored)


def spelled(values: np.ndarray) -> str:
    return "NaN or null" if np.isnan(values).any() else "infinite"


def append(rows: Rows, vectors: pa.Array, size: int, name: str) -> None:
    """Add the vectors to `rows` as one (rows, size) array, CSR if any of them is sparse."""
    sparse, sizes = _sparse_and_sizes(vectors)
    rows.reject(sizes != size, lambda i: f"{name} has {counted(sizes[i], 'value')}, not {size}")
    if (sizes != size).any():
        vectors, sparse = vectors.filter(pa.array(sizes == size)), sparse[sizes == size]
    lists = vectors.field("values") if pa.types.is_struct(vectors.type) else vectors
    data = lists.flatten().to_numpy(zero_copy_only=False)  # a null becomes NaN
    data = data.astype(np.int64, copy=False) if data.dtype.kind == "i" else data
    counts = pc.list_value_length(lists).to_numpy()
    starts = np.concatenate([[0], np.cumsum(counts)])
    if sparse.any():
        columns = np.arange(len(data)) - np.repeat(starts[:-1], counts)
        columns[np.repeat(sparse, counts)] = (
            vectors.field("indices").filter(pa.array(sparse)).flatten()
        )
        if len(columns) and not 0 <= columns.min() <= columns.max() < size:
            outside = _rows_with((columns < 0) | (columns >= size), starts)
            rows.reject(outside, lambda _: f"{name} has an index outside its size")
            return append(rows, vectors.filter(pa.array(~outside)), size, name)
        index = columns.astype(np.int32), starts.astype(np.int32)
        rows.values.append(sp.csr_array((data, *index), shape=(len(counts), size)))
    else:
        rows.values.append(data.reshape(len(counts), size))
    if not (finite := np.isfinite(data)).all():
        rows.reject(
            _rows_with(~finite, starts),
            lambda i: f"a value in {name} is {spelled(data[starts[i] : starts[i + 1]])}",
        )


def _sparse_and_sizes(vectors: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    if not pa.types.is_struct(vectors.type):
        return np.zeros(len(vectors), bool), pc.list_value_length(vectors).to_numpy()
    sparse = vectors.field("type").to_numpy() == 0
    listed = pc.list_value_length(vectors.field("values")).to_numpy()
    return sparse, np.where(sparse, vectors.field("size").fill_null(0).to_numpy(), listed)


def _rows_with(flagged: np.ndarray, starts: np.ndarray) -> np.ndarray:
    rows = np.zeros(len(starts) - 1, bool)
    rows[starts.searchsorted(np.flatnonzero(flagged), side="right") - 1] = True
    return rows
