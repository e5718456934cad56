"""Columns whose name or first values suggest that they are no features."""

from __future__ import annotations

import re
from collections.abc import Sequence

from mapmath.io.table.base import Table
from mapmath.io.table.columns import Column
from mapmath.io.values import numbers

# No name, pandas' and R's names for an index, a name whose last word is "id", or a cluster's id.
_IDENTIFIER = re.compile(
    r"^#?$|^Unnamed: \d+(\.\d+)?$|^index$|^level_\d+$|^__index_level_\d+__$|^rownames$|^\.\.\.1$"
    r"|(^|[\W\d_])(?i:id)\W*$|[a-z]ID$|[A-Za-z]Id$|^cluster$"
    r"|^(?i:customer|client|user|account|item|product|order|movie|patient|store|session|row)(?i:id)$"
)
_COUNT = re.compile(r"(?i)\w*count\w*\(|(distinct[ _]?)?count[ _].+[ _]id|(distinct )?count of ")
_COUNTER = re.compile(
    r"X|(?i:(.*[\W_]|s|sl|sr|row|line)?(no|nr|num|number|index|idx|row|obs|serial|rn)\W*)"
)
_LEAST_COUNTED = 10  # fewer values count up by chance
# A spreadsheet's day numbers from 1954 to 2064, and days like 20240131.
_DAY = re.compile(r"[2-5][0-9]{4}(\.[0-9]*)?|(19|20)[0-9]{2}[01][0-9][0-3][0-9](\.0)?")
_TIME_NAME = re.compile(
    r"(?i:(?<![a-z])(date|dt|(date|unix|start|end)?time)(?![a-z])|timestamp|_at$|^(ts|day)$)"
    r"|(?i:(?<!life)time$|(?<!up)date$)|[a-z](Date|Time)|^(Date|Time)[A-Z]"
)
_CLOCK = re.compile(r"[0-9]{2}:[0-9]{2}:[0-9]{2}$")


def is_identifier(column: Column) -> bool:
    if column.kind in ("vector", "nested"):
        return re.search(r"(?i:(^|[\W_])ids)$|[a-z]Ids$", column.name) is not None
    is_named_so = _IDENTIFIER.search(column.name) and not _COUNT.match(column.name)
    return column.role == "index" or bool(is_named_so)


def doubt_about(table: Table, at: int) -> str | None:
    """The two readings of a column, if its name and its first values leave both open."""
    column = table.columns[at]
    if column.kind == "nested" and not is_identifier(column):
        return "holds numbers, but in a structure or in lists of uneven length"
    if column.role or not column.numeric:
        return None
    if is_identifier(column):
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
    others = [it.name for it in table.columns if it.numeric]
    if name == "ID" and at and len(others) > 1 and all(map(_is_code, others)):
        return "could be an identifier, or one more two-letter code"
    beside = [i for i in (at - 1, at + 1) if 0 <= i < len(table.columns)]
    beside = [i for i in beside if table.columns[i].numeric]
    is_one_of_many = at and beside and len(others) > 3  # as counts of words, or one-hot columns
    if is_one_of_many and all(map(_is_mostly_zero, table.first_values([at, *beside]))):
        return "is named like an identifier, and is mostly zeros like the features beside it"
    return None


def _is_code(name: str) -> bool:
    return re.fullmatch("[A-Z]{2}", name) is not None


def _is_mostly_zero(values: Sequence[str]) -> bool:
    zeros = sum(it in ("0", "0.0", "False", "false", "FALSE") for it in values)
    return 2 * zeros > len(values)


def _counts_rows(table: Table, at: int) -> bool:
    """Whether a leading column counts up, and is named so or stands out from fractions."""
    column = table.columns[at]
    if column.kind != "integer" or not all(map(is_identifier, table.columns[:at])):
        return False
    is_coordinate = column.name == "X" and "Y" in table.names
    is_named_so = _COUNTER.fullmatch(column.name) and not is_coordinate
    if not is_named_so and sum(it.kind == "float" for it in table.columns) < 2:
        return False
    (fields,) = table.first_values([at])
    values = [int(it) for it in fields if re.fullmatch("[0-9]{1,18}", it or "")]
    if len(values) != len(fields) or len(values) < (3 if is_named_so else _LEAST_COUNTED):
        return False
    if is_named_so:  # and so also after rows were dropped or shuffled
        return len(set(values)) == len(values) >= _LEAST_COUNTED or _counts_up(values)
    return _counts_up(values)


def _counts_up(values: list[int]) -> bool:
    return values[0] < 2 and values == [*range(values[0], values[0] + len(values))]


def _holds_times(table: Table, at: int) -> bool:
    column = table.columns[at]
    is_named_so = _TIME_NAME.search(column.name) and not re.search("(?i)to.?date", column.name)
    if is_named_so and not re.search("(?i)time", column.name):
        (fields,) = table.first_values([at])
        if (present := [*filter(None, fields)]) and all(map(_DAY.fullmatch, present)):
            return True
    before = table.columns[at - 1].sample if at and not table.named else ()
    if before and all(map(_CLOCK.search, before)) and {*map(len, column.sample)} == {3}:
        return True  # the milliseconds of a log's 10:00:05,572
    # pandas writes times into JSON as milliseconds, which for whole seconds end in 000.
    in_milliseconds = all(len(it) == 13 and it.endswith("000") for it in column.sample)
    return table.named and column.holds_unix_times and (in_milliseconds or bool(is_named_so))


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
