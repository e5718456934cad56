"""An input that is made of lines: Spark splits it, and tasks get its lines as text."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapmath import limits
from mapmath.io.listing import Input
from mapmath.io.options import ReadOptions
from mapmath.io.table import chunks
from mapmath.io.table.base import Reader, Table
from mapmath.io.table.chunks import Chunk
from mapmath.io.table.columns import Column, ColumnRequest
from mapmath.io.table.rows import Rows
from mapmath.io.text.head import Head, not_decodable
from mapmath.io.values.strings import finds, joined, layout
from mapmath.spark.job import Job
from mapmath.spark.scoped import tune

Parse = Callable[[Iterable[Rows]], Iterator[Rows]]
_PLAIN = np.array(
    [chr(byte).isalnum() or chr(byte) in "+-.{[" for byte in range(128)] + [False] * 128
)


class LineTable(Table):
    unit = "line"

    def __init__(
        self,
        job: Job,
        source: Input,
        head: Head,
        columns: list[Column],
        options: ReadOptions,
        top: int = 0,
    ) -> None:
        """`top` is the number of lines in the head that lie above the first row."""
        hive = [Column(name, "text", "partition") for name in source.files[0].partition]
        super().__init__(source, columns + hive, options)
        self.source: Input = source
        self.hive = [list(file.partition.values()) for file in source.files]
        self._job, self.head, self.top = job, head, max(top, options.skip or 0)

    @property
    def spans_lines(self) -> bool:
        """Whether a row may take several lines, so that one task must read a file whole."""
        return False

    @property
    def splittable(self) -> bool:  # type: ignore[override]
        compressed = any(file.path.name.endswith(".gz") for file in self.source.files)
        return not (compressed or self.spans_lines)

    @abstractmethod
    def parser(self, requests: Sequence[ColumnRequest]) -> Parse:
        """The function that skips, rejects or decodes each line of a partition's chunks."""

    def reader(self, requests: Sequence[ColumnRequest], most_rows: int) -> Reader:
        from pyspark.sql import functions as F

        head, source = self.head, self.source
        session = chunks.reading_session(
            self._job, source, self.options.partitions, self._least_split()
        )
        tune(session, chunks.batch_settings(max(map(len, head.lines[-20:])) + 16))
        reader = session.read.option("recursiveFileLookup", "true")  # no partition inference
        # Left to itself, Spark ends a line at CR too, and does not tell which ending it found.
        ending = "\r" if head.newline == "\r" else "\n"
        if self.spans_lines or ending.encode(head.encoding) != ending.encode():
            separator = ending.encode(head.encoding).decode("latin-1")
            reader = reader.options(encoding="ISO-8859-1", lineSep=separator)
        lines = reader.format("text").load([file.pattern for file in source.files])
        raw = lines["value"].cast("binary")
        # A line past the limit is cut short, so that it is refused before it fills the heap.
        bounded = F.when(F.length(raw) > limits.LINE_BYTES, raw.substr(1, limits.LINE_BYTES + 1))
        frame = lines.select(*chunks.position(source), bounded.otherwise(raw).alias("line"))
        chunker = chunks.Chunker(source, most_rows, self.top + 100)
        to_text = LineDecoder(head.encoding, self.options, keep_returns=self.spans_lines)
        parse = self.parser(requests)
        return Reader(frame, lambda batches: parse(map(to_text, chunker(batches))))

    def _least_split(self) -> int:
        """The bytes that a file's first split needs to hold all that lies above the rows."""
        if self.spans_lines:
            return max(file.size for file in self.source.files) + 1
        top = "\r\n".join(self.head.lines[: self.top]).encode(self.head.encoding)
        room_for_others = 1 << 16 if self.top and len(self.source.files) > 1 else 0
        return len(top) + self.head.skipped_bytes + room_for_others + 4


@dataclass(frozen=True)
class LineDecoder:
    """Turns a chunk's bytes into Rows of text, less the lines that --skip drops."""

    encoding: str
    options: ReadOptions
    keep_returns: bool = False  # a CR at a line's end may lie inside a quoted field

    def __call__(self, chunk: Chunk) -> Rows:
        raw = chunk.batch.column(0)
        rows, newline = Rows(chunk.split, chunk.first, len(raw)), "\n".encode(self.encoding)
        too_long = pc.binary_length(raw).to_numpy() > limits.LINE_BYTES
        if too_long.any():
            return _failed(
                rows, too_long, f"it is longer than {limits.in_bytes(limits.LINE_BYTES)}"
            )
        try:
            text = str(joined(raw, newline), self.encoding)
        except UnicodeDecodeError as error:
            ends = layout(raw)[0][1:] + len(newline) * (rows.at + 1)
            failing = rows.at == ends.searchsorted(error.start, side="right")
            return _failed(rows, failing, not_decodable(self.encoding, self.options))
        lines = raw.view(pa.string())
        if self.encoding != "utf-8":
            lines = pc.split_pattern(pa.array([text]), "\n", max_splits=len(raw) - 1).flatten()
            lines = lines if self.keep_returns else pc.utf8_rtrim(lines, "\r")
        if is_top(rows):
            lines = pa.concat_arrays([pc.utf8_ltrim(lines[:1], "\ufeff"), lines[1:]])
        rows.lines = lines
        if rows.split[1] == 0 and self.options.skip:
            rows.skip(rows.lines_before + rows.at < self.options.skip, "preamble")
        return rows


def _failed(rows: Rows, failing: np.ndarray, reason: str) -> Rows:
    """The chunk with a fault that ends the run, and with no row left to decode."""
    rows.reject(failing, lambda _: reason, fatal=True)
    rows.skip(np.ones(len(rows), bool), "unread")
    rows.lines = pa.nulls(rows.count, pa.string())
    return rows


def is_top(rows: Rows) -> bool:
    """Whether this is the first chunk of its file."""
    return rows.split[1] == rows.lines_before == 0


def unusual(rows: Rows, pattern: str) -> np.ndarray:
    """Which rows have the pattern. It must not be found where a letter or a number comes first."""
    starts, data = layout(lines := rows.good_lines())
    found = np.diff(starts) == 0
    if len(data):
        found |= ~_PLAIN[data.take(starts[:-1], mode="clip")]
    if found.any():
        found[found] = finds(lines.filter(found), pattern)
    return found


def skip_empty(rows: Rows) -> None:
    rows.skip(unusual(rows, r"^[\s\x1a]*$"), "empty")


def constants(values: Sequence[str], count: int) -> list[pa.Array]:
    """A file's Hive values, each as a column."""
    return [pa.repeat(value, count) for value in values]
