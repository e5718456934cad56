"""Wide tables: a row for each key, and a column for each name."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from mapmath.data.axis import Labels, Rank
from mapmath.data.matrix import TiledMatrix
from mapmath.data.ordered import keyed_by_header
from mapmath.data.tile import Tile
from mapmath.errors import InputError, quoted
from mapmath.io.matrix.cells import from_vectors
from mapmath.io.matrix.numbering import named_axis
from mapmath.io.matrix.operand import Operand, OperandOptions, merge_duplicates, scan_pieces
from mapmath.io.matrix.rows import column_axis, read_rows
from mapmath.io.table.base import Table
from mapmath.io.table.columns import ColumnRequest
from mapmath.io.table.features import choose_features
from mapmath.io.table.frame import FrameTable
from mapmath.io.table.rows import Rows
from mapmath.io.table.total_notes import note_totals
from mapmath.spark.job import Job


def read_wide(job: Job, table: Table, options: OperandOptions) -> Operand:
    """Dense rows under the keys in one column, with the header's names for their column keys."""
    assert options.key is not None
    key = table.find_one(options.key, options.option("key"))
    features = choose_features(table, options.choice(key))
    left_out = [(at, "key" if at == key else why) for at, why in features.left_out]
    features = replace(features, left_out=left_out)
    requests = features.requests("float" if options.floats else "number")
    requests.insert(1, ColumnRequest("key", [key]))

    def check(rows: Rows) -> None:
        note_totals(rows)
        if len(rows):
            rows.note(("keys", rows.values[1].type == pa.string()))

    def tile(rows: Rows) -> Tile:
        return from_vectors(rows.values[1], rows.values[0])

    pieces = scan_pieces(job, table, requests, tile, options.read.bad_rows, check)
    report, raw = pieces.report, pieces.placed().values()
    features.check(table, report)
    if not report.rows:
        raise InputError(f"{table} is empty: it has no rows of data.")
    if ("keys", True) in report.findings and ("keys", False) in report.findings:
        raw = raw.map(lambda it: it.with_text_keys(rows=True, cols=False))
    tiles, stats, whole_rows = merge_duplicates(job, pieces, raw)
    title = f"column {quoted(table.names[key] or str(key + 1))} of {table}"
    if stats.repeated and options.duplicates != "sum":
        raise InputError(
            f"The key {quoted(str(stats.repeated[0]))} is twice in {title}. Choose a column whose "
            f"keys differ, or pass {options.duplicates_remedy} to add such rows up."
        )
    name = table.names[key] if table.named else ""
    rows = named_axis(tiles, "rows", stats.rows)
    labels = Labels(title, name.casefold(), Rank.ID, load=None, are_keys=True)
    is_text = rows.text or (isinstance(table, FrameTable) and table.is_string(key))
    rows = replace(rows, text=is_text, labels=(labels,), column=name)
    cols = column_axis(job, table, features, 0)
    full, integer = stats.entries == rows.size * cols.size, stats.integer and not options.floats
    matrix = TiledMatrix(tiles, rows, cols, integer, full, whole_rows, known=stats)
    matrix = keyed_by_header(
        matrix, cols.labels[0] if table.named and not features.vector else None
    )
    if matrix.cols.kind == "position" and not features.vector:
        matrix = matrix.shifted(0, 1)  # as any table's columns count
    if (order := matrix.cols.order) and len(order) == rows.size and {*order} == {*stats.rows.keys}:
        matrix = replace(matrix, rows=replace(rows, shown=order))  # so the diagonal is in its place
    format = "parquet" if isinstance(table, FrameTable) else "rows"
    records, summary = pieces.records(features.dimensions), features.to_summary(table)
    return Operand(matrix.measured(), format, records, pieces=pieces, features=summary, wide=True)


def read_stored_wide(
    job: Job, table: Table, options: OperandOptions, layout: dict[str, Any]
) -> Operand:
    """A result of ours that has a header. `layout` is what `WideLayout.to_summary` gave."""
    values = tuple(range(1 + layout["keys"], len(table.columns) + 1))
    table.named = layout["names"]
    options = replace(options, format=None, features=values, key=1 if layout["keys"] else None)
    if layout["keys"]:
        return read_wide(job, table, options)
    operand = read_rows(job, table, options)
    matrix = keyed_by_header(operand.matrix, next(iter(operand.matrix.cols.labels), None))
    return replace(operand, matrix=matrix.measured(), wide=True)


@dataclass(frozen=True)
class WideLayout:
    """How a result whose tiles are dense strips of whole rows becomes a table with a header."""

    rows: str | None  # the name of the column of row keys, if there is one
    cols: np.ndarray  # their keys, in the order in which they are written
    has_names: bool

    @classmethod
    def of(cls, matrix: TiledMatrix) -> WideLayout:
        rows, cols = matrix.rows, matrix.cols.in_order()
        name, taken = rows.column or "row", {str(it).lower() for it in cols}
        while name.lower() in taken:
            name += "_"
        return cls(None if rows.kind == "position" else name, cols, matrix.cols.kind != "position")

    @property
    def header(self) -> list[str]:
        return [*([] if self.rows is None else [self.rows]), *map(str, self.cols)]

    @functools.cached_property
    def _places(self) -> np.ndarray:
        return np.argsort(np.argsort(self.cols))

    def strips(self, tile: Tile, cells: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Row keys, and their values in the header's order."""
        return ((strip.rows, strip.values[:, self._places] + 0) for strip in tile.strips(cells))

    def to_summary(self) -> dict[str, bool]:
        return {"keys": self.rows is not None, "names": self.has_names}
