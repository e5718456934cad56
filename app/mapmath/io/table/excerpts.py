"""A row in a few words, for a report."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from mapmath.io.table.base import Table
from mapmath.io.table.frame import FrameTable
from mapmath.io.table.rows import Rows
from mapmath.io.text.table import DelimitedTable

_COLUMNS, _CHARACTERS = 12, 300


def field_reader(table: Table) -> Callable[[Rows, int], dict[int, str]]:
    """A function from carried rows, and one's index, to its first fields by column. No vectors."""
    names, width = table.names, len(table.columns)
    shown = [at for at, it in enumerate(table.columns) if it.kind not in ("vector", "nested")]
    shown = sorted(sorted(shown, key=lambda at: table.columns[at].kind != "text")[:_COLUMNS])
    syntax = table.dialect.syntax if isinstance(table, DelimitedTable) else None
    format = "frame" if isinstance(table, FrameTable) else table.format

    def fields(rows: Rows, row: int) -> dict[int, str]:
        values: dict[int, Any] = {}
        if format == "frame" and rows.batch is not None:
            values = {at: rows.batch.columns[at - width][row].as_py() for at in shown}
        elif syntax:
            values = dict(enumerate(syntax.fields([rows.text(row) or ""])[0]))
        elif format == "jsonl":
            values = dict(enumerate(map(json.loads(rows.text(row) or "").get, names)))
        return {
            at: str(values[at])[:_CHARACTERS] for at in shown if values.get(at) not in (None, "")
        }

    return fields


def describer(table: Table, hidden: int | None) -> Callable[[Rows, int], str]:
    """The same, as one line."""
    fields, names = field_reader(table), table.names if table.named else None

    def describe(rows: Rows, row: int) -> str:
        found = (it for it in fields(rows, row).items() if it[0] != hidden)
        return " · ".join(f"{names[at]}: {text}" if names else text for at, text in found)

    return describe
