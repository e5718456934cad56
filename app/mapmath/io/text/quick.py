"""Delimited lines through Arrow's CSV reader, which is several times faster than `Fields`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from mapmath.io.options import BLANKS
from mapmath.io.table.columns import Column
from mapmath.io.table.rows import Rows
from mapmath.io.text.dialect import Dialect, Fields
from mapmath.io.values import numbers, spelling
from mapmath.io.values.convert import Converter
from mapmath.io.values.strings import holds, joined, mask

_MOST_COLUMNS = 4096  # beyond this, Arrow's cost for each column outweighs its speed
_SURVEY_FIELDS = 2048  # of a chunk, to see how its numbers are spelt
_MISSING = [*numbers.MISSING, *map(str.upper, numbers.MISSING), "NaN"]  # the usual spellings
_PLAIN = re.compile(r"[+\-]?[0-9]*[.,]?[0-9]*([eE][+\-]?[0-9]+)?")


@dataclass(frozen=True)
class QuickReader:
    dialect: Dialect
    convert: Converter
    floats: frozenset[int]  # the columns whose first values have fractions
    adorned: frozenset[int]  # those like $5, 5% or True, which Arrow leaves as text

    @classmethod
    def of(cls, dialect: Dialect, convert: Converter, columns: Sequence[Column]) -> QuickReader:
        numeric = {at: it for at, it in enumerate(columns) if it.numeric}
        floats = (at for at, it in numeric.items() if it.kind == "float")
        adorned = (at for at, it in numeric.items() if any(map(_is_adorned, it.sample)))
        return cls(dialect, convert, frozenset(floats), frozenset(adorned))

    def read(self, rows: Rows, lines: pa.Array) -> dict[int, pa.Array] | None:
        """The requested columns, with nulls for missing numbers. None if there are other flaws."""
        syntax, width, types = self.dialect.syntax, self.dialect.width, self._types()
        if types is None or width > _MOST_COLUMNS or not len(lines) or len(syntax.sep.encode()) > 1:
            return None
        text = joined(lines)
        if syntax.sep == BLANKS and (holds(lines, "\t") or _has_runs_of_blanks(text)):
            return None
        known = self.convert.marks.get(rows.split[0])
        tried = ((mark, self._read_csv(text, types, mark)) for mark in known or ".,")
        mark, table = next((it for it in tried if it[1] is not None), ("", None))
        if table is None or len(table) != len(lines):
            return None
        arrays = {int(name): table[name].combine_chunks() for name in table.column_names}
        floats = {
            i: (array.fill_null(0) if array.null_count else array).to_numpy()
            for i, array in arrays.items()
            if pa.types.is_floating(array.type)
        }
        if not all(np.isfinite(values).all() for values in floats.values()):
            return None
        if (
            floats
            and not known
            and holds(lines, mark)
            and not self._survey(rows, lines, floats, mark)
        ):
            return None
        if syntax.padded:
            strings = {i: a for i, a in arrays.items() if pa.types.is_string(a.type)}
            arrays |= {i: pc.utf8_trim_whitespace(array) for i, array in strings.items()}
        return arrays

    def lack_values(self, arrays: dict[int, pa.Array], count: int) -> np.ndarray:
        """Which rows have a missing number that will not be filled in."""
        filled = {i for request in self.convert.requests if request.gaps for i in request.columns}
        nulls = [
            mask(it.is_null()) for i, it in arrays.items() if it.null_count and i not in filled
        ]
        return np.logical_or.reduce([np.zeros(count, bool), *nulls])

    def _types(self) -> dict[str, pa.DataType] | None:
        """An Arrow type for each requested column; None if one is a Hive column or needs two."""
        types: dict[str, pa.DataType] = {}
        for request in self.convert.requests:
            is_whole = request.kind == "number" and self.floats.isdisjoint(request.columns)
            number = pa.int64() if is_whole else pa.float64()
            for i in request.columns:
                kind = number if request.numeric and i not in self.adorned else pa.string()
                if types.setdefault(str(i), kind) != kind or i >= self.dialect.width:
                    return None
        return types

    def _read_csv(
        self, text: pa.Buffer, types: dict[str, pa.DataType], mark: str
    ) -> pa.Table | None:
        syntax, names = self.dialect.syntax, [*map(str, range(self.dialect.width))]
        try:
            return pyarrow.csv.read_csv(
                text,
                pyarrow.csv.ReadOptions(
                    column_names=names, use_threads=False, block_size=text.size + 1
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=syntax.sep,
                    quote_char=syntax.quotes != "none" and '"',
                    newlines_in_values=self.dialect.spans_lines,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=types,
                    include_columns=[*types],
                    null_values=_MISSING,
                    decimal_point=mark,
                ),
            )
        except pa.ArrowInvalid:
            return None

    def _survey(
        self, rows: Rows, lines: pa.Array, floats: dict[int, np.ndarray], mark: str
    ) -> bool:
        """Note how the numbers are spelt, from evenly spread rows and some that have fractions.

        False if that leaves the mark open, and so must be judged together with adorned columns.
        """
        count = max(4, _SURVEY_FIELDS // len(floats))
        sample = np.arange(0, len(lines), len(lines) // count + 1)
        if all((values[sample] % 1 == 0).all() for values in floats.values()):
            fractional = np.logical_or.reduce([v != np.rint(v) for v in floats.values()])
            sample = np.union1d(sample, np.flatnonzero(fractional)[:count])
        digits = Fields.split(lines.take(sample), self.dialect).bare([*floats])
        if not holds(digits, mark):
            return True
        used = {i for request in self.convert.requests if request.numeric for i in request.columns}
        if used & self.adorned and not spelling.proves(digits, mark):
            return False
        spelling.survey(rows, digits, None, len(floats), sample)
        rows.note(("read with", mark))
        return True


def _is_adorned(field: str) -> bool:
    return not _PLAIN.fullmatch(field) and numbers.is_number(field)


def _has_runs_of_blanks(text: pa.Buffer) -> bool:
    """Whether a blank stands next to another, or at either end of a line."""
    blank = np.concatenate([[True], np.frombuffer(text, np.uint8) <= ord(" "), [True]])
    return bool((blank[1:] & blank[:-1]).any())
