"""Write a matrix in any of the five formats."""

from __future__ import annotations

import array
import io
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapmath.blocks.keys import is_text
from mapmath.blocks.matrix import Axis, Tiled, band_count, regroup
from mapmath.blocks.tile import Tile
from mapmath.formats import dense, mtx, numbers, parts
from mapmath.formats.axes import axes_to_summary
from mapmath.formats.fields import quote
from mapmath.formats.operand import FORMATS
from mapmath.formats.rows import check_fits_driver
from mapmath.runtime import limits
from mapmath.runtime.cluster import resources
from mapmath.runtime.counters import Counters
from mapmath.runtime.errors import InputError, LimitError, TaskInputError, quoted
from mapmath.runtime.output import Output

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_CELLS_A_RECORD = 1 << 16


@dataclass(frozen=True)
class Target:
    format: str
    keep_zeros: bool = False
    vectors: bool = False  # Parquet takes a full matrix as `row` and `values`
    ranked: bool = False  # each row's entries are in an order that means something

    def check(self, rows: Axis, cols: Axis, entries: int) -> None:
        """Refuse, before any work, what cannot be written."""
        if self.format not in FORMATS:
            raise InputError(f"The format is one of {', '.join(FORMATS)}, not {self.format!r}.")
        if self.format in ("rows", "mtx", "npy") and "name" in (rows.kind, cols.kind):
            raise InputError(
                f"{self.format} cannot hold the result's keys. Pass --to cells or --to parquet."
            )
        if self.format == "npy":
            check_fits_driver(
                8 * rows.size * cols.size, f"A dense {rows.size:,} × {cols.size:,} array"
            )
        if self.format == "rows" or self.keep_zeros:
            dense.check_fillable(
                rows, cols, entries, "--keep-zeros" if self.keep_zeros else "--to rows"
            )
        if self.format == "rows" and cols.size > limits.COLUMNS:
            raise LimitError(
                f"--to rows would write {cols.size:,} columns; the limit is {limits.COLUMNS:,}."
            )


def write_matrix(
    spark: SparkSession, matrix: Tiled, target: Target, output: Output, counters: Counters
) -> dict[str, Any]:
    """Write the files, and return what the summary says of them."""
    as_vectors = target.format == "parquet" and target.vectors and matrix.cols.kind != "name"
    as_vectors &= target.keep_zeros or (matrix.full and matrix.cols.firm is not None)
    if target.format == "rows" or (target.format != "npy" and target.keep_zeros):
        matrix = dense.filled(matrix, resources(spark))
    elif as_vectors and not matrix.whole_rows:
        bands = band_count(matrix.census.nbytes, resources(spark))
        matrix = replace(matrix, tiles=regroup(matrix.tiles, matrix.census.rows.bounds(bands)))
    zeros = matrix.full
    matrix = replace(matrix, tiles=counters.watch(matrix.tiles, _count))
    if target.format == "npy":
        np.save(content := io.BytesIO(), dense.to_numpy(matrix))
        output.write("product.npy", content.getvalue())
    elif target.format == "parquet":
        frame = _vector_frame(spark, matrix) if as_vectors else to_frame(spark, matrix, zeros)
        parts.add_parts(output, parts.write_parquet(frame, output), "", ".parquet")
    else:
        _write_text(spark, matrix, target, output, counters)
    numbered = [axis for axis in (matrix.rows, matrix.cols) if axis.kind != "name"]
    return {
        "kind": "matmul",
        "format": target.format,
        "shape": [*matrix.shape],
        "dtype": "int64" if matrix.integer else "float64",
        "index_base": numbered[0].base if numbered else None,
        "nonzeros": counters.totals()["nonzeros"],
        "axes": axes_to_summary(matrix.rows, matrix.cols),
    }


def _count(tile: Tile) -> dict[str, int]:
    return {"nonzeros": int(np.count_nonzero(tile.data)), "listed": tile.data.size}


def _write_text(
    spark: SparkSession, matrix: Tiled, target: Target, output: Output, counters: Counters
) -> None:
    zeros, ordered = matrix.full, not target.ranked
    if target.format == "rows":
        texts = matrix.tiles.flatMap(lambda tile: map(_row_lines, tile.strips(_CELLS_A_RECORD)))
    elif target.format == "mtx":
        tiles = matrix.shifted(1 - matrix.rows.base, 1 - matrix.cols.base).tiles
        texts = tiles.flatMap(lambda tile: _cell_lines(tile, zeros, True, " ", " "))
    else:
        texts = matrix.tiles.flatMap(lambda tile: _cell_lines(tile, zeros, ordered, ",", "\t"))
    files = parts.write_texts(spark, texts, output)
    if target.format == "mtx":
        entries = counters.totals()["listed" if zeros else "nonzeros"]
        (joined := output.scratch()).write_joined(mtx.banner(matrix, entries), files)
        output.add("product.mtx", joined)
    elif files:
        parts.add_parts(output, files, "", "")
    else:
        output.write("part-00000", b"")


def _runs_of_cells(
    tile: Tile, zeros: bool, ordered: bool = False
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Row keys, column keys and values, some thousands at a time."""
    for strip in tile.strips(_CELLS_A_RECORD):
        if ordered and not strip.is_dense:
            strip = replace(strip, values=strip.values.sorted_indices())
        i, j, values = strip.codes()
        if not (zeros or values.all()):
            i, j, values = i[values != 0], j[values != 0], values[values != 0]
        if len(values):
            yield strip.rows[i], strip.cols[j], values + 0  # the sum turns -0.0 into 0.0


def _cell_lines(tile: Tile, zeros: bool, ordered: bool, comma: str, tab: str) -> Iterator[bytes]:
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


def _row_lines(tile: Tile) -> bytes:
    fields = numbers.to_text(tile.values.ravel() + 0)
    starts = np.arange(0, len(fields) + 1, len(tile.cols), dtype=np.int32)
    return numbers.joined(
        pc.binary_join(pa.ListArray.from_arrays(starts, fields), "\t")
    ).to_pybytes()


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


def _vector_frame(spark: SparkSession, matrix: Tiled) -> DataFrame:
    def rows(tile: Tile) -> Iterator[tuple[Any, Any]]:
        values = tile.values if tile.is_dense else tile.values.toarray()
        return zip(tile.rows.tolist(), map(_packed, values), strict=True)

    row, _, value = _types(matrix)
    return spark.createDataFrame(
        matrix.tiles.flatMap(rows), f"row {row}, values array<{value}>", verifySchema=False
    )
