"""Dense matrices whose rows are numbered by their place: a table, or a NumPy or SciPy array."""

from __future__ import annotations

import io
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp

from mapmath.blocks.keys import factorize
from mapmath.blocks.matrix import Axis, Tiled, band_count
from mapmath.blocks.tile import Tile
from mapmath.formats.features import choose_features
from mapmath.formats.frames import FrameTable
from mapmath.formats.operand import Operand, Spec, scan
from mapmath.formats.table import Table
from mapmath.runtime import limits
from mapmath.runtime.cluster import resources
from mapmath.runtime.errors import InputError, LimitError
from mapmath.runtime.inputs import Input

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


def read_rows(table: Table, spec: Spec, scope: ExitStack) -> Operand:
    features = choose_features(table)
    want = features.want("float" if spec.floats else "number")
    # To skip a bad row would renumber all that follow, so there is no allowance.
    done = scan(table, [want], lambda rows: (rows.values[0], ()), None, scope, summed=0)
    if not done.ledger.rows:
        raise InputError(f"{table} is empty: it has no rows of data.")
    tiles = done.placed().map(lambda placed: _strip(placed[0] + 1, 1, placed[1]))
    axes = Axis.positions(done.ledger.rows), Axis.positions(features.dimensions)
    census = Tiled(tiles, *axes, integer=False).census
    full = census.entries == axes[0].size * axes[1].size
    matrix = Tiled(tiles, *axes, census.integer, full, whole_rows=True, known=census)
    name = "parquet" if isinstance(table, FrameTable) else "rows"
    records = done.records(features.dimensions)
    return Operand(matrix, name, records, features=features.to_summary(table))


def _strip(first_row: int, first_col: int, values: Any) -> Tile:
    values = values.astype(np.float64 if values.dtype.kind == "f" else np.int64, copy=False)
    if not sp.issparse(values):
        m, n = values.shape
        return Tile(
            np.arange(first_row, first_row + m), np.arange(first_col, first_col + n), values
        )
    cells = values.tocoo()
    (rows, i), (cols, j) = factorize(cells.row), factorize(cells.col)
    return Tile.from_codes(rows + first_row, cols + first_col, i, j, cells.data)


def read_npy(spark: SparkSession, source: Input, spec: Spec) -> Operand:
    if len(source.files) > 1:
        raise InputError(
            f"{source} is {len(source.files)} files, and npy is one array in one file."
        )
    check_fits_driver(source.size, str(source))
    try:
        array = np.load(io.BytesIO(source.files[0].readable.read()), allow_pickle=False)
    except (ValueError, EOFError) as error:
        raise InputError(f"{source} is not a NumPy array of numbers: {error}") from None
    array = checked(array, str(source))
    matrix = from_array(spark, array.astype(np.float64) if spec.floats else array, base=1)
    return Operand(matrix, "npy", {str(source): array.size})


def check_fits_driver(nbytes: int, what: str) -> None:
    if nbytes > limits.DRIVER_BYTES:
        raise LimitError(
            f"{what} would take {limits.in_bytes(nbytes)} on the driver, and the limit is "
            f"{limits.in_bytes(limits.DRIVER_BYTES)}. Use Parquet, or a DataFrame."
        )


def checked(array: Any, name: str) -> Any:
    """A NumPy or SciPy array, if it is a matrix of real, finite numbers."""
    if array.ndim != 2:
        raise InputError(
            f"{name} has the shape {array.shape}, and a matrix has two dimensions. Reshape it."
        )
    if array.dtype.kind not in "biuf":
        kind = "complex" if array.dtype.kind == "c" else str(array.dtype)
        raise InputError(f"{name} has {kind} values, and only real numbers are supported.")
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


def from_array(spark: SparkSession, array: Any, base: int) -> Tiled:
    (m, n), sparse = array.shape, sp.issparse(array)
    bands = band_count(12 * array.nnz if sparse else 8 * array.size, resources(spark))
    whole = _strip(base, base, array)
    tiles = [*whole.strips(-(-whole.data.size // bands))] if whole.data.size else []
    rdd = spark.sparkContext.parallelize(tiles, max(len(tiles), 1))
    axes = Axis.positions(m, base), Axis.positions(n, base)
    return Tiled(rdd, *axes, array.dtype.kind != "f", full=not sparse, whole_rows=True)
