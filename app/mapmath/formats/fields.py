"""From lines to typed columns, a chunk at a time and never a line at a time."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from mapmath.formats import numbers
from mapmath.formats.chunks import mask
from mapmath.formats.dialect import BLANKS, Dialect
from mapmath.formats.numbers import holds
from mapmath.formats.table import Column, Want

QUOTED = r'"(?:[^"]|"")*"'
_MARK = "\x1f"  # stands for the separators that are outside quotes
_CSV_COLUMNS = 4096  # beyond this, Arrow's cost for each column outweighs its speed


def separated(lines: pa.Array, dialect: Dialect) -> pa.Array:
    """The lines with one kind of separator, and no blank between it and a quote."""
    quotes = holds(lines, '"')
    for _ in range(dialect.key_commas):
        if quotes:
            lines = pc.replace_substring_regex(lines, rf'^({QUOTED}|[^,"]*),', rf"\1{dialect.sep}")
        else:
            lines = _first_comma_to(lines, dialect.sep)
    if quotes and dialect.padded and dialect.sep != BLANKS:
        lines = pc.replace_substring_regex(lines, rf'(^|{sep_class(dialect)}) +"', r'\1"')
    return lines


def _first_comma_to(lines: pa.Array, sep: str) -> pa.Array:
    """pc.replace_substring, at five times its speed where each line has just the one comma."""
    if len(lines):
        starts, data = numbers.layout(lines)
        commas = np.flatnonzero(data == ord(","))
        if len(commas) == len(lines) and ((starts[:-1] <= commas) & (commas < starts[1:])).all():
            (data := data.copy())[commas] = ord(sep)
            return pa.StringArray.from_buffers(len(lines), *map(pa.py_buffer, (starts, data)))
    return pc.replace_substring(lines, ",", sep, max_replacements=1)


def sep_class(dialect: Dialect) -> str:
    """The separator as it is written between [ and ] in a pattern."""
    return r" \t" if dialect.sep == BLANKS else f"\\x{ord(dialect.sep):02x}"


def open_quotes(lines: pa.Array, dialect: Dialect) -> np.ndarray:
    """The lines that end inside a quoted field."""
    if not holds(lines, '"'):
        return np.zeros(len(lines), bool)
    sep = sep_class(dialect)
    field = rf'(?:{QUOTED})?(?:[^"{sep}][^{sep}]*)?'
    return numbers.matches(lines, rf'(?:{field}[{sep}])*"(?:[^"]|"")*')


def read_clean(
    lines: pa.Array, dialect: Dialect, columns: Sequence[Column], wants: Sequence[Want]
) -> list[Any] | None:
    """The wanted values by Arrow's CSV reader; None unless every line is flawless."""
    types: dict[str, pa.DataType] = {}
    for want in wants:
        whole = wants_integers(want, columns)
        kind = (
            pa.string() if want.kind in ("key", "text") else pa.int64() if whole else pa.float64()
        )
        if any(types.setdefault(str(i), kind) != kind or i >= dialect.width for i in want.columns):
            return None
    if dialect.width > _CSV_COLUMNS or not len(lines):
        return None
    text = numbers.joined(lines)
    if dialect.sep == BLANKS and (holds(lines, "\t") or _has_gaps(text)):
        return None
    try:
        table = pyarrow.csv.read_csv(
            text,
            pyarrow.csv.ReadOptions(
                column_names=[*map(str, range(dialect.width))],
                use_threads=False,
                block_size=text.size + 1,
            ),
            pyarrow.csv.ParseOptions(delimiter=dialect.sep),
            pyarrow.csv.ConvertOptions(
                column_types=types,
                include_columns=[*types],
                null_values=[],
                decimal_point=dialect.decimal,
            ),
        )
    except pa.ArrowInvalid:
        return None
    values: list[Any] = []
    for want in wants:
        arrays = [table[str(i)].combine_chunks() for i in want.columns]
        if want.kind in ("key", "text"):
            values.append(pc.utf8_trim_whitespace(arrays[0]) if dialect.padded else arrays[0])
        else:
            values.append(side_by_side([array.to_numpy() for array in arrays]))
            if not np.isfinite(values[-1]).all():
                return None
    return values if len(table) == len(lines) else None


