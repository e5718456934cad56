"""A delimited table's rows written back in its own dialect, with their labels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapmath.io.options import BLANKS
from mapmath.io.table.rows import Rows
from mapmath.io.text.dialect import Dialect, Fields
from mapmath.io.text.syntax import Syntax
from mapmath.io.values.strings import finds, layout


def as_fields(column: pa.Array, syntax: Syntax, mark: str = ".") -> pa.Array:
    """Strings or numbers as the fields of a table with that decimal mark. A null is empty."""
    fields = column.cast(pa.string())
    if pa.types.is_floating(column.type) and mark != ".":
        fields = pc.replace_substring(fields, ".", mark)
    if column.type == pa.string() or syntax.sep in mark + "-+":
        fields = syntax.quote(fields)
    return fields.fill_null('""' if syntax.sep == BLANKS else "")


@dataclass
class DelimitedWriter:
    dialect: Dialect
    kept: list[int]
    hive: Sequence[Sequence[str]]  # for each file
    marks: Mapping[int, str]  # each file's decimal mark
    encoding: str
    newline: str
    header: str | None = None

    def __post_init__(self) -> None:
        self.suffix = {"\t": ".tsv", ",": ".csv", ";": ".csv"}.get(self.dialect.syntax.sep, ".txt")

    def header_line(self, names: Sequence[str], added: Sequence[str]) -> str:
        syntax, line = self.dialect.syntax, self.dialect.header
        if line is None:  # the names came from a comment
            line = syntax.sep.join(syntax.quote(pa.array(names[: self.dialect.width])).to_pylist())
        elif len(syntax.fields([line])[0]) < self.dialect.width:  # R leaves out the first name
            line = f'""{syntax.sep}{line}'
        carried = self._carry(pa.array([line]), names[self.dialect.width :])
        return pc.binary_join_element_wise(*carried, *added, syntax.sep)[0].as_py()

    def lines(self, rows: Rows, *added: pa.Array) -> pa.Array:
        syntax, mark = self.dialect.syntax, self.marks.get(rows.split[0], ".")
        carried = self._carry(rows.good_lines(), self.hive[rows.split[0]])
        fields = (as_fields(column, syntax, mark) for column in added)
        return pc.binary_join_element_wise(*carried, *fields, syntax.sep)

    def _carry(self, lines: pa.Array, hive: Sequence[str]) -> list[pa.Array]:
        """The kept columns: each line as it is, where all of it is kept."""
        syntax, width = self.dialect.syntax, self.dialect.width
        constants = [syntax.quote(pa.array([value]))[0] for value in hive]
        if self.kept[:width] != list(range(width)):
            fields = Fields.split(lines, self.dialect)
            return [fields.raw([i]) if i < width else constants[i - width] for i in self.kept]
        if syntax.sep == BLANKS:
            lines = pc.ascii_rtrim_whitespace(lines)
        elif self._may_end_in_separators(lines):
            surplus = Fields.split(lines, self.dialect).surplus
            last = rf"[{syntax.marks}]{{{len(syntax.sep)}}}[^{syntax.marks}]*$"
            for extra in range(surplus.max()):
                shorter = pc.replace_substring_regex(lines, last, "")
                lines = pc.if_else(pa.array(surplus > extra), shorter, lines)
        return [lines, *(constants[i - width] for i in self.kept[width:])]

    def _may_end_in_separators(self, lines: pa.Array) -> bool:
        syntax = self.dialect.syntax
        found = np.count_nonzero(layout(lines)[1] == syntax.sep.encode()[0])
        if found == len(lines) * (self.dialect.width - 1):
            return False
        return bool(finds(lines, rf'[{syntax.marks}]\s*("")?$').any())
