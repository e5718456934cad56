"""Number columns that may be no features, and identifiers that may be features.

A name or a pattern in the first values only raises the doubt. The user settles it.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from mapmath.io.table import names
from mapmath.io.table.base import Table
from mapmath.io.table.columns import DURATIONS, Column
from mapmath.io.values import numbers
from mapmath.io.values.times import are_unix_times

_LEAST_ROWS = 10  # fewer values show a pattern by chance
_FIRST, _LAST = 24, 8  # of a wide table's columns, those whose values are examined
_HOURS = re.compile(r"([0-9]+):[0-5][0-9](:[0-5][0-9])?([.,][0-9]+)?")
_PREFIXED = re.compile(r"-?[^\W\d]{1,3}\.? ?-?[0-9][0-9., ]*")  # as money is: R1532, kr 95
_CLOCK = re.compile(r"[0-9]{2}:[0-9]{2}:[0-9]{2}$")
_DAY = re.compile("(19|20)[0-9]{2}(0[1-9]|1[0-2])([0-3][0-9])?")  # or a month, as 202401
_FILL_VALUE = re.compile(r"-?9{3,}(\.[09]*)?|-99\.9+|9\.96921\d*e\+36")  # the last is netCDF's


def doubts_about(table: Table, columns: Sequence[int]) -> dict[int, str]:
    """The two readings of each of those columns whose name and first values leave both open."""
    head = _Head(table)
    with np.errstate(all="ignore"):  # the values may be vast
        return {at: doubt for at in columns if (doubt := head.doubt_about(at))}


class _Head:
    """The first values of a table's number columns."""

    def __init__(self, table: Table) -> None:
        self._table, self._columns = table, table.columns
        numeric = [at for at, it in enumerate(table.columns) if it.numeric]
        self._numeric_names = [table.columns[at].name for at in numeric]
        by_name = (at for at in numeric if _is_named_as_no_feature(table.columns[at]))
        self._examined = {*numeric[:_FIRST], *numeric[-_LAST:], *by_name}

    @cached_property
    def _values(self) -> dict[int, np.ndarray]:
        columns = sorted(self._examined)
        return dict(zip(columns, self._table.first_numbers(columns), strict=True))

    def _numbers(self, at: int) -> np.ndarray:
        return self._values[at] if at in self._examined else self._table.first_numbers([at])[0]

    def _features_beside(self, at: int) -> list[np.ndarray]:
        return [
            it for i, it in self._values.items() if i != at and not self._columns[i].is_identifier
        ]

    def doubt_about(self, at: int) -> str | None:
        column = self._columns[at]
        if column.kind == "nested" and not column.is_identifier:
            return (
                "holds numbers in uneven lists or a structure, so flatten it if they are features"
            )
        if column.kind == "other" and column.name.lower() in ("embedding", "vector", "features"):
            return "could hold the features, but not as numbers or as an array"
        if column.role:
            return None
        if column.is_identifier:
            return self._like_a_feature(at) if column.numeric else None
        if column.kind == "text" and _are_durations(column):
            return DURATIONS
        is_amount = names.is_value(column.name)
        if column.kind == "text" and is_amount and _are_prefixed_numbers(column):
            return "could be codes, or amounts with letters, so write them as numbers"
        if column.doubt or not column.numeric:
            return column.doubt
        if not is_amount and self._holds_times(at):
            return "could be dates or times, or a feature"
        if self._identifies_rows(at):
            return "could number the rows, or be a feature"
        if not is_amount and self._holds_codes(at):
            return "could be an identifier, or a feature"
        if fill := self._fill_value(at):
            return f"holds {fill}, which could be a value, or stand for an empty field"
        if (names.is_margin(column.name) and at > 1) or self._sums_its_row(at):
            return "could be a pivot table's totals, or a feature"
        return _left_by_a_program(self._columns, at) if self._table.named else None

    def _like_a_feature(self, at: int) -> str | None:
        """Why a column that is named like an identifier may be none."""
        name, others = self._columns[at].name, self._numeric_names
        if (at or name) and self._table.has_fractions(at):
            named = "is named like an identifier" if name else "has no name, like an index"
            return f"{named}, and holds fractions like a feature"
        if names.is_index(name) and _is_scattered(self._numbers(at)):
            return "could be an index, but repeats in no order like a feature"
        if not at:
            return None
        if name == "ID" and len(others) > 1 and all(re.fullmatch("[A-Z]{2}", it) for it in others):
            return "could be an identifier, or one more two-letter code"
        beside = [
            i for i in (at - 1, at + 1) if i < len(self._columns) and self._columns[i].numeric
        ]
        is_one_of_many = beside and len(others) > 3  # as counts of words, or one-hot columns
        if is_one_of_many and all(_is_mostly_zero(self._numbers(i)) for i in (at, *beside)):
            return "is named like an identifier, and is mostly zeros like the features beside it"
        is_a_word = len(others) > 4 and others == sorted(others) and name.isalpha()
        if is_a_word and 2 * len(np.unique(self._numbers(at))) < len(self._numbers(at)):
            return "is named like an identifier, or is one more word among sorted ones"
        if self._could_be_a_count(at):
            return "is named like an identifier, and could be a count of them, as a group-by leaves"
        return None

    def _could_be_a_count(self, at: int) -> bool:
        """A group-by has a row for each key, sorted or not, and leaves its counts in no order."""
        ids = self._numbers(at)
        if len(ids) < _LEAST_ROWS or not 0 <= ids.min() < ids.max() < 1e6:
            return False
        text_keys = next(i for i, it in enumerate(self._columns) if it.numeric)  # how many
        keys = [*zip(*self._table.first_values(range(text_keys or 1)), strict=False)]
        if None in (it for key in keys for it in key) or len(set(keys)) < len(keys):
            return False
        is_sorted = keys == sorted(keys) if text_keys else _rises(self._numbers(0))
        if is_sorted and (np.diff(ids) >= 0).all():
            return False
        distinct = len(np.unique(ids))
        repeats = names.is_id_of_event(self._columns[at].name) and distinct < 0.6 * len(ids)
        sums = [it for it in self._features_beside(at) if len(it) == len(ids) and np.ptp(it) > 0]
        rises_with_one = distinct >= _LEAST_ROWS and any(
            0.7 < np.corrcoef(ids, it)[0, 1] < 0.999 for it in sums
        )
        is_roster = distinct <= 5 or (distinct == len(ids) and np.ptp(ids) < 3 * distinct)
        return repeats or rises_with_one or bool(text_keys and is_sorted and not is_roster)

    def _identifies_rows(self, at: int) -> bool:
        """Whether whole numbers differ in every row, and that is no accident."""
        column = self._columns[at]
        if column.kind != "integer" or at not in self._examined:
            return False
        values, leads = self._numbers(at), all(it.is_identifier for it in self._columns[:at])
        if len(values) < 3 or len(np.unique(values)) < len(values):
            return False
        counts_up, is_long = bool((np.diff(values) == 1).all()), len(values) >= _LEAST_ROWS
        is_coordinate = column.name == "X" and "Y" in self._numeric_names
        if (leads or is_long) and names.is_entity(column.name):
            return True
        if values.max() >= 2**33 and (values % 2**33 < 2**27).all() and is_long:
            return True  # Spark's monotonically_increasing_id
        is_numbering = counts_up and values[0] in (0, 1)
        if names.is_counter(column.name) and not is_coordinate and (leads or counts_up or is_long):
            return is_long or is_numbering
        irregular = sum(map(_is_irregular, self._features_beside(at)))
        if leads and is_numbering and len(values) > 4 and irregular and not is_coordinate:
            return True
        # Of n values drawn from a range of r, all differ with a chance of exp(−n²/2r).
        is_crowded = len(values) ** 2 > 24 * (np.ptp(values) + 1)
        has_pattern = counts_up or is_crowded or (leads and _rises(values))
        return (is_long and has_pattern and irregular > 1) or (leads and self._stands_apart(at))

    def _stands_apart(self, at: int) -> bool:
        """Whether a first column of distinct whole numbers is unlike the features after it: the
        only such column, with no name or before a label; or of one length, as codes are."""
        values, others = self._numbers(at), self._features_beside(at)
        if not others or values.min() < 0 or names.is_value(self._columns[at].name):
            return False
        is_before_label = any(it.kind == "text" for it in self._columns[at + 1 : at + 2])
        if (is_before_label or not self._table.named) and len(values) >= _LEAST_ROWS:
            peers = (it for it in others if not (it % 1).any())
            if all(_is_irregular(values) and len(np.unique(it)) < len(it) for it in peers):
                return True
        if not self._table.named:
            return False
        digits = len(f"{values.min():.0f}")
        is_one_length = 3 < digits == len(f"{values.max():.0f}")
        has_peer = any(len(it) and values.min() / 10 < np.median(it) for it in others[:1])
        return is_one_length and len(values) > 3 and not (has_peer and not (others[0] % 1).any())

    def _sums_its_row(self, at: int) -> bool:
        name, is_narrow = self._columns[at].name, len(self._numeric_names) <= _FIRST + _LAST
        is_last = self._table.named and is_narrow and name == self._numeric_names[-1]
        if not ((is_named_so := names.is_total(name)) or is_last):
            return False
        before = [
            i for i, it in enumerate(self._columns[:at]) if it.numeric and not it.is_identifier
        ]
        own, *others = self._table.first_numbers([at, *before])
        are_whole = len(others) > 1 and all(len(it) == len(own) for it in others)
        is_telling = is_named_so or len(np.unique(own)) > 3
        if not (are_whole and is_telling):
            return False
        slack = (
            1e-3 * np.abs(own) if is_named_so else np.minimum(1e-3 * np.abs(own), own.std() / 50)
        )
        total = sum(others)
        return any((np.abs(it - own) <= slack).all() for it in (total, total / len(others)))

    def _holds_times(self, at: int) -> bool:
        column = self._columns[at]
        before = self._columns[at - 1].sample if at and not self._table.named else ()
        if before and all(map(_CLOCK.search, before)) and {*map(len, column.sample)} == {3}:
            return True  # the milliseconds of a log's 10:00:05,572
        is_named_so = names.is_time(column.name)
        if at not in self._examined or not len(values := self._numbers(at)):
            return False
        typical = np.median(np.abs(values))
        if is_named_so:  # from a spreadsheet's day numbers up; but a time may be a duration
            return bool(typical >= (1e8 if "time" in column.name.lower() else 1e4))
        if len(np.unique(values)) > 2 and all(_DAY.fullmatch(f"{it:.10g}") for it in values):
            return True
        if typical > 1e10 and not any(values % 86_400_000):  # days, as pandas writes them into JSON
            return True
        is_sure = len(values) >= _LEAST_ROWS or (typical > 1e10 and not any(values % 1000))
        return is_sure and are_unix_times(values)

    def _holds_codes(self, at: int) -> bool:
        """By its name; or, as phone numbers and hashes, of one length and padded or very long."""
        if names.could_be_id(self._columns[at].name):
            is_flag = np.isin(self._numbers(at), (0, 1)).all()
            return not (is_flag or self._table.has_fractions(at))
        if at not in self._examined:
            return False
        fields = [*filter(None, self._table.first_values([at])[0])]
        values = self._numbers(at)
        if fields and "." in fields[0] and not (values % 1).any():  # pandas had a gap there
            fields = [f"{it:.0f}" for it in values] if (np.abs(values) < 1e16).all() else []
        lengths = {len(it.lstrip("-")) for it in fields}
        if len(fields) < _LEAST_ROWS or not all(it.lstrip("+-").isdigit() for it in fields):
            return False
        if values.min() < -1e9 and 1e9 < values.max() < 2**31 and len(set(fields)) > 5:
            return True  # Spark's hash
        is_padded = min(lengths) > 4 and any(it[0] == "0" for it in fields)
        return min(lengths) > 14 or (len(lengths) == 1 and (is_padded or min(lengths) > 9))

    def _fill_value(self, at: int) -> str | None:
        """An extreme like -9999 that lies far from all other values."""
        if at not in self._examined or len(self._numbers(at)) < _LEAST_ROWS:
            return None
        values = np.unique(self._numbers(at))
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


