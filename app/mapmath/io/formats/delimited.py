"""Delimited text: CSV, TSV and their kin. As a matrix it is `cells` or `rows`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from mapmath.data.matrix import TiledMatrix
from mapmath.data.tile import Tile
from mapmath.errors import InputError, quoted
from mapmath.io import parts
from mapmath.io.formats.base import Format, Preview
from mapmath.io.matrix import encode
from mapmath.io.matrix.operand import Operand, OperandOptions
from mapmath.io.matrix.read import read_table
from mapmath.io.matrix.write import WriteOptions, counted_tiles
from mapmath.io.output import Output
from mapmath.io.table import names
from mapmath.io.table.columns import Column
from mapmath.io.text.dialect import Dialect
from mapmath.io.text.sniff import Sniffed, sniff
from mapmath.io.text.syntax import Syntax
from mapmath.io.text.table import DelimitedTable
from mapmath.spark.job import Job

if TYPE_CHECKING:
    from pyspark import RDD

# i,j<TAB>v where v has commas too, or i,j;v. They could as well be rows with decimal commas.
_COMMAS_IN_DOUBT = re.compile(r"\s*\d+,\d+(\t[^\t]+|;[^;,]+)\s*")


def open_table(job: Job, preview: Preview) -> DelimitedTable:
    source, options = preview.source, preview.options
    if source.summary.get("format") == "rows":
        return _own_result(job, preview)
    lines = preview.head.content[:200]
    syntax = _hadoop_syntax(lines, OperandOptions(options))
    if syntax and not options.decimal and all(len(it) > 2 for it in syntax.fields(lines)):
        raise InputError(
            f"Lines of {source} such as {quoted(lines[-1], 40)} could be the cells of a matrix, "
            "which are not points, or have decimal commas. For the second, pass "
            f"{options.remedy('--decimal ,')}."
        )
    sniffed = sniff(preview.head, options)
    if options.prose and options.header is None and not sniffed.dialect.numeric:
        raise InputError(
            f"{source} has only text, so nothing shows whether its first line is a header. "
            f"{options.header_remedy}."
        )
    sep, is_split = sniffed.dialect.syntax.sep, sniffed.dialect.width > 1
    if (
        options.prose == "1"
        and is_split
        and not (options.sep or sniffed.dialect.numeric or sep == "\t")
    ):
        raise InputError(
            f"Lines of {source} such as {quoted(lines[-1], 40)} could be one text, or fields. Pass "
            f"--sep tab for whole lines, or --sep {sep!r} for the first field."
        )
    if (
        len(preview.head.content) == 1
        and not sniffed.dialect.numeric
        and options.header is not False
    ):
        raise InputError(f"{source} is empty: it has a header, and no rows of data.")
    return DelimitedTable(job, source, preview.head, sniffed, options)


def read_matrix(job: Job, preview: Preview, options: OperandOptions) -> Operand:
    if preview.source.summary:
        return read_table(job, _own_result(job, preview), options)
    head, read = preview.head, options.read
    lines = head.content[:200]
    syntax = _hadoop_syntax(lines, options)
    undecided = not (
        syntax or options.format or options.chooses_rows or options.columns or read.decimal
    )
    if undecided and lines and all(map(_COMMAS_IN_DOUBT.fullmatch, lines[1:] or lines)):
        raise InputError(
            f"Lines of {preview.source} such as {quoted(lines[-1], 40)} could be cells, or rows "
            f"with decimal commas. Pass {options.format_remedy}."
        )
    in_paths = preview.source.files[0].partition
    by_name = not all(str(name).isdigit() or name in in_paths for name in options.columns)
    if isinstance(options.key, str) and not options.key[:1].isdigit():
        read = replace(read, known_name=options.key)
    if read.header is None and (by_name or names.is_header_of_keys("".join(lines[:1]))):
        read = replace(read, header=True)
    sniffed = sniff(head, read, syntax)
    if read.header is None and not sniffed.dialect.numeric:
        raise InputError(
            f"{preview.source} has only text, so nothing shows whether its first line is a header. "
            f"{read.header_remedy}{'' if options.columns else f', and {options.columns_remedy}'}."
        )
    table = DelimitedTable(job, preview.source, head, sniffed, read)
    preview.source.mark_labels(table.columns, table.named)
    return read_table(job, table, replace(options, format="cells") if syntax else options)


def _hadoop_syntax(lines: list[str], options: OperandOptions) -> Syntax | None:
    """The syntax of lines like i,j<TAB>v, perhaps with a tag, if most lines are like that."""
    told, read = options.format == "cells", options.read
    if options.format == "rows" or (read.decimal == "," and not told):
        return None
    # Told that it is cells, a blank or a semicolon will do, and the value may have a decimal comma.
    value = r"\s*(?P<sep>[\t; ])\s*[^\s;]+" if told else r" *(?P<sep>\t)\s*[^\s,]+"
    keys = r'(?P<tag>[A-Za-z]\w*,)?\s*(?P<wrap>["(\[])?\d+,\s*\d+[")\]]?'
    pattern = re.compile(rf"\s*{keys}{value}(\s+[A-Za-z]\w*)?\s*")
    found = [match for line in lines if (match := pattern.fullmatch(line))]
    if not found or 2 * len(found) < len(lines):
        return None
    sep = "\t" if "\t" in found[0][0] else found[0]["sep"]
    syntax = Syntax(
        sep, key_commas=2 if found[0]["tag"] else 1, wrapped_keys=bool(found[0]["wrap"])
    )
    return syntax if read.sep in (None, sep) else None


def _own_result(job: Job, preview: Preview) -> DelimitedTable:
    """A stored product as a table. Its summary says how it is written, so nothing is guessed."""
    summary = preview.source.summary
    options = replace(preview.options, decimal=".", encoding="utf-8", skip=None, quotes="csv")
    value = Column("value", "integer" if summary["dtype"] == "int64" else "float")
    if summary.get("wide"):
        header = preview.head.lines[0]
        syntax = Syntax("\t", padded=False)
        columns = [value._replace(name=name) for name in syntax.fields([header])[0]]
        columns[0] = columns[0]._replace(kind="text") if summary["wide"]["keys"] else columns[0]
        dialect = Dialect(syntax, len(columns), header=header, comments="none")
        sniffed = Sniffed(dialect, columns, named=True, top=1)
    elif summary["format"] == "rows":
        columns = [value._replace(name=str(i + 1)) for i in range(summary["shape"][1])]
        sniffed = Sniffed(Dialect(Syntax("\t"), len(columns)), columns)
    else:
        dialect = Dialect(Syntax("\t", key_commas=1, padded=False), 3, comments="none")
        sniffed = Sniffed(
            dialect, [Column("row", "integer"), Column("col", "integer"), value], True
        )
    return DelimitedTable(job, preview.source, preview.head, sniffed, options)


def write_cells(job: Job, matrix: TiledMatrix, options: WriteOptions, output: Output) -> None:
    zeros, ordered = matrix.lists_zeros, not options.ranked
    tiles = counted_tiles(job, matrix)
    _write(job, tiles.flatMap(lambda it: encode.cell_lines(it, zeros, ordered, ",", "\t")), output)


def write_rows(job: Job, matrix: TiledMatrix, options: WriteOptions, output: Output) -> None:
    tiles, layout = counted_tiles(job, matrix), options.layout
    if layout is None:
        _write(job, tiles.flatMap(encode.row_lines), output)
        return

    def with_header(partition: Iterable[Tile]) -> Iterator[bytes]:
        for number, tile in enumerate(partition):
            yield from [] if number else [encode.header_line(layout)]
            yield from encode.wide_lines(tile, layout)

    _write(job, tiles.mapPartitions(with_header), output)


def _write(job: Job, texts: RDD[bytes], output: Output) -> None:
    if files := parts.write_texts(job.spark, texts, output):
        parts.add_parts(output, files, "", "")
    else:
        output.write("part-00000", b"")


FORMAT = Format(
    "delimited", lambda _: True, open_table, read_matrix, {"cells": write_cells, "rows": write_rows}
)
