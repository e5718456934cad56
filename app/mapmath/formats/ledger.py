"""The account of a read: how many lines each split had, and which could not be read.

Faults travel as data. So no task fails or is retried over a bad line, and the driver, which
knows how many lines the earlier splits had, can name the exact line.
"""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from mapmath.blocks.points import Split
from mapmath.formats.table import Rows, Table
from mapmath.runtime.errors import InputError, quoted

_TOTAL = re.compile(r"""^[\s",;|]*(grand )?(totals?|sum|summe|gesamt)\b""", re.IGNORECASE)


class Fault(NamedTuple):
    split: Split
    line: int  # within the split, from 0
    reason: str
    text: str | None


@dataclass(frozen=True)
class Allowance:
    """How many bad rows may be skipped."""

    rows: int = 0
    share: float = 0.0

    @classmethod
    def parse(cls, text: str) -> Allowance:
        if re.fullmatch(r"[0-9]+", text):
            return cls(rows=int(text))
        if re.fullmatch(r"[0-9]*\.?[0-9]+%", text) and float(text[:-1]) <= 100:
            return cls(share=float(text[:-1]) / 100)
        raise InputError(f"--max-bad-rows takes a count or a share such as 0.5%, not {text!r}.")

    def covers(self, bad: int, total: int) -> bool:
        return bad <= max(self.rows, self.share * total * (1 + 1e-12))


@dataclass(frozen=True)
class Receipt:
    """For a chunk, or for several chunks of one split."""

    split: Split
    lines: int
    rows: int
    bad: int
    comments: int
    fault: Fault | None  # the first
    fatal: Fault | None  # the first that no allowance covers
    total: float  # of all features, to recognise a row of totals
    end: int  # the line of the last good row
    last: tuple[Fault, float] | None  # that row and its sum, if it calls itself a total

    @classmethod
    def of(cls, rows: Rows, summed: int | None = None) -> Receipt:
        """`summed` names the Want that holds a table's features."""
        chunk, total, last = rows.chunk, 0.0, None
        if summed is not None and rows.lines is not None and len(rows.at):
            total, at = float(rows.values[summed].sum(dtype=float)), int(rows.at[-1])
            if _TOTAL.match(rows.text(at) or ""):
                reason = "it holds the totals of the rows above. Delete the line"
                fault = Fault(chunk.split, chunk.first + at, reason, rows.text(at))
                last = fault, float(rows.values[summed][-1].sum(dtype=float))
        return cls(
            chunk.split,
            len(chunk.batch),
            len(rows.at),
            sum(len(reject.at) for reject in rows.rejects),
            rows.comments,
            min(faults(rows, most=1), default=None),
            min(faults(rows, most=1, only_fatal=True), default=None),
            total,
            chunk.first + int(rows.at[-1]) if len(rows.at) else -1,
            last,
        )

    def __add__(self, other: Receipt) -> Receipt:
        return replace(
            self,
            lines=self.lines + other.lines,
            rows=self.rows + other.rows,
            bad=self.bad + other.bad,
            comments=self.comments + other.comments,
            fault=min(filter(None, [self.fault, other.fault]), default=None),
            fatal=min(filter(None, [self.fatal, other.fatal]), default=None),
            total=self.total + other.total,
            end=max(self.end, other.end),
            last=other.last if other.end > self.end else self.last,
        )


def faults(rows: Rows, most: int | None = None, only_fatal: bool = False) -> Iterator[Fault]:
    """Up to `most` for each cause."""
    for reject in rows.rejects:
        for at in reject.at[:most].tolist() if reject.fatal or not only_fatal else []:
            yield Fault(rows.chunk.split, rows.chunk.first + at, reject.reason(at), rows.text(at))


def by_split(receipts: Iterable[Receipt]) -> dict[Split, Receipt]:
    sums: dict[Split, Receipt] = {}
    for receipt in receipts:
        earlier = sums.get(receipt.split)
        sums[receipt.split] = earlier + receipt if earlier else receipt
    return sums


class Ledger:
    def __init__(self, table: Table, receipts: dict[Split, Receipt]) -> None:
        self.receipts = [receipts[split] for split in sorted(receipts)]
        self.files = [str(file.path) for file in table.source.files] if table.source else []
        self.rows = self.bad = self.comments = 0
        self.first_row: dict[Split, int] = {}  # in the whole input, of good rows
        self.rows_by_file: Counter[int] = Counter()
        self._first_line: dict[Split, int] = {}  # in its file
        self._label, self._unit = str(table), table.unit
        lines: Counter[int] = Counter()
        for receipt in self.receipts:
            file = receipt.split[0]
            self.first_row[receipt.split], self._first_line[receipt.split] = self.rows, lines[file]
            lines[file] += receipt.lines
            self.rows_by_file[file] += receipt.rows
            self.rows += receipt.rows
            self.bad += receipt.bad
            self.comments += receipt.comments

    def counters(self) -> dict[str, int]:
        records = self.rows + self.bad
        return {"map_input_records": records, "bad_rows": self.bad, "comment_lines": self.comments}

    def locate(self, fault: Fault) -> tuple[str, int]:
        file = self.files[fault.split[0]] if self.files else self._label
        return file, self._first_line[fault.split] + fault.line + 1

    def to_json_lines(self, faults: Iterable[Fault]) -> bytes:
        records = (
            dict(zip(("file", "line"), self.locate(f), strict=True), reason=f.reason, text=f.text)
            for f in sorted(faults)
        )
        return "\n".join(json.dumps(record, ensure_ascii=False) for record in records).encode()

    def error(self, fault: Fault, remedy: str = "") -> InputError:
        file, line = self.locate(fault)
        lines = [f"{file}, {self._unit} {line}: {fault.reason}."]
        lines += [] if fault.text is None else [f"  {quoted(fault.text, 160)}"]
        return InputError("\n".join([*lines, remedy]).rstrip())

    def check(self, allowance: Allowance | None) -> None:
        """Raise for the first fault, unless there is an allowance and it covers them all."""
        total = self.rows + self.bad
        if fatal := next((receipt.fatal for receipt in self.receipts if receipt.fatal), None):
            raise self.error(fatal)
        first = next((receipt.fault for receipt in self.receipts if receipt.fault), None)
        if first and not (allowance and allowance.covers(self.bad, total) and self.rows):
            remedy = f"{self.bad:,} of {total:,} rows cannot be read. Correct "
            remedy += "it" if self.bad == 1 else "them"
            if allowance and self.rows:
                remedy += f", or pass --max-bad-rows {self.bad} to go on without"
            elif allowance:
                remedy += ", or leave that column out of the features"
            raise self.error(first, remedy + ".")
        self._check_totals()

    def _check_totals(self) -> None:
        totals: dict[int, float] = {}
        lasts = {}
        for receipt in self.receipts:
            totals[receipt.split[0]] = totals.get(receipt.split[0], 0) + receipt.total
            if receipt.rows:
                lasts[receipt.split[0]] = receipt.last
        for file, last in lasts.items():
            if last and abs(totals[file] - 2 * last[1]) <= 1e-3 * abs(last[1]):
                raise self.error(last[0])