def _is_named_as_no_feature(column: Column) -> bool:
    return column.is_identifier or names.could_be_id(column.name) or names.is_time(column.name)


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


def _rises(values: np.ndarray) -> bool:
    return bool((np.diff(values) > 0).all())


def _is_scattered(values: np.ndarray) -> bool:
    """An index differs in every row, or counts up in runs, as after a concat or a stack."""
    repeats = len(values) >= _LEAST_ROWS and len(np.unique(values)) < len(values)
    return repeats and _is_irregular(values) and bool((np.diff(values) < 0).mean() > 0.3)


def _is_mostly_zero(values: np.ndarray) -> bool:
    return bool(2 * np.count_nonzero(values) < len(values))


def _is_irregular(values: np.ndarray) -> bool:
    """As measurements are. A grid's coordinates take steps of one or two sizes."""
    return len(np.unique(np.diff(values).round(9))) > 2


def _left_by_a_program(columns: Sequence[Column], at: int) -> str | None:
    """A pivot table's row names, and the distances of an earlier run."""
    column = columns[at]
    if at == 0 and column.whole and not numbers.is_number(column.name):
        others = [it.name for it in columns[1:] if not it.role]
        if len(others) > 1 and all(map(numbers.is_number, others)):
            return "could name the rows, as in a pivot table, or be a feature"
    if at == len(columns) - 1 and re.fullmatch(r"distance(_\d+)?", column.name):
        before = columns[at - 1]
        if before.kind == "integer" and re.fullmatch(r"cluster(_\d+)?", before.name):
            return "could be left from an earlier run, or be a feature"
    return None
