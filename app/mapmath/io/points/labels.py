"""The input read once more, each row with its cluster and its distance: labels/ and examples/."""

from __future__ import annotations

import itertools
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from mapmath.data.points import Block, Split
from mapmath.errors import InputError, TaskInputError
from mapmath.io import parts
from mapmath.io.output import Output
from mapmath.io.points.members import Gatherer, Members, mixed_columns
from mapmath.io.points.read import PointSource
from mapmath.io.table.base import LineWriter, Reader, Table
from mapmath.io.table.columnar import frame_of
from mapmath.io.table.features import Features
from mapmath.io.table.frame import FrameTable
from mapmath.io.table.report import ReadReport, SplitCounts, bad_rows_of
from mapmath.io.table.rewriting import RowNumbers, encoded_lines, free_names
from mapmath.io.table.rows import Rows

if TYPE_CHECKING:
    from pyspark.sql import DataFrame
    from pyspark.sql.types import StructType

_MANY_SPLITS, _SMALL_SPLIT_BYTES, _PART_BYTES = 64, 1 << 20, 32 << 20

Label = Callable[[Block], tuple[np.ndarray, ...]]  # clusters, and perhaps distances


def kept_columns(table: Table, features: Features, keep: Sequence[str]) -> list[int]:
    """The input's columns that the labels carry. New labels take the place of earlier ones,
    unless those are in use."""
    if keep and not table.carries_columns:
        raise InputError(
            f"--keep: the labels of {table.format} input have row numbers, not columns."
        )
    chosen = dict.fromkeys(table.find_all(keep, "--keep"))
    earlier = {at for at, it in enumerate(table.columns) if it.role == "earlier label"}
    is_used = earlier & {*features.columns, *features.categories, features.weight}
    return [*chosen] or [at for at in range(len(table.columns)) if is_used or at not in earlier]


def labelled(reader: Reader, label: Label) -> Reader:
    """The same pass, whose rows have their labels for values."""

    def step(chunks: Iterable[Rows]) -> Iterator[Rows]:
        before: Counter[Split] = Counter()
        for rows in chunks:
            numbers = before[rows.split] + np.arange(len(rows))
            before[rows.split] += len(rows)
            rows.values = [*label(Block(rows.values[0], rows.values[1], rows.split, numbers))]
            yield rows

    return reader.through(step)


