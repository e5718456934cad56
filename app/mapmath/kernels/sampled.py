"""Some cells of a product, each by a dot product of its own, so that the cost follows their number.

Method: a sparse row is spread out once, and each of its cells walks its column. Where the column
is far longer than the row, the row's keys are looked up in it instead.

Workspace: one dense row.
"""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp

from mapmath.data.arrays import Values
from mapmath.kernels.jit import bisect, compiled

_Csr = tuple[np.ndarray, np.ndarray, np.ndarray]  # starts, ascending keys and values
_FAR_LONGER = 16


def sampled_product(rows: Values, columns: Values, i: np.ndarray, j: np.ndarray) -> np.ndarray:
    """rows[i] · columns[j] for each cell, in float64. `i` is ascending."""
    sums = np.zeros(len(i))
    if sp.issparse(columns):
        _sparse(_parts(sp.csr_array(rows)), _parts(columns), i, j, np.zeros(rows.shape[1]), sums)
    elif sp.issparse(rows):
        _mixed(_parts(rows), columns, i, j, sums)
    else:
        _dense(np.ascontiguousarray(rows), columns, i, j, sums)
    return sums


def _parts(values: sp.csr_array) -> _Csr:
    values = values if values.has_sorted_indices else values.sorted_indices()
    return values.indptr.astype(np.int64), values.indices.astype(np.int32, copy=False), values.data


@compiled(reassociate=True)
def _dense(
    rows: np.ndarray, columns: np.ndarray, i: np.ndarray, j: np.ndarray, sums: np.ndarray
) -> None:
    for cell in range(len(sums)):
        row, column, total = rows[i[cell]], columns[j[cell]], 0.0
        for k in range(len(row)):
            total += row[k] * column[k]
        sums[cell] = total


@compiled()
def _mixed(rows: _Csr, columns: np.ndarray, i: np.ndarray, j: np.ndarray, sums: np.ndarray) -> None:
    starts, keys, values = rows
    for cell in range(len(sums)):
        for at in range(starts[i[cell]], starts[i[cell] + 1]):
            sums[cell] += values[at] * columns[j[cell], keys[at]]


@compiled(reassociate=True)
def _sparse(
    rows: _Csr, columns: _Csr, i: np.ndarray, j: np.ndarray, spread: np.ndarray, sums: np.ndarray
) -> None:
    (starts, keys, values), (col_starts, col_keys, col_values) = rows, columns
    begin = end = 0
    for cell in range(len(sums)):
        if not cell or i[cell] != i[cell - 1]:
            for at in range(begin, end):
                spread[keys[at]] = 0
            begin, end = starts[i[cell]], starts[i[cell] + 1]
            for at in range(begin, end):
                spread[keys[at]] = values[at]
        low, high, total = col_starts[j[cell]], col_starts[j[cell] + 1], 0.0
        if high - low > _FAR_LONGER * (end - begin):
            for at in range(begin, end):
                low = bisect(col_keys, low, high, keys[at])
                if low < high and col_keys[low] == keys[at]:
                    total += values[at] * col_values[low]
        else:
            for place in range(np.uint64(low), np.uint64(high)):
                total += spread[np.uint32(col_keys[place])] * col_values[place]
        sums[cell] = total
