"""Which of a table's columns are the features."""

from __future__ import annotations

import shlex
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from mapmath import limits
from mapmath.errors import InputError, LimitError, listing, option, quoted
from mapmath.io.table import doubts
from mapmath.io.table.base import Table
from mapmath.io.table.columns import Column, ColumnRequest
from mapmath.io.table.frame import FrameTable
from mapmath.io.table.names import is_embedding
from mapmath.io.table.report import ReadReport
from mapmath.io.table.suspects import doubts_about
from mapmath.io.values.vectors import VectorShape

_MOST_DOUBTS = 8  # in one question


@dataclass(frozen=True)
class FeatureChoice:
    """What the user says about the features."""

    columns: Sequence[str | int] = ()
    ignore: Sequence[str | int] = ()
    weight: str | None = None
    side: str | None = None  # of a product, whose options have other names
    categories: Sequence[str | int] = ()
    gaps: bool = False  # missing numbers will be filled in
    key: int | None = None  # the position of a column that names the rows
    remedy: str = ""  # for a doubt, where the command has no option that chooses columns

    def use(self) -> str:
        what = "features" if self.side in ("left", "right") else "columns"
        return option(f"--{self.side}-{what}" if self.side else "--columns")

    @property
    def or_key(self) -> str:
        """One more remedy, for an operand that has no key."""
        key = option(f"--{self.side}-key", "key=")
        return f" If it names the rows, pass {key}." if self.side and self.key is None else ""

    def leave_out(self, *more: str) -> str:
        """The option, ready to paste, for those columns and the ones that are left out already."""
        flag = f"--{self.side}-ignore" if self.side else "--ignore"
        if not more:
            return option(flag)
        names = [*map(str, self.ignore), *more]
        listed = ",".join(f'"{it}"' if "," in it else it for it in names)
        return option(f"{flag} {shlex.quote(listed)}", f"ignore={names!r}")


@dataclass(frozen=True)
class Features:
    columns: list[int]
    weight: int | None
    left_out: list[tuple[int, str]]  # a column, and why
    vector: VectorShape | None  # if the one column holds vectors
    presumed_text: list[int] | None = None  # to check for numbers; None if nothing was presumed
    choice: FeatureChoice = FeatureChoice()
    categories: list[int] = field(default_factory=list)  # features too, after the `columns`
    gaps: bool = False
    order: Sequence[int] = ()  # in which to take the vector's values, if not in their own

    @property
    def dimensions(self) -> int:
        """As the rows are read, with one for each column of categories."""
        return self.vector.size if self.vector else len(self.columns) + len(self.categories)

    def prepared(self, table: Table, categories: list[int], gaps: bool) -> Features:
        """These features with columns of categories, and with missing numbers allowed."""
        if self.vector and (categories or gaps):
            raise InputError(
                f"{option('--missing', 'missing')} and {option('--categories', 'categoryCols')} go "
                "with number columns, and the features are vectors."
            )
        for at in categories:
            if table.columns[at].kind in ("vector", "nested") or not table.carries_columns:
                raise InputError(f"Column {quoted(table.names[at])} cannot hold categories.")
        left_out = [it for it in self.left_out if it[0] not in categories]
        return replace(self, left_out=left_out, categories=categories, gaps=gaps)

    @property
    def sparse(self) -> bool:
        return self.vector is not None and self.vector.sparse

    def requests(self, kind: Literal["float", "number"] = "float") -> list[ColumnRequest]:
        """For the numbers, any weight, any categories, and the text to check for numbers."""
        requests = [ColumnRequest(kind, self.columns, gaps=self.gaps)] if self.columns else []
        if self.vector:
            requests = [ColumnRequest("vector", self.columns, self.vector.size, order=self.order)]
        if self.weight is not None:
            requests.append(ColumnRequest("float", [self.weight]))
        requests += [ColumnRequest("text", [at]) for at in self.categories]
        if self.presumed_text is not None:
            requests.append(ColumnRequest("unused", self.presumed_text))
        return requests

    def names(self, table: Table) -> list[str] | None:
        """A name for each dimension, where the table has them."""
        if self.vector:
            return table.assembled_from(self.columns[0])
        return [table.names[at] for at in self.columns] if table.named else None

    def in_order_of(self, table: Table, names: Sequence[str] | None) -> Features:
        """These features, with a vector's values in the order of `names` if they have names too."""
        own = self.names(table) if self.vector else None
        if not (own and names) or own == [*names]:
            return self
        if set(own).isdisjoint(names) and all(it.endswith(f"_{at}") for at, it in enumerate(own)):
            return self  # Spark has only numbered them
        places = {name: at for at, name in enumerate(own)}
        if sorted(places) != sorted(names):
            raise InputError(
                f"The features are {listing(names)}, and the vector in {table} has {listing(own)}. "
                "Assemble it from columns of those names."
            )
        return replace(self, order=[places[name] for name in names])

    def check(self, table: Table, report: ReadReport) -> None:
        """Ask about text that has turned out to hold numbers."""

        def remedy(name: str) -> str:
            return self.choice.remedy or (
                f"Pass {self.choice.leave_out(name)} to leave it out, or name it in "
                f"{self.choice.use()} once all its values are numbers.{self.choice.or_key}"
            )

        of_text = table.text_report(self.presumed_text or [], report)
        doubts.check_numbers_in_text(of_text, table.columns, remedy)
        if late := next((it for topic, it in report.findings.items() if topic[0] == "late"), None):
            named = "If it stands for a feature that is missing, write the name alike. Else"
            default = f"Name the features with {self.choice.use()}. To name that one, first"
            raise InputError(
                f"{report.where(late)}: {quoted(late.text, 40)} holds a number here, and is not in "
                f"the first rows. {named if self.presumed_text is None else default} give it to "
                "the top record, as null."
            )

    def units(self, table: Table, report: ReadReport) -> list[str]:
        """Each number column's currency, percent sign or unit of time; "" if it has none."""
        signs = {topic[1]: topic[2] for topic in report.findings if topic[0] == "unit" and topic[2]}
        return [signs.get(at) or table.units.get(at, "") for at in self.columns]

    def to_summary(self, table: Table) -> dict[str, Any]:
        names = table.names
        return {
            "features": [names[i] for i in self.columns + self.categories],
            "named": table.named,
            "positions": {"features": self.columns + self.categories, "weight": self.weight},
            "vector": self.vector is not None,
            "assembled_from": self.names(table) if self.vector and not self.order else None,
            "weight": None if self.weight is None else names[self.weight],
            "left_out": [{"column": names[i], "reason": why} for i, why in self.left_out],
            **table.to_summary(),
        }


