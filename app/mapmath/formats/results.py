"""Write a matrix in any of the five formats."""

from __future__ import annotations

import io
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from mapmath.blocks.matrix import Axis, Tiled, band_count, regroup, tile_bytes
from mapmath.blocks.tile import Tile
from mapmath.formats import dense, encode, mtx, parts
from mapmath.formats.axes import axes_to_summary
from mapmath.formats.operand import FORMATS
from mapmath.formats.rows import check_fits_driver
from mapmath.runtime import limits
from mapmath.runtime.cluster import resources
from mapmath.runtime.counters import Counters
from mapmath.runtime.errors import InputError, LimitError
from mapmath.runtime.output import Output

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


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
    matrix = replace(matrix, tiles=counters.watch(matrix.tiles, _count))
    if target.format == "npy":
        np.save(content := io.BytesIO(), dense.to_numpy(matrix))
        output.write("product.npy", content.getvalue())
    elif target.format == "parquet":
        files = encode.parquet_files(matrix, as_vectors, tile_bytes(resources(spark)))
        parts.add_parts(output, parts.write_files(spark, files, output), "", ".parquet")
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
        texts = matrix.tiles.flatMap(encode.row_lines)
    elif target.format == "mtx":
        tiles = matrix.shifted(1 - matrix.rows.base, 1 - matrix.cols.base).tiles
        texts = tiles.flatMap(lambda tile: encode.cell_lines(tile, zeros, True, " ", " "))
    else:
        texts = matrix.tiles.flatMap(
            lambda tile: encode.cell_lines(tile, zeros, ordered, ",", "\t")
        )
    files = parts.write_texts(spark, texts, output)
    if target.format == "mtx":
        entries = counters.totals()["listed" if zeros else "nonzeros"]
        (joined := output.scratch()).write_joined(mtx.banner(matrix, entries), files)
        output.add("product.mtx", joined)
    elif files:
        parts.add_parts(output, files, "", "")
    else:
        output.write("part-00000", b"")
