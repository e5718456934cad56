"""labels/ and _rejected/: the input read once more, each row with its cluster or its fault."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapmath.blocks.points import Split, Values
from mapmath.formats import fields, numbers, parts
from mapmath.formats.dialect import BLANKS, Dialect, split_line
from mapmath.formats.features import earlier_labels
from mapmath.formats.frames import FrameTable
from mapmath.formats.ledger import Ledger, faults
from mapmath.formats.points import PointReader
from mapmath.formats.table import Decode, Rows, Table
from mapmath.formats.text import TextTable
from mapmath.runtime.errors import TaskInputError
from mapmath.runtime.output import Output

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

Label = Callable[[Values], tuple[np.ndarray, np.ndarray]]  # points -> (clusters, distances)


def kept_columns(table: Table, keep: Sequence[str]) -> list[int]:
    """The input's columns that the labels carry. New labels take the place of earlier ones."""
    chosen = dict.fromkeys(table.find(name, "--keep") for name in keep)
    earlier = earlier_labels(table.columns)
    return [*chosen] or [i for i in range(len(table.columns)) if i not in earlier]


def write_labels(reader: PointReader, label: Label, kept: list[int], output: Output) -> None:
    table = reader.table
    taken = {table.columns[i].name.lower() for i in kept}
    names = [_free_name(name, taken) for name in ("cluster", "distance")]
    if isinstance(table, TextTable):
        _write_text(reader, table, label, kept, names, output)
    else:
        frame = labelled_frame(reader, label, kept, names, skip_bad=True)
        parts.add_parts(output, parts.write_parquet(frame, output), "labels/", ".parquet")


def _free_name(name: str, taken: set[str]) -> str:
    numbered = (f"{name}_{number}" for number in itertools.count(2))
    return next(free for free in itertools.chain([name], numbered) if free not in taken)


def labelled_frame(
    reader: PointReader, label: Label, kept: list[int], names: list[str], skip_bad: bool
) -> DataFrame:
    """The kept columns, then the cluster and, if `names` has two, the distance."""
    from pyspark.sql.types import DoubleType, IntegerType, StructField, StructType

    assert isinstance(reader.table, FrameTable)
    frame, decode = reader.scan(carried=kept)
    added = [*map(StructField, names, [IntegerType(), DoubleType()])]
    own = [*(reader.table.fields[i] for i in kept), *added]
    positional = [
        StructField(f"c{i}", f.dataType, f.nullable, f.metadata) for i, f in enumerate(own)
    ]
    headings, carried = [field.name for field in positional], len(kept)

    def labelled(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for rows in decode(batches):
            if rows.rejects and not skip_bad:
                raise TaskInputError(f"A row cannot be labelled: {min(faults(rows, 1)).reason}.")
            batch = rows.chunk.batch.take(rows.at) if rows.rejects else rows.chunk.batch
            new = [*map(pa.array, label(rows.values[0]))][: len(headings) - carried]
            yield pa.record_batch([*batch.columns[batch.num_columns - carried :], *new], headings)

    return frame.mapInArrow(labelled, StructType(positional)).toDF(*(field.name for field in own))


@dataclass(frozen=True)
class _Lines:
    """Writes rows back in the input's dialect."""

    dialect: Dialect
    kept: list[int]

    def carry(self, lines: pa.Array, hive: Sequence[str]) -> list[pa.Array]:
        """The kept columns: each line as it is, where all of it is kept."""
        dialect, width = self.dialect, self.dialect.width
        constants = [fields.quote(pa.array([value]), dialect.sep)[0] for value in hive]
        if self.kept[:width] != list(range(width)):
            split = fields.Fields.split(fields.separated(lines, dialect), dialect)
            return [split.raw([i]) if i < width else constants[i - width] for i in self.kept]
        if dialect.sep == BLANKS:
            lines = pc.ascii_rtrim_whitespace(lines)
        elif _count(lines, dialect.sep) != len(lines) * (width - 1):
            surplus = fields.Fields.split(fields.separated(lines, dialect), dialect).surplus
            sep = fields.sep_class(dialect)
            for extra in range(surplus.max()):
                shorter = pc.replace_substring_regex(lines, f"[{sep}][^{sep}]*$", "")
                lines = pc.if_else(pa.array(surplus > extra), shorter, lines)
        return [lines, *(constants[i - width] for i in self.kept[width:])]

    def header(self, columns: Sequence[str], added: list[str]) -> str | None:
        dialect = self.dialect
        if dialect.header is None:
            return None
        line = dialect.header
        if len(split_line(line, dialect.sep)) < dialect.width:  # R leaves out the first name
            line = f'""{dialect.sep}{line}'
        carried = self.carry(pa.array([line]), columns[dialect.width :])
        return pc.binary_join_element_wise(
            *carried, *(pa.array([name]) for name in added), dialect.sep
        )[0].as_py()

    def body(self, rows: Rows, hive: Sequence[str], label: Label) -> bytes:
        dialect = self.dialect
        clusters, distances = label(rows.values[0])
        digits = numbers.to_text(distances, dialect.decimal)
        digits = (
            fields.quote(digits, dialect.sep) if dialect.sep in dialect.decimal + "-+" else digits
        )
        columns = [*self.carry(rows.good_lines(), hive), numbers.to_text(clusters), digits]
        text = numbers.joined(pc.binary_join_element_wise(*columns, dialect.sep), dialect.newline)
        same = dialect.encoding == "utf-8"
        return text.to_pybytes() if same else text.to_pybytes().decode().encode(dialect.encoding)


def _count(lines: pa.Array, sep: str) -> int:
    return int(np.count_nonzero(numbers.layout(lines)[1] == ord(sep)))


def _write_text(
    reader: PointReader,
    table: TextTable,
    label: Label,
    kept: list[int],
    names: list[str],
    output: Output,
) -> None:
    dialect, writer = table.dialect, _Lines(table.dialect, kept)
    hive = [list(file.partition.values()) for file in table.source.files]
    header = writer.header([column.name for column in table.columns], names)
    top = "\ufeff" * dialect.encoding.startswith(("utf-16", "utf-32"))
    top += "" if header is None else header + dialect.newline
    frame, decode = reader.scan()

    def texts(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        begun: set[Split] = set()
        for rows in decode(batches):
            if len(rows.at):
                split = rows.chunk.split
                start = b"" if split in begun else top.encode(dialect.encoding, "replace")
                begun.add(split)
                yield _part(split, start + writer.body(rows, hive[split[0]], label))

    newline = dialect.newline.encode(dialect.encoding)
    files = parts.write_text(frame.mapInArrow(texts, parts.TEXT_SCHEMA), output, newline)
    suffix = {"\t": ".tsv", ",": ".csv", ";": ".csv"}.get(dialect.sep, ".txt")
    parts.add_parts(output, files, "labels/", suffix)


def write_rejected(
    frame: DataFrame, decode: Decode, ledger: Ledger, output: Output, prefix: str = ""
) -> None:
    """One JSON object a bad row."""

    def texts(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for rows in decode(batches):
            if rows.rejects:
                yield _part(rows.chunk.split, ledger.to_json_lines(faults(rows)))

    files = parts.write_text(frame.mapInArrow(texts, parts.TEXT_SCHEMA), output)
    parts.add_parts(output, files, f"_rejected/{prefix}", ".jsonl")


def _part(split: Split, text: bytes) -> pa.RecordBatch:
    return pa.record_batch([[f"{split[0]}-{split[1]}"], [text]], ["part", "text"])
