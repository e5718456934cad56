"""A table as dense rows, which are numbered by their position and may also have names."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from mapmath.data.axis import Axis, Labels, Rank
from mapmath.data.matrix import TiledMatrix
from mapmath.data.points import Split
from mapmath.data.spellings import month_in
from mapmath.data.stats import matrix_stats
from mapmath.data.tile import Tile
from mapmath.errors import InputError, quoted
from mapmath.io.matrix.cells import vector_labels
from mapmath.io.matrix.operand import Operand, OperandOptions, scan_pieces
from mapmath.io.table import doubts, names
from mapmath.io.table.base import ANY_NUMBER_OF_ROWS, Table
from mapmath.io.table.columns import Column, ColumnRequest
from mapmath.io.table.features import Features, choose_features
from mapmath.io.table.frame import FrameTable
from mapmath.io.table.report import ReadReport
from mapmath.io.table.total_notes import note_totals
from mapmath.io.values.convert import as_keys
from mapmath.spark.block_files import BlockFiles
from mapmath.spark.job import Job

if TYPE_CHECKING:
    from pyspark import RDD

_RUN = 1 << 20
_LABEL_COLUMNS = 4  # the most that are tried as the rows' names


def read_rows(job: Job, table: Table, options: OperandOptions, first_col: int = 1) -> Operand:
    features = choose_features(table, options.choice())
    if options.key is None:
        _check_file_order(table, options)
    requests = features.requests("float" if options.floats else "number")
    # To skip a bad row would renumber all that follow, so none may be skipped.
    pieces = scan_pieces(job, table, requests, lambda rows: rows.values[0], None, note_totals)
    report = pieces.report
    features.check(table, report)
    doubts.check_gaps(report)
    if not report.rows:
        raise InputError(f"{table} is empty: it has no rows of data.")
    tiles = pieces.placed().map(lambda placed: Tile.from_array(placed[1], placed[0] + 1, first_col))
    labels, lead = _row_labels(job, table, features, report), _lead(table, features)
    rows = replace(Axis.positions(report.rows), labels=labels, lead=lead)
    cols = column_axis(job, table, features, first_col)
    stats = matrix_stats(tiles)
    full, integer = stats.entries == rows.size * cols.size, stats.integer and not options.floats
    matrix = TiledMatrix(tiles, rows, cols, integer, full, whole_rows=True, known=stats)
    name = "parquet" if isinstance(table, FrameTable) else "rows"
    records = pieces.records(features.dimensions)
    return Operand(matrix, name, records, pieces=pieces, features=features.to_summary(table))


def _check_file_order(table: Table, options: OperandOptions) -> None:
    """Files are read in the order of their names, in which feb.csv comes before jan.csv."""
    for first, second in itertools.pairwise(table.source.files if table.source else ()):
        steps = zip(first.path.uri.split("/"), second.path.uri.split("/"), strict=False)
        above, below = map(month_in, next((it for it in steps if it[0] != it[1]), ("", "")))
        if above and below and above[0] == below[0] and above[1] > below[1]:
            raise InputError(
                f"The rows of {first.path} could come before those of {second.path}, by name, or "
                "after them, by month. Number the files in their order, or give the rows a key "
                f"with {options.option('key')}."
            )


def column_axis(job: Job, table: Table, features: Features, first: int) -> Axis:
    presumed = () if features.presumed_text is None else features.left_out
    ids = (table.columns[at] for at, why in presumed if why == "identifier")
    return replace(
        Axis.positions(features.dimensions, first),
        labels=_header_labels(job, table, features),
        left_out=tuple(it.name for it in ids if it.numeric and it.name and not it.role),
    )


def _header_labels(job: Job, table: Table, features: Features) -> tuple[Labels, ...]:
    if features.vector:
        return vector_labels(job, table, features.columns[0])
    if not table.named:
        return ()
    keys = as_keys(pa.array([table.columns[i].name for i in features.columns], pa.string()))
    title = f"the header of {table}"
    return (Labels.of_header(job.spark.sparkContext, title, keys.to_pylist(), str(table)),)


def _column_labels(table: Table, at: int, rank: Rank) -> Labels:
    def head() -> list[Any]:
        (first,) = table.first_values([at])
        return as_keys(pa.array(first, pa.string()).fill_null("")).to_pylist()

    name = table.names[at]
    title = f"column {quoted(name or str(at + 1))} of {table}"
    return Labels(title, name.casefold(), rank, load=None, head=head, table=str(table))


def _lead(table: Table, features: Features) -> Labels | None:
    """The first feature, ranked by how much it is like a key: whole, and alone in that."""
    first, *others = features.columns
    if features.presumed_text is None or not others:
        return None
    lead = _column_labels(table, first, Rank.SPARE)
    if not table.columns[first].whole:
        return replace(lead, rank=Rank.VALUES)
    if not any(table.columns[at].whole for at in others[:_LABEL_COLUMNS]):
        return replace(lead, rank=Rank.ID)
    stems = {table.names[at].rstrip("0123456789") for at in (first, others[0])}  # as of V1, V2
    return lead if len(stems) > 1 else replace(lead, rank=Rank.VALUES)


def _row_labels(
    job: Job, table: Table, features: Features, report: ReadReport
) -> tuple[Labels, ...]:
    """The columns that may name the rows. Each is read only if the other operand has names too."""

    def labels(at: int, column: Column) -> Labels:
        def load() -> RDD[tuple[int, pa.Array]]:
            return _read_names(job, table, at, report.first_row)

        return replace(_column_labels(table, at, _rank(at, column)), load=load)

    candidates = [
        labels(at, column)
        for at, column in enumerate(table.columns)
        if at not in features.columns and _may_name_rows(table, at)
    ]
    if (index := isinstance(table, FrameTable) and table.range_index) and len(index) == report.rows:
        candidates.append(_range_labels(job, table, index))
    return (*sorted(candidates, key=lambda it: it.rank)[:_LABEL_COLUMNS],)


def _may_name_rows(table: Table, at: int) -> bool:
    column = table.columns[at]
    if column.role == "earlier label" or not (table.carries_columns and table.has_text_form(at)):
        return False
    is_range = column.name == names.UNNAMED_INDEX and getattr(table, "range_index", None)
    if is_range or column.kind in ("vector", "nested", "empty"):  # a range has its own labels
        return False
    return column.kind != "float" or column.whole or column.is_identifier or at == 0


def _rank(at: int, column: Column) -> Rank:
    name = column.name
    if names.is_index(name) or name.casefold() == "index":
        if not column.numeric:
            return Rank.ID
        counts = any(
            [*column.sample] == [*map(str, range(base, base + len(column.sample)))]
            for base in (0, 1)
        )
        return Rank.COUNTER if counts and not name.startswith("__index") else Rank.INDEX
    if column.is_identifier or (column.numeric and (at == 0 or names.could_be_id(name))):
        return Rank.ID
    return Rank.SPARE if column.numeric and not (column.role or names.is_time(name)) else Rank.TEXT


def _range_labels(job: Job, table: Table, index: range) -> Labels:
    def run(start: int) -> tuple[int, pa.Array]:
        part = index[start : start + _RUN]
        return start, pa.array(np.arange(part.start, part.stop, part.step))

    def load() -> RDD[tuple[int, pa.Array]]:
        return job.spark.sparkContext.parallelize(range(0, len(index), _RUN)).map(run)

    rank = Rank.COUNTER if index.step == 1 else Rank.INDEX
    return Labels(f"the index of {table}", "", rank, load, head=lambda: index)


def _read_names(
    job: Job, table: Table, column: int, first_row: dict[Split, int]
) -> RDD[tuple[int, pa.Array]]:
    """For each chunk, the position of its first row from 0, and its rows' names."""
    if table.source:
        table.source.check_unchanged()
    reader = table.reader([ColumnRequest("text", [column])], ANY_NUMBER_OF_ROWS).numbered()
    decode, files = reader.decode, BlockFiles.new(job.spark.sparkContext)

    def runs(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[int, pa.Array]]:
        for rows in filter(len, decode(batches)):
            yield first_row[rows.split] + rows.rows_before, as_keys(rows.values[0])

    return files.save_all(reader.frame, runs).map(files.take)
