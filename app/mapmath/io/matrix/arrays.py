"""A matrix from, and as, one NumPy or SciPy array on the driver."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from mapmath import limits
from mapmath.data.axis import Axis, Labels
from mapmath.data.keys import NO_KEYS
from mapmath.data.matrix import TiledMatrix, band_count
from mapmath.data.stats import MatrixStats
from mapmath.data.tile import Tile
from mapmath.errors import InputError, LimitError
from mapmath.io.matrix.dense import put
from mapmath.io.values.convert import as_keys
from mapmath.spark.job import Job

if TYPE_CHECKING:
    from pyspark import RDD


def check_fits_driver(nbytes: int, what: str) -> None:
    if nbytes > limits.DRIVER_BYTES:
        raise LimitError(
            f"{what} would take {limits.in_bytes(nbytes)} on the driver, and the limit is "
            f"{limits.in_bytes(limits.DRIVER_BYTES)}. Use Parquet, or a DataFrame."
        )


def check_type(shape: tuple[int, ...], dtype: np.dtype[Any], name: str) -> None:
    if len(shape) != 2:
        raise InputError(
            f"{name} has the shape {shape}, and a matrix has two dimensions. Reshape it."
        )
    if dtype.kind not in "biuf":
        kind = "complex" if dtype.kind == "c" else str(dtype)
        raise InputError(f"{name} has {kind} values, and only real numbers are supported.")


def checked(array: Any, name: str) -> Any:
    """A NumPy or SciPy array, if it is a matrix of real, finite numbers."""
    check_type(array.shape, array.dtype, name)
    array = array.tocoo() if sp.issparse(array) else array
    data = array.data if sp.issparse(array) else array
    if not np.isfinite(data).all():
        at = np.argwhere(~np.isfinite(data))[0]
        i, j = (array.row[at[0]], array.col[at[0]]) if sp.issparse(array) else at
        what = "NaN" if np.isnan(data[tuple(at)]) else "infinity"
        raise InputError(f"{name} has {what} at [{i}, {j}].")
    if data.dtype == np.uint64 and data.size and data.max() >= 2**63:
        raise InputError(f"{name} has integers beyond int64. Convert it to float64.")
    return array


def as_matrix(given: Any) -> Any:
    """A user's array, checked. One of a single dimension is a column."""
    if np.ma.is_masked(given):
        raise InputError("The array has masked values. Fill them in, as with .filled(0).")
    array = given if sp.issparse(given) else np.asarray(given)
    if array.dtype == object and hasattr(given, "axes"):  # pandas, with columns of several types
        with suppress(TypeError, ValueError):
            array = given.to_numpy(np.float64, na_value=np.nan)
    return checked(array.reshape(-1, 1) if array.ndim == 1 else array, "The array")


def from_array(job: Job, array: Any, base: int, row_keys: np.ndarray | None = None) -> TiledMatrix:
    """`row_keys` are sorted, and for a dense array. The caller then replaces the axis."""
    (m, n), sparse = array.shape, sp.issparse(array)
    bands = band_count(12 * array.nnz if sparse else 8 * array.size, job.resources)
    whole = Tile.from_array(array, base, base)
    whole = whole if row_keys is None else replace(whole, rows=row_keys)
    tiles = [*whole.strips(-(-whole.data.size // bands))] if whole.data.size else []
    rdd = job.spark.sparkContext.parallelize(tiles, max(len(tiles), 1))
    axes = Axis.positions(m, base), Axis.positions(n, base)
    integer, stats = array.dtype.kind != "f", MatrixStats.of_all(tiles)
    return TiledMatrix(rdd, *axes, integer, full=not sparse, whole_rows=True, known=stats)


def pandas_keys(names: Sequence[Any]) -> list[Any]:
    return as_keys(pa.array(map(str, names), pa.string())).to_pylist()


def only_counts(index: Any) -> bool:
    """Whether a pandas index is the default one."""
    return np.array_equal(np.asarray(index), np.arange(len(index)))


def keys_of(axis: Axis) -> np.ndarray:
    """The axis's keys as users see them, if they fit the driver."""
    check_fits_driver(axis.counted * (64 if axis.text else 8), f"The {axis.counted:,} keys")
    axis.require_positions()
    return axis.in_order()


def with_labels(matrix: TiledMatrix, index: Sequence[Any], columns: Sequence[Any]) -> TiledMatrix:
    """The matrix with a pandas DataFrame's index and columns as the names of its positions."""

    def labelled(axis: Axis, title: str, names: Sequence[Any]) -> Axis:
        labels = Labels.of_header(matrix.tiles.context, title, pandas_keys(names))
        return replace(axis, labels=(labels,))

    rows = labelled(matrix.rows, "a DataFrame's index", index)
    return replace(matrix, rows=rows, cols=labelled(matrix.cols, "a DataFrame's columns", columns))


def to_numpy(matrix: TiledMatrix, tiles: RDD[Tile] | None = None, gaps: bool = True) -> np.ndarray:
    """`tiles` are the matrix's own, for a caller that counts them on their way.

    With `gaps` an id is a position, so there is a row of zeros for each that is not in use.
    """
    m, n = matrix.shape if gaps else matrix.counted_shape
    check_fits_driver(8 * m * n, f"A dense {m:,} × {n:,} array")
    matrix.require_positions()
    values = np.zeros((m, n), np.int64 if matrix.integer else np.float64)
    rows, cols = (_placer(axis, gaps) for axis in (matrix.rows, matrix.cols))
    for tile in _fetched(tiles or matrix.tiles, 12 * m * n):
        put(values, tile, rows(tile.rows), cols(tile.cols))
    return values


def _placer(axis: Axis, gaps: bool = True) -> Callable[[np.ndarray], np.ndarray]:
    """A function from keys to their places in an array."""
    if axis.names is None or (gaps and axis.kind != "name"):
        return lambda keys: keys - axis.first
    order = np.argsort(names := axis.in_order(), kind="stable")
    ascending = names[order]
    return lambda keys: order[ascending.searchsorted(keys)]


def to_scipy(matrix: TiledMatrix) -> sp.csr_array:
    matrix.require_positions()
    (m, n), entries = matrix.shape, matrix.stats.entries
    check_fits_driver(16 * entries + 8 * m, f"A {m:,} × {n:,} CSR array with {entries:,} entries")
    row_places, col_places = _placer(matrix.rows), _placer(matrix.cols)
    parts: list[Any] = [(NO_KEYS, NO_KEYS, np.empty(0, np.int64 if matrix.integer else np.float64))]
    for tile in _fetched(matrix.tiles, matrix.stats.nbytes):
        rows, cols = row_places(tile.rows), col_places(tile.cols)
        i, j, data = tile.codes()
        parts.append((rows[i[data != 0]], cols[j[data != 0]], data[data != 0]))
    i, j, data = map(np.concatenate, zip(*parts, strict=True))
    return sp.coo_array((data, (i, j)), shape=(m, n)).tocsr()


def _fetched(tiles: RDD[Tile], nbytes: int) -> Iterable[Tile]:
    """All at once if small; else a partition at a time, under spark.driver.maxResultSize."""
    return tiles.collect() if nbytes < 128 << 20 else tiles.toLocalIterator(True)
