"""JSON lines: an object on each line. Spark splits the lines, and Arrow parses them."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from mapmath.errors import InputError, quoted
from mapmath.io.formats.base import Format, Preview
from mapmath.io.table.columns import Column, ColumnRequest
from mapmath.io.table.report import ReadReport
from mapmath.io.table.rows import Rows
from mapmath.io.text.lines import LineTable, Parse, constants, skip_empty, unusual
from mapmath.io.values import numbers, vectors
from mapmath.io.values.convert import Converter
from mapmath.io.values.strings import finds, joined
from mapmath.spark.job import Job

_HEAD_RECORDS = 1000
_ADDED = "cluster", "distance", "duplicate_of", "score"  # the keys that the jobs add to a line


class _Number(str):
    """A JSON number, with its digits as they are written."""


def _parsed(line: str) -> dict[str, Any] | None:
    try:
        record = json.loads(line, parse_int=_Number, parse_float=_Number, parse_constant=_Number)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


def _as_json(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_as_json, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_as_json(k)}: {_as_json(v)}" for k, v in value.items()) + "}"
    return (
        value if isinstance(value, _Number) else _encodable(json.dumps(value, ensure_ascii=False))
    )


def _encodable(text: str) -> str:
    """Half of a surrogate pair, as in an emoji that was cut short, stays an escape."""
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()


def _dense(vector: dict[str, Any]) -> Any:
    """The values of an ML vector as Spark writes it, unless it is flawed, or sparse and wide."""
    if vector["type"] == "1":
        return vector["values"]
    try:
        listed = dict(zip(map(int, vector["indices"]), vector["values"], strict=True))
        places = range(size if (size := int(vector["size"])) <= vectors.NARROW else 0)
    except (KeyError, TypeError, ValueError):
        return vector
    fits = places and len(listed) == len(vector["values"]) and all(at in places for at in listed)
    return [listed.get(at, _Number("0.0")) for at in places] if fits else vector


def _as_field(value: Any) -> str | None:
    """A value as a delimited table would have it."""
    if isinstance(value, dict) and {"type", "values"} <= value.keys() <= {*vectors.PARTS}:
        value = _dense(value)
    return (
        None if value is None else _encodable(value) if isinstance(value, str) else _as_json(value)
    )


def _has_number(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(_has_number, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and numbers.is_number(value)


def _column(name: str, values: list[Any]) -> tuple[Column, pa.DataType | None]:
    """The column, and its Arrow type if its first values have one."""
    present = [value for value in values if value is not None]
    column = Column.from_text(name, [_as_field(value) or "" for value in present])
    types = set(map(type, present))
    if types <= {str}:  # quoted digits are text, until the user says otherwise
        return column._replace(kind="text") if column.numeric else column, pa.string()
    number = pa.float64() if any(re.search("[.eEN]", it) for it in column.sample) else pa.int64()
    if column.numeric:
        return column, number if types == {_Number} else pa.bool_() if types == {bool} else None
    if column.kind == "vector":
        return column, pa.list_(number)
    if types <= {dict, list}:
        return column._replace(kind="nested" if any(map(_has_number, present)) else "other"), None
    return column, None


def _successions(records: list[dict[str, Any]], names: list[str]) -> list[tuple[int, int]]:
    """Each key that the first records have, with any that takes over from it for all the rest."""
    has = np.array([[name in record for name in names] for record in records])
    ends = len(has) - has[::-1].argmax(axis=0)
    begins = has.argmax(axis=0)
    counts = has.sum(axis=0)
    are_steady = (counts > 2) & (2 * counts > ends - begins)  # a rare key comes and goes by chance
    gone, new = (np.flatnonzero(are_steady & it) for it in (ends < len(has), begins > 0))
    return [(a, b) for a in gone.tolist() for b in new.tolist() if ends[a] <= begins[b]]


class JsonTable(LineTable):
    format, carries_columns = "jsonl", True

    def __init__(self, job: Job, preview: Preview) -> None:
        head = preview.head
        records = [*filter(None, map(_parsed, head.content[:_HEAD_RECORDS]))]
        if not records:
            raise InputError(f"{head.file}: {quoted(head.content[0], 60)} is not one JSON object.")
        fullest = max(records, key=len)  # it shows the order, as Spark leaves out nulls
        names = dict.fromkeys(name for record in (fullest, *records) for name in record)
        found = [_column(name, [record.get(name) for record in records]) for name in names]
        self._types = [type for _, type in found]
        super().__init__(
            job, preview.source, head, [column for column, _ in found], preview.options
        )
        self.successions = _successions(records, [*names])

    def parser(self, requests: Sequence[ColumnRequest]) -> Parse:
        return _Decoder(self.converter(requests), self._types, self.hive)

    def taken_names(self, kept: Sequence[int], report: ReadReport) -> list[str]:
        late = [topic[1] for topic in report.findings if topic[0] == "key"]
        return super().taken_names(kept, report) + late

    def line_writer(self, kept: Sequence[int], added: Sequence[str]) -> _Writer:
        whole = [*kept] == [*range(len(self.columns))]
        names = None if whole else [self.names[i] for i in kept]
        hive = [
            {name: it or None for name, it in file.partition.items()} for file in self.source.files
        ]
        return _Writer(names, added, hive, self.head.encoding)


@dataclass(frozen=True)
class _Decoder:
    convert: Converter
    types: Sequence[pa.DataType | None]  # of the columns that the lines themselves hold
    hive: Sequence[Sequence[str]]

    def __call__(self, chunks: Iterable[Rows]) -> Iterator[Rows]:
        for rows in chunks:
            skip_empty(rows)
            rows.skip(unusual(rows, r"^\s*(#|//)"), "comment")
            self._note_added_keys(rows)
            arrays = self._read_flawless(rows) or self._read_any(rows)
            arrays |= dict(
                enumerate(constants(self.hive[rows.split[0]], len(rows)), len(self.types))
            )
            self.convert(rows, lambda columns: [arrays[i] for i in columns])  # noqa: B023
            if len(rows) and self.convert.allows_gaps:
                _note_other_record(rows)
            yield rows

    def _note_added_keys(self, rows: Rows) -> None:
        """Note those that the first lines lack, so that no line will have one twice."""
        wanted = [name for name in _ADDED if name not in self.convert.names]
        lines = rows.good_lines()
        for line in lines.filter(finds(lines, f'"({"|".join(wanted)})"\\s*:')) if wanted else ():
            for name in (_parsed(line.as_py()) or {}).keys() & wanted:
                rows.note(("key", name))

    @property
    def _wanted(self) -> list[int]:
        requested = {i for request in self.convert.requests for i in request.columns}
        return sorted(i for i in requested if i < len(self.types))

    @property
    def _watches_for_new_keys(self) -> bool:
        return self._presumes or self.convert.allows_gaps

    @property
    def _presumes(self) -> bool:
        """Whether the features are all the keys with numbers. Else a new key matters only where
        it may stand in for a feature that is missing."""
        return any(request.kind == "unused" for request in self.convert.requests)

    def _read_flawless(self, rows: Rows) -> dict[int, pa.Array] | None:
        """The wanted columns by Arrow's reader; None unless every line is as the first were."""
        names = self.convert.names
        if not len(rows) or any(self.types[i] is None for i in self._wanted):
            return None
        text = joined(rows.good_lines())
        floats = {i for it in self.convert.requests if it.kind == "float" for i in it.columns}
        types = {
            names[i]: pa.float64() if i in floats and self.types[i] == pa.int64() else self.types[i]
            for i in self._wanted
        }
        others = "infer" if self._watches_for_new_keys else "ignore"
        try:
            table = pyarrow.json.read_json(
                pa.BufferReader(text),
                pyarrow.json.ReadOptions(use_threads=False, block_size=text.size + 1),
                pyarrow.json.ParseOptions(pa.schema(types), unexpected_field_behavior=others),
            )
        except pa.ArrowInvalid:
            return None
        new = (field.type for field in table.schema if field.name not in names)
        if len(table) != len(rows) or not all(map(pa.types.is_string, new)):
            return None
        return {i: table[names[i]].combine_chunks() for i in self._wanted}

    def _read_any(self, rows: Rows) -> dict[int, pa.Array]:
        """The wanted columns as text, a line at a time."""
        parsed = [*map(_parsed, rows.good_lines().to_pylist())]
        rows.reject(
            np.array([it is None for it in parsed], bool), lambda _: "it is not one JSON object"
        )
        records, names = [it for it in parsed if it is not None], self.convert.names
        for row, record in enumerate(records if self._watches_for_new_keys else ()):
            has_gap = any(names[i] not in record for i in self._wanted)
            for key in record.keys() - names if self._presumes or has_gap else ():
                if _has_number(record[key]) and ("late",) not in rows.findings:
                    rows.note(("late",), row, key)
        return {
            i: pa.array([_as_field(record.get(names[i])) for record in records], pa.string())
            for i in self._wanted
        }


