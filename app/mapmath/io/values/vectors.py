"""Vectors as they arrive in Arrow: arrays, Spark ML's dense and sparse vectors, and text."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from mapmath.errors import counted, quoted
from mapmath.io.table.rows import Flaw
from mapmath.io.values import numbers
from mapmath.io.values.strings import mask, matches

PARTS = ["type", "size", "indices", "values"]  # of an ML vector; type 0 is sparse
NARROW = 1024  # up to this size, BLAS on dense rows is the faster


class VectorShape(NamedTuple):
    size: int
    stored: int  # values that a vector lists

    @property
    def sparse(self) -> bool:
        """Whether such vectors are best kept sparse."""
        return self.size > NARROW and self.size > 16 * self.stored


def not_finite(values: np.ndarray) -> str:
    return "NaN or null" if np.isnan(values).any() else "infinite"


def from_text(fields: pa.Array, size: int, name: str) -> tuple[Any, list[Flaw]]:
    """As `to_matrix`, for fields like `[1, 2, 3]` or `[1. 2. 3.]`."""
    unreadable = ~matches(fields, r"(?s)\[.*\]|\(.*\)|\{.*\}")
    inner = pc.utf8_trim(pc.utf8_slice_codeunits(fields, 1, -1), " \t\r\n")
    with_commas = mask(pc.match_substring(inner, ",")).any()
    items = pc.split_pattern(inner, ",") if with_commas else pc.ascii_split_whitespace(inner)
    values = numbers.parse(pc.ascii_trim_whitespace(items.flatten()), integers=True)
    matrix, flaws = to_matrix(pa.ListArray.from_arrays(items.offsets, values), size, name)
    flaw = Flaw(unreadable, lambda i: f"{quoted(fields[i].as_py(), 40)} in {name} is not a vector")
    shortened = f"the vector in {name} was printed with ... for most of its values. Save it whole"
    cut = Flaw(mask(pc.match_substring(fields, "...")), lambda _: shortened)
    return matrix, [flaw, cut, *flaws]


def to_matrix(vectors: pa.Array, size: int, name: str) -> tuple[Any, list[Flaw]]:
    """A (rows, size) array, CSR if any vector is sparse; and which of its rows are flawed."""
    is_struct = pa.types.is_struct(vectors.type)
    lists = vectors.flatten()[PARTS.index("values")] if is_struct else vectors
    counts = pc.list_value_length(lists).fill_null(0).to_numpy()
    sparse, sizes = np.zeros(len(vectors), bool), counts
    if is_struct:
        sparse = mask(pc.equal(vectors.flatten()[0], 0))
        sizes = np.where(sparse, vectors.field("size").fill_null(0).to_numpy(), counts)
    flaws = [Flaw(sizes != size, lambda i: f"{name} has {counted(sizes[i], 'value')}, not {size}")]
    fits = sizes == size
    if not fits.all():
        lists, counts, sparse = lists.filter(fits), counts * fits, sparse & fits
    data = _widened(lists.flatten())
    starts = np.concatenate([[0], np.cumsum(counts)])
    if not (finite := np.isfinite(data)).all():

        def reason(row: int) -> str:
            return f"a value in {name} is {not_finite(data[starts[row] : starts[row + 1]])}"

        flaws.append(Flaw(_rows_with(~finite, starts), reason))
    if sparse.any():
        columns = np.arange(len(data)) - np.repeat(starts[:-1], counts)
        columns[np.repeat(sparse, counts)] = vectors.field("indices").filter(sparse).flatten()
        outside = (columns < 0) | (columns >= size)
        reason_outside = f"{name} has an index outside its size, {size}"
        flaws.append(Flaw(_rows_with(outside, starts), lambda _: reason_outside))
        index = np.where(outside, 0, columns).astype(np.int32), starts.astype(np.int32)
        return sp.csr_array((data, *index), shape=(len(counts), size)), flaws
    if fits.all():
        return data.reshape(len(counts), size), flaws
    matrix = np.zeros((len(counts), size), data.dtype)
    matrix[fits] = data.reshape(-1, size)
    return matrix, flaws


def reordered(matrix: Any, order: Sequence[int]) -> Any:
    if not order:
        return matrix
    return matrix[:, order].sorted_indices() if sp.issparse(matrix) else matrix.take(order, axis=1)


def _widened(values: pa.Array) -> np.ndarray:
    """As int64, float32 or float64. A null becomes NaN."""
    if not pa.types.is_floating(values.type):
        values = values.cast(pa.int64())
    return values.to_numpy(zero_copy_only=False)


def _rows_with(flagged: np.ndarray, starts: np.ndarray) -> np.ndarray:
    rows = np.zeros(len(starts) - 1, bool)
    rows[starts.searchsorted(np.flatnonzero(flagged), side="right") - 1] = True
    return rows
