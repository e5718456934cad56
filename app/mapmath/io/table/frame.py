"""A DataFrame as a table: Parquet or ORC files, or whatever a caller hands in."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import pyarrow as pa

from mapmath.errors import InputError, quoted
from mapmath.io.listing import Input
from mapmath.io.options import ReadOptions
from mapmath.io.table import chunks, doubts
from mapmath.io.table.base import Reader, Table
from mapmath.io.table.columnar import Part, by_position, escaped
from mapmath.io.table.columns import DURATIONS, Column, ColumnRequest
from mapmath.io.table.report import ReadReport, SplitCounts
from mapmath.io.table.rows import Rows
from mapmath.io.table.spark_types import (
    attribute_names,
    exact_time,
    from_halves,
    kind_of,
    portable,
    vector_parts,
)
from mapmath.io.values import numbers
from mapmath.io.values.vectors import VectorShape
from mapmath.spark import internals
from mapmath.spark.scoped import tune

if TYPE_CHECKING:
    from pyspark.sql import Column as SparkColumn
    from pyspark.sql import DataFrame, SparkSession

HEAD_ROWS = 1000
_FIXED = {"long", "integer", "double", "float"}


class FrameTable(Table):
    carries_columns = True
    range_index: range | None = None  # pandas' index, where it is no column

    def __init__(
        self,
        frame: DataFrame | Sequence[Part],
        source: Input | None = None,
        options: ReadOptions | None = None,
        format: str = "parquet",
        halves: Sequence[str] = (),
    ) -> None:
        """`halves` names the columns whose bytes are float16, which Spark lacks."""
        from pyspark.sql.types import ArrayType, FloatType

        self._frame, names = by_position(
            frame if isinstance(frame, Sequence) else [Part(frame)], source
        )
        self.format = format
        self._first: dict[int, list[str]] = {}
        self._halves = {names.index(name) for name in halves}
        fields = self._frame.schema.fields[2:]
        self.fields = [copy.copy(field) for field in fields[: len(names)]]
        self._nanos = {int(field.name[1:]) for field in fields[len(names) :]}
        self._searched: set[int] = set()  # for nanoseconds
        self._names_beside: dict[int, list[str] | None] = {}  # by the vectors' column
        for field, name in zip(self.fields, names, strict=True):
            field.name = name
            if name in halves:
                is_array = field.dataType.typeName() == "array"
                field.dataType = ArrayType(FloatType()) if is_array else FloatType()
        hive = source.files[0].partition if source else {}
        columns = [
            Column(
                f.name,
                kind_of(f.dataType),
                "partition" if f.name in hive else None,
                doubt=DURATIONS if "interval" in f.dataType.typeName() else None,
            )
            for f in self.fields
        ]
        super().__init__(source, columns, options or ReadOptions(all_rows=True))

    @property
    def session(self) -> SparkSession:
        return self._frame.sparkSession

    def estimated_bytes(self) -> int:
        return internals.estimated_bytes(self._frame)

    def is_string(self, column: int) -> bool:
        return self.fields[column].dataType.typeName() == "string"

    def is_binary(self, column: int) -> bool:
        return self.fields[column].dataType.typeName() == "binary"

    def is_array(self, column: int) -> bool:
        return self.fields[column].dataType.typeName() == "array"

    def has_text_form(self, column: int) -> bool:
        return self.fields[column].dataType.typeName() not in ("array", "map", "struct", "binary")

    def as_vectors(self, column: int) -> bool:
        """Take a column of strings for one of vectors, if its first value is like `[1, 2]`."""
        first = (
            self._frame.select(f"c{column}").dropna().first() if self.is_string(column) else None
        )
        if first and numbers.is_vector(first[0]):
            self.columns[column] = self.columns[column]._replace(kind="vector", sample=[first[0]])
        return self.columns[column].kind == "vector"

    def vector_shape(self, column: int) -> VectorShape:
        if self.columns[column].sample:
            return super().vector_shape(column)
        selected = self._selected([self._wanted(ColumnRequest("vector", [column]), column)])
        present = selected.selectExpr("s.s0 as v").where("v is not null")
        listed = "size(v)" if self.is_array(column) else "size(v.values)"
        size = listed if self.is_array(column) else f"if(v.type = 0, v.size, {listed})"
        if not (head := present.selectExpr(size, listed).take(HEAD_ROWS)):
            raise InputError(f"{self} has no value in column {quoted(self.columns[column].name)}.")
        usual = Counter(row[0] for row in head).most_common(1)[0][0]
        return VectorShape(usual, sum(row[1] for row in head) // len(head))

    def assembled_from(self, column: int) -> list[str] | None:
        return attribute_names(self.fields[column].metadata)

    def names_beside(self, vector: int, size: int, ignored: Sequence[int] = ()) -> list[str] | None:
        """An array of as many strings or keys as the vectors have values names those values. It is
        an error if it differs from row to row."""
        if vector not in self._names_beside:
            others = (at for at in range(len(self.fields)) if at not in (vector, *ignored))
            found = (self._as_names(at, size) for at in others)
            self._names_beside[vector] = next(filter(None, found), None)
        return self._names_beside[vector]

    def _as_names(self, at: int, size: int) -> list[str] | None:
        type_name = self.fields[at].dataType.simpleString()
        if type_name not in ("array<string>", "array<int>", "array<bigint>", "array<date>"):
            return None
        sql = f"if(size(c{at}) = {size}, cast(c{at} as array<string>), null)"
        lists = [row[0] for row in self._frame.selectExpr(sql).take(100)]
        if not (lists and all(lists)):
            return None
        are_keys = len(lists) > 1 and all(
            len({*it}) == size == len({*it, *lists[0]}) for it in lists
        )
        if type_name != "array<string>" and not are_keys:
            return None
        if lists.count(lists[0]) < len(lists):
            raise InputError(
                f"Column {quoted(self.names[at])} of {self} could name the vectors' values, and "
                "differs from row to row. Sort both alike, explode them into cells, or leave that "
                "column out."
            )
        return lists[0]

    def first_values(self, columns: Sequence[int]) -> list[Sequence[str]]:
        if new := [at for at in columns if at not in self._first]:
            self._first |= zip(new, self.head(new, HEAD_ROWS, 65536), strict=True)
        return [self._first[column] for column in columns]

    def head(self, columns: Sequence[int], rows: int, characters: int = 64) -> list[list[str]]:
        """The start of each value in those columns' first rows, as text."""
        sql = ("null" if column in self._halves else f"c{column}" for column in columns)
        cut = (f"substring(string({it}), 1, {characters})" for it in sql)
        head = self._frame.selectExpr(*cut).take(rows)
        return [[row[at] for row in head] for at in range(len(columns))]

    def keep_nanoseconds(self, columns: Sequence[int]) -> None:
        """Make text of each of those columns whose times Spark's microseconds would cut short."""
        from pyspark.sql import functions as F
        from pyspark.sql.types import StringType

        for at in self._nanos.intersection(columns) - self._searched:
            self._searched.add(at)
            if self._frame.where(f"n{at} > 0").select(f"n{at}").take(1):
                self._frame = self._frame.withColumn(f"c{at}", F.expr(exact_time(at)))
                self.fields[at].dataType = StringType()
                self._nanos.remove(at)

    def make_portable(self, columns: Sequence[int]) -> None:
        """Make text of the values in those columns that Spark cannot hand to Arrow."""
        for at in columns:
            if (type := portable(self.fields[at].dataType)) != self.fields[at].dataType:
                self._frame = self._frame.withColumn(f"c{at}", self._frame[f"c{at}"].cast(type))
                self.fields[at].dataType = type

    def text_report(self, columns: Sequence[int], report: ReadReport) -> ReadReport:
        """A report on the first values alone, as these columns are declared to be strings."""
        rows = Rows((0, 0), 0, HEAD_ROWS)
        for column, values in zip(columns, self.first_values(columns), strict=True):
            if len(values) == HEAD_ROWS and not any(values) and self.is_string(column):
                present = self._frame.select(f"c{column}").where(f"c{column} != ''")
                values = [value[:65536] for (value,) in present.take(HEAD_ROWS)]
            doubts.note_numbers_in_text(rows, column, pa.array(values, pa.string()))
        return ReadReport({rows.split: SplitCounts.of(rows)}, [str(self)], self.unit)

    def reader(
        self, requests: Sequence[ColumnRequest], most_rows: int, carried: Sequence[int] = ()
    ) -> Reader:
        """The `carried` columns come last in each chunk's batch, untouched."""
        requests = [it for it in requests if it.kind != "unused"]  # see `text_report`
        columns = [i for request in requests for i in request.columns]
        wanted = [self._wanted(request, i) for request in requests for i in request.columns]
        frame = self._selected([*wanted, *(f"c{i}" for i in carried)])
        if self.source:  # so the session is our own
            fields = frame.schema["s"].dataType
            sized = all(field.dataType.typeName() in _FIXED for field in fields)  # type: ignore[attr-defined]
            row_bytes = 8 * len(columns) + 8 * len(carried) + 64 if sized else None
            tune(frame.sparkSession, chunks.batch_settings(row_bytes))
        chunker, convert = chunks.Chunker(self.source, most_rows), self.converter(requests)
        halves = [at for at, i in enumerate([*columns, *carried]) if i in self._halves]

        def decode(batches: Iterable[pa.RecordBatch]) -> Iterator[Rows]:
            for split, first, batch in chunker(batches):
                batch = pa.RecordBatch.from_struct_array(batch.column(0))
                for at in halves:
                    batch = batch.set_column(at, f"s{at}", from_halves(batch.column(at)))
                rows, arrays = Rows(split, first, len(batch), batch=batch), iter(batch.columns)
                convert(rows, lambda some: [next(arrays) for _ in some])  # noqa: B023
                yield rows

        return Reader(frame, decode)

    def _selected(self, columns: Sequence[str | SparkColumn]) -> DataFrame:
        """`file`, `start`, and a struct `s` of the columns, which are SQL where they can be.

        PySpark makes several calls to the JVM for each column that it sees, so it sees just one.
        """
        built = {f"built{at}": it for at, it in enumerate(columns) if not isinstance(it, str)}
        frame = self._frame.withColumns(built) if built else self._frame
        sql = (it if isinstance(it, str) else f"built{at}" for at, it in enumerate(columns))
        fields = ", ".join(f"{it} as s{at}" for at, it in enumerate(sql))
        return frame.selectExpr("file", "start", f"struct({fields}) as s")

    def own_columns(self, request: ColumnRequest) -> list[SparkColumn]:
        """The requested columns, for use on the very DataFrame that this table was made from."""
        from pyspark.sql import functions as F

        wanted = (self._wanted(request, i, escaped(self.names[i])) for i in request.columns)
        return [F.expr(it) if isinstance(it, str) else it for it in wanted]

    def _wanted(self, request: ColumnRequest, index: int, column: str = "") -> str | SparkColumn:
        """The column in a type that the Converter takes for this request."""
        field, kind = self.fields[index], self.columns[index].kind
        column, type_name = column or f"c{index}", field.dataType.typeName()
        if index in self._halves or (type_name in ("float", "double") and request.kind != "vector"):
            return column
        if request.kind == "key" and (kind, type_name) == ("other", "long"):
            raise InputError(
                f"Column {quoted(field.name)} of {self} holds periods or durations, which Spark "
                "takes for whole numbers. To use them as keys, write them as text."
            )
        if request.kind in ("key", "text"):
            if index in self._nanos:
                return exact_time(index)
            if type_name == "binary":  # as text where it is that, as older writers have it
                is_text = f"regexp_like(hex({column}), '^([0-7].)*$')"
                return f"if({is_text}, cast({column} as string), lower(hex({column})))"
            is_number = kind == "integer" and type_name != "boolean"
            return f"cast({column} as {'long' if is_number else 'string'})"
        if type_name == "string" and self.source:
            return column
        if request.kind == "vector" and kind == "vector":
            if type_name == "array":
                decimals = "decimal" in field.dataType.simpleString()
                return f"cast({column} as array<double>)" if decimals else column
            return vector_parts(column, is_udt=type_name != "struct")
        if request.gaps and kind == "empty":
            return "cast(null as double)"
        if request.kind == "vector" or not (self.columns[index].numeric or type_name == "long"):
            needed = "an array or a vector" if request.kind == "vector" else "a number"
            raise InputError(
                f"Column {quoted(field.name)} of {self} is {field.dataType.simpleString()[:40]}, "
                f"where {needed} is needed. Cast it, or choose other columns."
            )
        if request.kind == "number" and kind != "float":
            return f"cast({column} as long)"
        if request.kind == "number" and field.dataType.simpleString().endswith(",0)"):
            return f"cast({column} as string)"  # uint64, or a wide decimal: exact if it fits int64
        return f"cast({column} as double)"


def carrying_reader(
    table: Table, requests: Sequence[ColumnRequest], most_rows: int, carried: Sequence[int]
) -> Reader:
    """A pass whose rows can be written again with those columns. Lines of text always can."""
    if isinstance(table, FrameTable):
        table.keep_nanoseconds(carried)
        table.make_portable(carried)
        return table.reader(requests, most_rows, carried)
    return table.reader(requests, most_rows)
