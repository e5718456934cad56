"""Parquet and ORC files as a DataFrame."""

from __future__ import annotations

import functools
import pickle
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa

from mapmath.errors import InputError
from mapmath.io.listing import Input, InputFile
from mapmath.io.table import chunks
from mapmath.spark.failures import explain
from mapmath.spark.internals import rdd_frame

if TYPE_CHECKING:
    from pyspark import RDD
    from pyspark.sql import DataFrame, SparkSession
    from pyspark.sql.types import StructType


def load_files(
    session: SparkSession,
    source: Input,
    format: str,
    schema: StructType | None = None,
    files: Sequence[InputFile] = (),
) -> DataFrame:
    """All the input's files, or some, as one DataFrame, with their Hive columns as written."""
    paths = [file.pattern for file in files or source.files]
    reader = session.read.format(format).options(recursiveFileLookup=True, mergeSchema=True)
    try:
        frame = (reader if schema is None else reader.schema(schema)).load(paths)
    except Exception as error:
        cause = str(explain(str(error))).removeprefix("Spark failed: ").partition(" SQLSTATE")[0]
        name = {"parquet": "Parquet"}.get(format, format.upper())
        raise InputError(f"Spark cannot read {source} as one {name} table: {cause}") from None
    schema = frame.schema
    if not (hive := [name for name in source.files[0].partition if name not in schema.names]):
        return frame
    if any("=/" in file.path.uri for file in source.files):  # Spark refuses an empty value
        metadata = chunks.metadata_name(schema.names)
        for name in hive:
            own = [file.partition[name] or None for file in source.files]
            frame = frame.withColumn(name, chunks.of_file(source, own, "string", metadata))
        return frame
    for name in hive:  # left to itself, Spark would make 7 of shop=007
        values = {file.partition[name] for file in source.files}
        plain = all(re.fullmatch("0|[1-9][0-9]{0,8}", value) for value in values)
        schema = schema.add(name, "integer" if plain else "string")
    base = source.files[0].path.parent
    while "=" in base.name:
        base = base.parent
    frame = session.read.format(format).schema(schema).option("basePath", base.uri).load(paths)
    for name in hive:
        frame = _with_utf8_escapes(frame, name, {file.partition[name] for file in source.files})
    return frame


def _with_utf8_escapes(frame: DataFrame, name: str, values: set[str]) -> DataFrame:
    """pandas and DuckDB write city=Z%C3%BCrich, where Spark takes each byte for a character."""
    from pyspark.sql import functions as F

    meant = {it.encode().decode("latin-1"): it for it in values if not it.isascii()}
    if not (pairs := [F.lit(it) for pair in meant.items() if pair[0] not in values for it in pair]):
        return frame
    column = F.col(escaped(name))
    return frame.withColumn(name, F.coalesce(F.create_map(*pairs)[column], column))


def escaped(name: str) -> str:
    """A column's name as SQL."""
    return "`" + name.replace("`", "``") + "`"


class Part(NamedTuple):
    """Some files of a table that have the same schema."""

    frame: DataFrame
    casts: Mapping[str, str] = {}  # SQL for some columns, with {} for the column
    nanos: Sequence[str] = ()  # those that are stored as nanoseconds


def by_position(parts: Sequence[Part], source: Input | None) -> tuple[DataFrame, list[str]]:
    """All the parts as one frame of `file`, `start`, `c0`, `c1`, ...; and those columns' names.

    Columns go by position from here on, as names may repeat, or hold dots and backticks. The
    nanoseconds that Spark's times have no room for come at the end, as `n0`, `n1`, ...
    """
    names = [*parts[0].frame.columns]
    names += dict.fromkeys(it for part in parts for it in part.frame.columns if it not in names)
    frames, lossy = [], {name for part in parts for name in part.nanos}
    for frame, casts, nanos in parts:
        own = (
            range(len(frame.columns))
            if frame is parts[0].frame
            else map(names.index, frame.columns)
        )
        aliases = [f"c{i}" for i in own]
        position = chunks.position(source, chunks.metadata_name(frame.columns))
        frame = frame.select(*position, "*").toDF("file", "start", *aliases)
        if casts or len(parts) > 1:
            sql = [("c", i, casts.get(name, "{}")) for i, name in enumerate(names)]
            sql += [
                ("n", i, "pmod({}, 1000)" if name in nanos else "0")
                for i, name in enumerate(names)
                if name in lossy
            ]
            columns = (
                f"{it.replace('{}', f'c{i}') if f'c{i}' in aliases else 'null'} as {kind}{i}"
                for kind, i, it in sql
            )
            frame = frame.selectExpr("file", "start", *columns)
        frames.append(frame)
    return functools.reduce(lambda above, below: above.union(below), frames), names


def frame_of(spark: SparkSession, tables: RDD[pa.Table], schema: StructType | str) -> DataFrame:
    """Arrow tables as a DataFrame. They cross the JVM as bytes, not value by value."""

    def unpacked(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for packed in (it for batch in batches for it in batch.column(0)):
            yield from pickle.loads(packed.as_buffer()).to_batches()

    packed = tables.map(lambda table: (pickle.dumps(table),))
    return rdd_frame(spark, packed, "arrow binary").mapInArrow(unpacked, schema)
