"""Settle a text table's dialect and columns from its head, or say why the head is ambiguous."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Literal

from mapmath.formats import numbers
from mapmath.formats.dialect import Dialect, TextOptions, is_noise
from mapmath.formats.head import Head
from mapmath.formats.header import find_header
from mapmath.formats.separators import Reading, numeric_columns, separate
from mapmath.formats.table import Column
from mapmath.runtime import limits
from mapmath.runtime.errors import InputError, LimitError, quoted

_LINES, _CHARACTERS = 1000, 200_000  # how much of the head counts as "near the top"


def sniff(head: Head, options: TextOptions, key_commas: int = 0) -> tuple[Dialect, list[Column]]:
    numbered = _near_the_top(head.lines)
    lines = [line for _, line in numbered]
    reading = Reading(lines, options.sep, key_commas) if options.sep else separate(lines, options)
    if reading.width > limits.COLUMNS:
        raise LimitError(
            f"{head.file} has {reading.width:,} columns; the limit is {limits.COLUMNS:,}."
        )
    at = find_header(reading, options, head.file, [number for number, _ in numbered])
    names = [str(position + 1) for position in range(reading.width)]
    if at is not None:
        names = [""] * (reading.width - len(reading.rows[at])) + reading.rows[at]
        if "\ufffd" in lines[at]:
            raise InputError(
                f"{head.file}, line {numbered[at][0] + 1}: the header is not {head.encoding}. "
                "Name the file's encoding, such as --encoding cp1252."
            )
    data = [row for row in reading.rows[0 if at is None else at + 1 :] if len(row) == reading.width]
    fields = list(zip(*data, strict=True)) or [()] * reading.width
    numeric = [verdict is not False for verdict in numeric_columns(data)] or [True] * len(names)
    values = {f for column, yes in zip(fields, numeric, strict=True) if yes for f in column}
    decimal = options.decimal or _decimal_mark(values, head.file)
    thousands = any(map(re.compile(numbers.grouped(decimal)).fullmatch, values))
    columns = [
        Column(name, _number_kind(column, decimal) if yes else "text")
        for name, column, yes in zip(names, fields, numeric, strict=True)
    ]
    header = None if at is None else lines[at]
    dialect = Dialect(
        reading.sep,
        reading.width,
        decimal,
        thousands,
        header,
        at or 0,
        head.encoding,
        head.newline,
        key_commas=key_commas,
        text_first=not numeric[0],
    )
    return dialect, columns


def _near_the_top(lines: list[str]) -> list[tuple[int, str]]:
    top: list[tuple[int, str]] = []
    characters = 0
    for number, line in enumerate(lines):
        if len(top) >= _LINES or (characters > _CHARACTERS and len(top) >= 3):
            break
        if not is_noise(line):
            top.append((number, line))
            characters += len(line)
    return top


def _number_kind(fields: Iterable[str], decimal: str) -> Literal["integer", "float"]:
    fraction = re.compile(f"[{decimal}][0-9]*$|[0-9.,][eEdD][+-]?[0-9]")
    return "float" if any(map(fraction.search, fields)) else "integer"


def _decimal_mark(values: set[str], file: str) -> str:
    marked = [value for value in values if "," in value or "." in value]
    if not any("," in value for value in marked):
        return "."
    point, comma = (
        set(filter(re.compile(f"{numbers.plain(mark)}|{numbers.grouped(mark)}").fullmatch, marked))
        for mark in ".,"
    )
    if point == comma and (either := [value for value in point if "," in value]):
        raise InputError(
            f"In {file}, the comma in {quoted(min(either))} could mark decimals or thousands. "
            "Pass --decimal , or --decimal . to say which."
        )
    return "," if len(comma - point) > len(point - comma) else "."
