"""A text table: Spark splits it into lines, and Arrow makes columns of them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapmath.formats import chunks, fields, numbers
from mapmath.formats.chunks import Chunk, Chunker, mask
from mapmath.formats.dialect import Dialect, TextOptions, is_noise
from mapmath.formats.head import Head, read_head
from mapmath.formats.lines import data_lines
from mapmath.formats.sniff import sniff
from mapmath.formats.table import Column, Decode, Rows, Table, Want
from mapmath.runtime.errors import InputError, counted, quoted
from mapmath.runtime.inputs import Input
from mapmath.runtime.scoped import private_session

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession


class TextTable(Table):
    unit = "line"

    def __init__(
        self,
        spark: SparkSession,
        source: Input,
        head: Head,
        dialect: Dialect,
        columns: list[Column],
        partitions: int | None = None,
    ) -> None:
        hive = [Column(name, "text", partition=True) for name in source.files[0].partition]
        self.source: Input = source
        self.dialect, self.columns = dialect, columns + hive
        self.named = dialect.header is not None
        self.splittable = not any(file.path.name.endswith(".gz") for file in source.files)
        # A header, and all above it, must lie in the first split of its file.
        above = head.lines[: head.lines.index(dialect.header) + 1] if dialect.header else []
        least = len("\r\n".join(above).encode(dialect.encoding, "replace")) + 4
        least += 1 << 16 if above and len(source.files) > 1 else 0
        split = chunks.split_bytes(source, spark.sparkContext.defaultParallelism, partitions)
        line_bytes = max(map(len, head.lines[-20:])) + 16
        settings = chunks.reader_settings(max(split, least)) | chunks.batch_settings(line_bytes)
        self.spark = private_session(spark, settings)

    @classmethod
    def sniffed(
        cls, spark: SparkSession, source: Input, options: TextOptions, partitions: int | None = None
    ) -> TextTable:
        head = read_head(source, options.encoding, is_noise)
        dialect, columns = sniff(head, options)
        lone_line = sum(not is_noise(line) for line in head.lines) == 1
        if lone_line and not any(column.numeric for column in columns):
            raise InputError(f"{source} is empty: it has a header, and no rows of data.")
        if source.is_labels and dialect.header is None:
            columns[-2:] = Column("cluster", "integer"), Column("distance", "float")
        return cls(spark, source, head, dialect, columns, partitions)

    def scan(self, wants: Sequence[Want], most_rows: int = 1 << 30) -> tuple[DataFrame, Decode]:
        reader = self.spark.read.option("recursiveFileLookup", "true")  # no partition inference
        if (newline := "\n".encode(self.dialect.encoding)) != b"\n":
            reader = reader.options(encoding="ISO-8859-1", lineSep=newline.decode("latin-1"))
        lines = reader.format("text").load([file.pattern for file in self.source.files])
        frame = lines.select(*chunks.position(self.source), lines["value"].cast("binary"))
        chunker = Chunker(self.source, most_rows)
        hive = [list(file.partition.values()) for file in self.source.files]
        decoder = TextDecoder(self.dialect, self.columns, wants, hive)

        def decode(batches: Iterable[pa.RecordBatch]) -> Iterator[Rows]:
            return map(decoder, chunker(batches))

        return frame, decode


@dataclass(frozen=True)
class TextDecoder:
    dialect: Dialect
    columns: Sequence[Column]
    wants: Sequence[Want]
    hive: Sequence[Sequence[str]] = ((),)  # for each file, the values of its partition columns

    def __call__(self, chunk: Chunk) -> Rows:
        rows = data_lines(chunk, self.dialect)
        lines = fields.separated(rows.good_lines(), self.dialect)
        if (broken := fields.open_quotes(lines, self.dialect)).any():
            reason = "a quoted field has a line break in it. Take the break out, or use Parquet"
            rows.reject(broken, lambda _: reason, fatal=True)
            lines = lines.filter(pa.array(~broken))
        clean = fields.read_clean(lines, self.dialect, self.columns, self.wants)
        if clean is None:
            self._read_flawed(rows, fields.Fields.split(lines, self.dialect))
        else:
            rows.values = clean
        for i, want in enumerate(self.wants):
            if want.kind in ("key", "text"):
                self._check_keys(rows, i, want)
        return rows

    def _read_flawed(self, rows: Rows, split: fields.Fields) -> None:
        width = self.dialect.width
        widths = split.widths
        rows.reject(widths != width, lambda i: f"it has {counted(widths[i], 'field')}, not {width}")
        lines = rows.at
        for want in self.wants:
            text, count = self._texts(split, want, rows.chunk), len(want.columns)
            if len(rows.at) < len(lines):  # an earlier column has cost some rows
                text = _of_rows(text, lines.searchsorted(rows.at), count)
            if want.kind in ("key", "text"):
                rows.values.append(text)
            else:
                self._append_numbers(rows, want, text)

    def _texts(self, split: fields.Fields, want: Want, chunk: Chunk) -> pa.Array:
        width = self.dialect.width
        if max(want.columns) < width:
            return split.bare(want.columns)
        count = len(split.flat) // width
        values = self.hive[chunk.split[0]]
        columns = [
            split.bare([i]) if i < width else pa.repeat(values[i - width], count)
            for i in want.columns
        ]
        by_line = np.arange(count * len(columns)).reshape(len(columns), count).T.ravel()
        return pa.concat_arrays(columns).take(by_line)

    def _append_numbers(self, rows: Rows, want: Want, text: pa.Array) -> None:
        decimal, thousands, count = self.dialect.decimal, self.dialect.thousands, len(want.columns)
        values = numbers.to_floats(text, decimal, thousands).reshape(-1, count)

        def reason(row: int, flaws: np.ndarray, why: str | None = None) -> str:
            column = int(flaws[row].argmax())
            field = text[row * count + column].as_py()
            name = self.columns[want.columns[column]].name
            why = why or numbers.why_unreadable(field, decimal)
            return f"{quoted(field, 40)} in column {quoted(name, 40)} {why}"

        flaws = ~np.isfinite(values)
        good = np.flatnonzero(~flaws.any(axis=1))
        rows.reject(flaws.any(axis=1), lambda row: reason(row, flaws))
        rows.values.append(values[good])
        if fields.wants_integers(want, self.columns):
            try:
                exact = numbers.to_integers(_of_rows(text, good, count), decimal, thousands)
            except OverflowError:
                huge, why = np.abs(values) >= 2.0**63, "has over 64 bits. Pass --dtype float64"
                rows.reject(huge[good].any(axis=1), lambda i: reason(good[i], huge, why), True)
            else:
                rows.values[-1] = rows.values[-1] if exact is None else exact.reshape(-1, count)

    def _check_keys(self, rows: Rows, index: int, want: Want) -> None:
        name = quoted(self.columns[want.columns[0]].name)
        if self.dialect.padded:
            empty = mask(pc.equal(rows.values[index], ""))
            rows.reject(empty, lambda _: f"the key in column {name} is missing")
        if want.kind == "key":
            rows.values[index] = as_integers(rows.values[index])


def _of_rows(text: pa.Array, rows: np.ndarray, count: int) -> pa.Array:
    """Some rows of a flat array that has `count` fields a row."""
    return text.take((rows[:, None] * count + np.arange(count)).ravel())


def as_integers(keys: pa.Array) -> Any:
    """int64 if that loses nothing: 7 is a number, and 007 is not."""
    try:
        integers = keys.cast(pa.int64())
    except pa.ArrowInvalid:
        return keys
    return integers if integers.cast(pa.string()).equals(keys) else keys
