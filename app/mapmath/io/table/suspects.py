"""Columns whose first values speak against their name, or suggest that they are no features."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from mapmath.io.table import names
from mapmath.io.table.base import Table
from mapmath.io.values import numbers

_LEAST_ROWS = 10  # fewer values show a pattern by chance
_COMPARED_COLUMNS = 16
# A spreadsheet's day numbers from 1954 to 2064, and days like 20240131.
_DAY = re.compile(r"[2-5][0-9]{4}(\.[0-9]*)?|(19|20)[0-9]{2}[01][0-9][0-3][0-9](\.0)?")
_CLOCK = re.compile(r"[0-9]{2}:[0-9]{2}:[0-9]{2}$")


def doubt_about(table: Table, at: int) -> str | None:
    """The two readings of a column, if its name and its first values leave both open."""
    column = table.columns[at]
    if column.kind == "nested" and not column.is_identifier:
        return "holds numbers, but in a structure or in lists of uneven length"
    if column.role or not column.numeric:
        return None
    if column.is_identifier:
        return _like_a_feature(table, at)
    if _counts_rows(table, at):
        return "could number the rows, or be a feature"
    if _holds_times(table, at):
        return "could be dates or times, or a feature"
    return _left_by_a_program(table, at) if table.named else None


def _like_a_feature(table: Table, at: int) -> str | None:
    """Why a column that is named like an identifier may be none."""
    name = table.columns[at].name
    if (at or name) and table.has_fractions(at):
        return "is named like an identifier, and holds fractions like a feature"
    if not at:
        return None
    others = [it.name for it in table.columns if it.numeric]
    if name == "ID" and len(others) > 1 and all(re.fullmatch("[A-Z]{2}", it) for it in others):
        return "could be an identifier, or one more two-letter code"
    beside = [i for i in (at - 1, at + 1) if i < len(table.columns) and table.columns[i].numeric]
    is_one_of_many = beside and len(others) > 3  # as counts of words, or one-hot columns
    if is_one_of_many and all(map(_is_mostly_zero, table.first_values([at, *beside]))):
        return "is named like an identifier, and is mostly zeros like the features beside it"
    if _could_be_a_count(table, at):
        return "is named like an identifier, and could be a count of them, as a group-by leaves"
    return None


def _is_mostly_zero(values: Sequence[str]) -> bool:
    zeros = sum(it in ("0", "0.0", "False", "false", "FALSE") for it in values)
    return 2 * zeros > len(values)


def _features_beside(table: Table, at: int) -> list[np.ndarray]:
    """The first values of some other number columns."""
    numeric = [i for i, it in enumerate(table.columns) if it.numeric and not it.is_identifier]
    return table.first_numbers([i for i in numeric if i != at][:_COMPARED_COLUMNS])


def _could_be_a_count(table: Table, at: int) -> bool:
    """Whether ids are in no order, and repeat where each is one event, or rise with a feature."""
    (ids,) = table.first_numbers([at])
    if len(ids) < _LEAST_ROWS or (np.diff(ids) >= 0).all() or not 0 <= ids.min() < ids.max() < 1e6:
        return False
    distinct = len(np.unique(ids))
    if names.is_id_of_event(table.columns[at].name) and distinct < 0.6 * len(ids):
        return True
    sums = [it for it in _features_beside(table, at) if len(it) == len(ids) and np.ptp(it) > 0]
    return distinct >= _LEAST_ROWS and any(np.corrcoef(ids, it)[0, 1] > 0.7 for it in sums)


def _counts_rows(table: Table, at: int) -> bool:
    """Whether a leading column counts up, and is named so or stands out from irregular ones."""
    column = table.columns[at]
    if column.kind != "integer" or not all(it.is_identifier for it in table.columns[:at]):
        return False
    is_coordinate = column.name == "X" and "Y" in table.names
    is_named_so = names.is_counter(column.name) and not is_coordinate
    (values,) = table.first_numbers([at])
    if len(values) < (3 if is_named_so else _LEAST_ROWS):
        return False
    counts_up = values[0] in (0, 1) and bool((np.diff(values) == 1).all())
    if is_named_so:  # and so also after rows were dropped or shuffled
        return counts_up or len(np.unique(values)) == len(values) >= _LEAST_ROWS
    return counts_up and sum(map(_is_irregular, _features_beside(table, at))) > 1


def _is_irregular(values: np.ndarray) -> bool:
    """As measurements are. A grid's coordinates take steps of one or two sizes."""
    return len(np.unique(np.diff(values).round(9))) > 2


def _holds_times(table: Table, at: int) -> bool:
    column = table.columns[at]
    is_named_so = names.is_time(column.name)
    if is_named_so and "time" not in column.name.lower():
        (fields,) = table.first_values([at])
        if (present := [*filter(None, fields)]) and all(map(_DAY.fullmatch, present)):
            return True
    before = table.columns[at - 1].sample if at and not table.named else ()
    if before and all(map(_CLOCK.search, before)) and {*map(len, column.sample)} == {3}:
        return True  # the milliseconds of a log's 10:00:05,572
    # pandas writes times into JSON as milliseconds, which for whole seconds end in 000.
    in_milliseconds = all(len(it) == 13 and it.endswith("000") for it in column.sample)
    return table.named and column.holds_unix_times and (in_milliseconds or is_named_so)


def _left_by_a_program(table: Table, at: int) -> str | None:
    """A pivot table's margins, and the distances of an earlier run."""
    column = table.columns[at]
    if at == 0 and column.whole and not numbers.is_number(column.name):
        others = [it.name for it in table.columns[1:] if not it.role]
        if len(others) > 1 and all(map(numbers.is_number, others)):
            return "could name the rows, as in a pivot table, or be a feature"
    if column.name in ("All", "Grand Total") and at > 1:
        return "could be a pivot table's totals, or a feature"
    if at == len(table.columns) - 1 and re.fullmatch(r"distance(_\d+)?", column.name):
        before = table.columns[at - 1]
        if before.kind == "integer" and re.fullmatch(r"cluster(_\d+)?", before.name):
            return "could be left from an earlier run, or be a feature"
    return None
