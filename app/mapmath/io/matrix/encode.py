"""Tiles as lines of text, as Arrow columns, and as a DataFrame."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from mapmath.data.axis import Axis
from mapmath.data.keys import is_text
from mapmath.data.matrix import TiledMatrix
from mapmath.data.tile import Tile
from mapmath.errors import TaskInputError, option, quoted
from mapmath.io.matrix.metadata import MOST_NAMES, axis_to_metadata
from mapmath.io.matrix.wide import WideLayout
from mapmath.io.table.columnar import frame_of
from mapmath.io.text.syntax import Syntax
from mapmath.io.values import numbers
from mapmath.io.values.strings import finds, joined
from mapmath.io.values.vectors import PARTS

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_CELLS_A_RECORD = 1 << 16
_ARROW = {"string": pa.string(), "long": pa.int64(), "double": pa.float64(), "int": pa.int32()}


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


def wide_lines(tile: Tile, layout: WideLayout) -> Iterator[bytes]:
    for keys, values in layout.strips(tile, _CELLS_A_RECORD):
        lines = pc.binary_join(_as_lists(numbers.to_text(values.ravel()), len(layout.cols)), "\t")
        if layout.rows is not None:
            lines = pc.binary_join_element_wise(_key_text(keys), lines, "\t")
        yield joined(lines).to_pybytes()


def header_line(layout: WideLayout) -> bytes:
    return joined(_key_text(np.array(layout.header, object)), "\t").to_pybytes()


def to_frame(spark: SparkSession, matrix: TiledMatrix, names: list[str]) -> DataFrame:
    """A row for each cell: its keys, its value and, under a fourth name, its place in its row."""
    zeros, types = matrix.lists_zeros, [*_types(matrix), "int"][: len(names)]
    schema = pa.schema([(f"c{at}", _ARROW[name]) for at, name in enumerate(types)])

    def tables(tile: Tile) -> Iterator[pa.Table]:
        for run in runs_of_cells(tile, _CELLS_A_RECORD, zeros):
            places = (
                [np.arange(len(run[0])) - run[0].searchsorted(run[0]) + 1] if len(types) > 3 else []
            )
            yield pa.table([*run, *places], schema.names).cast(schema)

    described = ", ".join(f"c{at} {name}" for at, name in enumerate(types))
    frame = frame_of(spark, matrix.tiles.flatMap(tables), described)
    for column, axis in ("c0", matrix.rows), ("c1", matrix.cols):
        if metadata := axis_to_metadata(axis):
            frame = frame.withMetadata(column, metadata)
    return frame.toDF(*names)


def to_vector_frame(spark: SparkSession, matrix: TiledMatrix, names: list[str]) -> DataFrame:
    """Each row that has entries, as its key and an ML vector. The tiles have whole rows."""
    from pyspark.ml.linalg import VectorUDT
    from pyspark.sql.types import LongType, StringType, StructType

    cols, is_dense, key_type = matrix.cols.in_order(), matrix.full, arrow_types(matrix)[0]
    order = np.argsort(cols, kind="stable")

    def tables(tile: Tile) -> Iterator[pa.Table]:
        for strip in tile.with_cols(order[cols[order].searchsorted(tile.cols)]).strips(
            _CELLS_A_RECORD
        ):
            values = strip.values if strip.is_dense and is_dense else sp.csr_array(strip.values)
            yield pa.table(
                [pa.array(strip.rows).cast(key_type), _as_vectors(values, strip.cols, len(cols))],
                ["c0", "c1"],
            )

    schema = (
        StructType()
        .add("c0", StringType() if matrix.rows.text else LongType())
        .add("c1", VectorUDT())
    )
    frame = frame_of(spark, matrix.tiles.flatMap(tables), schema)
    frame = frame.withMetadata("c0", axis_to_metadata(matrix.rows))
    return frame.withMetadata("c1", _attributes(matrix.cols, cols)).toDF(*names)


def _attributes(axis: Axis, keys: np.ndarray) -> dict[str, Any]:
    """The names of a vector's values, as Spark ML keeps them."""
    header = axis.header.header if axis.header else None
    names = keys if axis.kind in ("key", "name") else header
    if names is None or len(names) > MOST_NAMES:
        return {}
    numeric = [{"idx": at, "name": str(name)} for at, name in enumerate(names)]
    return {"ml_attr": {"attrs": {"numeric": numeric}, "num_attrs": len(numeric)}}


def _as_vectors(values: Any, positions: np.ndarray, size: int) -> pa.StructArray:
    rows = values.shape[0]
    if is_dense := not sp.issparse(values):
        indices, data = (
            pa.nulls(rows, pa.list_(pa.int32())),
            _as_lists(pa.array(values.ravel().astype(np.float64)), size),
        )
    else:
        values, starts = values.sorted_indices(), values.indptr.astype(np.int32)
        indices = pa.ListArray.from_arrays(starts, positions[values.indices].astype(np.int32))
        data = pa.ListArray.from_arrays(starts, values.data.astype(np.float64))
    sizes = pa.nulls(rows, pa.int32()) if is_dense else np.full(rows, size, np.int32)
    return pa.StructArray.from_arrays(
        [np.full(rows, is_dense, np.int8), sizes, indices, data], PARTS
    )
