"""LIBSVM: on each line a label, and then `index:value` for each value that is not zero."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapmath.data.axis import Axis
from mapmath.errors import InputError
from mapmath.io.formats.base import Format, Preview
from mapmath.io.matrix.operand import Operand, OperandOptions
from mapmath.io.matrix.rows import read_rows
from mapmath.io.table.base import ANY_NUMBER_OF_ROWS, Table
from mapmath.io.table.columns import Column, ColumnRequest
from mapmath.io.table.rows import Rows
from mapmath.io.text.lines import LineTable, Parse, constants, skip_empty, unusual
from mapmath.io.values import numbers, vectors
from mapmath.io.values.convert import Converter
from mapmath.io.values.strings import mask, matches
from mapmath.io.values.vectors import VectorShape
from mapmath.spark.job import Job

_LINE = r"\s*(?:[^\s:#]+)?(?:\s+qid:[0-9]+)?(?:(?:^|\s+)[0-9]{1,9}:[^\s:#]+)*\s*(?:#.*)?"


class LibsvmTable(LineTable):
    """Two columns, `label` and `features`. A first pass finds the size of the vectors."""

    format = "libsvm"

    def __init__(self, job: Job, preview: Preview) -> None:
        labels = [line.split()[0] for line in preview.head.content[:1000]]
        label = Column.from_text("label", [it for it in labels if ":" not in it])
        columns = [label, Column("features", "vector")]
        super().__init__(job, preview.source, preview.head, columns, preview.options)
        self.marks = dict.fromkeys(range(len(self.files)), ".")
        self.base = 0  # while the indices are surveyed
        self.lowest, self.highest, stored = self._survey()
        noted = "# Column indices are zero-based" in preview.head.lines[:5]  # by scikit-learn
        self.lowest = 0 if noted else self.lowest
        stated = preview.options.index_base
        self.base = (0 if self.lowest == 0 else 1) if stated is None else stated
        self.shape = VectorShape(self.highest + 1 - self.base, stored)

    def _survey(self) -> tuple[int, int, int]:
        """The lowest and the highest index, and the mean number of values in a row."""
        reader = self.reader([], ANY_NUMBER_OF_ROWS)
        decode = reader.decode

        def extremes(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for rows in decode(batches):
                if len(indices := _split(rows.good_lines())[1].flatten()):
                    found = [*pc.min_max(indices).as_py().values(), len(indices), len(rows)]
                    yield pa.record_batch([[it] for it in found], ["low", "high", "values", "rows"])

        found = reader.frame.mapInArrow(extremes, "low long, high long, values long, rows long")
        low, high, values, rows = np.array([*map(tuple, found.collect())] or [(1, 0, 0, 1)]).T
        return int(low.min()), int(high.max()), int(values.sum() // rows.sum())

    def vector_shape(self, column: int) -> VectorShape:
        return self.shape

    def to_summary(self) -> dict[str, Any]:
        return {"index_base": self.base}

    def expect(self, model: dict[str, Any]) -> None:
        """The file need not show the first or the last of the model's features."""
        shown = self.lowest == 0 or self.highest == model["dimensions"]
        if self.options.index_base is None and not shown and "index_base" not in model:
            raise InputError(
                f"The indices of {self} fit the model whether they count from 1, as in LIBSVM, or "
                "from 0, as scikit-learn writes them. Pass --index-base 1 or --index-base 0."
            )
        if self.options.index_base is None and self.lowest < model.get("index_base", 0):
            raise InputError(
                f"The indices of {self} count from 0, and the model's from 1. Pass --index-base 0 "
                "if its 0 is the model's 1."
            )
        if self.options.index_base is None:
            self.base = model.get("index_base", self.base)
        self.shape = self.shape._replace(size=model["dimensions"])

    def agree_with(self, other: Table) -> None:
        """Neither file need show the first or the last feature."""
        if isinstance(other, LibsvmTable):
            self.base = other.base = min(self.base, other.base)
            size = max(self.highest, other.highest) + 1 - self.base
            self.shape, other.shape = (it.shape._replace(size=size) for it in (self, other))

    def parser(self, requests: Sequence[ColumnRequest]) -> Parse:
        return _Decoder(self.converter(requests), self.base, self.hive)


