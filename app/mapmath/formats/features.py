"""Which of a table's columns are the features."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mapmath.formats.frames import FrameTable
from mapmath.formats.table import Column, Table, Want, listing
from mapmath.formats.vectors import Layout
from mapmath.runtime import limits
from mapmath.runtime.errors import InputError, LimitError

# No name, pandas' names for an index, or a name whose last word is "id".
_IDENTIFIER = re.compile(
    r"^#?$|^Unnamed: \d+(\.\d+)?$|^index$|^level_\d+$|^__index_level_\d+__$"
    r"|(^|[\W\d_])(?i:id)\W*$|[a-z]ID$|[A-Za-z]Id$"
)


@dataclass(frozen=True)
class Features:
    columns: list[int]
    weight: int | None
    left_out: list[tuple[int, str]]  # a column, and why
    vector: Layout | None  # if the one column is an array or a vector

    @property
    def dimensions(self) -> int:
        return self.vector.size if self.vector else len(self.columns)

    def want(self, kind: Any = "float") -> Want:
        return (
            Want("vector", self.columns, self.vector.size)
            if self.vector
            else Want(kind, self.columns)
        )

    def to_summary(self, table: Table) -> dict[str, Any]:
        names = [column.name for column in table.columns]
        return {
            "features": [names[i] for i in self.columns],
            "named": table.named,
            "positions": {"features": self.columns, "weight": self.weight},
            "vector": self.vector is not None,
            "weight": None if self.weight is None else names[self.weight],
            "left_out": [{"column": names[i], "reason": why} for i, why in self.left_out],
        }


def earlier_labels(columns: Sequence[Column]) -> list[int]:
    """Where `cluster` and `distance` stand together, as mapmath writes them."""
    for i in range(len(columns) - 1):
        pair = f"{columns[i].name},{columns[i + 1].name}"
        if pair.startswith("cluster") and re.fullmatch(r"cluster(_\d+)?,distance(_\d+)?", pair):
            return [i, i + 1]
    return []


def choose_features(
    table: Table,
    columns: Sequence[str] = (),
    ignore: Sequence[str] = (),
    weight: str | None = None,
) -> Features:
    weighted = None if weight is None else table.find(weight, "--weight")
    reasons = {i: why for i, column in enumerate(table.columns) if (why := _unfit(column))}
    reasons |= dict.fromkeys(earlier_labels(table.columns), "earlier label")
    ignored = {table.find(name, "--ignore") for name in ignore}
    chosen = [table.find(name, "--columns") for name in columns]
    if len(set(chosen)) < len(chosen):
        raise InputError("--columns names a column twice.")
    if not columns:
        chosen = [i for i in range(len(table.columns)) if i not in reasons and i != weighted]
    chosen = [i for i in chosen if i not in ignored]
    if not columns:
        chosen = _prefer_vector(table, chosen)
    if not chosen:
        names = listing([column.name for column in table.columns])
        raise InputError(
            f"{table} has no number column to use among {names}. If it has been split wrongly, "
            "pass --sep or --decimal; else name the features with --columns."
        )
    return features_at(table, chosen, weighted, reasons)


def features_at(
    table: Table, chosen: list[int], weight: int | None, reasons: dict[int, str] | None = None
) -> Features:
    vector = None
    if isinstance(table, FrameTable) and any(table.columns[i].kind == "vector" for i in chosen):
        if len(chosen) > 1:
            raise InputError("The features are number columns or one vector column, not both.")
        vector = table.vector_layout(chosen[0])
        if not 0 < vector.size <= limits.COLUMNS:
            raise LimitError(
                f"{table} has vectors of size {vector.size:,}, not 1 to {limits.COLUMNS:,}."
            )
    reasons = {**(reasons or {}), **({} if weight is None else {weight: "weight"})}
    others = sorted(set(range(len(table.columns))) - set(chosen))
    return Features(chosen, weight, [(i, reasons.get(i, "not chosen")) for i in others], vector)


def _unfit(column: Column) -> str | None:
    if column.partition:
        return "partition"
    if column.kind == "text":
        return "text"
    if column.name == "cluster":
        return "earlier label"
    return "identifier" if column.numeric and _IDENTIFIER.search(column.name) else None


def _prefer_vector(table: Table, chosen: list[int]) -> list[int]:
    vectors = [i for i in chosen if table.columns[i].kind == "vector"]
    if len(vectors) > 1:
        names = listing([table.columns[i].name for i in vectors])
        raise InputError(f"{table} has the vector columns {names}. Choose one with --columns.")
    return vectors or chosen


def match_features(table: Table, model: dict[str, Any], dimensions: int) -> Features:
    """The model's features in another table: by name where both have names, else by position."""
    names, weight = model["features"], model["weight"]
    width = len(table.columns) - len(earlier_labels(table.columns))
    vectors = model["vector"] or any(column.kind == "vector" for column in table.columns)
    if table.named and model["named"] and (table.has(names[0]) or not model["vector"]):
        chosen = [table.find(name, "The model's features") for name in names]
        weighted = table.find(weight, "weight") if weight and table.has(weight) else None
        features = features_at(table, chosen, weighted)
    elif width == len(names) + len(model["left_out"]) and not vectors:
        features = features_at(table, model["positions"]["features"], model["positions"]["weight"])
    else:
        features = choose_features(table)
    if features.dimensions != dimensions:
        used = listing([table.columns[i].name for i in features.columns])
        raise InputError(
            f"The model has {dimensions} features ({listing(names)}), and {table} has "
            f"{features.dimensions} ({used})."
        )
    return features
