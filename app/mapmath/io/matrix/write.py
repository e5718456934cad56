"""Write a matrix: what all the formats' writers share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from mapmath import limits
from mapmath.data.axis import Axis
from mapmath.data.matrix import TiledMatrix
from mapmath.data.tile import Tile
from mapmath.errors import InputError, LimitError, option
from mapmath.io.matrix import dense
from mapmath.io.matrix.arrays import check_fits_driver
from mapmath.io.matrix.operand import FORMAT_NAMES
from mapmath.io.matrix.stored import axis_to_summary
from mapmath.io.matrix.wide import WideLayout
from mapmath.io.output import Output
from mapmath.spark.job import Job

if TYPE_CHECKING:
    from pyspark import RDD

_WIDEST_PARQUET = 4096  # columns; a wider result is written as cells


@dataclass(frozen=True)
class WriteOptions:
    format: str
    keep_zeros: bool = False
    vectors: bool = False  # Parquet takes a full matrix as `row` and `values`
    ranked: bool = False  # each row's entries are in an order that means something
    wide: bool = False  # an operand was a table with keys
    layout: WideLayout | None = None  # for the writer, if it `is_wide`

    def for_result(self, format: str | None, keep_zeros: bool, full: bool) -> WriteOptions:
        """With what the user asks for. By default, a few cells of a keyed table are a list."""
        default = "cells" if self.wide and self.format == "rows" and not full else self.format
        return replace(self, format=format or default, keep_zeros=keep_zeros)

    def is_wide(self, rows: Axis, cols: Axis, full: bool) -> bool:
        """Whether the result is written as a table with a header."""
        if self.format == "rows":
            return "name" in (rows.kind, cols.kind)
        has_header = cols.order is not None or (cols.kind == "position" and rows.kind == "name")
        return (
            self.format == "parquet"
            and self.wide
            and full
            and has_header
            and cols.size <= _WIDEST_PARQUET
        )

    def notes(self, rows: Axis, cols: Axis) -> list[str]:
        """A note if the numbers of the cells, or their places, could be misread."""
        for axis in (rows, cols) if self.format in ("cells", "parquet") else ():
            for labels in axis.labels if axis.first and axis.kind == "position" else ():
                if labels.first_names()[:2] == ["0", "1"]:
                    return [f"The result's cells count from 1, and {labels.title} from 0."]
        has_gaps = (rows.counted, cols.counted) != (rows.size, cols.size)
        if not has_gaps or self.format not in ("rows", "npy") or self.is_wide(rows, cols, False):
            return []
        return [
            f"Ids are positions in {self.format}, so it is {rows.size:,} × {cols.size:,}, with "
            f"zeros for those not in use. --to cells lists them as keys."
        ]

    def check(self, rows: Axis, cols: Axis, entries: int) -> None:
        """Refuse, before any work, what cannot be written."""
        if self.format not in FORMAT_NAMES:
            raise InputError(
                f"The format is one of {', '.join(FORMAT_NAMES)}, not {self.format!r}."
            )
        if self.is_wide(rows, cols, full=False):
            rows, cols = rows.ids_as_names(), cols.ids_as_names()
        by_position = self.format in ("rows", "mtx", "npy")
        if self.format in ("mtx", "npy") and "name" in (rows.kind, cols.kind):
            raise InputError(
                f"{self.format} cannot hold the result's keys. Pass {_to('cells')}, "
                f"{_to('rows')} or {_to('parquet')}."
            )
        for axis in (rows, cols) if by_position or self.keep_zeros else ():
            axis.require_positions()
        if self.format == "npy":
            shape = f"{rows.size:,} × {cols.size:,}"
            check_fits_driver(8 * rows.size * cols.size, f"A dense {shape} array")
        if self.format == "rows" or self.keep_zeros:
            what = dense.KEEP_ZEROS if self.keep_zeros else _to("rows")
            dense.check_fillable(rows, cols, entries, what)
        if self.format == "rows" and cols.size > limits.COLUMNS:
            raise LimitError(
                f"{_to('rows')} would write {cols.size:,} columns; the limit is {limits.COLUMNS:,}."
            )


def _to(format: str) -> str:
    return option(f"--to {format}", f"format={format!r}")


Writer = Callable[[Job, TiledMatrix, WriteOptions, Output], None]


def write_with(
    writer: Writer, job: Job, matrix: TiledMatrix, options: WriteOptions, output: Output
) -> dict[str, Any]:
    """Write the files, and return what the summary says of them."""
    wide = None
    if options.is_wide(matrix.rows, matrix.cols, matrix.full):
        matrix = replace(matrix, rows=matrix.rows.ids_as_names(), cols=matrix.cols.ids_as_names())
        wide = WideLayout.of(matrix)
    if wide or options.format == "rows" or (options.format != "npy" and options.keep_zeros):
        matrix = dense.filled(matrix, job.resources)
    writer(job, matrix, replace(options, layout=wide), output)
    output.format_version = 2 if wide else 1
    numbered = [axis for axis in (matrix.rows, matrix.cols) if axis.kind != "name"]
    return {
        "kind": "matmul",
        "format": options.format,
        "shape": [*matrix.shape],
        "dtype": "int64" if matrix.integer else "float64",
        "index_base": numbered[0].first if numbered else None,
        "nonzeros": job.counters.totals()["nonzeros"],
        "axes": [axis_to_summary(matrix.rows), axis_to_summary(matrix.cols)],
        "wide": wide and wide.to_summary(),
    }


def counted_tiles(job: Job, matrix: TiledMatrix) -> RDD[Tile]:
    """The tiles, for a writer to pass over once. That counts `nonzeros` and `listed` cells."""
    return job.counters.watch(matrix.tiles, _count)


def _count(tile: Tile) -> dict[str, int]:
    return {"nonzeros": int(np.count_nonzero(tile.data)), "listed": tile.data.size}
