"""Tiles as lines of text, as Arrow columns, and as a DataFrame."""

from __future__ import annotations

import array
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapmath.data.keys import as_text, is_text
from mapmath.data.matrix import TiledMatrix
from mapmath.data.tile import Tile
from mapmath.errors import TaskInputError, option, quoted
from mapmath.io.text.syntax import Syntax
from mapmath.io.values import numbers
from mapmath.io.values.strings import finds, joined

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_CELLS_A_RECORD = 1 << 16
_ARROW = {"string": pa.string(), "long": pa.int64(), "double": pa.float64()}


def runs_of_cells(
    tile: Tile, cells: int, zeros: bool, ordered: bool = False
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Row keys, column keys and values, about so many cells at a time."""
    for strip in tile.strips(cells):
        if ordered and not strip.is_dense:
            strip = replace(strip, values=strip.values.sorted_indices())
        rows, cols, values = strip.cells()
        if not values.all():
            kept = slice(None) if zeros else values != 0
            rows, cols, values = rows[kept], cols[kept], values[kept] + 0  # -0.0 becomes 0.0
        if len(values):
            yield rows, cols, values


def runs_of_vectors(tile: Tile, cells: int) -> Iterator[tuple[np.ndarray, pa.ListArray]]:
    """Row keys and whole rows, about so many cells at a time."""
    for strip in tile.strips(cells):
        values = strip.values if strip.is_dense else strip.values.toarray()
        yield strip.rows, _as_lists(pa.array(values.ravel()), len(strip.cols))


def cell_lines(tile: Tile, zeros: bool, ordered: bool, comma: str, tab: str) -> Iterator[bytes]:
    for rows, cols, values in runs_of_cells(tile, _CELLS_A_RECORD, zeros, ordered):
        keys = pc.binary_join_element_wise(_key_text(rows), _key_text(cols), comma)
        yield joined(pc.binary_join_element_wise(keys, numbers.to_text(values), tab)).to_pybytes()


def _key_text(keys: np.ndarray) -> pa.Array:
    if not is_text(keys):
        return numbers.to_text(keys)
    text = pa.array(keys, pa.string())
    if len(broken := text.filter(finds(text, "[\r\n]"))):
        remedy = option("--to parquet", "format='parquet'")
        raise TaskInputError(
            f"The key {quoted(broken[0].as_py())} has a line break. Pass {remedy}."
        )
    return Syntax(",").quote(text)


def row_lines(tile: Tile) -> Iterator[bytes]:
    for strip in tile.strips(_CELLS_A_RECORD):
        rows = _as_lists(numbers.to_text(strip.values.ravel() + 0), len(strip.cols))
        yield joined(pc.binary_join(rows, "\t")).to_pybytes()


def _as_lists(flat: pa.Array, width: int) -> pa.ListArray:
    return pa.ListArray.from_arrays(np.arange(0, len(flat) + 1, width, dtype=np.int32), flat)


def _types(matrix: TiledMatrix) -> tuple[str, ...]:
    keys = ("string" if axis.text else "long" for axis in (matrix.rows, matrix.cols))
    return *keys, "long" if matrix.integer else "double"


def arrow_types(matrix: TiledMatrix) -> list[pa.DataType]:
    """Those of a row's key, a column's key and a value."""
    return [_ARROW[name] for name in _types(matrix)]


def _packed(values: np.ndarray, type: str) -> Any:
    """Spark's unpickler takes an array.array in one piece, and a list item by item."""
    if type == "string":
        return as_text(values).tolist()
    code = "l" if type == "long" else "d"
    return array.array(code, values.astype(code, copy=False).tobytes())


def to_frame(spark: SparkSession, matrix: TiledMatrix) -> DataFrame:
    """`row`, `col` and `value`."""
    from pyspark.sql import functions as F

    zeros, types = matrix.lists_zeros, _types(matrix)
    runs = matrix.tiles.flatMap(lambda tile: runs_of_cells(tile, _CELLS_A_RECORD, zeros))
    schema = "row array<{}>, col array<{}>, value array<{}>".format(*types)
    records = runs.map(lambda run: (*map(_packed, run, types),))
    packed = spark.createDataFrame(records, schema, verifySchema=False)
    return packed.select(F.inline(F.arrays_zip("row", "col", "value")))
