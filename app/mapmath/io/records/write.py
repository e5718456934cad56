"""What nearest and dedup give back: a table of neighbours, and the input with its duplicates."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapmath.data.keys import locate
from mapmath.data.matrix import band_count
from mapmath.data.records import split_by_band
from mapmath.errors import InputError
from mapmath.io import parts
from mapmath.io.formats import parquet
from mapmath.io.output import Output
from mapmath.io.records.read import RecordTable
from mapmath.io.table.base import LineWriter, Table
from mapmath.io.table.columnar import frame_of
from mapmath.io.table.frame import FrameTable
from mapmath.io.table.rewriting import RowNumbers, encoded_lines, free_names
from mapmath.io.table.rows import Rows
from mapmath.io.text.syntax import Syntax
from mapmath.io.text.writer import as_fields
from mapmath.io.values.strings import joined
from mapmath.spark.job import Job
from mapmath.spark.shuffle import shuffle

if TYPE_CHECKING:
    from pyspark import RDD
    from pyspark.sql import DataFrame
    from pyspark.sql.types import DataType

Marked = tuple[Rows, list[pa.Array]]  # some rows, and the columns that are added to them
_ADDED = "duplicate_of", "score"
_LINES = 1 << 16


def write_neighbors(
    job: Job, neighbors: RDD[pa.Table], tables: list[RecordTable], output: Output
) -> None:
    """As Parquet, or as CSV if the first table is text."""
    types = tables[0].key_type, tables[-1].key_type, pa.int32(), pa.float64()
    schema = pa.schema(zip(("key", "neighbor", "rank", "score"), types, strict=True))
    batches = neighbors.flatMap(lambda it: it.to_batches(_LINES))
    if tables[0].columns.table.format in ("parquet", "orc", "npy"):
        parquet.write_batches(job, batches, schema, output)
        return
    header, csv = ",".join(schema.names).encode(), Syntax(",")

    def texts(partition: Iterable[pa.RecordBatch]) -> Iterator[bytes]:
        for number, batch in enumerate(partition):
            lines = pc.binary_join_element_wise(*(as_fields(it, csv) for it in batch.columns), ",")
            yield from [header] * (number == 0)
            yield joined(lines).to_pybytes()

    if files := parts.write_texts(job.spark, batches.mapPartitions(texts), output):
        parts.add_parts(output, files, "", ".csv")
    else:
        output.write("part-00000.csv", header + b"\n")


def neighbors_frame(job: Job, neighbors: RDD[pa.Table], tables: list[RecordTable]) -> DataFrame:
    from pyspark.sql import functions as F

    keys = [_spark_type(it.key_type) for it in (tables[0], tables[-1])]
    frame = frame_of(
        job.spark, neighbors, "key {}, neighbor {}, rank int, score double".format(*keys)
    )
    key, neighbor = (
        F.col("key").cast(_own_type(tables[0])),
        F.col("neighbor").cast(_own_type(tables[-1])),
    )
    return frame.select(key, neighbor, "rank", "score")


def _spark_type(key_type: pa.DataType) -> str:
    return "long" if key_type == pa.int64() else "string"


def _own_type(table: RecordTable) -> DataType | str:
    """The type that the keys have in a DataFrame, if they can be cast back to it."""
    source, key = table.columns.table, table.columns.key
    if key is None or not (isinstance(source, FrameTable) and source.has_text_form(key)):
        return _spark_type(table.key_type)
    return source.fields[key].dataType


def check_droppable(table: Table) -> None:
    if not table.carries_columns and table.format != "libsvm":
        raise InputError(
            f"--drop cannot write {table.format}. Without it, labels/ has the duplicates' rows."
        )


def marked_rows(job: Job, table: RecordTable, duplicates: RDD[pa.Table], drop: bool) -> RDD[Marked]:
    """Shuffle the input's rows and the duplicates into bands of row numbers, and join them."""
    source, span, key_type = table.columns.table.source, max(table.records.span, 1), table.key_type
    bands = band_count(max(table.records.nbytes, 2 * source.size if source else 0), job.resources)

    def map_rows(placed: tuple[int, Rows]) -> Iterator[tuple[int, Any]]:
        first, rows = placed
        for band, at in split_by_band(first + np.arange(len(rows)), bands, span):
            yield band, (first + int(at[0]), rows.good_rows(at))

    def map_duplicates(found: pa.Table) -> Iterator[tuple[int, Any]]:
        for band, at in split_by_band(found["number"].to_numpy(), bands, span):
            yield band, found.take(at)

    def reduce(pieces: Iterable[Any]) -> Iterator[Marked]:
        pieces = list(pieces)
        none = pa.schema({"number": pa.int64(), _ADDED[0]: key_type, _ADDED[1]: pa.float64()})
        tables = [none.empty_table(), *(it for it in pieces if isinstance(it, pa.Table))]
        found = pa.concat_tables(tables).sort_by("number")
        for first, rows in sorted(
            (it for it in pieces if isinstance(it, tuple)), key=lambda it: it[0]
        ):
            at = locate(first + np.arange(len(rows)), found["number"].to_numpy())
            if drop:
                yield rows.good_rows(np.flatnonzero(at < 0)), []
            else:
                added = found.take(pa.array(at, mask=at < 0))
                yield rows, [added[name].combine_chunks() for name in _ADDED]

    mapped = table.carried_rows().flatMap(map_rows) + duplicates.flatMap(map_duplicates)
    return shuffle(mapped, bands).mapPartitions(reduce).filter(lambda it: len(it[0]) > 0)


