"""Tell an operand's format, and hand it to that format's reader."""

from __future__ import annotations

import re
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING

from mapmath.blocks.matrix import Tiled
from mapmath.formats.axes import Claims, stored_axes
from mapmath.formats.cells import Layout, read_cells
from mapmath.formats.dialect import Dialect, is_noise, split_line
from mapmath.formats.frames import FrameTable
from mapmath.formats.head import Head, container, read_head
from mapmath.formats.mtx import read_mtx
from mapmath.formats.operand import Operand, Spec
from mapmath.formats.parquet import open_parquet
from mapmath.formats.rows import read_npy, read_rows
from mapmath.formats.sniff import sniff
from mapmath.formats.table import Column, Table, listing
from mapmath.formats.text import TextTable
from mapmath.runtime.errors import InputError
from mapmath.runtime.inputs import Input

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

# The Hadoop line: i,j<TAB>v, perhaps with a tag first. Told that it is cells, any blank will do.
_KEYED_LINE = r"\s*([A-Za-z]\w*,)?\s*\d+,\s*\d+{gap}[^\s{not_in_value}]+(\s+[A-Za-z]\w*)?\s*"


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
    if spec.shape and spec.shape != operand.matrix.shape:
        raise InputError(
            "{} is {} × {}, and --{}-shape says {} × {}.".format(
                source, *operand.matrix.shape, spec.side, *spec.shape
            )
        )
    return operand


def read_table(table: Table, spec: Spec, scope: ExitStack, layout: Layout | None = None) -> Operand:
    layout = _chosen(table, spec) if spec.columns else layout or _by_names(table, spec)
    if layout is None and spec.format == "cells" and len(table.columns) in (2, 3):
        layout = Layout(
            0, 1, 2 if len(table.columns) == 3 else None, keyed=_has_text(table.columns[:2])
        )
    if layout is None and spec.format == "cells":
        raise InputError(
            f"{table} has {len(table.columns)} columns, and cells have two or three and perhaps a "
            f"tag. Name them with --{spec.side}-columns ROW,COL[,VALUE]."
        )
    if spec.tag is not None and (layout is None or layout.tag is None):
        raise InputError(f"--{spec.side}-tag: {table} has no column of tags.")
    if layout is not None:
        return read_cells(table, layout, spec, Claims.about(table.source, spec), scope)
    keys = table.columns[:2]
    could_be_cells = len(table.columns) in (2, 3) and all(
        c.kind in ("integer", "text") for c in keys
    )
    if could_be_cells and spec.format != "rows" and table.columns[-1].kind != "vector":
        side = spec.side
        raise InputError(
            f"The columns of {table} ({listing([c.name for c in table.columns])}) could be cells "
            f"or dense rows. Pass --format cells or --format rows (--{side}-format for this "
            f"operand alone), or name them with --{side}-columns ROW,COL[,VALUE]."
        )
    return read_rows(table, spec, scope)


def _has_text(columns: list[Column]) -> bool:
    return any(column.kind == "text" for column in columns)


def _chosen(table: Table, spec: Spec) -> Layout:
    option = f"--{spec.side}-columns"
    if len(spec.columns) not in (2, 3):
        raise InputError(f"{option} takes ROW,COL[,VALUE] or ROW,VECTOR.")
    row, second, *value = (table.find(name, option) for name in spec.columns)
    if isinstance(table, FrameTable) and table.columns[second].kind == "vector" and not value:
        return Layout(row, None, second, keyed=True, vector=table.first_vector(second).size)
    return Layout(row, second, value[0] if value else None, keyed=True)


def _by_names(table: Table, spec: Spec) -> Layout | None:
    at = {column.name.lower(): i for i, column in enumerate(table.columns)}
    if "row" not in at or spec.format == "rows":
        return None
    stored = stored_axes(table.source.summary) if table.source and table.source.summary else ()
    keyed = any(axis.kind in ("key", "name") for axis in stored)
    keyed |= _has_text([table.columns[at[name]] for name in ("row", "col") if name in at])
    if isinstance(table, FrameTable) and "values" in at and "col" not in at:
        return Layout(
            at["row"], None, at["values"], keyed=keyed, vector=table.first_vector(at["values"]).size
        )
    others = [
        c.name for c in table.columns if c.name.lower() not in ("row", "col") and not c.partition
    ]
    if "col" in at and "value" not in at and others:
        raise InputError(
            f"{table} has row and col but no value; it has {listing(others)}. Name the columns "
            f"with --{spec.side}-columns ROW,COL[,VALUE]."
        )
    return Layout(at["row"], at["col"], at.get("value"), keyed=keyed) if "col" in at else None


