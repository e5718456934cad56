"""Records that take several lines, because a quoted field has line breaks in it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapmath import limits
from mapmath.io.options import BLANKS, ReadOptions
from mapmath.io.table.rows import Rows
from mapmath.io.text.dialect import SPACED, Dialect
from mapmath.io.text.syntax import Syntax
from mapmath.io.values.strings import finds, mask


def find_spans(lines: pa.Array, syntax: Syntax, opens: np.ndarray) -> list[tuple[int, int]]:
    """The first and last line of each record of several lines. `opens` marks those that could
    start one. If a quote is still open at the end, its last line is len(lines)."""
    spans: list[tuple[int, int]] = []
    if opens.any():
        closers = np.flatnonzero(~syntax.ends_in_quotes(lines, starts_in_quotes=True))
        firsts = np.flatnonzero(opens)
        lasts = np.append(closers, len(lines))[closers.searchsorted(firsts, side="right")]
        for first, last in zip(firsts.tolist(), lasts.tolist(), strict=True):
            if not spans or first > spans[-1][1]:
                spans.append((first, last))
    return spans


def opening_lines(lines: pa.Array, dialect: Dialect) -> np.ndarray:
    """Which lines leave a quoted field open. A quote in a comment opens nothing, nor does one
    that starts the word of a word vector."""
    syntax = dialect.syntax
    if not syntax.has_quotes(lines):
        return np.zeros(len(lines), bool)
    opens = syntax.ends_in_quotes(lines)
    if opens.any():
        some = lines.filter(opens)
        literal = finds(some, SPACED)
        if syntax.sep == BLANKS:
            literal |= mask(pc.starts_with(some, '"')) & dialect.are_rows(some)
        opens[opens] = ~literal
    return opens


@dataclass(frozen=True)
class Joiner:
    """Puts each record on its first line, and skips its other lines as `continued`."""

    dialect: Dialect
    options: ReadOptions
    line_end: str  # where Spark has split

    def __call__(self, chunks: Iterable[Rows]) -> Iterator[Rows]:
        unfinished: Rows | None = None
        for rows in chunks:
            if unfinished is not None and (unfinished.split != rows.split or rows.rejects):
                yield self._unclosed(unfinished)
            elif unfinished is not None:
                lines = pa.concat_arrays([unfinished.lines, rows.lines])
                rows = Rows(rows.split, unfinished.lines_before, len(lines), lines)
            unfinished = self._join(rows)
            yield rows
            if unfinished is not None and unfinished.good_lines().nbytes > limits.LINE_BYTES:
                yield self._unclosed(unfinished)
                unfinished = None
        if unfinished is not None:
            yield self._unclosed(unfinished)

    def _join(self, rows: Rows) -> Rows | None:
        """Join the records in place. The lines of one that goes on are taken out and returned."""
        assert rows.lines is not None
        lines, opens = rows.lines, np.zeros(rows.count, bool)
        opens[rows.at] = opening_lines(rows.good_lines(), self.dialect)
        spans, unfinished = find_spans(lines, self.dialect.syntax, opens), None
        if spans and spans[-1][1] == rows.count:
            cut = spans.pop()[0]
            unfinished = Rows(rows.split, rows.lines_before + cut, rows.count - cut, lines[cut:])
            lines, rows.count, rows.at = lines[:cut], cut, rows.at[rows.at < cut]
        firsts, lasts = np.array(spans, int).reshape(-1, 2).T
        depth = np.zeros(len(lines) + 1, int)
        depth[firsts + 1] += 1
        depth[lasts + 1] -= 1
        continued = np.cumsum(depth[:-1]) > 0
        starts = np.append(np.flatnonzero(~continued), len(lines)).astype(np.int32)
        records = pc.binary_join(pa.ListArray.from_arrays(starts, lines), self.line_end)
        rows.lines = pc.ascii_rtrim(records, "\r").take(np.cumsum(~continued) - 1)
        rows.skip(continued[rows.at], "continued")
        if spans and self.options.quotes is None:
            self._doubt(rows, lines, firsts, lasts)
        return unfinished

    def _doubt(self, rows: Rows, lines: pa.Array, firsts: np.ndarray, lasts: np.ndarray) -> None:
        """Ask where a stray quote may have swallowed lines that are rows themselves."""
        assert rows.lines is not None
        literal = replace(self.dialect, syntax=replace(self.dialect.syntax, quotes="none"))
        are_rows = np.cumsum(np.append(0, literal.are_rows(pc.ascii_rtrim(lines, "\r"))))
        doubtful = are_rows[lasts + 1] - are_rows[firsts] == lasts + 1 - firsts
        records = rows.lines.take(firsts)
        escaped = mask(pc.match_substring(records, '\\"'))  # those may call for Spark's quotes
        doubtful |= ~self.dialect.syntax.well_quoted(records) & ~escaped
        reason = (
            "its quote could open a field that has line breaks, or be part of the text. Pass "
            f"{self.options.remedy('--quotes ' + self.dialect.syntax.quotes)} for the first, or "
            f"{self.options.remedy('--quotes none')} for the second"
        )
        rows.reject(np.isin(rows.at, firsts[doubtful]), lambda _: reason, fatal=True)

    def _unclosed(self, rows: Rows) -> Rows:
        assert rows.lines is not None
        if pc.any(pc.match_substring(rows.lines, '\\"')).as_py():
            rows.note(("backslash quotes",))
        reason = (
            "it opens a quote that never closes. If quotes are part of the text in this file, "
            f"pass {self.options.remedy('--quotes none')}"
        )
        rows.reject(rows.at == 0, lambda _: reason, fatal=True)
        rows.skip(np.ones(len(rows), bool), "continued")
        return rows