def _note_other_record(rows: Rows) -> None:
    """A record with no number and a key that the rows lack is metadata, and no row with gaps."""
    lines, is_empty = rows.good_lines(), np.isnan(rows.values[0]).all(axis=1)
    if not is_empty.any() or is_empty.all():
        return
    others = lines.filter(~is_empty)
    known = set(_parsed(others[0].as_py()) or ())
    for row in np.flatnonzero(is_empty)[:_HEAD_RECORDS].tolist():
        line = lines[row].as_py()
        for key in (_parsed(line) or {}).keys() - known:
            if key.isascii() and not pc.any(pc.match_substring(others, f'"{key}"')).as_py():
                rows.note(("title", rows.split, rows.lines_before), row, line)
                return
            known.add(key)


@dataclass
class _Writer:
    kept: Sequence[str] | None  # None for all, also keys that the first lines lack
    added: Sequence[str]
    hive: Sequence[dict[str, str | None]]
    encoding: str
    suffix: str = ".jsonl"
    newline: str = "\n"
    header: str | None = None

    def lines(self, rows: Rows, *added: pa.Array) -> pa.Array:
        lines, hive = pc.ascii_rtrim_whitespace(rows.good_lines()), self.hive[rows.split[0]]
        if self.kept is not None or hive:
            records = ({**(_parsed(line) or {}), **hive} for line in lines.to_pylist())
            kept = ({k: it.get(k) for k in self.kept or it} for it in records)
            lines = pa.array(map(_as_json, kept), pa.string())
        pieces = [pc.utf8_slice_codeunits(lines, 0, -1)]
        for name, column in zip(self.added, added, strict=True):
            if column.type == pa.string():
                column = pa.array(map(_as_json, column.to_pylist()), pa.string())
            pieces += [f", {json.dumps(name)}: ", column.cast(pa.string()).fill_null("null")]
        return pc.binary_join_element_wise(*pieces, "}", "")


def recognizes(preview: Preview) -> bool:
    first = preview.head.content[:5]
    return any(re.match(r'\s*\{\s*"', line) for line in first) and not preview.options.sep


FORMAT = Format("jsonl", recognizes, JsonTable)
