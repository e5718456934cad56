"""Rows that sum up the others, as reports, pivot tables and SQL's rollups have them.

`note_totals` runs on a chunk in a task. The `check_` functions run on the driver, and raise.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from mapmath.errors import InputError
from mapmath.io.table.base import Table
from mapmath.io.table.report import BadRow, ReadReport, SplitCounts
from mapmath.io.table.rows import Finding, Rows, Topic
from mapmath.io.values import numbers
from mapmath.io.values.strings import finds

_TOTAL = r"""(?i)\b((sub|grand ?)?totals?|sum|summe|gesamt\w*)\b|(^|[\t,;|])"?(?-i:All)"?[\t,;|]"""
_MIDDLE = r'^"?(All|(?i:average|avg|mean|median))"?[\t,;|]'
_STATISTIC = (
    rf'{_MIDDLE}|^"?(?i:count|min(imum)?|max(imum)?|sd|std\.? ?(d?ev)?|[27]5%|50%)"?[\t,;|]'
)
_NAMELESS = r'(^|[\t,;|])(""|NULL)?[\t,;|]'
_SUMMED_COLUMNS = 64
_REPORT_ROWS = 10_000  # of a longer split, only the likeliest rows are searched
_LAST_ROWS = 3  # a total, an average and a footnote
_FOOTER_ROWS = 8  # as pandas' describe has
_LEVELS = 1, 2, 3  # of totals: the grand one, and two of subtotals


def note_totals(rows: Rows, values: np.ndarray | None = None) -> None:
    """Note the columns' sums, and the rows that call themselves totals or are as large."""
    values = rows.values[0] if values is None and len(rows) else values
    if not len(rows) or not isinstance(values, np.ndarray) or not values.size:
        return
    values = values[:, :_SUMMED_COLUMNS]
    with np.errstate(over="ignore", invalid="ignore"):
        if np.isnan(sums := np.ones(len(rows)) @ values).any():
            sums = (values := np.nan_to_num(values)).sum(axis=0)
        rows.note(("sums",), times=sums)
        largest = int(values[:, 0].argmax())
        for row in {0, len(rows) - 1, largest}:
            own = values[row].astype(float)
            if (np.abs(own) * 1.001 * max(_LEVELS) >= np.abs(sums - own)).all():
                rows.note(("large", rows.split, rows.lines_before, row), row, times=own)
        if rows.lines is not None:
            likeliest = np.unique([0, largest, *range(len(rows))[-_LAST_ROWS:]])
            _note_labelled(rows, rows.lines, values, likeliest)


def _are_labelled(lines: pa.Array) -> np.ndarray:
    return finds(lines, f"(?:{_TOTAL})|{_STATISTIC}|{_NAMELESS}")


def _note_labelled(rows: Rows, lines: pa.Array, values: np.ndarray, likeliest: np.ndarray) -> None:
    """All of them together, and each of the likeliest. An amount is [rows, *the columns' sums]."""

    def among(some: np.ndarray) -> np.ndarray:
        return some[_are_labelled(lines.take(rows.at[some]))]

    if not len(singles := among(likeliest)):
        return
    is_short = not rows.lines_before and len(rows) <= _REPORT_ROWS
    labelled = among(np.arange(len(rows))) if is_short else singles
    texts = lines.take(rows.at[labelled])
    together = np.append(len(labelled), values[labelled].sum(axis=0, dtype=float))
    rows.note(("totals",), labelled[0], texts[0].as_py(), together)
    rows.note(("statistics",), times=int(finds(texts, _STATISTIC).sum()))
    for row in singles.tolist():
        line, own = lines[int(rows.at[row])].as_py(), np.append(1.0, values[row])
        rows.note(("total", rows.split, rows.lines_before, row), row, line, own)


def typed_report(table: Table, labels: list[int], features: list[int]) -> ReadReport | None:
    """For a table without lines: a report on its first rows, if any of them is labelled."""
    names = zip(*table.first_values(labels), strict=True)
    lines = pa.array(["".join(f"{it or ''}," for it in row) for row in names], pa.string())
    if not _are_labelled(lines).any():
        return None
    columns = table.first_values(features[:_SUMMED_COLUMNS])
    parsed = [numbers.parse(pa.array(it, pa.string()).fill_null(""), False) for it in columns]
    note_totals(rows := Rows((0, 0), 0, len(lines), lines), np.column_stack(parsed))
    return ReadReport({rows.split: SplitCounts.of(rows)}, [str(table)], table.unit)


def _scopes(report: ReadReport) -> Iterator[tuple[dict[Topic, Finding], list[SplitCounts]]]:
    """Totals may be those of their own file, or of all the parts of a folder."""
    for file, splits in report.by_file.items():
        yield report.findings_in(file), splits
    if len(report.by_file) > 1:
        yield report.findings, report.splits


def check_totals(report: ReadReport) -> None:
    """Refuse labelled rows that hold the sum of some column, or the means of all."""
    for findings, splits in _scopes(report):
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
    is_named = re.search(_TOTAL, total.text) is not None
    telling = np.abs(own) > (0 if is_named else 20)  # small numbers agree by chance
    levels = _LEVELS if count > 1 else (1,)  # each holds the rest once
    factors = [it for it in levels if it * others > 1.5 * count]  # totals are the larger rows
    is_sum = any((near(it * sums) & telling).any() for it in factors)
    return is_sum or bool(is_named and count == 1 and near(sums / others).all())


def check_doubtful_totals(report: ReadReport, remedy: str) -> None:
    """Ask about a footer of statistics, and about a sum of all the others under any name."""
    for findings, splits in _scopes(report):
        others = sum(it.rows for it in splits) - 1
        for topic, row in findings.items() if others > 2 else ():
            if (topic[0] == "large" and _is_grand_total(row, findings["sums",].times, others)) or (
                topic[0] == "total" and _ends_a_footer(row, splits[-1], findings["statistics",])
            ):
                raise InputError(
                    f"{report.where(row)} could be a row, or the total or a statistic of the "
                    f"others. {remedy}"
                )


def _is_grand_total(row: Finding, sums: np.ndarray, others: int) -> bool:
    levels = (it for it in _LEVELS if others > 3 * it - 1)
    adds_up = any(np.allclose(sums, (it + 1) * row.times, rtol=1e-6, atol=0) for it in levels)
    digits = "".join(f"{it:g}" for it in np.unique(np.abs(row.times)) if it)
    return adds_up and len(digits) > 2  # fewer agree by chance


def _ends_a_footer(row: Finding, last: SplitCounts, statistics: Finding) -> bool:
    """One row called Max is a person, and many called All are a category."""
    if (row.split, row.line) != (last.split, last.last_row) or not re.search(_STATISTIC, row.text):
        return False
    return (1 if re.search(_MIDDLE, row.text) else 2) <= statistics.times <= _FOOTER_ROWS