def _has_gaps(text: pa.Buffer) -> bool:
    """Whether a blank stands next to another, or at either end of a line."""
    blank = np.concatenate([[True], np.frombuffer(text, np.uint8) <= ord(" "), [True]])
    return bool((blank[1:] & blank[:-1]).any())


def wants_integers(want: Want, columns: Sequence[Column]) -> bool:
    return want.kind == "number" and all(columns[i].kind != "float" for i in want.columns)


def side_by_side(columns: list[np.ndarray]) -> np.ndarray:
    """np.column_stack, in strips that stay in the cache."""
    rows = np.empty((len(columns[0]), len(columns)), np.result_type(*{c.dtype for c in columns}))
    step = max(1024, (1 << 16) // len(columns))
    for start in range(0, len(rows), step):
        rows[start : start + step] = np.array([c[start : start + step] for c in columns]).T
    return rows


@dataclass(frozen=True)
class Fields:
    """Lines split into fields, as they are written: with their quotes and padding."""

    flat: pa.Array  # the fields of the lines that have the right width, line after line
    widths: np.ndarray  # of every line
    surplus: np.ndarray  # of every line: separators at its end that start no column
    dialect: Dialect

    @classmethod
    def split(cls, lines: pa.Array, dialect: Dialect) -> Fields:
        lists = _split(lines, dialect)
        flat, counts = lists.flatten(), pc.list_value_length(lists).to_numpy()
        width, surplus = dialect.width, np.zeros(len(lines), int)
        if (counts == width).all():
            return cls(flat, counts, surplus, dialect)
        line = np.repeat(np.arange(len(lines)), counts)
        column = np.arange(len(flat)) - np.repeat(np.cumsum(counts) - counts, counts)
        empty, beyond = numbers.matches(flat, r'\s*("")?'), column >= width
        overflows = np.bincount(line[beyond & ~empty], minlength=len(lines)) > 0
        spare = beyond & ~overflows[line]
        surplus = np.bincount(line[spare], minlength=len(lines))
        if dialect.sep == "\t":
            spare |= overflows[line] & empty & (column > 0)
        counts = np.bincount(line[~spare], minlength=len(lines))
        return cls(
            flat.filter(pa.array(~spare & (counts == width)[line])), counts, surplus, dialect
        )

    def raw(self, columns: Sequence[int]) -> pa.Array:
        """Those columns' fields, line after line."""
        width = self.dialect.width
        if len(columns) == width and list(columns) == list(range(width)):
            return self.flat
        return self.flat.take((np.arange(0, len(self.flat), width)[:, None] + columns).ravel())

    def bare(self, columns: Sequence[int]) -> pa.Array:
        fields = self.raw(columns)
        if holds(fields, '"'):
            inner = pc.replace_substring_regex(fields, r'^"(.*)"\s*$', r"\1")
            fields = pc.if_else(
                pc.starts_with(fields, '"'), pc.replace_substring(inner, '""', '"'), fields
            )
        return pc.utf8_trim_whitespace(fields) if self.dialect.padded else fields


def _split(lines: pa.Array, dialect: Dialect) -> pa.ListArray:
    sep, blanks = sep_class(dialect), dialect.sep == BLANKS
    lines = pc.ascii_trim_whitespace(lines) if blanks else lines
    if not holds(lines, '"'):
        return pc.ascii_split_whitespace(lines) if blanks else pc.split_pattern(lines, dialect.sep)
    ended = pc.binary_join_element_wise(lines, "", dialect.sep)
    pattern = rf"((?:{QUOTED})?[^{sep}]*)[{sep}]" + ("+" if blanks else "")
    marked = pc.replace_substring_regex(ended, pattern, rf"\1{_MARK}")
    return pc.split_pattern(pc.utf8_slice_codeunits(marked, 0, -1), _MARK)


def quote(fields: pa.Array, sep: str) -> pa.Array:
    """The fields, in quotes where a reader would otherwise split, trim or skip them."""
    risky = pc.match_substring_regex(fields, rf'^$|^[\s#]|\s$|["\t{re.escape(sep)}]')
    if not mask(risky).any():
        return fields
    escaped = pc.replace_substring(fields, '"', '""')
    return pc.if_else(risky, pc.binary_join_element_wise('"', escaped, '"', ""), fields)
