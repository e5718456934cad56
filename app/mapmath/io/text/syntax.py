"""How lines divide into fields: the separator and the quotes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapmath.io.options import BLANKS
from mapmath.io.values.strings import finds, holds, layout, matches

_CUT = "\x1f"  # stands for the separators that are outside quotes


@dataclass(frozen=True)
class Syntax:
    sep: str
    quotes: str = "csv"  # a quote in a quoted field is doubled; or "spark", after a backslash
    key_commas: int = 0  # the first so many commas separate too, as in `i,j<TAB>v`
    wrapped_keys: bool = False  # as in `"i,j"<TAB>v` and `(i, j)<TAB>v`
    padded: bool = True  # blanks around a value are not part of it

    @property
    def marks(self) -> str:
        """The separator's characters, as they are written between [ and ] in a pattern."""
        return r" \t" if self.sep == BLANKS else "".join(map(_escaped, sorted(set(self.sep))))

    @property
    def _inside(self) -> str:
        """The pattern of what lies between a field's quotes."""
        return r'(?:[^"\\]|\\(?s:.))*' if self.quotes == "spark" else r'(?:[^"]|"")*'

    @property
    def _gap(self) -> str:
        return "" if self.sep == BLANKS else " *"

    def has_quotes(self, lines: pa.Array) -> bool:
        return self.quotes != "none" and holds(lines, '"')

    def with_one_separator(self, lines: pa.Array) -> pa.Array:
        """The lines with the separator in the place of the commas between keys."""
        if self.wrapped_keys:
            lines = pc.replace_substring_regex(lines, r'^\s*["(\[]([0-9, ]*)[")\]]', r"\1")
        for _ in range(self.key_commas):
            if self.has_quotes(lines):
                first = rf'^("{self._inside}"|[^,"]*),'
                lines = pc.replace_substring_regex(lines, first, rf"\1{self.sep}")
            else:
                lines = _first_comma_to(lines, self.sep)
        return lines

    def split(self, lines: pa.Array) -> pa.ListArray:
        """Each line's fields as they are written, with their quotes and padding."""
        blanks = self.sep == BLANKS
        lines = pc.ascii_trim_whitespace(lines) if blanks else lines
        if not self.has_quotes(lines):
            return pc.ascii_split_whitespace(lines) if blanks else pc.split_pattern(lines, self.sep)
        rest, end = f"[^{self.marks}]*", f"[{self.marks}]" + "+" * blanks
        if len(self.sep) > 1:
            rest, end = "(?s:.*?)", "".join(map(_escaped, self.sep))
        field = rf'({self._gap}(?:"{self._inside}")?{rest}){end}'
        ended = pc.binary_join_element_wise(lines, "", self.sep)
        cut = pc.replace_substring_regex(ended, field, rf"\1{_CUT}")
        return pc.split_pattern(pc.utf8_slice_codeunits(cut, 0, -1), _CUT)

    def bare(self, fields: pa.Array) -> pa.Array:
        """The fields without their quotes and padding."""
        if self.has_quotes(fields):
            in_quotes = matches(fields, rf' *"{self._inside}"\s*')
            inner = pc.utf8_slice_codeunits(
                pc.ascii_trim_whitespace(fields.filter(in_quotes)), 1, -1
            )
            escape = r'\\(["\\])' if self.quotes == "spark" else '"(")'
            inner = pc.replace_substring_regex(inner, escape, r"\1")
            fields = pc.replace_with_mask(fields, pa.array(in_quotes), inner)
        return pc.utf8_trim_whitespace(fields) if self.padded else fields

    def fields(self, lines: list[str]) -> list[list[str]]:
        """The bare fields of a few lines."""
        lists = self.split(self.with_one_separator(pa.array(lines, pa.string())))
        return pa.ListArray.from_arrays(lists.offsets, self.bare(lists.values)).to_pylist()

    def quote(self, fields: pa.Array) -> pa.Array:
        """The fields, in quotes where a reader would otherwise split, trim or skip them."""
        risky = finds(fields, rf'^$|^[\s#%]|\s$|["\t\r\n{self.marks}]')
        if not risky.any():
            return fields
        pattern, escaped = (r'(["\\])', r"\\\1") if self.quotes == "spark" else ('"', '""')
        inner = pc.replace_substring_regex(fields, pattern, escaped)
        return pc.if_else(pa.array(risky), pc.binary_join_element_wise('"', inner, '"', ""), fields)

    def well_quoted(self, records: pa.Array, padding: bool = True) -> np.ndarray:
        """Which records have no field that opens a quote and does not end with its closing."""
        gap = self._gap if padding else ""
        field = rf'(?:{gap}"{self._inside}"{gap}|{self._gap}(?:[^" {self.marks}][^{self.marks}]*)?)'
        return matches(records, rf"(?:{field}[{self.marks}])*{field}\r?")

    def ends_in_quotes(self, lines: pa.Array, starts_in_quotes: bool = False) -> np.ndarray:
        """Which lines end inside a quoted field."""
        tail = rf'{self._gap}(?:[^" {self.marks}][^{self.marks}]*)?[{self.marks}]'
        opening = rf'(?:(?:{self._gap}"{self._inside}")?{tail})*{self._gap}"{self._inside}'
        return matches(
            lines, f'{self._inside}(?:"{tail}{opening})?' if starts_in_quotes else opening
        )


def _escaped(character: str) -> str:
    return f"\\x{{{ord(character):x}}}"


def _first_comma_to(lines: pa.Array, sep: str) -> pa.Array:
    """pc.replace_substring, at five times its speed where each line has just the one comma."""
    starts, data = layout(lines)
    commas = np.flatnonzero(data == ord(","))
    if len(commas) == len(lines) > 0 and ((starts[:-1] <= commas) & (commas < starts[1:])).all():
        (data := data.copy())[commas] = ord(sep)
        return pa.StringArray.from_buffers(len(lines), *map(pa.py_buffer, (starts, data)))
    return pc.replace_substring(lines, ",", sep, max_replacements=1)
