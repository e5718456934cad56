"""Matrices whose rows carry their own index or key: cell lists, and rows of vectors."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from mapmath.data.axis import Axis, Labels, Rank
from mapmath.data.keys import factorize
from mapmath.data.matrix import TiledMatrix
from mapmath.data.ordered import keyed_by_header
from mapmath.data.tile import Tile, widened
from mapmath.errors import InputError, listing, quoted
from mapmath.io.matrix.layouts import CellLayout
from mapmath.io.matrix.metadata import as_described
from mapmath.io.matrix.numbering import DeclaredShape, number_axes, with_ids
from mapmath.io.matrix.operand import Operand, OperandOptions, Pieces, merge_duplicates, scan_pieces
from mapmath.io.table import names
from mapmath.io.table.base import Table
from mapmath.io.table.columns import ColumnRequest
from mapmath.io.table.frame import FrameTable
from mapmath.io.table.rows import Rows
from mapmath.io.table.total_notes import note_totals
from mapmath.io.values.convert import as_keys
from mapmath.io.values.strings import mask
from mapmath.spark.job import Job


@dataclass(frozen=True)
class _Cells:
    """Makes a tile of each chunk, whose values are [row, col, value, tag] less those it lacks."""

    layout: CellLayout
    declared: DeclaredShape
    options: OperandOptions
    suspect: tuple[Any, Any] | None = None  # a cell whose lines are to be found

    def requests(self) -> list[ColumnRequest]:
        layout = self.layout
        requests = [ColumnRequest("key" if layout.keyed else "number", [i]) for i in layout.keys]
        if layout.value is not None:
            kind: Any = "vector" if layout.vector else "float" if self.options.floats else "number"
            requests.append(ColumnRequest(kind, [layout.value], layout.vector))
        return requests + ([] if layout.tag is None else [ColumnRequest("text", [layout.tag])])

    def check(self, rows: Rows) -> None:
        if self.options.tag is not None:
            rows.skip(mask(pc.not_equal(rows.values[-1], self.options.tag)), "other_tag")
        for axis in range(len(self.layout.keys)):
            if not self.layout.keyed:
                self._to_index(rows, axis)
            if rows.values[axis].type == pa.int64():
                self.declared.check(rows, axis, rows.values[axis].to_numpy())
        if self.layout.keyed and self.layout.value is not None and not self.layout.vector:
            note_totals(rows, rows.values[2])
        if self.suspect:
            self._reject_suspect(rows, self.suspect)
        for axis in range(len(self.layout.keys)) if len(rows) else ():
            rows.note(("keys", axis, rows.values[axis].type == pa.string()))
        for tag in [] if self.layout.tag is None else pc.unique(rows.values[-1])[:8].to_pylist():
            rows.note(("tag", tag))

    def _to_index(self, rows: Rows, axis: int) -> None:
        rows.values[axis] = index = rows.values[axis][:, 0]
        bad = index < 0
        if index.dtype.kind == "f":  # as np.savetxt writes them
            bad |= (index != np.floor(index)) | (index > 2**53)
        remedy = f"for other keys, pass {self.options.option('columns')}"
        rows.reject(bad, lambda i: f"{index[i]:g} is not an index; {remedy}")
        rows.values[axis] = pa.array(rows.values[axis].astype(np.int64, copy=False))

    def _reject_suspect(self, rows: Rows, cell: tuple[Any, Any]) -> None:
        found = np.ones(len(rows), bool)
        for axis in range(len(self.layout.keys)):
            found &= mask(pc.equal(rows.values[axis].cast(pa.string()), str(cell[axis])))
        remedy = f"Pass {self.options.duplicates_remedy} to add them up"
        rows.reject(found, lambda _: f"the cell {cell} is listed more than once. {remedy}", True)

    def tile(self, rows: Rows) -> Tile:
        values, layout = rows.values, self.layout
        if layout.vector:
            return from_vectors(values[0], values[1])
        data = np.ones(len(rows), np.int64) if layout.value is None else values[2][:, 0]
        return Tile.from_cells(values[0], values[1], widened(data))


def from_vectors(keys: pa.Array, vectors: Any) -> Tile:
    (rows, codes), cols = factorize(keys), np.arange(vectors.shape[1])
    if len(rows) == len(codes) and not sp.issparse(vectors):
        in_order = (np.diff(codes) > 0).all()
        return Tile(rows, cols, widened(vectors if in_order else vectors[np.argsort(codes)]))
    i, j, data = Tile(codes, cols, widened(vectors)).codes()
    used, j = factorize(j)
    return Tile.from_codes(rows, used, codes[i], j, data)


def vector_labels(job: Job, table: Table, column: int) -> tuple[Labels, ...]:
    """The names of a vector's values. They meet other names. Only integers may become keys."""
    assembled = table.assembled_from(column)
    others = [
        at for at, it in enumerate(table.columns) if it.kind in ("vector", "other") and at != column
    ]
    if not assembled and others and isinstance(table, FrameTable):
        size = table.vector_shape(column).size
        # A scaler drops the names, which its input still has.
        inputs = [it for it in map(table.assembled_from, others) if it and len(it) == size]
        is_sure = inputs and inputs.count(inputs[0]) == len(inputs)
        assembled = inputs[0] if is_sure else table.names_beside(column, size)
    if not assembled:
        return ()
    title = f"the names in column {quoted(table.names[column])} of {table}"
    keys = as_keys(pa.array(assembled)).to_pylist()
    are_ids = isinstance(keys[0], int)  # as those of a pivot table
    labels = Labels.of_header(job.spark.sparkContext, title, keys if are_ids else assembled)
    return (labels if are_ids else replace(labels, rank=Rank.TEXT),)


