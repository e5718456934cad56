"""The values of columns of categories: how they are spelt, and which there are."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from mapmath import limits
from mapmath.data.spellings import in_one_spelling, loosely
from mapmath.errors import InputError, LimitError, option, quoted
from mapmath.io.table.base import Table
from mapmath.io.table.report import ReadReport
from mapmath.io.table.rows import Rows
from mapmath.io.values.convert import as_keys, respell
from mapmath.io.values.numbers import is_missing

_COUNTED = 20 * limits.CATEGORIES  # values; of more, the message does not give the number


def respell_categories(rows: Rows, at: int, name: str) -> None:
    """Give a value one spelling, whichever program or format it came through."""
    encoded = pc.dictionary_encode(rows.values[at])
    written = in_one_spelling(pc.utf8_trim_whitespace(encoded.dictionary))
    written = pc.replace_substring_regex(written, "^(nan|NaN)$", "")
    rows.values[at] = written.take(encoded.indices)
    respell(rows, at, _as_numbers(written).take(encoded.indices), f"column {quoted(name)}")


def _as_numbers(written: pa.Array) -> pa.Array:
    """1.0 and 1,0 become 1, and 1e-05 0.00001. Three decimals stay, as they may be thousands."""
    values = pc.replace_substring_regex(written, r"^(-?\d+),(\d+)$", r"\1.\2")
    scientific = pc.match_substring_regex(values, r"^-?\d(\.\d+)?[eE]-\d+$")
    plain = pc.if_else(scientific, values, "0").cast(pa.float64()).cast(pa.string())
    values = as_keys(pc.if_else(scientific, plain, values)).cast(pa.string())
    return pc.if_else(pc.match_substring_regex(written, r"^-?[1-9]\d*[.,]\d{3}$"), written, values)


@dataclass(frozen=True)
class Distinct:
    """Some distinct strings. Two such add up, to a bounded size."""

    values: frozenset[str]

    @classmethod
    def of(cls, strings: pa.Array) -> Distinct:
        return cls(frozenset(pc.unique(strings)[: _COUNTED + 1].to_pylist()))

    def __add__(self, other: Distinct) -> Distinct:
        return self if len(self.values) > _COUNTED else Distinct(self.values | other.values)


def check_spelling(
    table: Table, columns: list[int], report: ReadReport, known: Iterable[Sequence[str]]
) -> None:
    """Ask about a value that the model lacks, if it is much like one that the table lacks, or if
    all the model's values have given way to as many others."""
    for at, trained in zip(columns, known, strict=True):
        found = report.findings["categories", at].times.values
        if len(found) == len(trained) > 1 and found.isdisjoint(trained):
            raise _new_or_known(table.names[at], min(found), min(trained))
        refuse_respelt(table.names[at], found - set(trained), set(trained) - found)


def refuse_respelt(column: str, found: Collection[str], known: Collection[str]) -> None:
    """Raise for a value that is not known, but is much like one that is."""
    twins = {_folded(it): it for it in known}
    for value in sorted(set(found).difference(known)):
        if (twin := twins.get(_folded(value))) is not None:
            raise _new_or_known(column, value, twin)


def _new_or_known(column: str, value: str, twin: str) -> InputError:
    return InputError(
        f"{quoted(value, 40)} in column {quoted(column, 40)} could be a new category, or the "
        f"model's {quoted(twin, 40)}. Write it as in training; or, if it is new, give it a name of "
        "its own."
    )


def _folded(value: str) -> str:
    return "" if is_missing(value) else loosely(value)


def found_categories(table: Table, columns: list[int], report: ReadReport) -> dict[str, list[str]]:
    """Each column's values, sorted."""
    found = {table.names[at]: report.findings["categories", at].times.values for at in columns}
    for name, values in found.items():
        if len(values) > limits.CATEGORIES:
            count = f"over {_COUNTED:,}" if len(values) > _COUNTED else f"{len(values):,}"
            raise LimitError(
                f"Column {quoted(name)} has {count} distinct values, and the limit for "
                f"{option('--categories', 'categoryCols')} is {limits.CATEGORIES:,}. "
                "Group them first."
            )
    return {name: sorted(values) for name, values in found.items()}
