"""Settle a text table's dialect and columns from its head, or say why the head is ambiguous."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from mapmath.formats import numbers
from mapmath.formats.dialect import BLANKS, Dialect, TextOptions, fit, is_noise, split_line
from mapmath.formats.head import Head
from mapmath.formats.table import Column
from mapmath.runtime import limits
from mapmath.runtime.errors import InputError, LimitError, quoted

_SEPARATORS = "\t;|,"  # the rarer in running text, the sooner it is believed
_LINES, _CHARACTERS = 1000, 200_000  # how much of the head counts as "near the top"


def _is_number(field: str) -> bool:
    return numbers.LOOKS_NUMERIC.fullmatch(field) is not None


def _is_text(field: str) -> bool:
    return field.lower() not in numbers.MISSING and not _is_number(field)


def _numeric_columns(rows: list[list[str]]) -> list[bool | None]:
    """True unless most present values are text; None where no value is present."""
    verdicts = []
    for column in zip(*rows, strict=True):
        present = [field for field in column if field.lower() not in numbers.MISSING]
        verdicts.append(2 * sum(map(_is_number, present)) >= len(present) if present else None)
    return verdicts


@dataclass
class _Reading:
    """The head as it looks under one separator."""

    lines: list[str]
    sep: str
    key_commas: int = 0

    def __post_init__(self) -> None:
        rows = [split_line(line, self.sep, self.key_commas) for line in self.lines]
        data = [row for row in rows if any(map(_is_number, row))] or rows
        self.width = Counter(map(len, data)).most_common(1)[0][0]
        if self.sep == "\t":  # tabs that align the columns
            packed = {len(fit(row, 1, "\t")) for row in data}
            if (len(packed) == 1 and len(rows[0]) != self.width) or packed == {
                len(fit(rows[0], 1, "\t"))
            }:
                self.width = packed.pop()
        full = [row for row in rows if len(row) >= self.width]
        while self.width > 1 and not any(row[self.width - 1] for row in full):
            self.width -= 1
        self.rows = [fit(row, self.width, self.sep) for row in rows]
        self.full = [row for row in self.rows if len(row) == self.width]

    @cached_property
    def numeric(self) -> list[bool | None]:
        return _numeric_columns(self.full[1:] or self.full)

    @property
    def is_table(self) -> bool:
        return self.width > 1 and 2 * len(self.full) >= len(self.rows)

    def texts(self) -> list[str]:
        return [
            f for f, numeric in zip(self.full[-1], self.numeric, strict=True) if numeric is False
        ]


def sniff(head: Head, options: TextOptions, key_commas: int = 0) -> tuple[Dialect, list[Column]]:
    numbered = _near_the_top(head.lines)
    lines = [line for _, line in numbered]
    reading = _Reading(lines, options.sep, key_commas) if options.sep else _separate(lines, options)
    if reading.width > limits.COLUMNS:
        raise LimitError(
            f"{head.file} has {reading.width:,} columns; the limit is {limits.COLUMNS:,}."
        )
    at = _find_header(reading, options, head.file, [number for number, _ in numbered])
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
    numeric = [verdict is not False for verdict in _numeric_columns(data)] or [True] * len(names)
    values = {f for column, yes in zip(fields, numeric, strict=True) if yes for f in column}
    decimal = options.decimal or _decimal_mark(values, head.file)
    is_plain, is_grouped = (
        re.compile(p(decimal)).fullmatch for p in (numbers.plain, numbers.grouped)
    )
    thousands = any(is_grouped(value) and not is_plain(value) for value in values)
    is_integer = re.compile(
        numbers.INTEGER + (f"|[^{decimal}eEdD]+" if thousands else "")
    ).fullmatch
    columns = [
        Column(name, ("integer" if all(map(is_integer, column)) else "float") if yes else "text")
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


def _separate(lines: list[str], options: TextOptions) -> _Reading:
    text = "\n".join(lines)
    marks = [sep for sep in _SEPARATORS if sep in text and (sep != options.decimal or '"' in text)]
    tables = [reading for sep in marks if (reading := _Reading(lines, sep)).is_table]
    best = next(
        (reading for reading in tables if any(reading.numeric)), tables[0] if tables else None
    )
    if best and not best.texts() and len(best.full) == len(lines):
        return best
    blanks = _Reading(lines, BLANKS)
    if blanks.is_table and not best:
        return blanks
    if blanks.is_table and best:  # "1 2<TAB>3", or decimal commas between blanks
        gains = len(best.texts()) - len(blanks.texts()), len(blanks.full) - len(best.full)
        # A tab beside a tab may stand for a missing value, which blanks would swallow.
        sound = not re.search("[,;|]", "".join(blanks.texts())) and all(map(all, best.full))
        if min(gains) >= 0 and max(gains) > 0 and sound:
            return blanks
    # One column. With a comma for separator, a stray "2,5" is reported and not taken for 2.5.
    return best or _Reading(lines, "\t" if options.decimal else ",")


def _find_header(reading: _Reading, options: TextOptions, file: str, at: list[int]) -> int | None:
    """Which of the reading's rows is the header. `at` has their line numbers, from 0."""
    rows, width = reading.rows, reading.width
    if options.header is False:
        return None
    numeric = [i for i, verdict in enumerate(reading.numeric) if verdict]
    numeric = numeric or [i for i, verdict in enumerate(reading.numeric) if verdict is None]

    def is_data(row: list[str]) -> bool:
        values = [row[i] for i in numeric] if len(row) == width else []
        return bool(values) and any(map(_is_number, values)) and not any(map(_is_text, values))

    def is_header(i: int) -> bool:
        if len(rows[i]) == width - 1 and i + 1 == top and not any(map(_is_number, rows[i])):
            return _has_row_names(reading, top, file, options)
        names = [rows[i][column] for column in numeric] if len(rows[i]) == width else []
        return any(map(_is_text, names)) and all(names[numeric[0] == 0 :])  # an index has no name

    top = next((i for i, row in enumerate(rows) if is_data(row)), len(rows))
    found = [i for i in range(top) if is_header(i)]
    if found:  # an empty line ends a title, even one that is as wide as the table
        return next((i for i in reversed(found) if i and at[i] > at[i - 1] + 1), found[0])
    if options.header:
        return next(i for i, row in enumerate(rows) if len(row) == width) if reading.full else 0
    if top == len(rows):
        return None
    first = rows[top]
    if width > 2 and first == ["", *map(str, range(width - 1))]:  # pandas, with its index
        return top
    if width > 2 and first == [*map(str, range(width))] and len(rows) > top + 1:
        raise InputError(
            f"{file}, line {at[top] + 1}: {quoted(reading.lines[top], 40)} could be data, or the "
            "column names that pandas writes. Pass --header or --no-header."
        )
    return None


def _has_row_names(reading: _Reading, top: int, file: str, options: TextOptions) -> bool:
    """R's write.table leaves the first column, of row names, out of the header."""
    names = [row[0] for row in reading.rows[top:]]
    quoted_names = all(line.lstrip().startswith('"') for line in reading.lines[top:])
    counted = names == [str(i + 1) for i in range(len(names))]
    if reading.sep == "," and reading.width == 2 and not quoted_names and not options.sep:
        raise InputError(
            f"{file} has one name above lines like {quoted(reading.lines[top], 40)}. "
            "Pass --decimal , if those are decimal commas, or name both columns."
        )
    return len(set(names)) == len(names) and (quoted_names or counted or not reading.numeric[0])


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