@dataclass
class LabelPass:
    """One pass that labels every row. If it `gathers`, it also finds the clusters' members."""

    source: PointSource
    report: ReadReport
    label: Label
    kept: list[int]
    gathers: bool = False
    mixes: bool = False  # among those, their mix of the carried categories

    def __post_init__(self) -> None:
        table, mixed = (
            self.source.table,
            mixed_columns(self.source, self.kept) if self.mixes else [],
        )
        self._names = free_names(("cluster", "distance"), table.taken_names(self.kept, self.report))
        reader = (
            self.source.reader(self.kept, again=True, extras=mixed).numbered().held_to(self.report)
        )
        self._reader = labelled(reader, self.label)
        if self.gathers:
            context = reader.frame.sparkSession.sparkContext
            self._gatherer = Gatherer(context, mixed, len(self.kept), self.report.rows_before())
            self._reader = self._reader.through(self._gatherer)

    @property
    def members(self) -> Members:
        """Once the pass has run."""
        return self._gatherer.members

    def run(self) -> None:
        """Write nothing."""
        decode = self._reader.decode

        def nothing(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            deque(decode(batches), maxlen=0)
            yield from ()

        self._reader.frame.mapInArrow(nothing, "none int").collect()

    def write_labels(self, output: Output) -> None:
        table = self.source.table
        if isinstance(table, FrameTable):
            frame = labelled_frame(table, self._reader, self.kept, self._names)
            files, suffix = parts.write_frame(frame, table.format, output), f".{table.format}"
        else:
            writer = self._writer(RowNumbers.of(self.report, self._names))
            texts = _labelled_text(self._reader, writer, _leaders(table, self.report))
            files = parts.write_text(texts, output, writer.newline.encode(writer.encoding))
            suffix = writer.suffix
        parts.add_parts(output, files, "labels/", suffix)

    def write_examples(self, output: Output) -> None:
        table, examples = self.source.table, self.members.examples
        assert examples is not None
        added = [examples[name].combine_chunks() for name in ("cluster", "distance")]
        if isinstance(table, FrameTable):
            batch, schema = (
                self.members.example_rows(np.arange(len(examples))).batch,
                _schema(table, self.kept, self._names),
            )
            rows = pa.table([*(batch.columns if batch else []), *added], schema.names)
            frame = frame_of(
                table.session, table.session.sparkContext.parallelize([rows], 1), schema
            )
            named = frame.toDF(*(table.names[i] for i in self.kept), *self._names)
            parts.add_parts(
                output,
                parts.write_frame(named, table.format, output),
                "examples/",
                f".{table.format}",
            )
            return
        writer = self._writer(replace(RowNumbers.of(self.report, self._names), before=Counter()))
        runs = np.split(np.arange(len(examples)), np.flatnonzero(np.diff(examples["file"])) + 1)
        texts = (
            encoded_lines(
                writer, self.members.example_rows(at), [it.take(at) for it in added], not at[0]
            )
            for at in runs
        )
        newline = writer.newline.encode(writer.encoding)
        output.write(f"examples/part-00000{writer.suffix}", newline.join(texts) + newline)

    def _writer(self, otherwise: RowNumbers) -> LineWriter:
        table = self.source.table
        return table.line_writer(self.kept, self._names) if table.carries_columns else otherwise


def refuse_other_size(rows: Rows) -> None:
    """Where bad rows are skipped, a whole chunk of vectors of another size is still an error."""
    for fault in bad_rows_of(rows, 1) if not len(rows) else ():
        if re.search(r"values?, not \d+$", fault.reason):
            raise TaskInputError(f"A row cannot be labelled: {fault.reason}.")


def _schema(table: FrameTable, kept: list[int], names: list[str]) -> StructType:
    """The kept and the added columns, named by their position."""
    from pyspark.sql.types import DoubleType, IntegerType, StructField, StructType

    own = [
        *(table.fields[i] for i in kept),
        *map(StructField, names, [IntegerType(), DoubleType()]),
    ]
    return StructType(
        [StructField(f"c{i}", f.dataType, f.nullable, f.metadata) for i, f in enumerate(own)]
    )


def labelled_frame(
    table: FrameTable, reader: Reader, kept: list[int], names: list[str]
) -> DataFrame:
    """From a `labelled` reader: its `kept` columns, the cluster and, if named, the distance."""
    schema, carried, decode = _schema(table, kept, names), len(kept), reader.decode
    headings, added = schema.names, len(names)

    def batches_of(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for rows in decode(batches):
            assert rows.batch is not None
            batch = rows.batch.take(rows.at) if rows.rejects else rows.batch
            yield pa.record_batch(
                [*batch.columns[batch.num_columns - carried :], *rows.values[:added]], headings
            )

    return reader.frame.mapInArrow(batches_of, schema).toDF(*(table.names[i] for i in kept), *names)


def _labelled_text(reader: Reader, writer: LineWriter, leaders: dict[Split, Split]) -> DataFrame:
    """Text for `parts.write_text`, with the header on each part. A part is named by its leader."""
    decode = reader.decode

    def texts(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        begun: set[Split] = set()
        for rows in filter(len, decode(batches)):
            leader = leaders.get(rows.split, rows.split)
            is_first = leader == rows.split and leader not in begun
            begun.add(rows.split)
            text = encoded_lines(writer, rows, [*map(pa.array, rows.values)], is_first)
            yield parts.text_batch(leader, text, [*rows.split, rows.lines_before])

    frame = reader.frame.mapInArrow(texts, parts.TEXT_SCHEMA)
    return frame.repartition("part").sortWithinPartitions("part", "place") if leaders else frame


def _leaders(table: Table, report: ReadReport) -> dict[Split, Split]:
    """For an input of many small files, the first split of the part that each split goes into.

    A part for each would cost more than all the rest. One part has one decimal mark.
    """
    splits = [it for it in report.splits if it.rows]
    if len(splits) <= _MANY_SPLITS or table.source is None:
        return {}
    if table.source.size > len(splits) * _SMALL_SPLIT_BYTES:
        return {}
    row_bytes = table.source.size / report.rows

    def part(it: SplitCounts) -> tuple[float, str | None]:
        return report.first_row[it.split] * row_bytes // _PART_BYTES, table.marks.get(it.split[0])

    runs = ([it.split for it in run] for _, run in itertools.groupby(splits, part))
    return {split: run[0] for run in runs for split in run}
