"""A delimited table's dialect and columns as its head suggests them, or a question."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from mapmath import limits
from mapmath.errors import InputError, LimitError, option, quoted
from mapmath.io.options import BLANKS, ReadOptions
from mapmath.io.table.columns import Column
from mapmath.io.text.dialect import MARKED, SEP_LINE, Dialect
from mapmath.io.text.head import Head
from mapmath.io.text.header import find_header, names_in_comment
from mapmath.io.text.separators import Reading, is_value, separate
from mapmath.io.text.syntax import Syntax

_LINES, _CHARACTERS = 1000, 200_000  # how much of the head counts as "near the top"


@dataclass(frozen=True)
class Sniffed:
    dialect: Dialect
    columns: list[Column]
    named: bool = False
    top: int = 0  # the lines above the first row
    misfits: int = 0  # if there is no header, the lines down to the last that is no row


def sniff(head: Head, options: ReadOptions, syntax: Syntax | None = None) -> Sniffed:
    """The table's dialect and columns. A caller that knows the `syntax` may give it."""
    lines = _near_the_top(head.lines)
    if stated := re.match(SEP_LINE, lines[0]):
        lines[0], options = "", replace(options, sep=options.sep or stated[1])
    if syntax is None and options.sep:
        syntax = Syntax(options.sep, options.quotes or "csv")
    reading = Reading(lines, syntax, bool(options.quotes)) if syntax else separate(lines, options)
    if not reading.records:
        raise InputError(f"{head.file} is empty: it has no line of data.")
    if reading.width > limits.COLUMNS:
        raise LimitError(
            f"{head.file} has {reading.width:,} columns; the limit is {limits.COLUMNS:,}."
        )
    commented = [] if options.header is False else _comment_names(reading)
    if commented and options.header and reading.number_columns:
        options = replace(options, header=None)  # the comment may be the header that is meant
    at = find_header(reading, options, head.file)
    names = commented or [str(position + 1) for position in range(reading.width)]
    if at is not None:
        names, commented = [""] * (reading.width - len(reading.rows[at])) + reading.rows[at], []
    below = reading.rows[0 if at is None else at + 1 :]
    data = [row for row in below if len(row) == reading.width]
    fields = list(zip(*data, strict=True)) or [()] * reading.width
    may_be_one_name = at is None or ", " in reading.records[at].text  # as in "Income, EUR"
    if may_be_one_name and (reading.sep, reading.width, options.sep) == (",", 2, None):
        _ask_about_decimal_commas(data, head, options)
    columns = [*map(Column.from_text, names, fields)]
    _doubt_those_set_apart(columns, reading, len(reading.rows) - len(below))
    dialect = Dialect(
        reading.syntax,
        reading.width,
        [i for i, column in enumerate(columns) if column.numeric or column.kind == "vector"],
        None if at is None else reading.records[at].text,
        at or 0,
        commented,
        spans_lines=any("\n" in record.text for record in reading.records),
    )
    top = reading.records[at or 0].line + (at is not None)
    misfits = 0 if at is not None else _misfits(reading)
    return Sniffed(dialect, columns, at is not None or bool(commented), top, misfits)


def _doubt_those_set_apart(columns: list[Column], reading: Reading, top: int) -> None:
    """Whole numbers that are written unlike the others: in quotes, as R writes a factor, or before
    the only tab, as Hadoop writes a key."""
    if not (first := [it.text for it in reading.records[top : top + 20]]):
        return
    if reading.sep == BLANKS and all(re.fullmatch(r"\d+\t\S+( \S+)+ ?", it) for it in first):
        columns[0] = columns[0]._replace(
            doubt="could be a key, which a tab sets apart, or a feature"
        )
    numeric = [at for at, it in enumerate(columns) if it.numeric and not it.is_identifier]
    if not all('"' in text for text in first):
        return
    blanked = [
        re.sub(r'"[^"]*"', lambda it: it[0] if it[0][1:-1].isdigit() else '""', text)
        for text in first
    ]
    plain = [
        it
        for it in replace(reading.syntax, quotes="none").fields(blanked)
        if len(it) == reading.width
    ]
    in_quotes = [at for at in numeric if all(re.fullmatch(r'"\d+"|NA', it[at]) for it in plain)]
    if any(not it[at].startswith('"') and is_value(it[at]) for it in plain for at in numeric):
        for at in in_quotes:
            columns[at] = columns[at]._replace(
                doubt="could be codes, as it is in quotes, or a feature"
            )


def _ask_about_decimal_commas(rows: list[list[str]], head: Head, options: ReadOptions) -> None:
    """Nobody writes two integers as -0,8 or 0,05."""
    lines = [*map(",".join, rows)]
    odd = next((it for it in lines if re.fullmatch(r"-0,\d+|-?\d+,0\d+", it)), None)
    if odd and all(re.fullmatch(r"-?\d+,\d+", line) for line in lines):
        raise InputError(
            f"{head.file}: {quoted(odd)} could be two numbers, or one with a decimal comma. Pass "
            f"{option('--sep ,')} for two, or {options.remedy('--decimal ,')} for one."
        )


def _near_the_top(lines: list[str]) -> list[str]:
    count = characters = 0
    for number, line in enumerate(lines):
        if count >= _LINES or (characters > _CHARACTERS and count >= 3):
            return lines[:number]
        if line.strip() and not re.match(rf"{MARKED}+\s", line):
            count, characters = count + 1, characters + len(line)
    return [*lines]


def _comment_names(reading: Reading) -> list[str]:
    """The names in the last comment above the data, if it has one for each column."""
    above = [it.text for it in reading.comments if it.line < reading.records[0].line]
    above = [text for text in above if re.search(r"\w", text)]
    return names_in_comment(above[-1], reading.syntax, reading.width) if above else []


def _misfits(reading: Reading) -> int:
    """How many lines at the top would have to go for the first line to be like the rows."""
    lines = 0
    for record, row in zip(reading.records, reading.rows, strict=True):
        if len(row) == reading.width and (any(map(is_value, row)) or not reading.number_columns):
            break
        lines = record.line + 1
    return lines
