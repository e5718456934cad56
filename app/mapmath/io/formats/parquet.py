"""Parquet: read through Spark, with the types that Spark lacks mended; written through Arrow."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from mapmath.data.matrix import TiledMatrix, band_count, repartition_by_range, tile_bytes
from mapmath.data.tile import Tile
from mapmath.errors import InputError, quoted
from mapmath.io import parts
from mapmath.io.formats.base import Format, Preview
from mapmath.io.listing import Input, InputFile
from mapmath.io.matrix import encode
from mapmath.io.matrix.write import WriteOptions, counted_tiles
from mapmath.io.output import Output
from mapmath.io.table.chunks import reading_session
from mapmath.io.table.frame import FrameTable, load_files
from mapmath.spark.job import Job
from mapmath.spark.scoped import tune

if TYPE_CHECKING:
    from pyspark.sql.types import StructType

_UUID = "regexp_replace(lower(hex({})), '(.{8})(.{4})(.{4})(.{4})', '$1-$2-$3-$4-')"
_MICROSECONDS = {"ms": "bigint({}) * 1000", "us": "{}", "ns": "{} div 1000"}


class _Mend(NamedTuple):
    """How to read a type that Spark lacks."""

    stored: pa.DataType  # what Spark is told that it is
    cast: str = "{}"  # SQL that makes the values of that


def _mend(type: pa.DataType) -> _Mend | None:
    if pa.types.is_timestamp(type) and type.unit == "ns":  # as pandas writes them
        zoned = "timestamp_micros({} div 1000)"
        return _Mend(pa.int64(), zoned if type.tz else f"cast({zoned} as timestamp_ntz)")
    if pa.types.is_time(type):
        moment = f"timestamp_micros({_MICROSECONDS[type.unit]})"
        stored = pa.int32() if type.unit == "ms" else pa.int64()
        return _Mend(stored, f"replace(date_format({moment}, 'HH:mm:ss.SSSSSS'), '.000000', '')")
    if getattr(type, "extension_name", None) == "arrow.uuid":
        return _Mend(pa.binary(), _UUID)
    if _is_half(type):
        return _Mend(pa.binary() if type == pa.float16() else pa.list_(pa.binary()))
    return None


def _is_half(type: pa.DataType) -> bool:
    return getattr(type, "value_type", type) == pa.float16()


def recognizes(preview: Preview) -> bool:
    return preview.begins_as_binary(b"PAR1", ".parq")


def open_table(job: Job, preview: Preview) -> FrameTable:
    source, options = preview.source, preview.options
    session = reading_session(job, source, options.partitions)
    session.conf.set("spark.sql.legacy.parquet.nanosAsLong", "true")
    tuning = {
        "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
        "spark.sql.parquet.columnarReaderBatchSize": 1024,  # of rows that may be long vectors
    }
    tune(session, tuning)
    first = _schema(source.files[0])
    mends = {field.name: mend for field in first if (mend := _mend(field.type))}
    # Spark infers a schema in spite of nanoseconds, but of no other type that it lacks.
    inferable = all(pa.types.is_timestamp(first.field(name).type) for name in mends)
    frame = load_files(session, source, "parquet", None if inferable else _spark_schema(source))
    casts = {name: mend.cast for name, mend in mends.items()}
    halves = [field.name for field in first if _is_half(field.type)]
    table = FrameTable(frame, source, options, "parquet", casts, halves)
    index = (first.pandas_metadata or {}).get("index_columns", [])
    table.columns = [it._replace(role="index") if it.name in index else it for it in table.columns]
    return table


def _schema(file: InputFile) -> pa.Schema:
    """The types as Parquet stores them, from the file's footer."""
    ending = file.readable.read_at(max(file.size - 8, 0), 8)
    length = int.from_bytes(ending[:4], "little") + 8
    try:
        footer = (
            file.readable.read_at(max(file.size - length, 0), length) if b"PAR" in ending else b""
        )
        metadata = pq.read_metadata(pa.BufferReader(b"PAR1" + footer))
    except (pa.ArrowException, OSError):
        raise InputError(
            f"Spark cannot read {file.path} as one Parquet table: it is cut short or damaged."
        ) from None
    for i in range(metadata.num_columns if metadata.num_row_groups else 0):
        column = metadata.row_group(0).column(i)
        if column.compression in ("BROTLI", "LZO"):
            raise InputError(
                f"{file.path}: column {quoted(column.path_in_schema)} is compressed with "
                f"{column.compression}, which Spark lacks. Write the file with snappy or zstd."
            )
    schema = metadata.schema.to_arrow_schema()
    for i in range(metadata.num_columns):
        column, at = (
            metadata.schema.column(i),
            schema.get_field_index(metadata.schema.column(i).path),
        )
        if at >= 0 and column.logical_type.type == "UUID":
            schema = schema.set(at, schema.field(at).with_type(pa.uuid()))
        if at >= 0 and column.physical_type == "INT96":  # Spark's own timestamps
            schema = schema.set(at, schema.field(at).with_type(pa.timestamp("us", "UTC")))
    return schema


