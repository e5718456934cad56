"""A DataFrame as a table: Parquet files, or whatever a caller hands in."""

from __future__ import annotations

import copy
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from mapmath.formats import chunks, vectors
from mapmath.formats.chunks import Chunk, Chunker, mask
from mapmath.formats.fields import side_by_side
from mapmath.formats.table import Column, Decode, Rows, Table, Want
from mapmath.runtime.errors import InputError, quoted
from mapmath.runtime.inputs import Input
from mapmath.runtime.scoped import configure

if TYPE_CHECKING:
    from pyspark.sql import DataFrame
    from pyspark.sql.types import DataType, StructField

_HEAD_ROWS = 1000
_FIXED = {"long", "integer", "double", "float"}
_WHOLE = re.compile(r"decimal\((1[0-8]|[1-9]),0\)")  # within int64


class FrameTable(Table):
    unit, named, splittable = "row", True, False  # a row group cannot be split

    def __init__(
        self, frame: DataFrame, source: Input | None = None, casts: dict[str, str] | None = None
    ) -> None:
        """`casts` has SQL for some columns, with {} for the column."""
        # Columns go by position from here on: names may repeat, or hold dots and backticks.
        names = [f"c{i}" for i in range(len(frame.columns))]
        self._frame = frame.select(*chunks.position(source), "*").toDF("file", "start", *names)
        if casts:
            renamed = zip(frame.columns, names, strict=True)
            sql = (f"{casts.get(old, '{}').format(new)} as {new}" for old, new in renamed)
            self._frame = self._frame.selectExpr("file", "start", *sql)
        self.spark, self.source = frame.sparkSession, source
        self.fields = [copy.copy(field) for field in self._frame.schema.fields[2:]]
        for field, name in zip(self.fields, frame.columns, strict=True):
            field.name = name
        hive = source.files[0].partition if source else {}
        self.columns = [Column(f.name, _kind(f.dataType), f.name in hive) for f in self.fields]

    def vector_layout(self, column: int) -> vectors.Layout:
        """The first vector's size, to which the others are held, and how full the first are."""
        wanted = self._wanted(Want("vector", [column]), column).alias("v")
        present = self._frame.select(wanted).where("v is not null")
        if (first := present.first()) is None:
            raise InputError(f"{self} has no value in column {quoted(self.columns[column].name)}.")
        layout = vectors.Layout.of(first[0])
        if isinstance(first[0], list) or layout.size <= vectors.NARROW:
            return layout
        counts = [row[0] for row in present.selectExpr("size(v.values)").take(_HEAD_ROWS)]
        return layout._replace(stored=sum(counts) // len(counts))

    def scan(
        self, wants: Sequence[Want], most_rows: int = 1 << 30, carried: Sequence[int] = ()
    ) -> tuple[DataFrame, Decode]:
        """The `carried` columns follow the wanted ones in each chunk, untouched."""
        wanted = [self._wanted(want, i) for want in wants for i in want.columns]
        selected = [*wanted, *(self._frame[f"c{i}"] for i in carried)]
        frame = self._frame.select(
            "file", "start", *(c.alias(f"s{i}") for i, c in enumerate(selected))
        )
        if self.source:  # so the session is our own
            sized = all(field.dataType.typeName() in _FIXED for field in frame.schema.fields[2:])
            configure(self.spark, chunks.batch_settings(8 * len(selected) + 64 if sized else None))
        chunker, decoder = Chunker(self.source, most_rows), FrameDecoder(self.columns, wants)

        def decode(batches: Iterable[pa.RecordBatch]) -> Iterator[Rows]:
            return map(decoder, chunker(batches))

        return frame, decode

    def _wanted(self, want: Want, index: int) -> Any:
        from pyspark.sql import functions as F

        field: StructField = self.fields[index]
        column, kind = self._frame[f"c{index}"], self.columns[index].kind
        type_name = field.dataType.typeName()
        if want.kind in ("key", "text"):
            return column.cast("long" if kind == "integer" and want.kind == "key" else "string")
        if want.kind == "vector" and kind == "vector":
            if type_name == "array":
                decimals = "decimal" in field.dataType.simpleString()
                return column.cast("array<double>") if decimals else column
            return column if type_name == "struct" else F.unwrap_udt(column)
        if want.kind == "vector" or not (self.columns[index].numeric or type_name == "boolean"):
            needed = "an array or a vector" if want.kind == "vector" else "a number"
            raise InputError(
                f"Column {quoted(field.name)} of {self} is {field.dataType.simpleString()[:40]}, "
                f"where {needed} is needed. Cast it, or choose other columns."
            )
        if want.kind == "number" and kind != "float":
            return column.cast("long")
        return column if type_name == "float" else column.cast("double")


def _kind(data_type: DataType) -> Any:
    name = data_type.typeName()
    if name in ("byte", "short", "integer", "long") or _WHOLE.fullmatch(data_type.simpleString()):
        return "integer"
    if name in ("float", "double", "decimal"):
        return "float"
    if name == "array":
        return "vector" if _kind(data_type.elementType) in ("integer", "float") else "text"  # type: ignore[attr-defined]
    parts = getattr(data_type, "names", None)
    return "vector" if name == "vectorudt" or parts == vectors.PARTS else "text"


@dataclass(frozen=True)
class FrameDecoder:
    columns: Sequence[Column]
    wants: Sequence[Want]

    def __call__(self, chunk: Chunk) -> Rows:
        rows, arrays = Rows(chunk), iter(chunk.batch.columns)
        for want in self.wants:
            group = [next(arrays) for _ in want.columns]
            if len(rows.at) < len(chunk.batch):
                group = [array.take(rows.at) for array in group]
            self._append(rows, want, group)
        return rows

    def _append(self, rows: Rows, want: Want, group: list[pa.Array]) -> None:
        def name(position: Any = 0) -> str:
            return f"column {quoted(self.columns[want.columns[position]].name)}"

        if any(array.null_count for array in group):
            nulls = np.column_stack([mask(array.is_null()) for array in group])
            rows.reject(
                np.asarray(nulls.any(axis=1)), lambda i: f"{name(nulls[i].argmax())} is null"
            )
            group = [array.filter(pa.array(~nulls.any(axis=1))) for array in group]
        if want.kind == "vector":
            vectors.append(rows, group[0], want.size, name())
        elif want.kind in ("key", "text"):
            rows.values.append(
                group[0].cast(pa.string()) if group[0].type != pa.int64() else group[0]
            )
        else:
            values = side_by_side([array.to_numpy() for array in group])
            rows.values.append(values)
            flaws = ~np.isfinite(values)
            rows.reject(
                flaws.any(axis=1),
                lambda i: f"{name(flaws[i].argmax())} is {vectors.spelled(values[i])}",
            )
