"""Rows that sum up the others, as reports, pivot tables and SQL's rollups have them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from mapmath.data.points import Split
from mapmath.errors import InputError, option
from mapmath.io.table import total_notes as notes
from mapmath.io.table.base import Table
from mapmath.io.table.frame import HEAD_ROWS, FrameTable
from mapmath.io.table.report import BadRow, ReadReport, SplitCounts
from mapmath.io.table.rows import Finding, Rows, Topic
from mapmath.io.values import numbers
from mapmath.io.values.strings import finds

_KEEP = option("--all-rows", "all_rows=True")
_ROUNDING = 2e-3  # a report rounds its rows and its total apart
_BY_CHANCE = 20  # sums up to this often agree
_OUTSIZED = 20  # times the mean, as a subtotal is


def check_totals(table: Table, report: ReadReport) -> None:
    """Ask about a row that holds the sums of the others, and about a footer of statistics."""
    has_labels = any(it.kind in ("text", "other") or it.is_identifier for it in table.columns)
    # In a small or a nameless table of mere numbers, a row may well be the sum of the others.
    may_have_totals = has_labels or (table.named and table.carries_columns and report.rows > 10)
    is_ours = table.source and (table.source.summary or table.source.is_labels)
    if table.options.all_rows or is_ours:
        return
    _check_joined_file(report)
    for whole in (report, *_labelled_report(table, report)) if may_have_totals else ():
        for scope in _scopes(whole):
            with np.errstate(all="ignore"):  # the sums may be vast
                totals = [*scope.sums_of_the_rest(), *scope.grand_totals(), *scope.statistics()]
            for row in totals or scope.remarks():
                other = "the total or a statistic of the others" if totals else "a title or a note"
                fault = BadRow(
                    row.split,
                    row.line,
                    f"it could be a row, or {other}",
                    row.text if row.text.strip(",") else None,
                )
                raise whole.error(fault, f"Delete it and any like it, or pass {_KEEP} to keep it.")


def _check_joined_file(report: ReadReport) -> None:
    """Ask about a file that has as many rows as all the others, and the same values."""
    for file, splits in report.by_file.items() if len(report.by_file) > 2 else ():
        rows, checksum = sum(it.rows for it in splits), sum(it.checksum for it in splits)
        is_half = 2 * rows == report.rows and (2 * checksum - report.checksum) % 2**32 == 0
        if is_half and checksum and rows >= 20 and sum(it.rows > 0 for it in report.splits) > 2:
            raise InputError(
                f"{report.files[file]} could be more rows, or the other files joined. Name the "
                f"files to read with a glob, or pass {_KEEP}."
            )


def _labelled_report(table: Table, report: ReadReport) -> Iterator[ReadReport]:
    """For a short table without lines: one more report, in which the labels stand in for lines."""
    most = notes.SUMMED_COLUMNS
    labels = [at for at, it in enumerate(table.columns) if it.kind == "text"][:most]
    values = [at for at, it in enumerate(table.columns) if it.numeric and not it.is_identifier]
    if not (isinstance(table, FrameTable) and report.rows <= notes.SHORT and labels and values):
        return
    head = (
        table.head(labels, report.rows) if report.rows > HEAD_ROWS else table.first_values(labels)
    )
    names = zip(*head, strict=True)
    lines = pa.array(["".join(f"{it or ''}," for it in row) for row in names], pa.string())
    if finds(lines, notes.LABELLED).any():
        parsed = map(numbers.roughly, table.head(values[:most], len(lines)))
        notes.note_totals(rows := Rows((0, 0), 0, len(lines), lines), np.column_stack([*parsed]))
        yield ReadReport({rows.split: SplitCounts.of(rows)}, [str(table)], table.unit)


def _scopes(report: ReadReport) -> Iterator[_Scope]:
    """Totals may be those of their own file, or of all the parts of a folder."""
    for file, splits in report.by_file.items():
        yield _Scope(report.findings_in(file), splits, len(report.by_file))
    if len(report.by_file) > 1:
        yield _Scope(report.findings, report.splits, len(report.by_file))


@dataclass(frozen=True)
class _Scope:
    """What was noted of some rows. A finding's `times` are its `Sums`."""

    findings: dict[Topic, Finding]
    splits: list[SplitCounts]
    files: int  # of the whole input

    def _each(self, name: str) -> list[Finding]:
        found = [it for topic, it in self.findings.items() if topic[0] == name]
        return sorted(found, key=lambda it: (it.split, it.line))

    @property
    def _rest(self) -> notes.Sums:
        return self.findings["sums",].times - self.findings["all labelled",].times

    def sums_of_the_rest(self) -> Iterator[Finding]:
        """The labelled rows that hold some column's sum, each alone or all together."""
        for found in *self._each("labelled"), *self._each("all labelled"):
            own, rest = found.times, self._rest
            is_named = re.search(notes.TOTAL, found.text)
            lacks_rows = rest.rows > 2 and any(it.bad for it in self.splits)
            if is_named and lacks_rows and (own.values >= rest.values).all():
                yield found
            telling = self.findings["nonzeros",].times > (1 if is_named else 2)
            telling &= np.abs(own.values) > (0 if is_named else _BY_CHANCE)
            for levels in notes.LEVELS if own.rows > 1 else (1,):  # each level holds the rest once
                are_larger_rows = levels * rest.rows > 1.5 * own.rows
                if are_larger_rows and (_agree(own.values, levels * rest.values) & telling).any():
                    yield found

    def grand_totals(self) -> Iterator[Finding]:
        """The rows, whatever their label, that are the sum of the others."""
        for found in self._each("large"):
            own, others = found.times.values, self.findings["sums",].times - found.times
            exact = np.isclose(others.values, own, rtol=1e-4, atol=0) & (
                np.abs(own) >= notes.TELLING
            )
            if others.rows >= 10 and (exact & (own % 500 != 0)).any():  # round sums come twice
                yield found
            digits = "".join(f"{it:g}" for it in np.unique(np.abs(own)) if it)
            for levels in notes.LEVELS if len(digits) > 2 else ():  # fewer digits agree by chance
                adds_up = np.allclose(others.values, levels * own, rtol=2e-6, atol=0)
                if adds_up and others.rows >= 3 * levels:
                    yield found

    @property
    def _end(self) -> tuple[Split, int]:
        return self.splits[-1].split, self.splits[-1].last_row

    def remarks(self) -> list[Finding]:
        """The lines with one field, where missing numbers are allowed."""
        return self._each("title") + [it for it in self._each("footnote") if it[:2] == self._end]

    def statistics(self) -> Iterator[Finding]:
        """Subtotals, rows of means, a footer, and rows without a label at the end."""
        yield from self._each("nameless tail")
        # Among many files, a few look so by chance.
        yield from (it for it in self._each("derived") if 10 * it.times > self.files)
        for found in self._each("labelled"):
            if self._rest.rows > 1 and (
                self._holds_means(found) or (found[:2] == self._end and self._is_footer(found))
            ):
                yield found

    @property
    def _means(self) -> np.ndarray:
        return self._rest.values / self._rest.rows

    def _holds_means(self, row: Finding) -> bool:
        is_sole_blank = re.match(notes.NAMELESS, row.text) and self.findings["nameless",].times == 1
        is_named_so = (is_sole_blank and self._rest.rows > 3) or re.search(
            notes.MAY_HOLD_MEANS, row.text
        )
        is_sole = self.findings["statistics",].times <= notes.FOOTER_ROWS  # many All are a category
        # The means are of other rows than these.
        return bool(
            is_named_so and is_sole and np.allclose(row.times.values, self._means, rtol=0.1, atol=0)
        )

    def _is_footer(self, row: Finding) -> bool:
        if re.search(notes.STATISTIC, row.text):  # one Max is a person
            counts_rows = (row.times.values == self._rest.rows).all() and self._rest.rows > 9
            least = 1 if counts_rows or re.search(notes.MIDDLE, row.text) else 2
            return least <= self.findings["statistics",].times <= notes.FOOTER_ROWS
        is_outsized = (np.abs(row.times.values) > _OUTSIZED * np.abs(self._means)).all()
        return bool(is_outsized and re.search(notes.TOTAL, row.text))


def _agree(sums: np.ndarray, expected: np.ndarray) -> np.ndarray:
    return np.abs(expected - sums) < _ROUNDING * np.abs(sums)
