"""Part files, written by Spark's own writers and named in order."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import pyarrow as pa

from mapmath.io.listing import natural
from mapmath.io.output import Output
from mapmath.spark.internals import rdd_frame
from mapmath.spark.paths import Path
from mapmath.spark.scoped import private_session

if TYPE_CHECKING:
    from pyspark import RDD
    from pyspark.sql import DataFrame, SparkSession

TEXT_SCHEMA = "part string, text binary, place array<long>"
# Spark would sort the text by part, to no end: each part arrives in one run, and in order.
WRITER_SETTINGS = {
    "spark.sql.maxConcurrentOutputFileWriters": 100_000,
    "spark.sql.optimizer.plannedWrite.enabled": "false",
}


def text_batch(split: tuple[int, int], text: bytes, place: Sequence[int] = (0,)) -> pa.RecordBatch:
    """A row of TEXT_SCHEMA, for the part that belongs to a split. `place` sorts within the part."""
    return pa.record_batch([[f"{split[0]}-{split[1]}"], [text], [place]], ["part", "text", "place"])


def write_text(frame: DataFrame, output: Output, newline: bytes = b"\n") -> list[Path]:
    """Write one file for each `part`, in natural order. A `text` is lines, less the last newline.

    The frame's session has WRITER_SETTINGS.
    """
    folder = output.scratch()
    writer = frame.select("part", frame["text"].cast("string")).write.partitionBy("part")
    writer = writer.options(**folder.writer_options())
    # Latin-1 maps bytes to characters one to one, so any encoding's newline passes.
    writer.option("encoding", "ISO-8859-1").text(folder.uri, "none", newline.decode("latin-1"))
    return written(folder)


def write_texts(spark: SparkSession, texts: RDD[bytes], output: Output) -> list[Path]:
    """One file for each partition that has any text."""

    def with_part(index: int, partition: Iterable[bytes]) -> Iterator[tuple[str, bytes]]:
        return ((str(index), text) for text in partition)

    return write_named_texts(spark, texts.mapPartitionsWithIndex(with_part), output)


def write_named_texts(
    spark: SparkSession, texts: RDD[tuple[str, bytes]], output: Output, newline: bytes = b"\n"
) -> list[Path]:
    """As `write_text`, for records of (part, text)."""
    session = private_session(spark, WRITER_SETTINGS)
    frame = rdd_frame(session, texts, "part string, text binary")
    return write_text(frame, output, newline)


def write_files(spark: SparkSession, files: RDD[memoryview], output: Output) -> list[Path]:
    """Store finished Parquet files, with the cluster's credentials and commit protocol.

    Spark has no writer for plain bytes. So each file goes to the text writer as a line of its
    own, and the "1" of Parquet's closing "PAR1" as the line's end.
    """
    folder = output.scratch()
    records = files.map(lambda file: (bytes(file[:-1]),))
    lines = rdd_frame(spark, records, "value binary")
    writer = lines.selectExpr("string(value)").write.options(
        maxRecordsPerFile=1, **folder.writer_options()
    )
    writer.text(folder.uri, compression="none", lineSep="1")
    return written(folder)


def write_frame(frame: DataFrame, format: str, output: Output) -> list[Path]:
    folder = output.scratch()
    frame.write.format(format).options(**folder.writer_options()).save(folder.uri)
    return written(folder)


def written(folder: Path) -> list[Path]:
    files = [entry.path for entry in folder.walk() if not entry.is_folder]
    parts = [
        file
        for file in files
        if file.name.startswith("part-") and "/_temporary/" not in file.uri.removeprefix(folder.uri)
    ]
    return sorted(parts, key=lambda file: natural(file.uri))


def add_parts(output: Output, files: list[Path], prefix: str, suffix: str) -> None:
    digits = max(5, len(str(len(files))))
    for number, file in enumerate(files):
        output.add(f"{prefix}part-{number:0{digits}d}{suffix}", file)
