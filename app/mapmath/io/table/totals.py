"""Rows that sum up the others, as reports, pivot tables and SQL's rollups have them.

`note_totals` runs on a chunk in a task. `check_totals` runs on the driver, and asks.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from mapmath.errors import option
from mapmath.io.table.base import Table
from mapmath.io.table.frame import HEAD_ROWS, FrameTable
from mapmath.io.table.report import BadRow, ReadReport, SplitCounts
from mapmath.io.table.rows import Finding, Rows, Topic
from mapmath.io.values import numbers
from mapmath.io.values.strings import finds

_SEP = r"[\t,;|:\x01]"
_WORDS = r"(?i:(sub|grand ?)?totals?|sum|summe|gesamt\w*)"


def _field(label: str, first: bool = False) -> str:
    """The pattern of a line that has this label for a whole field."""
    return rf'{"^" if first else f"(^|{_SEP})"} *"?({label})"?( *{_SEP}| +[-0-9])'


_TOTAL = _field(f"{_WORDS}|All")
_LEADING_TOTAL = _field(f"{_SEP}*(?:{_WORDS}|All)", first=True)
_MIDDLE = _field(r"All|(?i:average|avg\.?|mean|median|overall)", first=True)
_SPREAD = _field(r"(?i:count|min(imum)?|max(imum)?|sd|std\.? ?(d?ev)?|25%|50%|75%)", first=True)
_STATISTIC = f"{_MIDDLE}|{_SPREAD}"
_LABELLED = rf'\b{_WORDS}\b|{_TOTAL}|{_STATISTIC}|(^|{_SEP})(""|NULL)?[\t,;|\x01]'

_SUMMED_COLUMNS = 64
_REPORT_ROWS = 10_000  # of a longer split, only the likeliest rows are searched
_LAST_ROWS = 3  # a total, an average and a footnote
_FOOTER_ROWS = 8  # as pandas' describe has
_LEVELS = 1, 2, 3  # of totals: the grand one, and two of subtotals
_ROUNDING = 2e-3  # a report rounds its rows and its total apart
_BY_CHANCE = 20  # sums up to this often agree
_TELLING = 1000  # and from this on, one column that agrees is enough
_OUTSIZED = 20  # times the mean, as a subtotal is


@dataclass(frozen=True)
class _Sums:
    rows: int
    values: np.ndarray  # for each column

    def __add__(self, other: _Sums) -> _Sums:
        return _Sums(self.rows + other.rows, self.values + other.values)

    def __sub__(self, other: _Sums) -> _Sums:
        return _Sums(self.rows - other.rows, self.values - other.values)


def note_totals(rows: Rows, values: np.ndarray | None = None) -> None:
    """Note the columns' sums, and the rows that call themselves totals or are as large."""
    values = rows.values[0] if values is None and len(rows) else values
    if not len(rows) or not isinstance(values, np.ndarray) or not values.size:
        return
    values = values[:, :_SUMMED_COLUMNS]
    with np.errstate(over="ignore", invalid="ignore"):
        if np.isnan(sums := np.ones(len(rows)) @ values).any():
            sums = (values := np.nan_to_num(values)).sum(axis=0)
        rows.note(("sums",), times=_Sums(len(rows), sums))
        largest = int(values[:, 0].argmax())
        for row in {0, len(rows) - 1, largest}:
            own = values[row].astype(float)
            large = np.abs(own) * 1.001 * max(_LEVELS) >= np.abs(sums - own)
            if large.all() or (large & (np.abs(own) >= _TELLING)).any():
                rows.note(("large", rows.split, rows.lines_before, row), row, times=_Sums(1, own))
        if rows.lines is not None:
            likeliest = np.unique([0, largest, *range(len(rows))[-_LAST_ROWS:]])
            _note_labelled(rows, rows.lines, values, likeliest)


def _note_labelled(rows: Rows, lines: pa.Array, values: np.ndarray, likeliest: np.ndarray) -> None:
    """Note each of the likeliest rows that has a total's label or lacks one, and all together."""

    def among(some: np.ndarray) -> np.ndarray:
        return some[finds(lines.take(rows.at[some]), _LABELLED)]

    if not len(singles := among(likeliest)):
        return
    is_short = not rows.lines_before and len(rows) <= _REPORT_ROWS
    labelled = among(np.arange(len(rows))) if is_short else singles
    texts = lines.take(rows.at[labelled])
    together = _Sums(len(labelled), values[labelled].sum(axis=0, dtype=float))
    rows.note(("all labelled",), labelled[0], texts[0].as_py(), together)
    rows.note(("statistics",), times=int(finds(texts, _STATISTIC).sum()))
    rows.note(("nonzeros",), times=np.count_nonzero(np.delete(values, labelled, axis=0), axis=0))
    for row in singles.tolist():
        line, own = lines[int(rows.at[row])].as_py(), _Sums(1, values[row].astype(float))
        rows.note(("labelled", rows.split, rows.lines_before, row), row, line, own)


