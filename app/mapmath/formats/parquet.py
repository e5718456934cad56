"""Parquet files as a table, with their Hive columns."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from mapmath.formats import chunks
from mapmath.formats.frames import FrameTable
from mapmath.runtime.errors import InputError, explain
from mapmath.runtime.inputs import Input
from mapmath.runtime.scoped import private_session

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_SETTINGS = {
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    "spark.sql.legacy.parquet.nanosAsLong": "true",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.caseSensitive": "true",
    "spark.sql.parquet.columnarReaderBatchSize": 1024,  # of rows that may be long vectors
}


def open_parquet(spark: SparkSession, source: Input, partitions: int | None = None) -> FrameTable:
    split = chunks.split_bytes(source, spark.sparkContext.defaultParallelism, partitions)
    session = private_session(spark, chunks.reader_settings(max(split, 1 << 12)) | _SETTINGS)
    paths = [file.pattern for file in source.files]
    try:
        frame = session.read.options(recursiveFileLookup=True, mergeSchema=True).parquet(*paths)
    except Exception as error:
        cause = str(explain(str(error))).removeprefix("Spark failed: ").partition(" SQLSTATE")[0]
        raise InputError(f"Spark cannot read {source} as one Parquet table: {cause}") from None
    schema = frame.schema
    if hive := [name for name in source.files[0].partition if name not in schema.names]:
        for name in hive:  # left to itself, Spark would make 7 of shop=007
            values = {file.partition[name] for file in source.files}
            plain = all(re.fullmatch("0|[1-9][0-9]{0,8}", value) for value in values)
            schema = schema.add(name, "integer" if plain else "string")
        base = source.files[0].path.parent
        while "=" in base.name:
            base = base.parent
        frame = session.read.schema(schema).option("basePath", base.uri).parquet(*paths)
    return FrameTable(frame, source, _nanosecond_casts(session, source))


def _nanosecond_casts(session: SparkSession, source: Input) -> dict[str, str]:
    """pandas writes timestamps in nanoseconds. Spark reads those as numbers, or not at all."""
    jvm: Any = session.sparkContext._jvm
    jsession: Any = session._jsparkSession
    footer = jvm.org.apache.parquet.hadoop.ParquetFileReader.readFooter(
        jsession.sessionState().newHadoopConf(),
        jvm.org.apache.hadoop.fs.Path(source.files[0].readable.uri),
    )
    schema = footer.getFileMetaData().getSchema().toString()
    found = re.findall(r"^  \w+ int64 (.*) \(TIMESTAMP\(NANOS,(\w+)\)\)", schema, re.MULTILINE)
    zoned = "timestamp_micros({} div 1000)"
    return {
        name: zoned if utc == "true" else f"cast({zoned} as timestamp_ntz)" for name, utc in found
    }
