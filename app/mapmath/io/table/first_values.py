"""The first values of a table's number columns, and the patterns that they may show."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from mapmath.io.table import names
from mapmath.io.table.base import Table
from mapmath.io.table.columns import Column

LEAST_ROWS = 10  # fewer values show a pattern by chance
FIRST, LAST = 24, 8  # of a wide table's columns, those whose values are examined


class FirstValues:
    def __init__(self, table: Table) -> None:
        self.table, self.columns = table, table.columns
        numeric = [at for at, it in enumerate(table.columns) if it.numeric]
        self.numeric_names = [table.columns[at].name for at in numeric]
        by_name = (at for at in numeric if _is_named_as_no_feature(table.columns[at]))
        self.examined = {*numeric[:FIRST], *numeric[-LAST:], *by_name}

    @cached_property
    def _values(self) -> dict[int, np.ndarray]:
        columns = sorted(self.examined)
        return dict(zip(columns, self.table.first_numbers(columns), strict=True))

    def numbers(self, at: int) -> np.ndarray:
        return self._values[at] if at in self.examined else self.table.first_numbers([at])[0]

    def features_beside(self, at: int) -> list[np.ndarray]:
        return [
            it for i, it in self._values.items() if i != at and not self.columns[i].is_identifier
        ]


def _is_named_as_no_feature(column: Column) -> bool:
    return column.is_identifier or names.could_be_id(column.name) or names.is_time(column.name)


def rises(values: np.ndarray) -> bool:
    return bool((np.diff(values) > 0).all())


def is_irregular(values: np.ndarray) -> bool:
    """As measurements are. A grid's coordinates take steps of one or two sizes."""
    return len(np.unique(np.diff(values).round(9))) > 2