def _read_text(spark: SparkSession, source: Input, spec: Spec, scope: ExitStack) -> Operand:
    head, options = read_head(source, spec.text.encoding, is_noise), spec.text
    lines = [line for line in head.lines[:2000] if not is_noise(line)][:200]
    commas = 0 if spec.format == "rows" or options.sep else _key_commas(lines, spec)
    if commas:
        options = replace(
            options, sep="\t" if "\t" in lines[-1] else " ", header=options.header or None
        )
    if options.header is None and not all(name.isdigit() for name in spec.columns):
        options = replace(options, header=True)
    dialect, columns = sniff(head, options, commas)
    if options.header is None and not any(column.numeric for column in columns):
        if [field.lower() for field in split_line(lines[0], dialect.sep)] != ["row", "col"]:
            raise InputError(
                f"{source} has only text, so nothing shows whether its first line is a header. "
                f"Pass --header or --no-header, and --{spec.side}-columns ROW,COL."
            )
        dialect, columns = sniff(head, replace(options, header=True))
    table = TextTable(spark, source, head, dialect, columns, spec.partitions)
    rows = [split_line(line, dialect.sep, commas) for line in lines[dialect.titles + table.named :]]
    rows = [row for row in rows if len(row) >= dialect.width]
    layout = None if spec.format == "rows" else _tagged(columns, rows, spec, bool(commas))
    if layout is None and commas and not spec.columns:
        layout = Layout(0, 1, 2)
    if (
        spec.format is None
        and not spec.columns
        and any(re.match("[-−]", f) for row in rows for f in row[:2])
    ):
        spec = replace(
            spec, format=None if layout or _by_names(table, spec) else "rows"
        )  # no index is negative
    return read_table(table, spec, scope, layout)


def _key_commas(lines: list[str], spec: Spec) -> int:
    told = spec.format == "cells" or spec.text.decimal == ","
    pattern = _KEYED_LINE.format(
        gap=r"\s+" if spec.format == "cells" else r" *\t\s*", not_in_value="" if told else ","
    )
    if spec.text.decimal == "," and spec.format != "cells":
        return 0
    found = [match for line in lines if (match := re.fullmatch(pattern, line))]
    return 0 if 2 * len(found) < len(lines) else 2 if found[0][1] else 1


def _tagged(columns: list[Column], rows: list[list[str]], spec: Spec, sure: bool) -> Layout | None:
    """A text column of a few short values, first or last, beside two indices."""
    if len(columns) not in (3, 4) or spec.columns:
        return None
    for tag in 0, len(columns) - 1:
        i, j, *value = (at for at in range(len(columns)) if at != tag)
        tags = {row[tag] for row in rows}
        letters = all(len(it) == 1 for it in tags) and len(tags) <= 3
        likely = (
            sure
            or spec.tag is not None
            or (
                (letters or (len(tags) <= 2 and spec.format == "cells"))
                and (value or all(map(str.isupper, tags)))
            )
        )
        if (
            columns[tag].kind == "text"
            and columns[i].kind == columns[j].kind == "integer"
            and likely
        ):
            return Layout(i, j, value[0] if value else None, tag)
    return None


def _read_own_text(spark: SparkSession, source: Input, spec: Spec, scope: ExitStack) -> Operand:
    """A result of ours. Its summary says how it is written, so nothing is left to guess."""
    summary, axes = source.summary, stored_axes(source.summary)
    integer = summary["dtype"] == "int64"
    if not source.files:
        rows, cols = (
            replace(axis, kind="index") if axis.kind == "position" else axis for axis in axes
        )
        return Operand(Tiled(spark.sparkContext.parallelize([], 1), rows, cols, integer), "cells")
    head = Head(str(source), read_head(source, "utf-8", lambda line: not line).lines)
    value = Column("value", "integer" if integer else "float")
    if summary["format"] == "rows":
        columns = [value._replace(name=str(i + 1)) for i in range(axes[1].size)]
        table = TextTable(
            spark, source, head, Dialect("\t", len(columns)), columns, spec.partitions
        )
        return read_rows(table, spec, scope)
    columns = [Column("row", "integer"), Column("col", "integer"), value]
    dialect = Dialect("\t", 3, key_commas=1, padded=False)
    table = TextTable(spark, source, head, dialect, columns, spec.partitions)
    keyed = any(axis.kind in ("key", "name") for axis in axes)
    return read_table(
        table, spec, scope, Layout(0, 1, 2, None, keyed, (axes[0].text, axes[1].text))
    )