def marked_frame(
    job: Job, table: RecordTable, marked: RDD[Marked], drop: bool = False
) -> DataFrame:
    from pyspark.sql import functions as F
    from pyspark.sql.types import DoubleType, LongType, StringType, StructField, StructType

    source = table.columns.table
    assert isinstance(source, FrameTable)
    types = LongType() if table.key_type == pa.int64() else StringType(), DoubleType()
    added = [] if drop else [*map(StructField, free_names(_ADDED, source.names), types)]
    fields, width = [*source.fields, *added], len(source.fields)
    schema = StructType(
        [StructField(f"c{i}", f.dataType, True, f.metadata) for i, f in enumerate(fields)]
    )

    def as_table(it: Marked) -> pa.Table:
        assert it[0].batch is not None
        return pa.table([*it[0].batch.columns[-width:], *it[1]], schema.names)

    frame = frame_of(source.session, marked.map(as_table), schema)
    if added:
        frame = frame.withColumn(f"c{width}", F.col(f"c{width}").cast(_own_type(table)))
    return frame.toDF(*(it.name for it in fields))


def write_marked(
    job: Job, table: RecordTable, marked: RDD[Marked], drop: bool, output: Output
) -> None:
    """labels/, or with `drop` kept/, in the input's format."""
    source, folder = table.columns.table, "kept/" if drop else "labels/"
    if isinstance(source, FrameTable):
        files = parts.write_frame(marked_frame(job, table, marked, drop), source.format, output)
        parts.add_parts(output, files, folder, f".{source.format}")
        return
    taken = source.taken_names(range(len(source.columns)), table.pieces.report)
    names = [] if drop else free_names(_ADDED, taken)
    writer: LineWriter = _Unchanged() if drop else RowNumbers.of(table.pieces.report, names)
    if source.carries_columns:
        writer = source.line_writer(range(len(source.columns)), names)
    texts = marked.mapPartitionsWithIndex(_as_parts(writer, source.marks))
    files = parts.write_named_texts(
        job.spark, texts, output, writer.newline.encode(writer.encoding)
    )
    parts.add_parts(output, files, folder, writer.suffix)


def _as_parts(
    writer: LineWriter, marks: dict[int, str]
) -> Callable[[int, Iterable[Marked]], Iterator[tuple[str, bytes]]]:
    """A band is one part, unless the files in it differ in their decimal mark."""

    def texts(band: int, marked: Iterable[Marked]) -> Iterator[tuple[str, bytes]]:
        runs = itertools.groupby(marked, lambda it: marks.get(it[0].split[0]))
        for number, (_, run) in enumerate(runs):
            for at, (rows, added) in enumerate(run):
                yield f"{band}-{number}", encoded_lines(writer, rows, added, is_first=not at)

    return texts


@dataclass
class _Unchanged:
    suffix: str = ".libsvm"
    encoding: str = "utf-8"
    newline: str = "\n"
    header: str | None = None

    def lines(self, rows: Rows, *added: pa.Array) -> pa.Array:
        return rows.good_lines()
