"""How a delimited table is written, and which of its lines can be rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapmath.io.options import BLANKS
from mapmath.io.text.syntax import Syntax
from mapmath.io.values import numbers
from mapmath.io.values.strings import finds, mask, matches

MARKED = r"^[ \t]*[#%]"  # how a comment begins
SEP_LINE = r'^"?sep=(.)"?[,;\t]*$'  # Excel's way to name the separator
SPACED = r"^[ \t]*[#%]+(\s|$)"  # and how most do


@dataclass(frozen=True)
class Dialect:
    syntax: Syntax
    width: int
    numeric: Sequence[int] = ()  # the columns of numbers and vectors
    header: str | None = None  # the line itself
    titles: int = 0  # lines above the header, besides comments and empty ones
    comment_names: Sequence[str] = ()  # the columns' names, where a comment gives them
    spans_lines: bool = False  # quoted fields have line breaks
    comments: Literal["all", "none", "unlike rows"] = "unlike rows"  # of the lines with a mark

    def fit_numbers(self, lines: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        """Which lines are as wide as the table; and for each, where it has what belongs in the
        columns of numbers, as (lines, those columns)."""
        fields = Fields.split(self.syntax.with_one_separator(lines), self)
        fits = fields.widths == self.width
        found = np.zeros((len(lines), len(self.numeric)), bool)
        if self.numeric and fits.any():
            values = fields.bare(self.numeric)
            missing = mask(pc.is_in(pc.utf8_lower(values), pa.array([*numbers.MISSING])))
            numeric = matches(values, f"{numbers.NUMBER}|{numbers.VECTOR}")
            found[fits] = (missing | numeric).reshape(-1, len(self.numeric))
        return fits, found

    def are_rows(self, lines: pa.Array) -> np.ndarray:
        fits, found = self.fit_numbers(lines)
        return fits & found.all(axis=1)

    def are_comments(self, marked: pa.Array) -> np.ndarray:
        """Of lines that begin with # or %: those that cannot be rows, or are rows commented out.

        `#ff0000,255,0` is a row where the first column is text. `#NULL!,6,7` is a bad one.
        """
        if self.comments != "unlike rows":
            return np.full(len(marked), self.comments == "all")
        fits, found = self.fit_numbers(marked)
        valid = fits & found.all(axis=1)
        flawed = found.any(axis=1) & ~finds(marked, SPACED)
        if 0 in self.numeric:
            flawed &= ~self.are_rows(pc.replace_substring_regex(marked, MARKED + "+", ""))
        return ~(valid | flawed)


@dataclass(frozen=True)
class Fields:
    """Lines split into fields."""

    flat: pa.Array  # the fields of the lines that have the right width, line after line
    widths: np.ndarray  # of every line
    surplus: np.ndarray  # of every line: separators at its end that start no column
    dialect: Dialect

    @classmethod
    def split(cls, lines: pa.Array, dialect: Dialect) -> Fields:
        """A line that is too wide loses its trailing separators, or else its doubled tabs."""
        lists = dialect.syntax.split(lines)
        flat, counts = lists.flatten(), pc.list_value_length(lists).to_numpy()
        width, surplus = dialect.width, np.zeros(len(lines), int)
        if (counts == width).all():
            return cls(flat, counts, surplus, dialect)
        line = np.repeat(np.arange(len(lines)), counts)
        column = np.arange(len(flat)) - np.repeat(np.cumsum(counts) - counts, counts)
        empty, beyond = matches(flat, r'\s*("")?'), column >= width
        overflows = np.bincount(line[beyond & ~empty], minlength=len(lines)) > 0
        spare = beyond & ~overflows[line]
        if dialect.syntax.sep != BLANKS:
            surplus = np.bincount(line[spare], minlength=len(lines))
        if dialect.syntax.sep == "\t":
            spare |= overflows[line] & empty & (column > 0)
        counts = np.bincount(line[~spare], minlength=len(lines))
        return cls(flat.filter(~spare & (counts == width)[line]), counts, surplus, dialect)

    def raw(self, columns: Sequence[int]) -> pa.Array:
        """Those columns' fields as they are written, line after line."""
        width = self.dialect.width
        if len(columns) == width and list(columns) == list(range(width)):
            return self.flat
        return self.flat.take((np.arange(0, len(self.flat), width)[:, None] + columns).ravel())

    def bare(self, columns: Sequence[int]) -> pa.Array:
        return self.dialect.syntax.bare(self.raw(columns))