def why_left_out(column: Column) -> str | None:
    """The reason why a column is no feature by default, if there is one."""
    if column.role in ("partition", "earlier label"):
        return column.role
    if column.kind in ("text", "other"):
        return "text"
    if column.is_identifier:
        return "identifier"
    return column.kind if column.kind in ("empty", "nested") else None


def choose_features(table: Table, choice: FeatureChoice) -> Features:
    """The features that the user named, or else the default ones. If in doubt, a question."""
    categories = [*dict.fromkeys(table.find_all(choice.categories, option("--categories")))]
    features = _choose_numbers(table, choice, categories).prepared(table, categories, choice.gaps)
    ignored = table.find_all(choice.ignore, choice.leave_out())
    named = [*ignored, *categories, *(features.columns if choice.columns else ())]
    check_renamed(table, features, named, f"name both in {choice.use()} or {choice.leave_out()}")
    if features.vector and isinstance(table, FrameTable):  # raises if the names vary
        table.names_beside(features.columns[0], features.vector.size, ignored)
    return features


def _choose_numbers(table: Table, choice: FeatureChoice, categories: list[int]) -> Features:
    weight = None if choice.weight is None else table.find_one(choice.weight, "--weight")
    ignored = set(table.find_all(choice.ignore, choice.leave_out())) | {*categories, choice.key}
    reasons = {i: why for i, column in enumerate(table.columns) if (why := why_left_out(column))}
    if choice.columns:
        chosen = table.find_all(choice.columns, choice.use())
        if len(set(chosen)) < len(chosen):
            raise InputError(f"{choice.use()} names a column twice.")
        return features_at(table, [i for i in chosen if i not in ignored], weight, reasons, choice)
    undecided = [i for i in range(len(table.columns)) if i not in ignored and i != weight]
    chosen = [i for i in undecided if i not in reasons]
    if vector := _the_vector(table, chosen, choice):
        return features_at(table, vector, weight, reasons)
    if doubted := doubts_about(table, undecided):
        raise _question(table, doubted, choice)
    features = features_at(table, chosen, weight, reasons, choice)
    presumed = [i for i in undecided if _is_presumed_text(table, i)]
    return replace(features, presumed_text=presumed, choice=choice)


