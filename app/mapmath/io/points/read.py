"""From a table to blocks of points on the executors."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import scipy.sparse as sp

from mapmath import limits
from mapmath.data.arrays import Values, magnitude
from mapmath.data.encoding import category_codes
from mapmath.data.points import Block, Points, RowIds
from mapmath.errors import InputError
from mapmath.io.points.categories import Distinct, respell_categories
from mapmath.io.table.base import Reader, Table
from mapmath.io.table.chunks import CHUNK_BYTES
from mapmath.io.table.columns import ColumnRequest
from mapmath.io.table.features import Features
from mapmath.io.table.frame import FrameTable, carrying_reader
from mapmath.io.table.report import ReadReport, SplitCounts
from mapmath.io.table.rows import Flaw, Rows
from mapmath.io.table.scan import scan
from mapmath.io.table.total_notes import note_totals
from mapmath.spark.block_cache import BlockCache
from mapmath.spark.block_files import BlockFiles, Handle
from mapmath.spark.job import Job
from mapmath.spark.resources import running_cores
from mapmath.spark.shuffle import shuffle

if TYPE_CHECKING:
    from pyspark import RDD

_ONE_HOT = 128  # columns to allow for each column of categories, before their number is known


@dataclass(frozen=True)
class PointSource:
    """A table's rows as points. Every pass over the input goes through here."""

    table: Table
    features: Features
    directions: bool = False  # a row of zeros has none, and so is bad
    as_given: bool = False  # each chunk stands alone, so one of dense vectors may stay dense
    gap_remedy: str = ""  # for a missing number

    def reader(
        self, carried: Sequence[int] = (), again: bool = False, extras: Sequence[int] = ()
    ) -> Reader:
        """A pass whose rows have two values: the points and their weights.

        `again` leaves out the checks that the first pass has made of the other columns.
        `extras` are columns to decode as text.
        """
        features = self.features
        requests = [it for it in features.requests() if not (again and it.kind == "unused")]
        requests += [ColumnRequest("text", [at]) for at in extras]
        width = features.dimensions + _ONE_HOT * len(features.categories)
        most_rows = 1 << 20 if features.sparse else max(1, 2 * CHUNK_BYTES // (8 * width))
        return carrying_reader(self.table, requests, most_rows, carried).then(
            self.to_points(not again)
        )

    def to_points(self, notes: bool = False) -> Callable[[Rows], None]:
        """The step that makes points and weights of a chunk's values, and rejects what it must."""
        features, directions, as_given = self.features, self.directions, self.as_given
        names, count = (
            [self.table.names[at] for at in features.categories],
            len(features.categories),
        )

        def step(rows: Rows) -> None:
            values = rows.values.pop(0) if features.columns else np.empty((len(rows), 0))
            weights = np.ones(len(rows)) if features.weight is None else rows.values.pop(0)[:, 0]
            sparse = features.sparse and (sp.issparse(values) or not as_given)
            rows.values = [as_floats(values, sparse), weights.astype(np.float64), *rows.values]
            _reject_unusable(rows, directions and not count)
            for at, name in enumerate(names, 2):
                respell_categories(rows, at, name)
            categories, rows.extras = rows.values[2 : 2 + count], rows.values[2 + count :]
            rows.values = rows.values[:2]
            if categories:
                rows.values[0] = np.column_stack([rows.values[0], *map(category_codes, categories)])
            for at, own in (
                zip(features.categories, categories, strict=True) if notes and len(rows) else ()
            ):
                rows.note(("categories", at), times=Distinct.of(own))

        return step


def _reject_unusable(rows: Rows, directions: bool) -> None:
    values, weights = rows.values[:2]
    flaws = [
        Flaw(
            (weights < 0) | (weights > limits.WEIGHT),
            lambda i: f"its weight {weights[i]:g} is not between 0 and {limits.WEIGHT:g}",
        ),
        *too_large(values),
    ]
    if directions and len(rows):
        zero = "it is a zero vector, which has no direction for the cosine metric"
        flaws.append(Flaw(_largest(values) < 1e-150, lambda _: zero))
    rows.reject_all(flaws)


def as_floats(values: Values, sparse: bool) -> Values:
    """As CSR that lists no zero, or as a dense array."""
    if not sparse:
        values = values.toarray() if sp.issparse(values) else values
        return values if values.dtype.kind == "f" else values.astype(np.float64)
    values = sp.csr_array(values, dtype=np.float64, copy=True)
    values.sum_duplicates()
    values.eliminate_zeros()
    return values


def too_large(values: Values) -> list[Flaw]:
    data = values.data if sp.issparse(values) else values
    data = np.nan_to_num(data) if data.size and np.isnan(data.max()) else data
    if not float(magnitude(data)) > limits.MAGNITUDE:
        return []
    vast = f"a value is beyond ±{limits.MAGNITUDE:g}, too large to square and sum"
    return [
        Flaw(_largest(values if sp.issparse(values) else data) > limits.MAGNITUDE, lambda _: vast)
    ]


def _largest(values: Values) -> np.ndarray:
    largest = abs(values).max(axis=1)
    return (largest.toarray().ravel() if sp.issparse(largest) else largest).astype(np.float64)


def read_points(
    job: Job, source: PointSource, carried: Sequence[int] = ()
) -> tuple[Points, ReadReport]:
    """Read and check the whole table. Its blocks stay on the executors until the job ends.

    Where `repartition` sends a DataFrame's row depends on all the columns that are read. So this
    pass must have those that are `carried` by any later one that is held to it.
    """
    table = source.table

    def reader() -> Reader:
        return source.reader(carried).then(note_totals)

    def cache(handles: RDD[Handle], files: BlockFiles) -> BlockCache[Block]:
        if tasks := _more_tasks(job, table, handles.getNumPartitions()):
            handles = _dealt(handles, files, tasks)
        return BlockCache(handles, files)

    done = scan(job, table, reader, _block, cache, table.options.bad_rows, source.gap_remedy)
    report = done.report
    source.features.check(table, report)
    if not report.rows:
        raise InputError(f"{table} is empty: it has no rows of data.")
    d, row_values = source.features.dimensions, max(1, report.values // report.rows)
    row_ids = RowIds(report.first_row)
    return Points(done.records, row_ids, report.rows, d, row_values, source.features.sparse), report


def _block(rows: Rows, counts: SplitCounts, before: int) -> Block:
    values, weights = rows.values
    return Block(values, weights, rows.split, np.arange(before, before + len(rows)), counts)


def _more_tasks(job: Job, table: Table, has: int) -> int | None:
    """A number of partitions, where the input's own would leave cores idle in every iteration."""
    asked = table.options.partitions
    wanted = asked or job.cores
    if table.source is None:
        assert isinstance(table, FrameTable)
        if not asked and wanted > (running := running_cores(job.spark.sparkContext)):
            wanted = min(wanted, max(running, table.estimated_bytes() // CHUNK_BYTES))
        return wanted if has < wanted else None
    worth_it = asked or table.source.size > 4 << 20
    too_few = not table.splittable and len(table.source.files) < wanted
    return min(wanted, asked or table.source.size >> 20) if worth_it and too_few else None


def _dealt(handles: RDD[Handle], files: BlockFiles, tasks: int) -> RDD[Handle]:
    """The blocks, dealt round to that many partitions."""

    def deal(index: int, partition: Iterable[Handle]) -> Iterator[tuple[int, Block]]:
        for number, handle in enumerate(partition):
            yield (index + number) % tasks, files.take(handle)

    return shuffle(handles.mapPartitionsWithIndex(deal), tasks).map(files.save)
