"""What it takes to write a table's rows again, with columns added."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from mapmath.data.points import Split
from mapmath.io.table.base import LineWriter
from mapmath.io.table.report import ReadReport
from mapmath.io.table.rows import Rows
from mapmath.io.text.syntax import Syntax
from mapmath.io.text.writer import as_fields
from mapmath.io.values.strings import joined


def free_names(wanted: Iterable[str], taken: Iterable[str]) -> list[str]:
    """Names for added columns. One that is taken gets a number."""
    lowered = {name.lower() for name in taken}

    def free(name: str) -> str:
        numbered = (f"{name}_{number}" for number in itertools.count(2))
        return next(it for it in itertools.chain([name], numbered) if it not in lowered)

    return [*map(free, wanted)]


def encoded_lines(writer: LineWriter, rows: Rows, added: list[pa.Array], is_first: bool) -> bytes:
    """The rows, less the last newline. The first of a part come after the header."""
    encoding, text = (
        writer.encoding,
        joined(writer.lines(rows, *added), writer.newline).to_pybytes(),
    )
    text = text if encoding == "utf-8" else text.decode().encode(encoding)
    top = "\ufeff" if encoding.startswith(("utf-16", "utf-32")) else ""
    top += "" if writer.header is None else writer.header + writer.newline
    return top.encode(encoding, "replace") + text if is_first else text


@dataclass
class RowNumbers:
    """Writes each row's number in the input, from 1. Bad rows keep theirs."""

    before: Counter[Split]  # the rows, good or bad, that come before each split
    header: str | None
    suffix: str = ".tsv"
    encoding: str = "utf-8"
    newline: str = "\n"

    @classmethod
    def of(cls, report: ReadReport, added: Sequence[str]) -> RowNumbers:
        return cls(report.rows_before(), "\t".join(["row", *added]))

    def lines(self, rows: Rows, *added: pa.Array) -> pa.Array:
        columns = pa.array(self.before[rows.split] + rows.places() + 1), *added
        return pc.binary_join_element_wise(*(as_fields(it, Syntax("\t")) for it in columns), "\t")
