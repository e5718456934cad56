"""A row in a few words, for a report."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa

from mapmath.io.table.base import Table
from mapmath.io.table.rows import Rows
from mapmath.io.text.table import DelimitedTable

_COLUMNS, _CHARACTERS = 12, 300


def shown_columns(table: Table, carried: Sequence[int]) -> list[int]:
    """The first few that hold no vectors. Text goes before numbers."""
    plain = [at for at in carried if table.columns[at].kind not in ("vector", "nested")]
    first = sorted(plain, key=lambda at: table.columns[at].kind != "text")[:_COLUMNS]
    return sorted(first) if table.carries_columns else []


def field_reader(table: Table, carried: Sequence[int]) -> Callable[[Rows, int], dict[int, str]]:
    """A function from rows that carry those columns, and one's index, to its shown fields."""
    names, shown, format = table.names, shown_columns(table, carried), table.format
    syntax = table.dialect.syntax if isinstance(table, DelimitedTable) else None

    def fields(rows: Rows, row: int) -> dict[int, str]:
        values: dict[int, Any] = {}
        if rows.batch is not None and shown:
            columns = dict(zip(carried, rows.batch.columns[-len(carried) :], strict=True))
            values = {at: _as_python(columns[at][row]) for at in shown}
        elif syntax:
            values = dict(enumerate(syntax.fields([rows.text(row) or ""])[0]))
        elif format == "jsonl":
            values = dict(enumerate(map(json.loads(rows.text(row) or "").get, names)))
        return {
            at: str(values[at])[:_CHARACTERS] for at in shown if values.get(at) not in (None, "")
        }

    return fields


def _as_python(value: pa.Scalar) -> Any:
    try:
        return value.as_py()
    except (OverflowError, ValueError):  # a date beyond Python's years, such as SQL's infinity
        return "out of range"


def describer(table: Table, hidden: int | None) -> Callable[[Rows, int], str]:
    """The same, as one line."""
    fields, names = (
        field_reader(table, range(len(table.columns))),
        table.names if table.named else None,
    )

    def describe(rows: Rows, row: int) -> str:
        found = (it for it in fields(rows, row).items() if it[0] != hidden)
        return " · ".join(f"{names[at]}: {text}" if names else text for at, text in found)

    return describe
