"""Matrix Market files (Boisvert, Pozo and Remington, NISTIR 5935)."""

from __future__ import annotations

import re
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from mapmath.blocks.matrix import Axis, Tiled
from mapmath.blocks.tile import Tile
from mapmath.formats.axes import Claims
from mapmath.formats.dialect import BLANKS, Dialect, is_noise
from mapmath.formats.head import Head, read_head
from mapmath.formats.operand import Operand, Spec, scan, tidy
from mapmath.formats.table import Column, Rows, Want
from mapmath.formats.text import TextTable
from mapmath.runtime.errors import InputError, quoted
from mapmath.runtime.inputs import Input

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_COMMENT = r"^[ \t]*%"
_BANNER = re.compile(
    r"\s*%%matrixmarket\s+matrix\s+(coordinate|array)\s+(real|double|integer|pattern|complex)"
    r"\s+(general|symmetric|skew-symmetric|hermitian)\s*"
)


@dataclass(frozen=True)
class Banner:
    array: bool
    field: str
    mirror: int  # what an entry's reflection is multiplied by; 0 for none
    shape: tuple[int, int]
    entries: int
    size_line: str

    @classmethod
    def parse(cls, head: Head) -> Banner:
        first = next(line for line in head.lines if line.strip())
        found = _BANNER.fullmatch(first.lower())
        if not found or found.group(1, 2) == ("array", "pattern"):
            raise InputError(
                f"{head.file}, line 1: {quoted(first)} is not a Matrix Market banner such as "
                "'%%MatrixMarket matrix coordinate real general'."
            )
        if found[2] == "complex":
            raise InputError(f"{head.file} has complex values, and only real ones are supported.")
        number, line = next(
            (n, it) for n, it in enumerate(head.lines, 1) if not is_noise(it, _COMMENT)
        )
        array, sizes = found[1] == "array", line.split()
        if len(sizes) != 3 - array or not all(re.fullmatch("[0-9]{1,18}", size) for size in sizes):
            expected = "rows and columns" if array else "rows, columns and entries"
            raise InputError(
                f"{head.file}, line {number}: {quoted(line)} should give the {expected}."
            )
        m, n = int(sizes[0]), int(sizes[1])
        mirror = {"general": 0, "skew-symmetric": -1}.get(found[3], 1)
        if mirror and m != n:
            raise InputError(
                f"{head.file}, line {number}: a {found[3]} matrix cannot be {m} × {n}."
            )
        entries = (n * (n + mirror) // 2 if mirror else m * n) if array else int(sizes[2])
        return cls(array, found[2], mirror, (m, n), entries, line)

    def columns(self) -> list[Column]:
        indices = [] if self.array else [Column("row", "integer"), Column("column", "integer")]
        value = Column("value", "integer" if self.field == "integer" else "float")
        return indices + [value] * (self.field != "pattern")

    def check(self, rows: Rows) -> None:
        rows.values = [values[:, 0] for values in rows.values]
        whole = [True] * (0 if self.array else 2) + [self.field == "integer"]
        for at in range(len(rows.values)):
            if whole[at] and rows.values[at].dtype.kind == "f":
                rows.reject(rows.values[at] % 1 != 0, lambda _: "it has a fraction for an integer")
        if self.mirror < 0 and self.field == "integer":
            rows.reject(
                rows.values[-1] == -(2**63), lambda _: "its negative has over 64 bits", True
            )
        if not self.array:
            for axis in 0, 1:
                Claims(self.shape, base=1).check(rows, axis, rows.values[axis].astype(np.int64))
            if self.mirror < 0:
                diagonal = (rows.values[0] == rows.values[1]) & (rows.values[-1] != 0)
                rows.reject(diagonal, lambda _: "a skew-symmetric matrix has zeros on its diagonal")

    def tile(self, placed: tuple[int, list[np.ndarray]]) -> Tile:
        """`placed` is the number of entries that come before, and a chunk's columns."""
        before, columns = placed
        values = np.ones(len(columns[0]), np.int64) if self.field == "pattern" else columns[-1]
        i, j = self._place(before + np.arange(len(values))) if self.array else columns[:2]
        i, j = i.astype(np.int64), j.astype(np.int64)
        if self.mirror:
            off = i != j
            i, j = np.concatenate([i, j[off]]), np.concatenate([j, i[off]])
            values = np.concatenate([values, self.mirror * values[off]])
        return Tile.from_cells(i, j, values)

    def _place(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """An array lists its entries column by column; if mirrored, those of the lower half."""
        m = self.shape[0]
        if not self.mirror:
            return numbers % m + 1, numbers // m + 1
        skip = int(self.mirror < 0)
        starts = np.concatenate([[0], np.cumsum(np.arange(m - skip, 0, -1))])
        j = starts.searchsorted(numbers, side="right") - 1
        return numbers - starts[j] + j + skip + 1, j + 1


def read_mtx(spark: SparkSession, source: Input, spec: Spec, scope: ExitStack) -> Operand:
    if len(source.files) > 1:
        raise InputError(f"{source} is {len(source.files)} files, and Matrix Market is one.")
    head = read_head(source, spec.text.encoding, lambda line: is_noise(line, _COMMENT))
    banner = Banner.parse(head)
    columns = banner.columns()
    dialect = Dialect(
        BLANKS, len(columns), header=banner.size_line, encoding=head.encoding, comment=_COMMENT
    )
    table = TextTable(spark, source, head, dialect, columns, spec.partitions)
    kinds: list[Any] = ["float" if spec.floats and c.name == "value" else "number" for c in columns]
    wants = [Want(kind, [i]) for i, kind in enumerate(kinds)]
    allowance = None if banner.array else spec.allowance
    done = scan(table, wants, lambda rows: (rows.values, ()), allowance, scope, banner.check)
    if (listed := done.ledger.rows + done.ledger.bad) != banner.entries:
        raise InputError(
            f"{head.file} should have {banner.entries:,} entries by its size line, and has "
            f"{listed:,}. The file may be cut short, or joined to another."
        )
    tiles, census, whole_rows = tidy(table, done.placed().map(banner.tile), scope)
    done.pieces.unpersist()
    if census.repeated and spec.duplicates == "fail":
        raise InputError(f"{head.file} lists the cell {census.repeated} more than once.")
    m, n = banner.shape
    integer = banner.field in ("integer", "pattern") and not spec.floats
    axes = Axis.positions(m), Axis.positions(n)
    matrix = Tiled(tiles, *axes, integer, census.entries == m * n, whole_rows, known=census)
    return Operand(matrix, "mtx", done.records(), scan=done)


def banner(matrix: Tiled, entries: int) -> bytes:
    field = "integer" if matrix.integer else "real"
    m, n = matrix.shape
    return f"%%MatrixMarket matrix coordinate {field} general\n{m} {n} {entries}\n".encode()
