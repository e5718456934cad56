"""Whether a first line that has numbers above the number columns may yet be a header.

It may if it has a trait of labels that the rows below lack: their form, their order or their size.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mapmath.io.options import BLANKS
from mapmath.io.table import names
from mapmath.io.values import numbers

_COMPARED_ROWS = 200
# pandas and NumPy write every float with a fraction, so a bare integer stands out above them.
_is_bare_integer = re.compile("-?[0-9]{1,18}").fullmatch
_FORMS = (
    _is_bare_integer,
    re.compile(r"[0-9]+(\.[0-9])?").fullmatch,  # a dose, above values with more decimals
    re.compile("0[0-9]+").fullmatch,  # a code
    re.compile(f"%|{numbers.CURRENCY}").search,
)


def is_header_of_years(first: list[str], below: list[list[str]], numeric: list[int]) -> bool:
    """Three or more years in a row, beside a name and above values that are mostly no years."""
    years = [first[i] for i in numeric]
    if not (2 < len(years) < len(first) and len(below) > 1 and are_years(years)):
        return False
    values = numbers.roughly([row[i] for row in below[:_COMPARED_ROWS] for i in numeric])
    are_consecutive = int(years[-1]) - int(years[0]) == len(years) - 1
    return are_consecutive and bool((np.abs(values - 2000) < 100).mean() < 0.1)


def doubt_about_numbers(
    first: list[str], below: list[list[str]], numeric: list[int], sep: str
) -> str | None:
    """The kind of header that the first row could be. `numeric` lists the number columns."""
    # Where files have been joined, a header comes again.
    if len(first) > 1 and below.count(first) < len(below) / 5 + 1:
        below = [row for row in below if row != first] or below
    below = below[:_COMPARED_ROWS]
    if not (below and numeric):
        return None
    top = _Top([first[i] for i in numeric], [[row[i] for i in numeric] for row in below])
    if top.counts_from_zero and numeric[0] == 0:
        is_whole_row = len(numeric) == len(first)
        is_no_edge = sep != BLANKS and len(below) >= 10 and not top.has_sorted_column
        stands_out = len(first) > 2 or is_no_edge or top.columns_unlike(_is_bare_integer).any()
        if (is_whole_row and stands_out) or (len(below) > 3 and top.lies_outside(0.1)):
            return "the column names that pandas writes"
    is_corner = not first[0] or (numeric[0] > 0 and names.is_common(first[0]))
    if (
        is_corner
        and len(first) > 2
        and all(first[1:])
        and all(row[0] not in ("", first[0]) for row in below)
    ):
        return "a header of numbers"
    if top.are_years(len(first)):
        return "a header of years"
    return "a header of numbers" if top.are_labels(len(numeric) < len(first)) else None


@dataclass(frozen=True)
class _Top:
    """The number columns of the first row, and of those below it."""

    names: list[str]
    below: list[list[str]]

    @cached_property
    def _values(self) -> np.ndarray:
        fields = [field for row in [self.names, *self.below] for field in row]
        return numbers.roughly(fields).reshape(-1, len(self.names))

    @cached_property
    def _steps(self) -> np.ndarray:
        with np.errstate(all="ignore"):  # the values may be vast, or missing
            return np.diff(self._values, axis=1)

    @property
    def counts_from_zero(self) -> bool:
        return self.names == [*map(str, range(len(self.names)))]

    @property
    def has_sorted_column(self) -> bool:
        return bool((self._values[1:] >= self._values[:-1]).all(axis=0).any())

    def columns_unlike(self, form: Callable[[str], object]) -> np.ndarray:
        """Which columns have that form in the first row, and hardly ever below it."""
        columns = zip(self.names, zip(*self.below, strict=True), strict=True)
        return np.array(
            [
                bool(form(name)) and sum(map(bool, map(form, it))) < len(it) / 20
                for name, it in columns
            ]
        )

    def lies_outside(self, margin: float) -> bool:
        """Whether each name is beyond the values below it, by that many times their range."""
        first, rows = self._values[0], self._values[1:]
        low, high = np.fmin.reduce(rows), np.fmax.reduce(rows)
        with np.errstate(all="ignore"):
            beyond = np.maximum(low - first, first - high)
            return bool((beyond > margin * (high - low)).all())

    def are_years(self, width: int) -> bool:
        if not are_years(sorted(self.names)):
            return False
        if width > 2 and len(self.names) > 1 and are_years(self.names):
            return not are_years(self.below[0])
        return len(self.names) < width and len(self.below) >= 10 and self.lies_outside(0)

    def are_labels(self, has_row_names: bool) -> bool:
        """Beside row names, as in a pivot table, less is needed than among mere numbers."""
        rows = len(self.below)
        if rows >= 8 and self._are_integers_above_floats():
            return True
        if len(self.names) < 2 or len(set(self.names)) < len(self.names):
            return False
        if self.names == ["False", "True"]:
            return has_row_names and self.columns_unlike(self.names.__contains__).all().item()
        is_ordered = bool((self._steps[0] > 0).all() or (self._steps[0] < 0).all())
        in_form = any(self.columns_unlike(form).all() for form in _FORMS)
        if in_form and (
            (is_ordered and rows > 2) or (has_row_names and rows * len(self.names) >= 16)
        ):
            return True
        in_size = is_ordered and rows > 2 and self.lies_outside(10)
        in_order = is_ordered and self._is_alone_in_order(may_be_even=has_row_names or rows > 20)
        if has_row_names:
            return in_size or in_order or (rows >= 10 and self._is_of_another_magnitude())
        return in_order and (in_size or (rows >= 20 and self._alone_counts()))

    def _are_integers_above_floats(self) -> bool:
        """As pandas' names are, once frames have been joined or columns picked."""
        unlike = np.array(self.names)[self.columns_unlike(_is_bare_integer)]
        are_most = len(set(unlike)) > 1 and 2 * len(unlike) > len(self.names)
        return are_most and all(name.isdigit() for name in self.names)

    def _alone_counts(self) -> bool:
        """As the months do, or rises all along a wide table, above rows in no order."""
        counts = len(self.names) > 12 or (len(self.names) > 4 and (self._steps[0] == 1).all())
        return bool(counts and (self._steps[1:] > 0).all(axis=1).mean() < 0.05)

    def _is_alone_in_order(self, may_be_even: bool) -> bool:
        steps, others = self._steps[0], self._steps[1:]
        with np.errstate(all="ignore"):
            is_even = may_be_even and len(steps) > 1 and np.allclose(steps, steps[0])
            also_even = np.isclose(others, others[:, :1]).all(axis=1) & (others[:, 0] != 0)
            also_ordered = (others * steps[0] > 0).all(axis=1)
        return bool(
            (is_even and also_even.mean() < 0.5) or (len(steps) > 4 and also_ordered.mean() < 0.5)
        )

    def _is_of_another_magnitude(self) -> bool:
        first, rows = self._values[0], self._values[1:]
        low, high = np.fmin.reduce(rows), np.fmax.reduce(rows)
        return bool(((first > 0) & ((first < low / 10) | (first / 100 > high))).all())


def are_years(fields: list[str]) -> bool:
    return fields == sorted(set(fields)) and all(
        re.fullmatch("(19|20)[0-9]{2}", it) for it in fields
    )
