"""Parquet: read through Spark, with the types that Spark lacks mended; written through Arrow."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.parquet as pq

from mapmath.data.matrix import TiledMatrix, tile_bytes, with_whole_rows
from mapmath.data.tile import Tile
from mapmath.errors import InputError, listing, quoted
from mapmath.io import parts
from mapmath.io.formats import parquet_types as types
from mapmath.io.formats.base import Format, Preview
from mapmath.io.listing import Input, InputFile
from mapmath.io.matrix import encode
from mapmath.io.matrix.wide import WideLayout
from mapmath.io.matrix.write import WriteOptions, counted_tiles
from mapmath.io.output import Output
from mapmath.io.table.chunks import metadata_name, of_file, reading_session
from mapmath.io.table.columnar import Part, escaped, load_files
from mapmath.io.table.columns import DURATIONS
from mapmath.io.table.frame import FrameTable
from mapmath.io.table.names import UNNAMED_INDEX
from mapmath.spark.job import Job
from mapmath.spark.scoped import tune

if TYPE_CHECKING:
    from pyspark import RDD
    from pyspark.sql import DataFrame, SparkSession

_MOST_FOOTERS = 1000  # that are compared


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
    first = types.read_schema(source.files[0])
    halves = [field.name for field in first if types.is_half(field.type)]
    if halves and session.version.startswith("3."):
        raise InputError(
            f"{source}: column {quoted(halves[0])} is float16, which Spark reads from version 4. "
            "Write it as float32."
        )
    subsets = _as_one_part(session, source, first) or _parts_by_schema(session, source)
    subsets = _with_range_index(subsets, source, first)
    table = FrameTable(subsets, source, options, "parquet", halves)
    indexes = (first.pandas_metadata or {}).get("index_columns", [])
    index = [it if isinstance(it, str) else it["name"] or UNNAMED_INDEX for it in indexes]
    if any(table.assembled_from(at) for at in range(len(table.columns))):
        _check_vector_names(source, first)
    table.range_index = _range_index(source, first)
    times, durations = types.times_as_integers(first), types.durations(first)
    nulls = [field.name for field in first if field.type == pa.null() and len(subsets) == 1]
    table.successions = _successions(table, source, first)
    for at, column in enumerate(table.columns):
        kind = "other" if column.name in times else "empty" if column.name in nulls else column.kind
        role = "index" if column.name in index else column.role
        doubt = DURATIONS if column.name in durations else column.doubt
        table.units[at] = durations.get(column.name, "")
        table.columns[at] = column._replace(kind=kind, role=role, doubt=doubt)
    return table


def _successions(table: FrameTable, source: Input, first: pa.Schema) -> list[tuple[int, int]]:
    """The columns that the last file lacks, each with those that the first one lacks."""
    own = {it.name: at for at, it in enumerate(table.columns) if not it.role}
    new = [at for name, at in own.items() if name not in first.names]
    last = types.read_schema(source.files[-1]).names if new and source.files[1:] else own
    gone = [at for name, at in own.items() if name in first.names and name not in last]
    return [*itertools.product(gone, new)]


def _check_vector_names(source: Input, first: pa.Schema) -> None:
    """Spark gives all files the first one's names. A write has its own folder, or its own UUID."""
    writes = {re.sub(r"/part-[0-9]+", "/", it.path.uri): it for it in source.files[1:]}
    expected = types.vector_names(first)
    for file in [*writes.values()][:: len(writes) // _MOST_FOOTERS + 1]:
        for name, own in types.vector_names(types.read_schema(file)).items():
            if own != expected.get(name, own):
                raise InputError(
                    f"The vectors in column {quoted(name)} hold {listing(own)} in {file.path}, and "
                    f"{listing(expected[name])} in {source.files[0].path}. Assemble them alike."
                )


def _ranges(schema: pa.Schema) -> dict[str | None, range]:
    """pandas stores an index like 101, 102, 103 only as its name, its ends and its step."""
    indexes = (schema.pandas_metadata or {}).get("index_columns", [])
    described = [it for it in indexes if isinstance(it, dict)]
    return {it["name"]: range(it["start"], it["stop"], it["step"]) for it in described}


def _range_index(source: Input, first: pa.Schema) -> range | None:
    """pandas' unnamed index of evenly spaced numbers, if it runs on from one file to the next."""

    if not (start := _ranges(first).get(None)) or len(source.files) == 1:
        return start
    second, last = (_ranges(types.read_schema(source.files[at])).get(None) for at in (1, -1))
    runs_on = second and last and second.start == start[-1] + start.step
    return range(start.start, last.stop, start.step) if runs_on and last else None


def _part(frame: DataFrame, schema: pa.Schema, nulls: Sequence[str] = ()) -> Part:
    mends = {field.name: mend for field in schema if (mend := types.mend(field.type))}
    casts = {name: it.cast for name, it in mends.items()} | dict.fromkeys(nulls, "null")
    return Part(frame, casts, [name for name, it in mends.items() if it.nanos])


def _as_one_part(session: SparkSession, source: Input, first: pa.Schema) -> list[Part]:
    """The files under one schema that Spark infers; nothing if it cannot."""
    # Spark infers a schema in spite of nanoseconds, but of no other type that it lacks.
    # Durations it would take for integers, whatever their unit.
    is_inferred = all(pa.types.is_timestamp(it.type) for it in first if types.mend(it.type))
    if is_inferred and not types.durations(first):
        with suppress(InputError):
            return [_part(load_files(session, source, "parquet"), first)]
    return []


def _parts_by_schema(session: SparkSession, source: Input) -> list[Part]:
    """Files that were written one by one may differ: int here and float there, or all null."""
    groups: dict[pa.Schema, list[InputFile]] = {}
    for file in source.files:
        groups.setdefault(types.read_schema(file).remove_metadata(), []).append(file)
    typed: dict[str, tuple[pa.DataType, InputFile]] = {}  # each column's first type, and where
    for schema, files in groups.items():
        for field in (field for field in schema if field.type != pa.null()):
            type, file = typed.setdefault(field.name, (field.type, files[0]))
            if _family(type) != _family(field.type):
                raise InputError(
                    f"Column {quoted(field.name)} is {type} in {file.path}, and {field.type} in "
                    f"{files[0].path}. Write the files with one type."
                )
    floats = {it.name for schema in groups for it in schema if pa.types.is_floating(it.type)}
    subsets = []
    for schema, files in groups.items():
        nulls = [it.name for it in schema if it.type == pa.null() and it.name in typed]
        frame = load_files(session, source, "parquet", types.spark_schema(schema, files[0]), files)
        part = _part(frame, schema, nulls)
        widened = [it.name for it in schema if pa.types.is_integer(it.type) and it.name in floats]
        _check_exact(frame, widened, files[0])
        subsets.append(part._replace(casts={**part.casts, **dict.fromkeys(widened, "double({})")}))
    return subsets


def _check_exact(frame: DataFrame, columns: list[str], file: InputFile) -> None:
    """Refuse integers that would change as floats, as long ids do."""
    vast = (f"{escaped(name)} not between {-(2**53)} and {2**53}" for name in columns)
    if columns and frame.where(" or ".join(vast)).select().take(1):
        raise InputError(
            f"Some files have floats in {listing(columns)}, which cannot hold the long integers in "
            f"files like {file.path}. Write the files with one type."
        )


def _family(type: pa.DataType) -> object:
    """Types of one family go into one column without loss."""
    if pa.types.is_dictionary(type):
        return _family(type.value_type)
    if pa.types.is_timestamp(type):
        return "time", type.tz is None
    if pa.types.is_integer(type) or type in (pa.float32(), pa.float64()):
        return "number"
    return pa.string() if type == pa.large_string() else type


def _with_range_index(subsets: list[Part], source: Input, first: pa.Schema) -> list[Part]:
    """With a column for a range that has a name or is not 0, 1, 2. Each file has its own start."""
    from pyspark.sql import functions as F

    key, index = next(iter(_ranges(first).items()), (None, range(0)))
    name = key if index == range(len(index)) else key or UNNAMED_INDEX
    if not isinstance(name, str) or name in subsets[0].frame.columns:
        return subsets
    ranges = [_ranges(types.read_schema(file)).get(key) for file in source.files]
    if source.files[0].partition and len(set(ranges)) < len(ranges):
        return subsets  # pandas has copied the range of the whole table into each partition
    steps = [[it.start, it.step] if it else None for it in ranges]

    def numbered(frame: DataFrame) -> DataFrame:
        own = of_file(source, steps, "array<long>", metadata := metadata_name(frame.columns))
        return frame.withColumn(name, own[0] + own[1] * F.col(f"{metadata}.row_index"))

    return [it._replace(frame=numbered(it.frame)) for it in subsets]


def write(job: Job, matrix: TiledMatrix, options: WriteOptions, output: Output) -> None:
    if options.layout:
        _write_wide(job, matrix, options.layout, output)
        return
    as_vectors = options.vectors and matrix.full and matrix.cols.kind != "name"
    as_vectors &= options.keep_zeros or matrix.cols.extent is not None
    matrix = with_whole_rows(job, matrix) if as_vectors else matrix
    row, col, value = encode.arrow_types(matrix)
    rest = {"values": pa.list_(value)} if as_vectors else {"col": col, "value": value}
    schema, zeros = pa.schema({"row": row, **rest}), matrix.lists_zeros
    cells = tile_bytes(job.resources) // 64

    def batches(tile: Tile) -> Iterator[pa.RecordBatch]:
        runs = (
            encode.runs_of_vectors(tile, cells)
            if as_vectors
            else encode.runs_of_cells(tile, cells, zeros)
        )
        return (pa.record_batch([*map(pa.array, run)], schema.names).cast(schema) for run in runs)

    write_batches(job, counted_tiles(job, matrix).flatMap(batches), schema, output)


def _write_wide(job: Job, matrix: TiledMatrix, layout: WideLayout, output: Output) -> None:
    row, _, value = encode.arrow_types(matrix)
    has_keys, cells = layout.rows is not None, tile_bytes(job.resources) // 16
    schema = pa.schema(
        zip(layout.header, [row] * has_keys + [value] * len(layout.cols), strict=True)
    )

    def batches(tile: Tile) -> Iterator[pa.RecordBatch]:
        for keys, values in layout.strips(tile, cells):
            yield pa.record_batch([keys] * has_keys + [*values.T], schema.names).cast(schema)

    write_batches(job, counted_tiles(job, matrix).flatMap(batches), schema, output)


def write_batches(
    job: Job, batches: RDD[pa.RecordBatch], schema: pa.Schema, output: Output
) -> None:
    """Arrow encodes the files, over twice as fast as Spark would."""
    file_bytes = tile_bytes(job.resources)
    # fastparquet misreads delta-packed int64, and lists in version 2 pages. Floats hardly compress.
    encoding = {
        "data_page_version": "1.0",
        "use_dictionary": [field.name for field in schema if field.type == pa.string()],
        "compression": {it.name: "snappy" for it in schema if it.type in (pa.string(), pa.int64())},
    }

    def files(index: int, partition: Iterable[pa.RecordBatch]) -> Iterator[memoryview]:
        waiting = iter(partition)
        batch, owed = next(waiting, None), index == 0  # even an empty result has its schema
        while batch is not None or owed:
            sink, owed = pa.BufferOutputStream(), False
            with pq.ParquetWriter(sink, schema, **encoding) as writer:
                while batch is not None and sink.tell() < file_bytes:
                    writer.write_batch(batch)
                    batch = next(waiting, None)
            yield memoryview(sink.getvalue())

    encoded = batches.mapPartitionsWithIndex(files)
    parts.add_parts(output, parts.write_files(job.spark, encoded, output), "", ".parquet")


FORMAT = Format("parquet", recognizes, open_table, writers={"parquet": write})
