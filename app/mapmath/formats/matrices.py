"""Tell an operand's format, and hand it to that format's reader."""

from __future__ import annotations

import itertools
import re
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING

from mapmath.blocks.matrix import Tiled
from mapmath.blocks.tile import Tile
from mapmath.formats.axes import Claims, as_listed, stored_axes
from mapmath.formats.cells import Layout, read_cells
from mapmath.formats.dialect import Dialect, is_noise, split_line
from mapmath.formats.head import container, read_head
from mapmath.formats.layouts import (
    cell_layout,
    could_be_indices,
    has_stored_keys,
    key_commas,
    tag_column,
)
from mapmath.formats.mtx import read_mtx
from mapmath.formats.operand import Operand, Spec
from mapmath.formats.parquet import open_parquet
from mapmath.formats.rows import read_npy, read_rows
from mapmath.formats.sniff import sniff
from mapmath.formats.table import Column, Table
from mapmath.formats.text import TextTable
from mapmath.runtime.errors import InputError, quoted
from mapmath.runtime.inputs import Input

if TYPE_CHECKING:
    from pyspark import RDD
    from pyspark.sql import SparkSession

_TWO_PAIRS = re.compile(r"\s*\d+,\d+\t[^\t]+\s*")  # i,j<TAB>v, where v has commas too


def read_matrix(spark: SparkSession, source: Input, spec: Spec, scope: ExitStack) -> Operand:
    """The matrix's tiles stay cached while `scope` lasts."""
    kind = container(source)
    if spec.format in ("mtx", "npy", "parquet") and spec.format != kind:
        raise InputError(f"{source} does not begin as a {spec.format} file does.")
    if kind in ("mtx", "npy") and (spec.columns or spec.tag or spec.format not in (None, kind)):
        raise InputError(
            f"{source} is {kind}, which has no columns, tags or other formats to choose."
        )
    if source.summary.get("dtype") == "float64":  # 5.0 is written as 5
        spec = replace(spec, floats=True)
    if kind == "mtx":
        operand = read_mtx(spark, source, spec, scope)
    elif kind == "npy":
        operand = read_npy(spark, source, spec)
    elif kind == "parquet":
        operand = read_table(open_parquet(spark, source, spec.partitions), spec, scope)
    elif source.summary:
        operand = _read_own_text(spark, source, spec, scope)
    else:
        operand = _read_text(spark, source, spec, scope)
    if spec.shape and tuple(spec.shape) != operand.matrix.shape:
        has, says = ("{} × {}".format(*shape) for shape in (operand.matrix.shape, spec.shape))
        raise InputError(f"{source} is {has}, and --{spec.side}-shape says {says}.")
    return operand


def read_table(table: Table, spec: Spec, scope: ExitStack, layout: Layout | None = None) -> Operand:
    layout = layout or cell_layout(table, spec)
    if spec.tag is not None and (layout is None or layout.tag is None):
        raise InputError(f"--{spec.side}-tag: {table} has no column of tags.")
    if layout is None:
        return read_rows(table, spec, scope)
    return read_cells(table, layout, spec, Claims.about(table.source, spec), scope)


def _read_text(spark: SparkSession, source: Input, spec: Spec, scope: ExitStack) -> Operand:
    head, options = read_head(source, spec.text.encoding, is_noise), spec.text
    lines = [*itertools.islice(itertools.filterfalse(is_noise, head.lines), 200)]
    if commas := key_commas(lines, spec):
        options = replace(options, sep="\t" if any("\t" in line for line in lines) else " ")
    elif not (spec.format or spec.columns or options.decimal) and all(
        map(_TWO_PAIRS.fullmatch, lines[1:] or lines)
    ):
        raise InputError(
            f"Lines of {source} such as {quoted(lines[-1], 40)} could be cells, or rows with "
            "decimal commas. Pass --format cells or --format rows."
        )
    by_name = not all(name.isdigit() for name in spec.columns)
    if options.header is None and (by_name or re.fullmatch(r"(?i)\W*row\W+col\W*", lines[0])):
        options = replace(options, header=True)
    dialect, columns = sniff(head, options, commas)
    if options.header is None and not any(column.numeric for column in columns):
        raise InputError(
            f"{source} has only text, so nothing shows whether its first line is a header. "
            f"Pass --header or --no-header, and --{spec.side}-columns ROW,COL."
        )
    table = TextTable(spark, source, head, dialect, columns, spec.partitions)
    rows = [split_line(line, dialect.sep, commas) for line in lines[dialect.titles + table.named :]]
    rows, sure = [row for row in rows if len(row) >= dialect.width], bool(commas)
    tag = tag_column(columns, rows, spec, sure)
    layout = cell_layout(table, spec, tag, sure, whole=could_be_indices(rows))
    return read_table(table, spec, scope, layout)


def _read_own_text(spark: SparkSession, source: Input, spec: Spec, scope: ExitStack) -> Operand:
    """A result of ours. Its summary says how it is written, so nothing is left to guess."""
    rows, cols = stored_axes(source.summary)
    integer = source.summary["dtype"] == "int64"
    if not source.files:
        nothing: RDD[Tile] = spark.sparkContext.parallelize([], 1)
        return Operand(Tiled(nothing, as_listed(rows), as_listed(cols), integer), "cells")
    head = read_head(source, "utf-8", lambda line: not line)
    value = Column("value", "integer" if integer else "float")
    if source.summary["format"] == "rows":
        columns = [value._replace(name=str(i + 1)) for i in range(cols.size)]
        table = TextTable(spark, source, head, Dialect("\t", cols.size), columns, spec.partitions)
        return read_rows(table, spec, scope)
    columns = [Column("row", "integer"), Column("col", "integer"), value]
    dialect = Dialect("\t", 3, key_commas=1, padded=False)
    table = TextTable(spark, source, head, dialect, columns, spec.partitions)
    if spec.columns:
        layout = cell_layout(table, spec)
        assert layout is not None
    else:
        layout = Layout(0, 1, 2, keyed=has_stored_keys(table))
    text = {0: rows.text, 1: cols.text}
    keys = text.get(layout.row, False), layout.col is not None and text.get(layout.col, False)
    return read_table(table, spec, scope, replace(layout, text=keys))