def check_renamed(table: Table, features: Features, settled: Collection[int], remedy: str) -> None:
    """Files that name a column differently give two, and the gaps in each would be filled in.
    The user has accounted for the `settled` ones."""
    may_lack = {*features.categories, *(features.columns if features.gaps else ())}
    for pair in table.renamed() if may_lack else ():
        if may_lack.intersection(pair) and not all(at in settled for at in pair):
            old, new = (quoted(table.names[at], 40) for at in pair)
            raise InputError(
                f"{table}: {old} and {new} could be one column or two. Write the name alike in "
                f"every file and row, or {remedy}."
            )


def _question(table: Table, doubted: dict[int, str], choice: FeatureChoice) -> InputError:
    """One question for all the columns that are in doubt."""
    titles = {at: table.names[at] or str(at + 1) for at in doubted}
    doubts = [f"column {quoted(titles[at], 40)} {doubt}" for at, doubt in doubted.items()]
    more = f"; and {len(doubts) - _MOST_DOUBTS:,} more are in doubt" * (len(doubts) > _MOST_DOUBTS)
    remedy = choice.remedy or (
        f"Pass {choice.leave_out(*[*titles.values()][:_MOST_DOUBTS])} to leave "
        f"{'them' if doubts[1:] else 'it'} out, or name all the features with {choice.use()}. "
        f"Ranges of positions, like 2..9, will do.{choice.or_key if [*doubted] == [0] else ''}"
    )
    return InputError(f"{table}: {'; '.join(doubts[:_MOST_DOUBTS])}{more}. {remedy}")


def _is_presumed_text(table: Table, at: int) -> bool:
    column = table.columns[at]
    is_bytes = isinstance(table, FrameTable) and table.is_binary(at)  # as Impala writes strings
    is_text = column.kind in ("text", "empty") or (is_bytes and column.kind == "other")
    return is_text and not (column.role or column.is_identifier)


def _the_vector(table: Table, chosen: list[int], choice: FeatureChoice) -> list[int]:
    """The one column of vectors, if there is one. It is then the features."""
    vectors = [i for i in chosen if table.columns[i].kind == "vector"]
    names = listing([table.columns[i].name for i in vectors])
    if len(vectors) > 1:
        raise InputError(f"{table} has the vector columns {names}. Choose one with {choice.use()}.")
    if not vectors or len(chosen) == 1 or is_embedding(table.names[vectors[0]]):
        return vectors
    is_key_and_vector = not table.named and len(table.columns) == 2
    if not is_key_and_vector:
        raise InputError(
            f"{table} has number columns, and vectors in {names}. Either could be the features: "
            f"name them with {choice.use()}."
        )
    return vectors


def features_at(
    table: Table,
    chosen: list[int],
    weight: int | None,
    reasons: dict[int, str] | None = None,
    choice: FeatureChoice | None = None,
) -> Features:
    """The features at those positions. `reasons` says why other columns are left out."""
    if not chosen and not (choice and choice.categories):
        is_unsplit = table.format == "delimited" and len(table.columns) == 1
        split = f"If it has been split wrongly, pass {option('--sep')}. " * is_unsplit
        why = {why_left_out(column) or "not chosen" for column in table.columns}
        raise InputError(
            f"{table} has no column to use: {listing(table.names)} count as "
            f"{' or '.join(sorted(why))}. {split}"
            f"To use some all the same, name them with {(choice or FeatureChoice()).use()}."
        )
    vector = None
    if isinstance(table, FrameTable) and table.source and len(chosen) == 1:
        table.as_vectors(chosen[0])
    if any(table.columns[i].kind == "vector" for i in chosen):
        if len(chosen) > 1:
            raise InputError("The features are number columns or one vector column, not both.")
        vector = table.vector_shape(chosen[0])
        if not 0 < vector.size <= limits.COLUMNS:
            raise LimitError(
                f"{table} has vectors of size {vector.size:,}, not 1 to {limits.COLUMNS:,}."
            )
    reasons = {**(reasons or {}), **({} if weight is None else {weight: "weight"})}
    others = sorted(set(range(len(table.columns))) - set(chosen))
    return Features(chosen, weight, [(i, reasons.get(i, "not chosen")) for i in others], vector)
