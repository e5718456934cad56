"""The account of a read: what became of each split's lines.

Faults travel as data. So no task fails or is retried over a bad line, and the driver, which
knows how many lines the earlier splits had, can name the exact line.
"""

from __future__ import annotations

import itertools
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from mapmath.data.points import Split
from mapmath.errors import InputError, TaskInputError, for_command, quoted
from mapmath.io.table.rows import Finding, Rows, Topic
from mapmath.io.values.strings import layout

_SKIPPED = "header", "preamble", "comment", "empty", "continued", "other_tag"


class BadRow(NamedTuple):
    split: Split
    line: int  # within the split, from 0
    reason: str
    text: str | None


def bad_rows_of(rows: Rows, most: int | None = None, only_fatal: bool = False) -> Iterator[BadRow]:
    """The chunk's bad rows: up to `most` for each cause."""
    for reject in rows.rejects:
        if reject.fatal or not only_fatal:
            for at in reject.at[:most].tolist():
                yield BadRow(rows.split, rows.lines_before + at, reject.reason(at), rows.text(at))


@dataclass(frozen=True)
class SplitCounts:
    """For one chunk, or for several of one split. lines = rows + bad + all that were skipped."""

    split: Split
    lines: int
    rows: int
    bad: int
    skipped: Counter[str]
    fault: BadRow | None  # the first
    fatal: BadRow | None  # the first that no limit on bad rows covers
    findings: dict[Topic, Finding]
    last_row: int  # the line of the last good row, or −1
    checksum: int  # of the values
    values: int  # how many the first request stores

    @classmethod
    def of(cls, rows: Rows) -> SplitCounts:
        return cls(
            rows.split,
            rows.count,
            len(rows),
            sum(len(reject.at) for reject in rows.rejects),
            rows.skipped,
            min(bad_rows_of(rows, most=1), default=None),
            min(bad_rows_of(rows, most=1, only_fatal=True), default=None),
            rows.findings,
            rows.lines_before + int(rows.at[-1]) if len(rows) else -1,
            sum(map(_checksum, rows.values)) % 2**32,
            getattr(rows.values[0], "size", 0) if rows.values else 0,
        )

    def __add__(self, other: SplitCounts) -> SplitCounts:
        return SplitCounts(
            self.split,
            self.lines + other.lines,
            self.rows + other.rows,
            self.bad + other.bad,
            self.skipped + other.skipped,
            min(filter(None, [self.fault, other.fault]), default=None),
            min(filter(None, [self.fatal, other.fatal]), default=None),
            _merged([self.findings, other.findings]),
            max(self.last_row, other.last_row),
            (self.checksum + other.checksum) % 2**32,
            self.values + other.values,
        )


def _checksum(values: Any) -> int:
    """A sum of the values' bits, which is the same however the rows are cut into chunks."""
    if isinstance(values, pa.Array):
        values = layout(values)[1] if values.type == pa.string() else values.to_numpy()
    values = np.ascontiguousarray(values.data if sp.issparse(values) else values)
    words = values if values.itemsize == 1 else values.reshape(-1).view(np.uint32)
    return int(words.sum(dtype=np.uint32))


def _merged(several: Iterable[dict[Topic, Finding]]) -> dict[Topic, Finding]:
    merged: dict[Topic, Finding] = {}
    for topic, finding in itertools.chain.from_iterable(it.items() for it in several):
        merged[topic] = merged[topic].merged(finding) if topic in merged else finding
    return merged


def by_split(counts: Iterable[SplitCounts]) -> dict[Split, SplitCounts]:
    sums: dict[Split, SplitCounts] = {}
    for one in counts:
        sums[one.split] = sums[one.split] + one if one.split in sums else one
    return sums


class ReadReport:
    """The counts of all splits, in input order."""

    def __init__(self, counts: dict[Split, SplitCounts], files: list[str], unit: str) -> None:
        """`files` has each file's name, and `unit` says what a place in one is counted in."""
        self.splits = [counts[split] for split in sorted(counts)]
        self.files, self._unit = files, unit
        self.by_file = {
            file: list(splits)
            for file, splits in itertools.groupby(self.splits, key=lambda it: it.split[0])
        }
        self.findings = _merged(it.findings for it in self.splits)
        self.values = sum(it.values for it in self.splits)
        self.checksum = sum(it.checksum for it in self.splits) % 2**32
        self.rows = self.bad = 0
        self.first_row: dict[Split, int] = {}  # good rows of the whole input that come before
        self.bad_before: dict[Split, int] = {}
        self._first_line: dict[Split, int] = {}  # lines of its file that come before
        lines: Counter[int] = Counter()
        for it in self.splits:
            self.first_row[it.split], self.bad_before[it.split] = self.rows, self.bad
            self._first_line[it.split] = lines[it.split[0]]
            lines[it.split[0]] += it.lines
            self.rows += it.rows
            self.bad += it.bad

    def rows_before(self) -> Counter[Split]:
        """For each split, the rows that come before it, good or bad."""
        return Counter(self.first_row) + Counter(self.bad_before)

    def findings_in(self, file: int) -> dict[Topic, Finding]:
        return _merged(it.findings for it in self.by_file[file])

    def counters(self) -> dict[str, int]:
        skipped = sum((it.skipped for it in self.splits), Counter[str]())
        return {
            "input_lines": sum(it.lines for it in self.splits),
            "map_input_records": self.rows + self.bad,
            "bad_rows": self.bad,
            **{f"{what}_lines": skipped[what] for what in _SKIPPED},
        }

    def locate(self, place: BadRow | Finding) -> tuple[str, int]:
        """The file, and the line in it from 1."""
        return self.files[place.split[0]], self._first_line[place.split] + place.line + 1

    def where(self, place: BadRow | Finding) -> str:
        file, line = self.locate(place)
        return f"{file}, {self._unit} {line}"

    def error(self, fault: BadRow, remedy: str = "") -> InputError:
        lines = [f"{self.where(fault)}: {fault.reason}."]
        lines += [] if fault.text is None else [f"  {quoted(fault.text, 160)}"]
        return InputError("\n".join([*lines, remedy]).rstrip())

    def to_json_lines(self, faults: Iterable[BadRow]) -> bytes:
        records = []
        for fault in sorted(faults):
            file, line = self.locate(fault)
            reason = for_command(fault.reason)
            records.append({"file": file, "line": line, "reason": reason, "text": fault.text})
        return "\n".join(json.dumps(record, ensure_ascii=False) for record in records).encode()

    def verifier(self) -> Verifier:
        return Verifier({it.split: (it.rows, it.checksum) for it in self.splits}, self.files)


@dataclass(frozen=True)
class Verifier:
    """Holds a later pass over the input to the first."""

    expected: dict[Split, tuple[int, int]]  # rows and checksum
    files: list[str]

    def check(self, counts: Iterable[SplitCounts]) -> None:
        """`counts` covers whole splits, as a partition does."""
        for split, found in by_split(counts).items():
            if self.expected.get(split) != (found.rows, found.checksum):
                raise TaskInputError(changed(self.files[split[0]]))


def changed(name: object) -> str:
    return f"{name} changed while it was in use. Run again on input that stays as it is."
