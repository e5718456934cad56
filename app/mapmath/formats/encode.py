"""Tiles as lines of text, as Parquet bytes, and as a DataFrame."""

from __future__ import annotations

import array
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mapmath.blocks.keys import is_text
from mapmath.blocks.matrix import Tiled
from mapmath.blocks.tile import Tile
from mapmath.formats import numbers
from mapmath.formats.fields import quote
from mapmath.runtime.errors import TaskInputError, quoted

if TYPE_CHECKING:
    from pyspark import RDD
    from pyspark.sql import DataFrame, SparkSession


_CELLS_A_RECORD = 1 << 16
_ARROW = {"string": pa.string(), "long": pa.int64(), "double": pa.float64()}


def _runs_of_cells(
    tile: Tile, zeros: bool, ordered: bool = False, cells: int = _CELLS_A_RECORD
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Row keys, column keys and values, some thousands at a time."""
    for strip in tile.strips(cells):
        if ordered and not strip.is_dense:
            strip = replace(strip, values=strip.values.sorted_indices())
        rows, cols, values = strip.cells()
        if not values.all():
            kept = slice(None) if zeros else values != 0
            rows, cols, values = rows[kept], cols[kept], values[kept] + 0  # -0.0 becomes 0.0
        if len(values):
            yield rows, cols, values


def cell_lines(tile: Tile, zeros: bool, ordered: bool, comma: str, tab: str) -> Iterator[bytes]:
    for rows, cols, values in _runs_of_cells(tile, zeros, ordered):
        keys = pc.binary_join_element_wise(_key_text(rows), _key_text(cols), comma)
        lines = pc.binary_join_element_wise(keys, numbers.to_text(values), tab)
        yield numbers.joined(lines).to_pybytes()


def _key_text(keys: np.ndarray) -> pa.Array:
    if not is_text(keys):
        return numbers.to_text(keys)
    text = pa.array(keys, pa.string())
    if len(broken := text.filter(pc.match_substring_regex(text, "[\r\n]"))):
        raise TaskInputError(
            f"The key {quoted(broken[0].as_py())} has a line break. Pass --to parquet."
        )
    return quote(text, ",")


def row_lines(tile: Tile) -> Iterator[bytes]:
    for strip in tile.strips(_CELLS_A_RECORD):
        rows = _as_lists(numbers.to_text(strip.values.ravel() + 0), len(strip.cols))
        yield numbers.joined(pc.binary_join(rows, "\t")).to_pybytes()


def _as_lists(flat: pa.Array, width: int) -> pa.ListArray:
    return pa.ListArray.from_arrays(np.arange(0, len(flat) + 1, width, dtype=np.int32), flat)


def parquet_files(matrix: Tiled, as_vectors: bool, file_bytes: int) -> RDD[memoryview]:
    """Whole files of about that size. Arrow encodes them several times faster than Spark would."""
    row, col, value = (_ARROW[name] for name in _types(matrix))
    rest = {"values": pa.list_(value)} if as_vectors else {"col": col, "value": value}
    schema, zeros = pa.schema({"row": row, **rest}), matrix.full

    def batches(tile: Tile) -> Iterator[pa.RecordBatch]:
        if not as_vectors:
            for run in _runs_of_cells(tile, zeros, cells=file_bytes // 64):
                yield pa.record_batch([*run], schema=schema)
            return
        for strip in tile.strips(file_bytes // 64):
            values = strip.values if strip.is_dense else strip.values.toarray()
            yield pa.record_batch(
                [strip.rows, _as_lists(pa.array(values.ravel()), len(strip.cols))], schema=schema
            )

    def files(index: int, tiles: Iterable[Tile]) -> Iterator[memoryview]:
        waiting = itertools.chain.from_iterable(map(batches, tiles))
        batch, owed = next(waiting, None), index == 0  # even an empty result has its schema
        while batch is not None or owed:
            sink, owed = pa.BufferOutputStream(), False
            with pq.ParquetWriter(sink, schema, **_encodings(schema)) as writer:
                while batch is not None and sink.tell() < file_bytes:
                    writer.write_batch(batch)
                    batch = next(waiting, None)
            yield memoryview(sink.getvalue())

    return matrix.tiles.mapPartitionsWithIndex(files)


def _encodings(schema: pa.Schema) -> dict[str, Any]:
    """Differences pack integers smaller and sooner than Snappy does. Floats hardly compress."""
    text, integers = ([f.name for f in schema if f.type == t] for t in (pa.string(), pa.int64()))
    return {
        "use_dictionary": text,
        "column_encoding": dict.fromkeys(integers, "DELTA_BINARY_PACKED"),
        "compression": dict.fromkeys(text, "snappy"),
    }


def _packed(values: np.ndarray) -> Any:
    """Spark's unpickler takes an array.array in one piece, and a list item by item."""
    if is_text(values):
        return values.tolist()
    return array.array("l" if values.dtype.kind == "i" else "d", values.tobytes())


def _types(matrix: Tiled) -> tuple[str, ...]:
    keys = ("string" if axis.text else "long" for axis in (matrix.rows, matrix.cols))
    return *keys, "long" if matrix.integer else "double"


def to_frame(spark: SparkSession, matrix: Tiled, zeros: bool) -> DataFrame:
    """`row`, `col` and `value`."""
    from pyspark.sql import functions as F

    runs = matrix.tiles.flatMap(lambda tile: _runs_of_cells(tile, zeros))
    schema = "row array<{}>, col array<{}>, value array<{}>".format(*_types(matrix))
    packed = spark.createDataFrame(
        runs.map(lambda run: (*map(_packed, run),)), schema, verifySchema=False
    )
    return packed.select(F.inline(F.arrays_zip("row", "col", "value")))