def _split(lines: pa.Array) -> tuple[pa.Array, pa.ListArray, pa.ListArray]:
    """The labels, the lists of indices and the lists of values, of well-formed lines."""
    tokens = pc.ascii_split_whitespace(pc.replace_substring_regex(lines, r"#.*|qid:[0-9]+", ""))
    flat = tokens.flatten()
    is_pair = mask(pc.match_substring(flat, ":"))
    offsets = np.append(0, np.cumsum(is_pair))[tokens.offsets.to_numpy()].astype(np.int32)
    halves = pc.split_pattern(flat.filter(is_pair), ":").flatten()
    indices, values = halves[::2].cast(pa.int64()), numbers.parse(halves[1::2], integers=True)
    labels = pc.replace_substring_regex(lines, r"^\s*([^\s:#]+(?:\s|$))?.*", r"\1")
    return (
        labels,
        pa.ListArray.from_arrays(offsets, indices),
        pa.ListArray.from_arrays(offsets, values),
    )


@dataclass(frozen=True)
class _Decoder:
    convert: Converter
    base: int
    hive: Sequence[Sequence[str]]

    def __call__(self, chunks: Iterable[Rows]) -> Iterator[Rows]:
        for rows in chunks:
            skip_empty(rows)
            rows.skip(unusual(rows, r"^\s*#"), "comment")
            malformed = ~matches(rows.good_lines(), _LINE)
            rows.reject(malformed, lambda _: "it is not a label and then pairs like 3:0.5")
            if self.convert.requests:
                self._decode(rows)
            yield rows

    def _decode(self, rows: Rows) -> None:
        labels, indices, values = _split(rows.good_lines())
        flat, repeats = indices.flatten().to_numpy(), _has_repeats(indices)
        size = max(request.size for request in self.convert.requests)
        parts = [
            np.zeros(len(rows), np.int8),
            np.full(len(rows), size),
            pa.ListArray.from_arrays(indices.offsets, flat - self.base),
            values,
        ]
        arrays = [labels, pa.StructArray.from_arrays(parts, vectors.PARTS)]
        arrays += constants(self.hive[rows.split[0]], len(rows))
        rows.reject(repeats, lambda _: "it has an index twice")
        self.convert(rows, lambda columns: [arrays[i].filter(~repeats) for i in columns])


def _has_repeats(indices: pa.ListArray) -> np.ndarray:
    """Which rows have an index twice."""
    cells = np.sort(
        (indices.value_parent_indices().to_numpy() << 32) + indices.flatten().to_numpy(),
        kind="stable",
    )
    return np.isin(np.arange(len(indices)), cells[1:][np.diff(cells) == 0] >> 32)


def recognizes(preview: Preview) -> bool:
    """A label alone is a row of zeros, so it counts for neither side."""
    lines = [line for line in preview.head.content[:200] if re.search(r"\S\s+\S|:", line)]
    number = r"[+\-]?[0-9.]"
    pairs = re.compile(
        rf"\s*([^\s:]+\s+)?(qid:[0-9]+\s+)?[0-9]+:{number}[^\s:,;]*(\s+[0-9]+:|\s*#|\s*$)"
    )
    return (
        2 * sum(bool(pairs.match(line)) for line in lines) > len(lines) and not preview.options.sep
    )


def read_matrix(job: Job, preview: Preview, options: OperandOptions) -> Operand:
    """Rows go by position. Columns have indices, as those of a cell list do."""
    table = LibsvmTable(job, preview)
    if options.columns:
        raise InputError(f"{table} is LIBSVM, which has no columns to choose.")
    base = 0 if table.lowest == 0 and options.base is None else options.base
    if base is None and options.shape and table.highest == options.shape[1]:
        base = 1
    table.base = 1 if base is None else base
    size = options.shape[1] if options.shape else table.highest + 1 - table.base
    table.shape = table.shape._replace(size=size)
    operand = read_rows(job, table, options, table.base)
    cols = Axis("index", size, base, "stated" if options.shape else None)
    return replace(operand, matrix=replace(operand.matrix, cols=cols), format="cells")


FORMAT = Format("libsvm", recognizes, LibsvmTable, read_matrix)