def read_cells(job: Job, table: Table, layout: CellLayout, options: OperandOptions) -> Operand:
    declared = DeclaredShape.of(table.source, options)
    cells = _Cells(layout, declared, options)

    def read(cells: _Cells) -> Pieces:
        bad_rows = options.read.bad_rows
        return scan_pieces(job, table, cells.requests(), cells.tile, bad_rows, cells.check)

    pieces = read(cells)
    findings, raw = pieces.report.findings, pieces.placed().values()
    _check_found(table, options, pieces)
    text = [("keys", axis, True) in findings for axis in (0, 1)]
    if any(text[axis] and ("keys", axis, False) in findings for axis in (0, 1)):
        raw = raw.map(lambda tile: tile.with_text_keys(*text))  # some chunks had only digits
    tiles, stats, whole_rows = merge_duplicates(job, pieces, raw)
    if stats.repeated and options.duplicates != "sum":
        read(replace(cells, suspect=stats.repeated))  # raises, with the line
    if len(declared.bases_shown([stats.rows, stats.cols][: len(layout.keys)])) > 1:
        read(replace(cells, declared=replace(declared, base=0)))  # likewise
    axes = [*number_axes(tiles, stats, declared, layout.keyed, layout.vector)]
    are_nodes = options.base is None and layout.col is not None
    are_nodes = are_nodes and names.are_ends_of_edges(*(table.names[it] for it in layout.keys))
    for axis, column in enumerate(layout.keys):
        if table.named:
            axes[axis] = replace(axes[axis], column=table.names[column], by_order=layout.by_order)
        side = ("rows", "cols")[axis]
        axes[axis] = with_ids(axes[axis], tiles, side, getattr(stats, side), are_nodes)
        if isinstance(table, FrameTable) and options.base is None:
            axes[axis] = as_described(axes[axis], table, column, tiles, side, getattr(stats, side))
        stored_text = bool(declared.stored) and declared.stored[axis].text
        if stored_text or (isinstance(table, FrameTable) and table.is_string(column)):
            axes[axis] = replace(axes[axis], text=True)
    rows, cols = axes
    if layout.vector and layout.value is not None:
        cols = replace(cols, labels=vector_labels(job, table, layout.value))
    # Vectors under scattered ids are full too, unless a stated shape has rows that they lack.
    full = stats.entries == rows.size * cols.size
    full |= bool(layout.vector and stats.dense and rows.extent != "stated")
    has_floats = layout.value is not None and table.columns[layout.value].kind == "float"
    integer = (stats.integer if stats.entries else not has_floats) and not options.floats
    matrix = TiledMatrix(
        tiles, rows, cols, integer, full and stats.entries > 0, whole_rows, known=stats
    )
    if layout.vector and cols.first:  # a vector's positions count as its row numbers do
        matrix = replace(matrix, cols=replace(cols, base=0)).shifted(0, cols.first).measured()
    if matrix.cols.has_ids_for_header:  # positions would pass for them
        matrix = keyed_by_header(matrix).measured()
    name = "parquet" if isinstance(table, FrameTable) else "cells"
    records, edges = pieces.records(layout.vector or 1), _is_edge_list(matrix, declared.stored)
    return Operand(matrix, name, records, bool(layout.vector), pieces, edges=edges)


def _is_edge_list(matrix: TiledMatrix, stored: tuple[Axis, ...]) -> bool:
    """Whether the names of its two columns, or the strings in them, show the ends of edges. A
    result of ours is one if it had the same ids along both axes."""
    if stored:
        return stored[0].count is not None and stored[0] == stored[1]
    if names.are_ends_of_edges(matrix.rows.column, matrix.cols.column):
        return True
    rows, cols = matrix.stats.rows, matrix.stats.cols
    shared = len(np.intersect1d(rows.least_hashes, cols.least_hashes))
    return (
        rows.is_text
        and cols.is_text
        and 2 * shared >= min(len(rows.least_hashes), len(cols.least_hashes))
    )


def _check_found(table: Table, options: OperandOptions, pieces: Pieces) -> None:
    tags = sorted(topic[1] for topic in pieces.report.findings if topic[0] == "tag")
    if len(tags) > 1:
        raise InputError(
            f"{table} has the tags {listing(tags)}. Pick one with {options.option('tag')}, or "
            f"pass {options.option('format rows')} if those are the names of rows."
        )
    if options.tag is not None and not tags:
        raise InputError(f"{table} has no cell with the tag {quoted(options.tag)}.")
    if not pieces.report.rows and table.source and not (table.source.summary or options.shape):
        raise InputError(f"{table} is empty: it has no cells.")