def _spark_schema(source: Input) -> StructType:
    """All the files' columns, with those that Spark lacks as what they are stored as."""
    from pyspark.sql.pandas.types import from_arrow_type
    from pyspark.sql.types import StructType

    fields = {field.name: field for file in source.files for field in _schema(file)}
    schema = StructType()
    for name, field in fields.items():
        stored = mend.stored if (mend := _mend(field.type)) else _as_spark_reads(field.type)
        try:
            schema.add(name, from_arrow_type(stored, prefer_timestamp_ntz=True))
        except TypeError:
            raise InputError(
                f"{source}: column {quoted(name)} is {field.type}, which Spark cannot read. "
                "Write the file without it, or with that column as text."
            ) from None
    return schema


def _as_spark_reads(type: pa.DataType) -> pa.DataType:
    if pa.types.is_unsigned_integer(type):
        return {8: pa.int16(), 16: pa.int32(), 32: pa.int64()}.get(
            type.bit_width, pa.decimal128(20)
        )
    if pa.types.is_dictionary(type):
        return _as_spark_reads(type.value_type)
    if hasattr(type, "value_field"):  # any kind of list
        return pa.list_(_as_spark_reads(type.value_type))
    if pa.types.is_duration(type):
        return pa.int64()
    same = {pa.large_string(): pa.string(), pa.large_binary(): pa.binary(), pa.null(): pa.int32()}
    return next((ours for theirs, ours in same.items() if type == theirs), type)


def write(job: Job, matrix: TiledMatrix, options: WriteOptions, output: Output) -> None:
    """Arrow encodes whole files several times faster than Spark would, and Spark stores them."""
    as_vectors = options.vectors and matrix.full and matrix.cols.names is None
    as_vectors &= options.keep_zeros or matrix.cols.extent is not None
    if as_vectors and not matrix.whole_rows:
        matrix = matrix.cached(job)
        bounds = matrix.stats.rows.bounds(band_count(matrix.stats.nbytes, job.resources))
        matrix = replace(matrix, tiles=repartition_by_range(matrix.tiles, bounds))
    row, col, value = encode.arrow_types(matrix)
    rest = {"values": pa.list_(value)} if as_vectors else {"col": col, "value": value}
    schema, zeros, file_bytes = (
        pa.schema({"row": row, **rest}),
        matrix.lists_zeros,
        tile_bytes(job.resources),
    )
    # fastparquet misreads delta-packed int64, and lists in version 2 pages. Floats hardly compress.
    encoding = {
        "data_page_version": "1.0",
        "use_dictionary": [field.name for field in schema if field.type == pa.string()],
        "compression": {it.name: "snappy" for it in schema if it.type in (pa.string(), pa.int64())},
    }

    def batches(tile: Tile) -> Iterator[pa.RecordBatch]:
        cells = file_bytes // 64
        runs = (
            encode.runs_of_vectors(tile, cells)
            if as_vectors
            else encode.runs_of_cells(tile, cells, zeros)
        )
        return (pa.record_batch([*map(pa.array, run)], schema.names).cast(schema) for run in runs)

    def files(index: int, tiles: Iterable[Tile]) -> Iterator[memoryview]:
        waiting = itertools.chain.from_iterable(map(batches, tiles))
        batch, owed = next(waiting, None), index == 0  # even an empty result has its schema
        while batch is not None or owed:
            sink, owed = pa.BufferOutputStream(), False
            with pq.ParquetWriter(sink, schema, **encoding) as writer:
                while batch is not None and sink.tell() < file_bytes:
                    writer.write_batch(batch)
                    batch = next(waiting, None)
            yield memoryview(sink.getvalue())

    encoded = counted_tiles(job, matrix).mapPartitionsWithIndex(files)
    parts.add_parts(output, parts.write_files(job.spark, encoded, output), "", ".parquet")


FORMAT = Format("parquet", recognizes, open_table, writers={"parquet": write})
