"""A chunk of a table while it is decoded."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from mapmath.data.points import Split

Topic: TypeAlias = tuple[Any, ...]  # a name, and whatever narrows it, such as a column


class Flaw(NamedTuple):
    bad: Any  # a mask of rows
    reason: Callable[[int], str]  # given an index into that mask
    fatal: bool = False  # no limit on bad rows covers it


class Reject(NamedTuple):
    at: np.ndarray  # positions in the chunk, ascending
    reason: Callable[[int], str]  # given one of those positions
    fatal: bool


class Finding(NamedTuple):
    """Something that only the whole input can judge: where it was first seen, and how often."""

    split: Split
    line: int  # within the split, from 0
    text: str
    times: Any  # or any other amount that adds up, such as an array of sums

    def merged(self, other: Finding) -> Finding:
        return min(self, other, key=lambda it: it[:2])._replace(times=self.times + other.times)


@dataclass
class Rows:
    """Every line of the chunk is still a row, or has been skipped, or has been rejected."""

    split: Split
    lines_before: int  # in this split
    count: int
    lines: pa.Array | None = None  # all of the chunk's text, if it is text
    batch: pa.RecordBatch | None = None  # all of its columns, if it is not
    values: list[Any] = field(default_factory=list)  # for each request but "unused", row for row
    extras: list[pa.Array] = field(default_factory=list)  # values that are no part of the points
    skipped: Counter[str] = field(default_factory=Counter)
    rejects: list[Reject] = field(default_factory=list)
    findings: dict[Topic, Finding] = field(default_factory=dict)
    rows_before: int = 0  # in this split, good or bad
    known_places: np.ndarray | None = None  # read it through `places`

    def __post_init__(self) -> None:
        self.at = np.arange(self.count)  # each remaining row's position in the chunk

    def __len__(self) -> int:
        return len(self.at)

    def skip(self, unwanted: np.ndarray, what: str) -> None:
        """Take out lines that are no rows, and count them as `what`."""
        if unwanted.any():
            self.skipped[what] += int(unwanted.sum())
            self._drop(unwanted)

    def reject(self, bad: np.ndarray, reason: Callable[[int], str], fatal: bool = False) -> None:
        """Take out bad rows. `reason` is given an index into `bad`."""
        self.reject_all([Flaw(bad, reason, fatal)])

    def reject_all(self, flaws: Sequence[Flaw]) -> None:
        """Take out each flawed row, for the first of its flaws."""
        at, gone = self.at, np.zeros(len(self), bool)

        def by_position(flaw: Flaw) -> Callable[[int], str]:
            return lambda position: flaw.reason(int(at.searchsorted(position)))

        for flaw in flaws:
            if (new := flaw.bad & ~gone).any():
                self.rejects.append(Reject(at[new], by_position(flaw), flaw.fatal))
                gone |= new
        if gone.any():
            self._drop(gone)

    def _drop(self, unwanted: np.ndarray) -> None:
        kept = np.flatnonzero(~unwanted)
        self.at = self.at[kept]
        self.values = [v.take(kept) if isinstance(v, pa.Array) else v[kept] for v in self.values]

    def note(self, topic: Topic, row: int = 0, text: str = "", times: Any = 1) -> None:
        """Record a finding, with an example from one of the remaining rows."""
        new = Finding(self.split, self.lines_before + int(self.at[row]), text[:200], times)
        self.findings[topic] = self.findings[topic].merged(new) if topic in self.findings else new

    def text(self, position: int) -> str | None:
        return None if self.lines is None else self.lines[position].as_py()

    def good_lines(self) -> pa.Array:
        assert self.lines is not None
        return self.lines if len(self) == self.count else self.lines.take(self.at)

    def places(self) -> np.ndarray:
        """Each remaining row's number among its split's rows, good or bad, from 0."""
        if self.known_places is not None:
            return self.known_places
        bad = np.sort(np.concatenate([self.at[:0], *(reject.at for reject in self.rejects)]))
        return self.rows_before + np.arange(len(self)) + bad.searchsorted(self.at)

    def good_rows(self, chosen: np.ndarray | slice = slice(None)) -> Rows:
        """The remaining rows, or some, with only what it takes to write them again."""
        at = self.at[chosen]
        lines, batch = (None if it is None else it.take(at) for it in (self.lines, self.batch))
        return Rows(
            self.split, self.lines_before, len(at), lines, batch, known_places=self.places()[chosen]
        )