def check_totals(table: Table, report: ReadReport) -> None:
    """Ask about a row that holds the sums of the others, and about a footer of statistics."""
    has_labels = any(it.kind in ("text", "other") or it.is_identifier for it in table.columns)
    # In a small or a nameless table of mere numbers, a row may well be the sum of the others.
    may_have_totals = has_labels or (table.named and table.carries_columns and report.rows > 10)
    is_ours = table.source and (table.source.summary or table.source.is_labels)
    if table.options.all_rows or is_ours or not may_have_totals:
        return
    for whole in report, *_labelled_report(table, report):
        for scope in _scopes(whole):
            for row in *scope.sums_of_the_rest(), *scope.grand_totals(), *scope.footers():
                reason = "it could be a row, or the total or a statistic of the others"
                keep = option("--all-rows", "all_rows=True")
                remedy = f"Delete it, and any subtotals; or pass {keep} to keep it."
                raise whole.error(BadRow(row.split, row.line, reason, row.text or None), remedy)


def _labelled_report(table: Table, report: ReadReport) -> Iterator[ReadReport]:
    """For a small table without lines: one more report, in which the labels stand in for lines."""
    labels = [at for at, it in enumerate(table.columns) if it.kind == "text"][:_SUMMED_COLUMNS]
    values = [at for at, it in enumerate(table.columns) if it.numeric and not it.is_identifier]
    if not (isinstance(table, FrameTable) and report.rows <= HEAD_ROWS and labels and values):
        return
    names = zip(*table.first_values(labels), strict=True)
    lines = pa.array(["".join(f"{it or ''}," for it in row) for row in names], pa.string())
    if finds(lines, _LABELLED).any():
        parsed = map(numbers.roughly, table.first_values(values[:_SUMMED_COLUMNS]))
        note_totals(rows := Rows((0, 0), 0, len(lines), lines), np.column_stack([*parsed]))
        yield ReadReport({rows.split: SplitCounts.of(rows)}, [str(table)], table.unit)


def _scopes(report: ReadReport) -> Iterator[_Scope]:
    """Totals may be those of their own file, or of all the parts of a folder."""
    for file, splits in report.by_file.items():
        yield _Scope(report.findings_in(file), splits)
    if len(report.by_file) > 1:
        yield _Scope(report.findings, report.splits)


@dataclass(frozen=True)
class _Scope:
    """What was noted of some rows. A finding's `times` are its `_Sums`."""

    findings: dict[Topic, Finding]
    splits: list[SplitCounts]

    def _each(self, name: str) -> list[Finding]:
        found = [it for topic, it in self.findings.items() if topic[0] == name]
        return sorted(found, key=lambda it: (it.split, it.line))

    @property
    def _rest(self) -> _Sums:
        return self.findings["sums",].times - self.findings["all labelled",].times

    def sums_of_the_rest(self) -> Iterator[Finding]:
        """The labelled rows that hold some column's sum, each alone or all together."""
        for found in *self._each("labelled"), *self._each("all labelled"):
            own, rest = found.times, self._rest
            is_named = re.search(rf"\b{_WORDS}\b|{_TOTAL}", found.text)
            lacks_rows = rest.rows > 2 and any(it.bad for it in self.splits)
            if is_named and lacks_rows and (own.values >= rest.values).all():
                yield found
            telling = self.findings["nonzeros",].times > (1 if is_named else 2)
            telling &= np.abs(own.values) > (0 if is_named else _BY_CHANCE)
            for levels in _LEVELS if own.rows > 1 else (1,):  # each level holds the rest once
                are_larger_rows = levels * rest.rows > 1.5 * own.rows
                if are_larger_rows and (_agree(own.values, levels * rest.values) & telling).any():
                    yield found

    def grand_totals(self) -> Iterator[Finding]:
        """The rows, whatever their label, that are the sum of the others."""
        for found in self._each("large"):
            own, others = found.times.values, self.findings["sums",].times - found.times
            exact = np.isclose(others.values, own, rtol=1e-4, atol=0) & (np.abs(own) >= _TELLING)
            if others.rows >= 10 and (exact & (own % 500 != 0)).any():  # round sums come twice
                yield found
            digits = "".join(f"{it:g}" for it in np.unique(np.abs(own)) if it)
            for levels in _LEVELS if len(digits) > 2 else ():  # fewer digits agree by chance
                adds_up = np.allclose(others.values, levels * own, rtol=2e-6, atol=0)
                if adds_up and others.rows >= 3 * levels:
                    yield found

    def footers(self) -> Iterator[Finding]:
        """The last row, if it is a statistic, a subtotal, or a total that holds means."""
        end = self.splits[-1].split, self.splits[-1].last_row
        for found in self._each("labelled"):
            if (found.split, found.line) == end and self._rest.rows > 1 and self._is_footer(found):
                yield found

    def _is_footer(self, row: Finding) -> bool:
        own, means = row.times.values, self._rest.values / self._rest.rows
        if re.search(_STATISTIC, row.text):  # one Max is a person, and many All are a category
            least = 1 if re.search(_MIDDLE, row.text) else 2
            return least <= self.findings["statistics",].times <= _FOOTER_ROWS
        is_sole_blank = re.match(f'(""|NULL)?{_SEP}', row.text) and self._rest.rows > 9
        is_sole_blank = is_sole_blank and self.findings["all labelled",].times.rows == 1
        near_means = np.allclose(own, means, rtol=0.1, atol=0)  # they are of other rows than these
        if near_means and (is_sole_blank or re.search(_LEADING_TOTAL, row.text)):
            return True
        is_outsized = (np.abs(own) > _OUTSIZED * np.abs(means)).all()
        return bool(is_outsized and re.search(rf"\b{_WORDS}\b", row.text))


def _agree(sums: np.ndarray, expected: np.ndarray) -> np.ndarray:
    return np.abs(expected - sums) < _ROUNDING * np.abs(sums)
