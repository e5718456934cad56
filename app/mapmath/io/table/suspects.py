"""Number columns that may be no features, and other columns that may be.

A name or a pattern in the first values only raises the doubt. The user settles it.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from mapmath.io.table import names
from mapmath.io.table.base import Table
from mapmath.io.table.columns import DURATIONS, Column
from mapmath.io.table.false_ids import like_a_feature, like_a_measurement
from mapmath.io.table.first_values import FIRST, LAST, LEAST_ROWS, FirstValues, is_irregular, rises
from mapmath.io.values import numbers
from mapmath.io.values.times import are_unix_times

_HOURS = re.compile(r"([0-9]+):[0-5][0-9](:[0-5][0-9])?([.,][0-9]+)?")
_PREFIXED = re.compile(r"-?[^\W\d]{1,3}\.? ?-?[0-9][0-9., ]*")  # as money is: R1532, kr 95
_CLOCK = re.compile(r"[0-9]{2}:[0-9]{2}:[0-9]{2}$")
_DAY = re.compile("(19|20)[0-9]{2}(0[1-9]|1[0-2])([0-3][0-9])?")  # or a month, as 202401
_FILL_VALUE = re.compile(r"-?9{3,}(\.[09]*)?|-99\.9+|9\.96921\d*e\+36")  # the last is netCDF's


def doubts_about(table: Table, columns: Sequence[int]) -> dict[int, str]:
    """The two readings of each of those columns whose name and first values leave both open."""
    head = FirstValues(table)
    with np.errstate(all="ignore"):  # the values may be vast
        return {at: doubt for at in columns if (doubt := _doubt_about(head, at))}


def _doubt_about(head: FirstValues, at: int) -> str | None:
    column = head.columns[at]
    if column.kind == "nested" and not column.is_identifier:
        return "holds numbers in uneven lists or a structure, so flatten it if they are features"
    if column.kind == "other" and column.name.lower() in ("embedding", "vector", "features"):
        return "could hold the features, but not as numbers or as an array"
    if column.role:
        return like_a_measurement(head, at) if column.role == "index" else None
    if column.is_identifier:
        return like_a_feature(head, at) if column.numeric else None
    if column.kind == "text" and _are_durations(column):
        return DURATIONS
    is_amount = names.is_value(column.name)
    if column.kind == "text" and is_amount and _are_prefixed_numbers(column):
        return "could be codes, or amounts with letters, so write them as numbers"
    if column.doubt or not column.numeric:
        return column.doubt
    if not is_amount and _holds_times(head, at):
        return "could be dates or times, or a feature"
    if _identifies_rows(head, at):
        return "could number the rows, or be a feature"
    if not is_amount and _holds_codes(head, at):
        return "could be an identifier, or a feature"
    if fill := fill_value(head, at):
        return f"holds {fill}, which could be a value, or stand for an empty field"
    if (names.is_margin(column.name) and at > 1) or _sums_its_row(head, at):
        return "could be a pivot table's totals, or a feature"
    return _left_by_a_program(head.columns, at) if head.table.named else None


def _identifies_rows(head: FirstValues, at: int) -> bool:
    """Whether whole numbers differ in every row, and that is no accident."""
    column = head.columns[at]
    if column.kind != "integer" or at not in head.examined:
        return False
    values, leads = head.numbers(at), all(it.is_identifier for it in head.columns[:at])
    if len(values) < 3 or len(np.unique(values)) < len(values):
        return False
    counts_up, is_long = bool((np.diff(values) == 1).all()), len(values) >= LEAST_ROWS
    is_coordinate = column.name == "X" and "Y" in head.numeric_names
    if (leads or is_long) and names.is_entity(column.name):
        return True
    if values.max() >= 2**33 and (values % 2**33 < 2**27).all() and is_long:
        return True  # Spark's monotonically_increasing_id
    is_numbering = counts_up and values[0] in (0, 1)
    if names.is_counter(column.name) and not is_coordinate and (leads or counts_up or is_long):
        return is_long or is_numbering
    irregular = sum(map(is_irregular, head.features_beside(at)))
    if leads and is_numbering and len(values) > 4 and irregular and not is_coordinate:
        return True
    # Of n values drawn from a range of r, all differ with a chance of exp(−n²/2r).
    is_crowded = len(values) ** 2 > 24 * (np.ptp(values) + 1)
    has_pattern = counts_up or is_crowded or (leads and rises(values))
    return (is_long and has_pattern and irregular > 1) or (leads and _stands_apart(head, at))


def _stands_apart(head: FirstValues, at: int) -> bool:
    """Whether a first column of distinct whole numbers is unlike the features after it: the
    only such column, with no name or before a label; or of one length, as codes are."""
    values, others = head.numbers(at), head.features_beside(at)
    if not others or values.min() < 0 or names.is_value(head.columns[at].name):
        return False
    is_before_label = any(it.kind == "text" for it in head.columns[at + 1 : at + 2])
    if (is_before_label or not head.table.named) and len(values) >= LEAST_ROWS:
        peers = (it for it in others if not (it % 1).any())
        if all(is_irregular(values) and len(np.unique(it)) < len(it) for it in peers):
            return True
    if not head.table.named:
        return False
    digits = len(f"{values.min():.0f}")
    is_one_length = 3 < digits == len(f"{values.max():.0f}")
    has_peer = any(len(it) and values.min() / 10 < np.median(it) for it in others[:1])
    return is_one_length and len(values) > 3 and not (has_peer and not (others[0] % 1).any())


def _sums_its_row(head: FirstValues, at: int) -> bool:
    name, is_narrow = head.columns[at].name, len(head.numeric_names) <= FIRST + LAST
    is_last = head.table.named and is_narrow and name == head.numeric_names[-1]
    if not ((is_named_so := names.is_total(name)) or is_last):
        return False
    before = [i for i, it in enumerate(head.columns[:at]) if it.numeric and not it.is_identifier]
    own, *others = head.table.first_numbers([at, *before])
    are_whole = len(others) > 1 and all(len(it) == len(own) for it in others)
    is_telling = is_named_so or len(np.unique(own)) > 3
    if not (are_whole and is_telling):
        return False
    slack = 1e-3 * np.abs(own) if is_named_so else np.minimum(1e-3 * np.abs(own), own.std() / 50)
    total = sum(others)
    return any((np.abs(it - own) <= slack).all() for it in (total, total / len(others)))


def _holds_times(head: FirstValues, at: int) -> bool:
    column = head.columns[at]
    before = head.columns[at - 1].sample if at and not head.table.named else ()
    if before and all(map(_CLOCK.search, before)) and {*map(len, column.sample)} == {3}:
        return True  # the milliseconds of a log's 10:00:05,572
    is_named_so = names.is_time(column.name)
    if at not in head.examined or not len(values := head.numbers(at)):
        return False
    typical = np.median(np.abs(values))
    if is_named_so:  # from a spreadsheet's day numbers up; but a time may be a duration
        return bool(typical >= (1e8 if "time" in column.name.lower() else 1e4))
    if len(np.unique(values)) > 2 and all(_DAY.fullmatch(f"{it:.10g}") for it in values):
        return True
    if typical > 1e10 and not any(values % 86_400_000):  # days, as pandas writes them into JSON
        return True
    is_sure = len(values) >= LEAST_ROWS or (typical > 1e10 and not any(values % 1000))
    return is_sure and are_unix_times(values)


def _holds_codes(head: FirstValues, at: int) -> bool:
    """By its name; or, as phone numbers and hashes, of one length and padded or very long."""
    if names.could_be_id(head.columns[at].name):
        is_flag = np.isin(head.numbers(at), (0, 1)).all()
        return not (is_flag or head.table.has_fractions(at))
    if at not in head.examined:
        return False
    fields = [*filter(None, head.table.first_values([at])[0])]
    values = head.numbers(at)
    if fields and "." in fields[0] and not (values % 1).any():  # pandas had a gap there
        fields = [f"{it:.0f}" for it in values] if (np.abs(values) < 1e16).all() else []
    lengths = {len(it.lstrip("-")) for it in fields}
    if len(fields) < LEAST_ROWS or not all(it.lstrip("+-").isdigit() for it in fields):
        return False
    if values.min() < -1e9 and 1e9 < values.max() < 2**31 and len(set(fields)) > 5:
        return True  # Spark's hash
    is_padded = min(lengths) > 4 and any(it[0] == "0" for it in fields)
    return min(lengths) > 14 or (len(lengths) == 1 and (is_padded or min(lengths) > 9))


def fill_value(head: FirstValues, at: int) -> str | None:
    """An extreme like -9999 that lies far from all other values."""
    if at not in head.examined or len(head.numbers(at)) < LEAST_ROWS:
        return None
    values = np.unique(head.numbers(at))
    for extreme in values[[0, -1]]:
        rest = values[values != extreme]
        text = f"{extreme:.10g}"
        if (
            len(rest) > 1
            and _FILL_VALUE.fullmatch(text)
            and np.abs(rest - extreme).min() > 2 * np.ptp(rest)
        ):
            return text
    return None


def _are_prefixed_numbers(column: Column) -> bool:
    return bool(column.sample) and all(map(_PREFIXED.fullmatch, column.sample))


def _are_durations(column: Column) -> bool:
    """Like 00:01:35, and no times of day: by name, or past 24 hours, or short and in no order."""
    if not (column.sample and all(map(_HOURS.fullmatch, column.sample))):
        return False
    hours = np.array([float(it.partition(":")[0]) for it in column.sample])
    in_order = [*column.sample] == sorted(column.sample)
    is_short = np.median(hours) < 3 and not in_order
    return bool(names.is_duration(column.name) or hours.max() > 24 or is_short)


def _left_by_a_program(columns: Sequence[Column], at: int) -> str | None:
    """A pivot table's row names, and the labels of an earlier run."""
    column = columns[at]
    if at == 0 and column.whole and not numbers.is_number(column.name):
        others = [it.name for it in columns[1:] if not it.role]
        if len(others) > 1 and all(map(numbers.is_number, others)):
            return "could name the rows, as in a pivot table, or be a feature"
    is_distance = re.fullmatch(r"distance(_\d+)?", column.name)
    if _holds_clusters(column) or (is_distance and any(map(_holds_clusters, columns))):
        return "could be left from an earlier run, or be a feature"
    return None


def _holds_clusters(column: Column) -> bool:
    """Unless they are known to be ours. A column called just `cluster` is an identifier."""
    return (
        column.whole
        and not column.role
        and bool(re.fullmatch(r"cluster(_\d+)?|prediction", column.name))
    )
