"""Which of a table's columns make its records."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from mapmath.errors import InputError, listing, option, quoted
from mapmath.io.table.base import Table
from mapmath.io.table.columns import ColumnRequest
from mapmath.io.table.features import (
    FeatureChoice,
    Features,
    choose_features,
    features_at,
)


@dataclass(frozen=True)
class RecordChoice:
    """What the user says about the columns of one table."""

    features: FeatureChoice = field(default_factory=FeatureChoice)
    text: str | None = None  # in place of the features
    key: str | None = None
    within: str | None = None
    prefer: str | None = None

    def __post_init__(self) -> None:
        if self.text is not None and (self.features.columns or self.features.ignore):
            raise InputError(
                f"{option('--text')} takes the place of {option('--columns')} and "
                f"{option('--ignore')}. Pass one or the other."
            )

    @property
    def goes_by_name(self) -> bool:
        return not all(it.isdigit() for it in (self.text, self.key, self.within, self.prefer) if it)

    def or_else(self, first: RecordChoice) -> RecordChoice:
        """The choice for a second table: its own, and for the rest the first table's."""
        if (self.text and first.text is None) or (self.features.columns and first.text):
            raise InputError("Both tables are compared by their text, or both by their features.")
        return RecordChoice(
            self.features, self.text or first.text, self.key or first.key, first.within
        )


@dataclass(frozen=True)
class RecordColumns:
    table: Table
    features: Features | None
    text: int | None
    key: int | None  # None: the row's number
    within: int | None
    prefer: int | None = None

    @property
    def sparse(self) -> bool:
        """Whether rows that share nothing are no neighbours."""
        vector = self.features and self.features.vector
        return self.text is not None or bool(vector and 2 * vector.stored < vector.size)

    def requests(self) -> dict[str, ColumnRequest]:
        """By what they are for. `unused`, if it is there, comes last and gives no values."""
        own = self.features.requests() if self.features else []
        requests = {"values": own[0] if own else ColumnRequest("text", [self.text or 0])}
        for name, at in ("key", self.key), ("group", self.within), ("priority", self.prefer):
            if at is not None:
                is_number = name == "priority" and self.table.columns[at].numeric
                requests[name] = ColumnRequest("number" if is_number else "text", [at], gaps=True)
        return requests | ({"unused": own[1]} if own[1:] else {})

    def to_summary(self) -> dict[str, Any]:
        names = self.table.names
        chosen = {"text": self.text, "key": self.key, "within": self.within, "prefer": self.prefer}
        summary = {what: None if at is None else names[at] for what, at in chosen.items()}
        features = self.features.to_summary(self.table) if self.features else {}
        return {"input": str(self.table), **summary, **features}


def choose_columns(table: Table, choice: RecordChoice) -> RecordColumns:
    text, key, within, prefer = (
        _find(table, getattr(choice, name), f"--{name}")
        for name in ("text", "key", "within", "prefer")
    )
    features = None
    if text is None:
        tags = (
            []
            if choice.features.columns
            else [at for at in (key, within, prefer) if at is not None]
        )
        ignored = [*choice.features.ignore, *(at + 1 for at in tags)]
        _suggest_text(table, choice, tags)
        features = choose_features(table, replace(choice.features, ignore=ignored))
    taken = [text, within, prefer, *(features.columns if features else ())]
    key = _the_identifier(table, taken) if key is None else key
    return RecordColumns(table, features, text, key, within, prefer)


def match_columns(table: Table, first: RecordColumns, choice: RecordChoice) -> RecordColumns:
    """A second table's columns. Unless they are chosen, its features are like the first's."""
    text, key = _find(table, choice.text, "--in-text"), _find(table, choice.key, "--in-key")
    within, features = _find(table, choice.within, "--within"), None
    if first.features:
        features = _matching_features(table, first.table, first.features, choice, [key, within])
    taken = [text, within, *(features.columns if features else ())]
    key = _the_identifier(table, taken) if key is None else key
    return RecordColumns(table, features, text, key, within)


def _matching_features(
    table: Table, first: Table, theirs: Features, own: RecordChoice, tags: list[int | None]
) -> Features:
    flag, names = option("--in-columns", "other_columns="), [first.names[i] for i in theirs.columns]
    table.expect({"dimensions": theirs.dimensions, **first.to_summary()})
    both_named = table.named and first.named and table.carries_columns and first.carries_columns
    has_vectors = theirs.vector or any(it.kind == "vector" for it in table.columns)
    if own.features.columns:
        features = features_at(table, table.find_all(own.features.columns, flag), None)
    elif both_named and (table.has(names[0]) or not has_vectors):
        features = features_at(table, [table.find(name, flag) for name in names], None)
    elif not (table.named or first.named or has_vectors) and len(table.names) == len(first.names):
        features = features_at(table, theirs.columns, None)
    else:
        ignored = [at + 1 for at in tags if at is not None]
        features = choose_features(table, FeatureChoice(ignore=ignored))
    if features.dimensions != theirs.dimensions:
        raise InputError(
            f"{first} has {theirs.dimensions:,} features ({listing(names)}), and {table} has "
            f"{features.dimensions:,} ({listing([table.names[i] for i in features.columns])})."
        )
    return features.in_order_of(table, theirs.names(first))


def _find(table: Table, name: str | None, flag: str) -> int | None:
    if name is None:
        return None
    at = table.find(name, spelt := option(flag, flag[2:].replace("in-", "other_") + "="))
    if table.columns[at].kind in ("vector", "nested"):
        raise InputError(f"{spelt}: column {quoted(name)} holds lists or structures, not values.")
    return at


def _suggest_text(table: Table, choice: RecordChoice, tags: list[int]) -> None:
    rest = [it for at, it in enumerate(table.columns) if at not in tags and not it.is_identifier]
    if rest and not choice.features.columns and all(it.kind in ("text", "other") for it in rest):
        raise InputError(
            f"{table} has no features, only {listing([it.name for it in rest])}. To compare text, "
            f"name its column with {option('--text')}."
        )


def _the_identifier(table: Table, taken: list[int | None]) -> int | None:
    """The one column of identifiers. An index, which has no name of its own, counts only alone."""
    found = [
        at
        for at, it in enumerate(table.columns)
        if it.is_identifier and at not in taken and it.kind not in ("vector", "nested", "empty")
        if it.name != "cluster" and it.role in (None, "index")
    ]
    named = [at for at in found if "id" in table.names[at].lower()]
    return next((it[0] for it in (found, named) if len(it) == 1), None)
