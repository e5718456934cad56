"""Matrices whose rows carry their own index or key: cell lists, and rows of vectors."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from mapmath.blocks.keys import factorize, is_text
from mapmath.blocks.matrix import Tiled
from mapmath.blocks.tile import Tile
from mapmath.formats.axes import Claims, settle_axes
from mapmath.formats.chunks import mask
from mapmath.formats.frames import FrameTable
from mapmath.formats.operand import Operand, Scan, Spec, scan, tidy
from mapmath.formats.table import Rows, Table, Want, listing
from mapmath.runtime.errors import InputError, quoted


@dataclass(frozen=True)
class Layout:
    """Which columns hold what. With `vector` there is no `col`, and `value` is a whole row."""

    row: int
    col: int | None
    value: int | None  # none means 1
    tag: int | None = None
    keyed: bool = False  # any strings or integers, where indices would be whole numbers from 0
    text: tuple[bool, bool] = (False, False)  # keys that stay strings even if they are all digits
    vector: int = 0  # its size

    @property
    def keys(self) -> list[int]:
        return [self.row] if self.col is None else [self.row, self.col]


@dataclass(frozen=True)
class _Cells:
    """A chunk's values are [row, col, value, tag], less those that the layout lacks."""

    layout: Layout
    claims: Claims
    tag: str | None
    side: str
    suspect: tuple[Any, Any] | None = None  # a cell whose lines are to be found

    def wants(self, floats: bool) -> list[Want]:
        layout = self.layout
        key: Any = "key" if layout.keyed else "number"
        wants = [Want("text" if layout.text[n] else key, [i]) for n, i in enumerate(layout.keys)]
        if layout.value is not None:
            kind: Any = "vector" if layout.vector else "float" if floats else "number"
            wants.append(Want(kind, [layout.value], layout.vector))
        return wants + ([] if layout.tag is None else [Want("text", [layout.tag])])

    def check(self, rows: Rows) -> None:
        if self.tag is not None:
            rows.drop(mask(pc.not_equal(rows.values[-1], self.tag)))
        for axis in range(len(self.layout.keys)):
            if not isinstance(rows.values[axis], pa.Array):
                self._to_index(rows, axis)
            if rows.values[axis].type == pa.int64():
                self.claims.check(rows, axis, rows.values[axis].to_numpy())
        if self.suspect:
            found = np.ones(len(rows.at), bool)
            for axis in range(len(self.layout.keys)):
                keys = rows.values[axis].cast(pa.string())
                found &= mask(pc.equal(keys, str(self.suspect[axis])))
            reason = f"the cell {self.suspect} is listed more than once"
            remedy = "Pass --duplicates sum to add them up"
            rows.reject(found, lambda _: f"{reason}. {remedy}", fatal=True)

    def _to_index(self, rows: Rows, axis: int) -> None:
        rows.values[axis] = index = rows.values[axis][:, 0]
        bad = index < 0
        if index.dtype.kind == "f":  # as np.savetxt writes them
            bad |= (index != np.floor(index)) | (index > 2**53)
        remedy = f"for other keys, pass --{self.side}-columns"
        rows.reject(bad, lambda i: f"{index[i]:g} is not an index; {remedy}")
        rows.values[axis] = pa.array(rows.values[axis].astype(np.int64, copy=False))

    def build(self, rows: Rows) -> tuple[Tile, Iterable[Any]]:
        values, layout = rows.values, self.layout
        if layout.vector:
            tile = _from_vectors(values[0], values[1])
        else:
            data = np.ones(len(rows.at), np.int64) if layout.value is None else values[2][:, 0]
            tile = Tile.from_cells(values[0], values[1], _widened(data))
        tags = [] if layout.tag is None else pc.unique(values[-1])[:8].to_pylist()
        kinds = [("rows", is_text(tile.rows)), ("cols", is_text(tile.cols))]
        return tile, [*kinds, *(("tag", tag) for tag in tags)]


def _widened(values: Any) -> Any:
    return values.astype(np.int64 if values.dtype.kind == "i" else np.float64, copy=False)


def _from_vectors(keys: pa.Array, vectors: Any) -> Tile:
    (rows, codes), cols = factorize(keys), np.arange(vectors.shape[1])
    if len(rows) == len(codes) and not sp.issparse(vectors):
        return Tile(rows, cols, _widened(vectors)[np.argsort(codes)])
    i, j, data = Tile(codes, cols, _widened(vectors)).codes()
    used, j = factorize(j)
    return Tile.from_codes(rows, used, codes[i], j, data)


def read_cells(
    table: Table, layout: Layout, spec: Spec, claims: Claims, scope: ExitStack
) -> Operand:
    reader = _Cells(layout, claims, spec.tag, spec.side)

    def read(reader: _Cells) -> Scan:
        return scan(
            table, reader.wants(spec.floats), reader.build, spec.allowance, scope, reader.check
        )

    done = read(reader)
    _check_tags(table, spec, [tag for what, tag in done.marks if what == "tag"], done)
    text = ("rows", True) in done.marks, ("cols", True) in done.marks
    raw = done.placed().values()
    if any({(side, True), (side, False)} <= done.marks for side in ("rows", "cols")):
        raw = raw.map(lambda tile: tile.with_text_keys(*text))  # some chunks had only digits
    tiles, census, whole_rows = tidy(table, raw, scope)
    done.pieces.unpersist()
    if census.repeated and spec.duplicates != "sum":
        read(replace(reader, suspect=census.repeated))  # raises, with the line
    if claims.contradicted_by(census, vector=bool(layout.vector)):
        read(replace(reader, claims=replace(claims, base=0)))  # likewise
    rows, cols = settle_axes(tiles, census, claims, layout.keyed, layout.vector)
    # Vectors under scattered ids are full too, unless a stated shape has rows that they lack.
    full = census.entries == rows.size * cols.size or bool(
        layout.vector and census.dense and not rows.firm
    )
    integer = census.integer and not spec.floats
    matrix = Tiled(
        tiles, rows, cols, integer, full and census.entries > 0, whole_rows, known=census
    )
    if layout.vector and cols.base:  # a vector's positions count as its row numbers do
        matrix = replace(matrix, cols=replace(cols, base=0)).shifted(0, cols.base)
    name = "parquet" if isinstance(table, FrameTable) else "cells"
    return Operand(matrix, name, done.records(layout.vector or 1), bool(layout.vector), done)


def _check_tags(table: Table, spec: Spec, tags: list[str], done: Scan) -> None:
    if len(tags) > 1:
        raise InputError(
            f"{table} has the tags {listing(sorted(tags))}. Pick one with --{spec.side}-tag, or "
            "pass --format rows if those are the names of rows."
        )
    if spec.tag is not None and not tags:
        raise InputError(f"{table} has no cell with the tag {quoted(spec.tag)}.")
    if not done.ledger.rows and not (table.source and table.source.summary) and not spec.shape:
        raise InputError(f"{table} is empty: it has no cells.")
