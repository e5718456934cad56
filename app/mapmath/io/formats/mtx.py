"""Matrix Market files (Boisvert, Pozo and Remington, NISTIR 5935)."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mapmath.data.axis import Axis
from mapmath.data.matrix import TiledMatrix
from mapmath.data.tile import Tile
from mapmath.errors import InputError, quoted
from mapmath.io import parts
from mapmath.io.formats.base import Format, Preview
from mapmath.io.matrix import encode
from mapmath.io.matrix.as_table import MatrixTable
from mapmath.io.matrix.numbering import DeclaredShape
from mapmath.io.matrix.operand import Operand, OperandOptions, merge_duplicates, scan_pieces
from mapmath.io.matrix.write import WriteOptions, counted_tiles
from mapmath.io.options import BLANKS
from mapmath.io.output import Output
from mapmath.io.table.columns import Column, ColumnRequest
from mapmath.io.table.rows import Rows
from mapmath.io.text.dialect import Dialect
from mapmath.io.text.head import Head
from mapmath.io.text.sniff import Sniffed
from mapmath.io.text.syntax import Syntax
from mapmath.io.text.table import DelimitedTable
from mapmath.spark.job import Job

_BANNER = re.compile(
    r"\s*%%matrixmarket\s+matrix\s+(coordinate|array)\s+(real|double|(?:unsigned-)?integer|pattern|complex)"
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
        if not head.content:
            raise InputError(f"{head.file} has no size line below its banner.")
        line = head.content[0]
        number = head.lines.index(line) + 1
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
        field = found[2].removeprefix("unsigned-")
        return cls(array, field, mirror, (m, n), entries, line)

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
                DeclaredShape(self.shape, base=1).check(
                    rows, axis, rows.values[axis].astype(np.int64)
                )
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


def recognizes(preview: Preview) -> bool:
    first = next(line for line in preview.head.lines if line.strip())
    return first.lstrip().lower().startswith("%%matrixmarket")


def read_matrix(job: Job, preview: Preview, options: OperandOptions) -> Operand:
    source, head = preview.source, preview.head
    options.refuse_choices(source, "mtx")
    if len(source.files) > 1:
        raise InputError(f"{source} is {len(source.files)} files, and Matrix Market is one.")
    banner = Banner.parse(head)
    columns, top = banner.columns(), head.lines.index(banner.size_line) + 1
    dialect = Dialect(Syntax(BLANKS, "none"), len(columns), comments="all")
    read = replace(options.read, skip=top, decimal=".")
    table = DelimitedTable(job, source, head, Sniffed(dialect, columns, top=top), read)
    kinds: list[Any] = [
        "float" if options.floats and c.name == "value" else "number" for c in columns
    ]
    requests = [ColumnRequest(kind, [i]) for i, kind in enumerate(kinds)]
    bad_rows = None if banner.array else read.bad_rows
    pieces = scan_pieces(job, table, requests, lambda rows: rows.values, bad_rows, banner.check)
    if (listed := pieces.report.rows + pieces.report.bad) != banner.entries:
        raise InputError(
            f"{head.file} should have {banner.entries:,} entries by its size line, and has "
            f"{listed:,}. The file may be cut short, or joined to another."
        )
    tiles, stats, whole_rows = merge_duplicates(job, pieces, pieces.placed().map(banner.tile))
    if stats.repeated and options.duplicates == "fail":
        raise InputError(f"{head.file} lists the cell {stats.repeated} more than once.")
    m, n = banner.shape
    integer = banner.field in ("integer", "pattern") and not options.floats
    axes = Axis.positions(m), Axis.positions(n)
    matrix = TiledMatrix(tiles, *axes, integer, stats.entries == m * n, whole_rows, known=stats)
    return Operand(matrix, "mtx", pieces.records(), pieces=pieces)


def open_table(job: Job, preview: Preview) -> MatrixTable:
    """The matrix's rows as vectors. A bad line is no row, so none may be skipped."""
    options = OperandOptions(replace(preview.options, bad_rows=None), floats=True)
    return MatrixTable(
        job, preview.source, read_matrix(job, preview, options).matrix, preview.options
    )


def write(job: Job, matrix: TiledMatrix, options: WriteOptions, output: Output) -> None:
    zeros, (m, n) = matrix.lists_zeros, matrix.shape
    tiles = counted_tiles(job, matrix.shifted(1 - matrix.rows.first, 1 - matrix.cols.first))
    lines = tiles.flatMap(lambda tile: encode.cell_lines(tile, zeros, True, " ", " "))
    files = parts.write_texts(job.spark, lines, output)
    entries = job.counters.totals()["listed" if zeros else "nonzeros"]
    field = "integer" if matrix.integer else "real"
    banner = f"%%MatrixMarket matrix coordinate {field} general\n{m} {n} {entries}\n"
    (joined := output.scratch()).write_joined(banner.encode(), files)
    output.add("product.mtx", joined)


FORMAT = Format("mtx", recognizes, open_table, read_matrix, {"mtx": write})
