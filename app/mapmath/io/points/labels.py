"""labels/: the input read once more, each row with its cluster and its distance."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapmath.data.arrays import Values
from mapmath.data.points import Split
from mapmath.errors import InputError, TaskInputError
from mapmath.io import parts
from mapmath.io.output import Output
from mapmath.io.points.read import PointSource
from mapmath.io.table.base import LineWriter, Reader, Table
from mapmath.io.table.frame import FrameTable
from mapmath.io.table.report import ReadReport, SplitCounts, bad_rows_of
from mapmath.io.table.rows import Rows
from mapmath.io.text.syntax import Syntax
from mapmath.io.text.writer import as_fields
from mapmath.io.values.strings import joined

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_MANY_SPLITS, _SMALL_SPLIT_BYTES, _PART_BYTES = 64, 1 << 20, 32 << 20

Label = Callable[[Values, bool], tuple[np.ndarray, ...]]  # as Model.label


def kept_columns(table: Table, keep: Sequence[str]) -> list[int]:
    """The input's columns that the labels carry. New labels take the place of earlier ones."""
    if keep and not table.carries_columns:
        raise InputError(
            f"--keep: the labels of {table.format} input have row numbers, not columns."
        )
    chosen = dict.fromkeys(table.find_all(keep, "--keep"))
    return [*chosen] or [i for i, it in enumerate(table.columns) if it.role != "earlier label"]


def write_labels(
    source: PointSource, report: ReadReport, label: Label, kept: list[int], output: Output
) -> None:
    table = source.table
    names = free_names(("cluster", "distance"), [table.names[i] for i in kept])
    if isinstance(table, FrameTable):
        reader = source.reader(kept, again=True).held_to(report)
        frame = labelled_frame(table, reader, label, kept, names)
        files, suffix = parts.write_frame(frame, table.format, output), f".{table.format}"
    else:
        writer = (
            table.line_writer(kept, names)
            if table.carries_columns
            else RowNumbers.of(report, names)
        )
        reader = source.reader(again=True).numbered().held_to(report)
        texts = _labelled_text(reader, label, writer, _leaders(table, report))
        files = parts.write_text(texts, output, writer.newline.encode(writer.encoding))
        suffix = writer.suffix
    parts.add_parts(output, files, "labels/", suffix)


def free_names(wanted: Iterable[str], taken: Iterable[str]) -> list[str]:
    """Names for added columns. One that is taken gets a number."""
    lowered = {name.lower() for name in taken}

    def free(name: str) -> str:
        numbered = (f"{name}_{number}" for number in itertools.count(2))
        return next(it for it in itertools.chain([name], numbered) if it not in lowered)

    return [*map(free, wanted)]


def refuse_bad_rows(rows: Rows) -> None:
    if rows.rejects:
        raise TaskInputError(f"A row cannot be labelled: {min(bad_rows_of(rows, 1)).reason}.")


def refuse_other_size(rows: Rows) -> None:
    """Where bad rows are skipped, a whole chunk of vectors of another size is still an error."""
    if not len(rows) and any(
        re.search(r"values?, not \d+$", it.reason) for it in bad_rows_of(rows, 1)
    ):
        refuse_bad_rows(rows)


def labelled_frame(
    table: FrameTable, reader: Reader, label: Label, kept: list[int], names: list[str]
) -> DataFrame:
    """The `kept` columns that the reader carries, the cluster and, if named, the distance."""
    from pyspark.sql.types import DoubleType, IntegerType, StructField, StructType

    added = [*map(StructField, names, [IntegerType(), DoubleType()])]
    own = [*(table.fields[i] for i in kept), *added]
    positional = [
        StructField(f"c{i}", f.dataType, f.nullable, f.metadata) for i, f in enumerate(own)
    ]
    headings, carried, decode = [it.name for it in positional], len(kept), reader.decode

    def labelled(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for rows in decode(batches):
            assert rows.batch is not None
            batch = rows.batch.take(rows.at) if rows.rejects else rows.batch
            new = [*map(pa.array, label(rows.values[0], len(added) > 1))]
            yield pa.record_batch([*batch.columns[batch.num_columns - carried :], *new], headings)

    return reader.frame.mapInArrow(labelled, StructType(positional)).toDF(*(it.name for it in own))


def _labelled_text(
    reader: Reader, label: Label, writer: LineWriter, leaders: dict[Split, Split]
) -> DataFrame:
    """Text for `parts.write_text`, with the header on each part. A part is named by its leader."""
    decode = reader.decode

    def texts(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        begun: set[Split] = set()
        for rows in filter(len, decode(batches)):
            leader = leaders.get(rows.split, rows.split)
            is_first = leader == rows.split and leader not in begun
            begun.add(rows.split)
            text = encoded_lines(
                writer, rows, [*map(pa.array, label(rows.values[0], True))], is_first
            )
            yield parts.text_batch(leader, text, [*rows.split, rows.lines_before])

    frame = reader.frame.mapInArrow(texts, parts.TEXT_SCHEMA)
    return frame.repartition("part").sortWithinPartitions("part", "place") if leaders else frame


def encoded_lines(writer: LineWriter, rows: Rows, added: list[pa.Array], is_first: bool) -> bytes:
    """The rows, less the last newline. The first of a part come after the header."""
    encoding, text = (
        writer.encoding,
        joined(writer.lines(rows, *added), writer.newline).to_pybytes(),
    )
    text = text if encoding == "utf-8" else text.decode().encode(encoding)
    top = "\ufeff" if encoding.startswith(("utf-16", "utf-32")) else ""
    top += "" if writer.header is None else writer.header + writer.newline
    return top.encode(encoding, "replace") + text if is_first else text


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


@dataclass
class RowNumbers:
    """Writes each row's number in the input, from 1. Bad rows keep theirs."""

    before: Counter[Split]  # the rows, good or bad, that come before each split
    header: str | None
    suffix: str = ".tsv"
    encoding: str = "utf-8"
    newline: str = "\n"

    @classmethod
    def of(cls, report: ReadReport, added: Sequence[str]) -> RowNumbers:
        return cls(report.rows_before(), "\t".join(["row", *added]))

    def lines(self, rows: Rows, *added: pa.Array) -> pa.Array:
        columns = pa.array(self.before[rows.split] + rows.places() + 1), *added
        return pc.binary_join_element_wise(*(as_fields(it, Syntax("\t")) for it in columns), "\t")
