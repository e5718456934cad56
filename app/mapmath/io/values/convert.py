"""From a chunk's columns, as text or as typed arrays, to the values that were requested.

Every format ends here, so a number, a vector or a key means the same in all of them.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapmath.errors import option, quoted
from mapmath.io.table import doubts
from mapmath.io.table.columns import ColumnRequest
from mapmath.io.table.rows import Flaw, Rows
from mapmath.io.values import numbers, spelling, vectors
from mapmath.io.values.strings import finds, holds, mask, matches, row_by_row

# Given columns, their values in the remaining rows. Those are an Arrow array for each; or one array
# of all their text, row by row; or a matrix of their numbers.
Fetch: TypeAlias = Callable[[Sequence[int]], Any]
Converted: TypeAlias = tuple[Any, list[Flaw]]

# 7.0, and what NumPy, R and Spark make of 100000. Not 1E5 or 2310009E13, which are codes.
_WHOLE_FLOAT = r"-?(?:(?:0|[1-9][0-9]*)\.0+|[0-9](?:\.[0-9]+)?e\+[0-9]{2}|[0-9]\.[0-9]+E[0-9]{1,2})"


@dataclass(frozen=True)
class Converter:
    names: Sequence[str]  # of all the table's columns
    requests: Sequence[ColumnRequest]
    marks: Mapping[int, str]  # the decimal mark of each file, once it is known
    empty_keys: bool = True  # whether "" is a key, and not a missing one

    def __call__(self, rows: Rows, fetch: Fetch) -> None:
        """Set `rows.values`, and reject the rows that have a flaw."""
        values, flaws = [], []
        for request in self.requests:
            if request.kind == "unused":
                for column in request.columns if len(rows) else ():
                    doubts.note_numbers_in_text(rows, column, _as_text(fetch([column])))
                continue
            converted, found = self._convert(rows, request, fetch(request.columns))
            values.append(converted)
            flaws += found
        rows.values = values
        rows.reject_all(flaws)
        for at, request in enumerate(self.requests):
            if request.kind == "key":
                self._respell_keys(rows, at)

    def _respell_keys(self, rows: Rows, at: int) -> None:
        keys = as_keys(rows.values[at], self.marks.get(rows.split[0], "."))
        respell(rows, at, keys, self._name(self.requests[at]))

    def _name(self, request: ColumnRequest, at: int = 0) -> str:
        column = request.columns[at]
        return f"column {quoted(self.names[column] or str(column + 1), 40)}"

    @property
    def allows_gaps(self) -> bool:
        """Whether the first values are numbers, of which some may be missing."""
        return any(it.gaps and it.numeric for it in self.requests[:1])

    def _convert(self, rows: Rows, request: ColumnRequest, fetched: Any) -> Converted:
        if not isinstance(fetched, list | pa.Array):
            return fetched, [] if request.kind == "vector" else self._not_finite(request, fetched)
        arrays = fetched if isinstance(fetched, list) else [fetched]
        is_text = any(pa.types.is_string(array.type) for array in arrays)
        if request.kind == "text":
            return arrays[0].cast(pa.string()).fill_null(""), []
        if request.kind == "key":
            return self._keys(request, arrays[0])
        may_be_null = isinstance(fetched, list) and not request.gaps
        flaws = self._nulls(request, arrays) if may_be_null else []
        if request.kind == "vector":
            to_matrix = vectors.from_text if is_text else vectors.to_matrix
            column = arrays[0].fill_null("") if is_text else arrays[0]
            values, more = to_matrix(column, request.size, self._name(request))
            values = vectors.reordered(values, request.order)
        elif all(pa.types.is_string(array.type) for array in arrays):
            values, more = self._parse(rows, request, _as_text(fetched).fill_null(""))
        elif is_text:
            values, more = self._mixed(rows, request, arrays)
        else:
            values, more = self._typed(request, arrays)
        return values, flaws + more

    def _nulls(self, request: ColumnRequest, arrays: list[pa.Array]) -> list[Flaw]:
        if not any(array.null_count for array in arrays):
            return []
        nulls = np.column_stack([mask(array.is_null()) for array in arrays])
        return [
            Flaw(nulls.any(axis=1), lambda i: f"{self._name(request, nulls[i].argmax())} is null")
        ]

    def _keys(self, request: ColumnRequest, keys: pa.Array) -> Converted:
        missing = mask(keys.is_null(nan_is_null=True))
        if pa.types.is_string(keys.type) and not self.empty_keys:
            missing = missing | mask(pc.equal(keys, ""))
        flaw = Flaw(missing, lambda _: f"the key in {self._name(request)} is missing")
        return keys, [flaw]

    def _typed(self, request: ColumnRequest, arrays: list[pa.Array]) -> Converted:
        def plain(array: pa.Array) -> np.ndarray:
            array = array if pa.types.is_floating(array.type) else array.cast(pa.int64())
            if array.null_count and request.gaps:
                return array.cast(pa.float64(), safe=False).fill_null(np.nan).to_numpy()
            return (array.fill_null(0) if array.null_count else array).to_numpy()

        values = _side_by_side([*map(plain, arrays)])
        if values.dtype.kind != "f":
            return values.astype(np.float64) if request.kind == "float" else values, []
        return values, self._not_finite(request, values)

    def _mixed(self, rows: Rows, request: ColumnRequest, arrays: list[pa.Array]) -> Converted:
        """Only the columns of text are parsed."""
        texts = [at for at, array in enumerate(arrays) if pa.types.is_string(array.type)]
        own = replace(request, columns=[request.columns[at] for at in texts])
        parsed, flaws = self._parse(rows, own, _as_text([arrays[at] for at in texts]).fill_null(""))
        columns = dict(enumerate(arrays)) | dict(zip(texts, map(pa.array, parsed.T), strict=True))
        values, more = self._typed(request, [*columns.values()])
        return values, flaws + more

    def _not_finite(self, request: ColumnRequest, values: np.ndarray) -> list[Flaw]:
        if (finite := ~np.isinf(values) if request.gaps else np.isfinite(values)).all():
            return []

        def reason(row: int) -> str:
            return (
                f"{self._name(request, finite[row].argmin())} is {vectors.not_finite(values[row])}"
            )

        return [Flaw(~finite.all(axis=1), reason)]

    def _parse(self, rows: Rows, request: ColumnRequest, fields: pa.Array) -> Converted:
        width = len(request.columns)
        digits, units = numbers.split_units(pc.utf8_trim_whitespace(fields))
        if (mark := self.marks.get(rows.split[0])) is None:
            adorned = None if units is None else fields
            spelling.survey(rows, digits, adorned, width, np.arange(len(rows)))
            mark = spelling.likeliest_mark(rows.findings)
            if holds(digits, ".") or holds(digits, ","):
                rows.note(("read with", mark))
        digits = numbers.respell(digits, mark)
        values = numbers.parse(digits, integers=False).reshape(-1, width)
        if units is not None:
            values = values / np.where(mask(pc.equal(units, "%")), 100, 1).reshape(-1, width)
            doubts.note_units(rows, request.columns, fields, units, values)

        def flaw(bad: np.ndarray, why: str | None = None, fatal: bool = False) -> Flaw:
            def reason(row: int) -> str:
                at = int(bad[row].argmax())
                field = fields[row * width + at].as_py()
                cause = why or numbers.why_unreadable(field.strip(), mark)
                return f"{quoted(field, 40)} in {self._name(request, at)} {cause}"

            return Flaw(bad.any(axis=1), reason, fatal)

        unreadable = ~np.isfinite(values)
        if request.gaps and unreadable.any():
            unreadable &= ~numbers.are_missing(fields).reshape(-1, width)
        flaws = [flaw(unreadable)]
        has_percents = units is not None and holds(units, "%")
        if request.kind == "number" and not has_percents:
            digits = pc.if_else(pa.array(np.repeat(flaws[0].bad, width)), "0", digits)
            if not finds(digits, "[.eE]").any():
                if (exact := numbers.parse(digits, integers=True)).dtype.kind == "i":
                    return exact.reshape(-1, width), flaws
                why = f"has over 64 bits. Pass {option('--dtype float64')}"
                flaws.append(flaw(np.abs(values) >= 2.0**63, why, fatal=True))
        return values, flaws


def _as_text(fetched: list[pa.Array] | pa.Array) -> pa.Array:
    if isinstance(fetched, list):
        return row_by_row([array.cast(pa.string()) for array in fetched])
    return fetched


def _side_by_side(columns: list[np.ndarray]) -> np.ndarray:
    """np.column_stack, in strips that stay in the cache."""
    rows = np.empty((len(columns[0]), len(columns)), np.result_type(*{c.dtype for c in columns}))
    step = max(1024, (1 << 16) // len(columns))
    for start in range(0, len(rows), step):
        rows[start : start + step] = np.array([c[start : start + step] for c in columns]).T
    return rows


def respell(rows: Rows, at: int, keys: pa.Array, name: str) -> None:
    """Put keys in the place of values. Among codes such as V10, 250 and 250.0 may well be two."""
    written, rows.values[at] = rows.values[at], keys
    if not (keys.type == written.type == pa.string()) or keys.equals(written):
        return
    if pc.count_distinct(keys) == pc.count_distinct(written):
        return
    respelt = written.filter(pc.not_equal(written, keys))  # beside 1, 1,0 may be a list of two
    if finds(keys, r"\pL|,.*,").any() or finds(respelt, ",").any():
        first = written.take(pc.index_in(keys, keys))
        rows.reject(
            mask(pc.not_equal(written, first)),
            lambda i: (
                f"{quoted(written[i].as_py())} and {quoted(first[i].as_py())} in {name} could "
                "be one key or two. Write them alike, or put a letter before each key"
            ),
            fatal=True,
        )


def as_keys(keys: pa.Array, decimal: str = ".") -> pa.Array:
    """int64 if all the keys are whole numbers, else strings. 1, 1.0 and "1" become one key.

    007 and +7 are not the number 7: as one they would not come back as they were written.
    """
    if pa.types.is_integer(keys.type):
        return keys.cast(pa.int64())
    if pa.types.is_floating(keys.type):
        keys = _whole_floats_as_text(keys.cast(pa.string()), keys.cast(pa.float64()).to_numpy())
    elif not pa.types.is_string(keys.type):
        keys = keys.cast(pa.string())
    elif decimal == "." and any(holds(keys, mark) for mark in ".+E"):
        keys = pc.replace_substring_regex(keys, r"^0E-[0-9]+$", "0")  # as Java writes a decimal
        keys = pc.replace_substring_regex(keys, r"^(-?(?:0|[1-9][0-9]*))\.0+$", r"\1")
        if (floats := matches(keys, _WHOLE_FLOAT)).any():
            values = pc.if_else(pa.array(floats), keys, "nan").cast(pa.float64())
            keys = _whole_floats_as_text(keys, values.to_numpy())
    try:
        integers = keys.cast(pa.int64())
    except pa.ArrowInvalid:
        return keys
    return integers if integers.cast(pa.string()).equals(keys) else keys


def _whole_floats_as_text(keys: pa.Array, values: np.ndarray) -> pa.Array:
    """The keys, with plain digits where `values` has a whole number."""
    whole = (values == np.rint(values)) & (np.abs(values) < 2**63)
    return pc.replace_with_mask(
        keys, pa.array(whole), numbers.to_text(values[whole].astype(np.int64))
    )
