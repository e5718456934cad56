"""From rows as they are read to features: gaps are filled, and categories become one-hot columns.

As it is read, a row has its numbers, with NaN for a gap, and then a code for each category.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from mapmath.data.arrays import Values
from mapmath.data.keys import factorize, hashes, locate


def category_codes(values: pa.Array) -> np.ndarray:
    """A float for each string, which is the same in every task: 52 bits of a hash."""
    distinct, at = factorize(values)
    return (hashes(distinct) >> np.uint64(12)).astype(np.float64)[at]


@dataclass(frozen=True)
class Encoding:
    fills: np.ndarray | None = None  # for each number column
    categories: Mapping[str, Sequence[str]] = field(default_factory=dict)  # each column's values

    def __bool__(self) -> bool:
        return self.fills is not None or bool(self.categories)

    @property
    def one_hot_columns(self) -> int:
        return sum(map(len, self.categories.values()))

    def __call__(self, rows: Values) -> Values:
        """A value that is not among its column's is all zeros."""
        if not self:
            return rows
        numbers = rows[:, : rows.shape[1] - len(self.categories)]
        features = np.zeros((len(rows), numbers.shape[1] + self.one_hot_columns))
        filled = numbers if self.fills is None else np.where(np.isnan(numbers), self.fills, numbers)
        features[:, : (first := numbers.shape[1])] = filled
        for values, at in zip(self.categories.values(), self.places(rows), strict=True):
            features[np.flatnonzero(at >= 0), first + at[at >= 0]] = 1
            first += len(values)
        return features

    def places(self, rows: np.ndarray) -> list[np.ndarray]:
        """For each column of categories, each row's place among its values, or −1."""
        columns = rows.T[rows.shape[1] - len(self.categories) :]
        return [
            order[locate(own, codes)]
            for own, (codes, order) in zip(columns, self._codes, strict=True)
        ]

    @cached_property
    def _codes(self) -> list[tuple[np.ndarray, np.ndarray]]:
        codes = (category_codes(pa.array(it, pa.string())) for it in self.categories.values())
        return [(np.sort(it), np.append(np.argsort(it), -1)) for it in codes]

    def to_summary(self) -> dict[str, Any]:
        fills = None if self.fills is None else self.fills.tolist()
        return {"fills": fills, "categories": {name: [*it] for name, it in self.categories.items()}}

    @classmethod
    def from_summary(cls, summary: Mapping[str, Any]) -> Encoding:
        fills = summary.get("fills")
        return cls(None if fills is None else np.array(fills, float), summary.get("categories", {}))
