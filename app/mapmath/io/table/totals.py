"""Rows that sum up the others, as reports, pivot tables and SQL's rollups have them.

`note_totals` runs on a chunk in a task. The `check_` functions run on the driver, and raise.
"""

from __future__ import annotations

import re

import numpy as np
import pyarrow as pa

from mapmath.errors import InputError
from mapmath.io.table.base import Table
from mapmath.io.table.report import BadRow, ReadReport, SplitCounts
from mapmath.io.table.rows import Finding, Rows
from mapmath.io.values import numbers
from mapmath.io.values.strings import finds

_NAMED = r"""(?i)\b((sub|grand ?)?totals?|sum|summe|gesamt\w*)\b|(^|[\t,;|])"?(?-i:All)"?[\t,;|]"""
_MARGIN = r'^"?(All|Average|Mean|mean)"?[\t,;|]'  # which need not add up to anything
_NAMELESS = r'(^|[\t,;|])(""|NULL)?[\t,;|]'
_SUMMED_COLUMNS = 64
_REPORT_ROWS = 10_000  # of a longer chunk, only the ends are searched
_LAST_ROWS = 3  # a total, an average and a footnote
_TIMES_OVER = 1, 2, 3  # with subtotals, all the totals together hold the rest several times


def note_totals(rows: Rows, values: np.ndarray | None = None) -> None:
    """Note the columns' sums, and the rows that call themselves totals or are as large."""
    values = rows.values[0] if values is None and len(rows) else values
    if not len(rows) or not isinstance(values, np.ndarray):
        return
    values = values[:, :_SUMMED_COLUMNS]
    ends = np.unique([0, *range(len(rows))[-_LAST_ROWS:]])
    with np.errstate(over="ignore", invalid="ignore"):
        if np.isnan(sums := np.ones(len(rows)) @ values).any():
            sums = (values := np.nan_to_num(values)).sum(axis=0)
        rows.note(("sums",), times=sums)
        for row in {0, len(rows) - 1}:
            if (np.abs(own := values[row].astype(float)) >= 0.999 * np.abs(sums - own)).all():
                rows.note(("large", rows.split, rows.lines_before, row), row, times=own)
        if rows.lines is not None and _are_labelled(rows.lines.take(rows.at[ends])).any():
            _note_labelled(rows, values, ends)


def _are_labelled(lines: pa.Array) -> np.ndarray:
    return finds(lines, f"{_NAMED}|{_MARGIN}|{_NAMELESS}")


def _note_labelled(rows: Rows, values: np.ndarray, ends: np.ndarray) -> None:
    """Their sum, and by itself each that is at an end. An amount is (rows, sum of each column)."""
    assert rows.lines is not None
    searched = np.arange(len(rows)) if len(rows) <= _REPORT_ROWS else ends
    labelled = searched[_are_labelled(rows.lines.take(rows.at[searched]))]
    together = np.append(len(labelled), values[labelled].sum(axis=0, dtype=float))
    rows.note(("totals",), labelled[0], rows.text(int(rows.at[labelled[0]])) or "", together)
    for row in np.intersect1d(labelled, ends).tolist():
        line, own = rows.text(int(rows.at[row])) or "", np.append(1.0, values[row])
        rows.note(("total", rows.split, rows.lines_before, row), row, line, own)


def typed_report(table: Table, labels: list[int], features: list[int]) -> ReadReport | None:
    """For a table without lines: a report on its first rows, if the last of them are labelled."""
    names = zip(*table.first_values(labels), strict=True)
    lines = pa.array(["".join(f"{it or ''}," for it in row) for row in names], pa.string())
    if not _are_labelled(lines[-_LAST_ROWS:]).any():
        return None
    columns = table.first_values(features[:_SUMMED_COLUMNS])
    parsed = [numbers.parse(pa.array(it, pa.string()).fill_null(""), False) for it in columns]
    note_totals(rows := Rows((0, 0), 0, len(lines), lines), np.column_stack(parsed))
    return ReadReport({rows.split: SplitCounts.of(rows)}, [str(table)], table.unit)


def check_totals(report: ReadReport) -> None:
    """Refuse a file whose labelled rows hold the sum of some column, or the means of all."""
    for file, splits in report.by_file.items():
        findings = report.findings_in(file)
        if together := findings.get(("totals",)):
            everything = np.append(sum(it.rows for it in splits), findings["sums",].times)
            singles = [it for topic, it in findings.items() if topic[0] == "total"]
            for total in [*sorted(singles, key=lambda it: it[:2]), together]:
                if _sums_up(total, everything - together.times):
                    why = "it holds the totals of the other rows. Delete it, and any subtotals"
                    raise report.error(BadRow(total.split, total.line, why, total.text))


def _sums_up(total: Finding, rest: np.ndarray) -> bool:
    (count, own), (others, sums) = ((it[0], it[1:]) for it in (total.times, rest))

    def near(expected: np.ndarray) -> np.ndarray:
        return np.abs(expected - own) < 2e-3 * np.abs(own)

    if others < 2:
        return False
    is_named = re.search(_NAMED, total.text) is not None
    telling = np.abs(own) > (0 if is_named else 20)  # small numbers agree by chance
    multiples = [it for it in _TIMES_OVER if it == 1 or count > 1]
    multiples = [it for it in multiples if it * others > 1.5 * count]  # so they are larger rows
    is_sum = any((near(it * sums) & telling).any() for it in multiples)
    return is_sum or bool(is_named and count == 1 and near(sums / others).all())


def check_doubtful_totals(report: ReadReport, remedy: str) -> None:
    """Ask about a last row like pandas' All, and about a nameless sum of all the others."""
    for file, splits in report.by_file.items():
        others, findings = sum(it.rows for it in splits) - 1, report.findings_in(file)
        for topic, row in findings.items() if others > 2 else ():
            if (topic[0] == "large" and _is_half_of(row, findings["sums",].times)) or (
                topic[0] == "total" and _is_margin(row, splits[-1], findings["totals",])
            ):
                raise InputError(
                    f"{report.where(row)} could be a row, or the total or the mean of the others. "
                    f"{remedy}"
                )


def _is_half_of(row: Finding, sums: np.ndarray) -> bool:
    digits = "".join(f"{it:g}" for it in np.unique(np.abs(row.times)) if it)
    return np.allclose(sums, 2 * row.times, rtol=1e-6, atol=0) and len(digits) > 2  # not by chance


def _is_margin(row: Finding, last: SplitCounts, together: Finding) -> bool:
    is_last = (row.split, row.line) == (last.split, last.last_row)
    return is_last and together.times[0] == 1 and re.search(_MARGIN, row.text) is not None
