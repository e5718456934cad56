"""A table's columns, and requests to decode them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from mapmath.io.table import names
from mapmath.io.values import numbers

# nested: holds numbers, in lists of uneven length or in structures. other: dates, bytes, maps.
Kind = Literal["integer", "float", "vector", "text", "empty", "nested", "other"]
DURATIONS = "could be durations, so write them as numbers if they are a feature"
_FRACTION = re.compile(r"[.,%]|[0-9][eEdD]")


class Column(NamedTuple):
    name: str
    kind: Kind
    role: Literal["partition", "index", "earlier label", None] = None  # where the input states one
    sample: Sequence[str] = ()  # the first values that are present, if the input is text
    doubt: str | None = None  # the two readings, where the way in which it is stored leaves both

    @classmethod
    def from_text(cls, name: str, fields: Sequence[str]) -> Column:
        """A column of the kind that most of its first fields have."""
        present = [field for field in fields if not numbers.is_missing(field)]
        values = [field for field in present if numbers.is_number(field)]
        lengths = Counter(map(numbers.vector_length, filter(numbers.is_vector, present)))
        kind: Kind = "text" if present else "empty"
        if values and 2 * len(values) >= len(present):
            kind = "float" if any(map(_FRACTION.search, values)) else "integer"
        elif lengths and 2 * lengths.total() >= len(present):
            kind = "vector" if 3 * max(lengths.values()) >= 2 * lengths.total() else "nested"
        return cls(name, kind, sample=present)

    @property
    def numeric(self) -> bool:
        return self.kind in ("integer", "float")

    @property
    def is_identifier(self) -> bool:
        if self.kind in ("vector", "nested"):
            return names.is_list_of_ids(self.name)
        return self.role == "index" or names.is_id(self.name)

    @property
    def whole(self) -> bool:
        """Whether it holds whole numbers, also if they are written like 3.0 or 3.000e+00."""
        if self.kind != "float":
            return self.kind == "integer"
        values = filter(numbers.is_number, self.sample)
        return bool(self.sample) and all(map(numbers.is_whole, values))


@dataclass(frozen=True)
class ColumnRequest:
    """Columns to decode, and into what.

    float:  (rows, columns) of floats
    number: the same, but int64 where every value is written as an integer
    vector: (rows, size) from one column of vectors; CSR if any row is sparse
    key:    an Arrow array of int64 if every value is a whole number, else of strings
    text:   an Arrow array of strings
    unused: nothing; the columns were left out as text, and are checked for numbers
    """

    kind: Literal["float", "number", "vector", "key", "text", "unused"]
    columns: Sequence[int]
    size: int = 0
    gaps: bool = False  # a missing float is NaN, and no flaw
    order: Sequence[int] = ()  # in which to take a vector's values, if not in their own

    @property
    def numeric(self) -> bool:
        return self.kind in ("float", "number")
