"""Helpers for two-dimensional arrays that may be dense (NumPy) or sparse (SciPy's CSR)."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

Values: TypeAlias = Any  # (rows, features): an ndarray, or CSR for wide sparse vectors

EPS = float(np.finfo(np.float64).eps)
_CACHED_VALUES = 1 << 18  # about what the CPU's cache holds


def stack(parts: Sequence[Values]) -> Values:
    """The rows of all the parts in one array."""
    return sp.vstack(parts, format="csr") if sp.issparse(parts[0]) else np.concatenate(parts)


def dense(values: Values) -> np.ndarray:
    """The values as a float64 ndarray."""
    return np.asarray(values.toarray() if sp.issparse(values) else values, np.float64)


def compact(values: np.ndarray) -> Values:
    """The array as CSR if it is large and mostly zeros, so that it is sent sooner."""
    some = values[:: max(1, len(values) // 8)]
    if values.size < _CACHED_VALUES or np.count_nonzero(some) > some.size / 4:
        return values
    listed = np.flatnonzero(values)
    starts = listed.searchsorted(np.arange(len(values) + 1) * values.shape[1])
    return sp.csr_array((values.take(listed), listed % values.shape[1], starts), values.shape)


def take_rows(values: Values, rows: np.ndarray) -> Values:
    """values[rows], which NumPy's `take` does several times faster on short rows."""
    return values[rows] if sp.issparse(values) else values.take(rows, axis=0)


def narrowed(values: Values, columns: np.ndarray) -> sp.csr_array:
    """Those columns, and last each row's length in all the others."""
    values = sp.csr_array(values)
    places = pc.index_in(values.indices, pa.array(columns)).fill_null(-1)
    places, shape = (
        places.to_numpy(zero_copy_only=False, writable=True),
        (values.shape[0], len(columns) + 1),
    )
    if not (unused := places < 0).any():
        return sp.csr_array((values.data, places, values.indptr), shape=shape)
    rows = np.repeat(np.arange(shape[0]), np.diff(values.indptr))
    data = np.where(unused, values.data**2, values.data)
    narrow = sp.csr_array((data, (rows, np.where(unused, len(columns), places))), shape=shape)
    rest = narrow.indices == len(columns)
    narrow.data[rest] = np.sqrt(narrow.data[rest])
    return narrow


def squared_norms(values: Values) -> np.ndarray:
    """The squared length of each row."""
    if sp.issparse(values):
        return np.asarray(values.multiply(values).sum(axis=1)).ravel()
    return np.einsum("ij,ij->i", values, values)


def unit_rows(values: Values) -> Values:
    """Each row scaled to length 1, in float64. A row of zeros stays as it is."""
    values = values.astype(np.float64, copy=False)
    lengths = np.sqrt(squared_norms(values))
    lengths[lengths == 0] = 1
    if sp.issparse(values):
        scaled = values.data / np.repeat(lengths, np.diff(values.indptr))
        return sp.csr_array((scaled, values.indices, values.indptr), shape=values.shape)
    return values / lengths[:, None]


def signed_log(values: np.ndarray) -> np.ndarray:
    return np.sign(values) * np.log1p(np.abs(values))


def magnitude(values: np.ndarray) -> Any:
    """The largest absolute value, as a Python number, which cannot overflow."""
    return max(values.max().item(), -values.min().item()) if values.size else 0


def strips(rows: int, width: int, least: int = 1) -> Iterator[slice]:
    """Slices of at least `least` rows, each small enough for the CPU's cache at that width."""
    step = max(least, _CACHED_VALUES // max(width, 1))
    return (slice(start, start + step) for start in range(0, rows, step))


def slices_by_cost(costs: np.ndarray, budget: float) -> Iterator[slice]:
    """Consecutive slices that each cost at most the budget, or hold a single item."""
    ends, start = np.cumsum(costs), 0
    while start < len(costs):
        spent = ends[start] - costs[start]
        stop = max(int(ends.searchsorted(spent + budget, side="right")), start + 1)
        yield slice(start, stop)
        start = stop
