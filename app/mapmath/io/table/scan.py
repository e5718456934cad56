"""The one checked pass over a table, for points and for matrices alike."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

import pyarrow as pa

from mapmath.data.points import Split
from mapmath.io.options import BadRowLimit
from mapmath.io.table import doubts, totals
from mapmath.io.table.base import Reader, Table
from mapmath.io.table.report import ReadReport, SplitCounts, by_split
from mapmath.io.table.rows import Rows
from mapmath.spark.block_files import BlockFiles, Handle
from mapmath.spark.job import Job
from mapmath.spark.scoped import quietly

if TYPE_CHECKING:
    from pyspark import RDD

_FEW = 3  # beyond this, and a quarter of the rows, bad rows are a sign of another format


class Cache(Protocol):
    """Keeps records that each have the `counts` of the chunk that they were built from."""

    def map_reduce(
        self, mapper: Callable[[Any], Any], reducer: Callable[[Any, Any], Any]
    ) -> Any: ...

    def close(self) -> None: ...


C = TypeVar("C", bound=Cache)
Build = Callable[[Rows, SplitCounts, int], Any]  # also given the good rows of its split before it


@dataclass(frozen=True)
class Scan(Generic[C]):
    records: C
    report: ReadReport
    reader: Reader  # as it was in the end


def scan(
    job: Job,
    table: Table,
    reader: Callable[[], Reader],
    build: Build,
    cache: Callable[[RDD[Handle], BlockFiles], C],
    bad_rows: BadRowLimit | None,
    gap_remedy: str = "",
) -> Scan[C]:
    """Build a record of each chunk, cache the records, and raise unless all is accounted for.

    The head of a file only suggests how to read it. If the whole shows otherwise, as with a line
    break in a quoted field far down, the table takes that in and is read once more.
    """
    while True:
        files = BlockFiles.new(job.spark.sparkContext)
        attempt = reader()
        records = cache(_build_records(attempt, build, files), files)
        try:
            counts = records.map_reduce(_count, lambda a, b: by_split([*a.values(), *b.values()]))
            report = ReadReport(counts or {}, table.files, table.unit)
            if not table.settle(report):
                check_report(table, report, bad_rows, gap_remedy)
                job.callback(quietly, records.close)
                return Scan(records, report, attempt)
        except BaseException:
            quietly(records.close)
            files.sweep(job.spark.sparkContext)  # a task that failed has left its files
            raise
        records.close()


def _build_records(reader: Reader, build: Build, files: BlockFiles) -> RDD[Handle]:
    """An RDD that decodes each chunk, builds its record, and stores that on the executor."""
    decode = reader.decode

    def records(batches: Iterable[pa.RecordBatch]) -> Iterator[Any]:
        before: Counter[Split] = Counter()
        for rows in decode(batches):
            yield build(rows, SplitCounts.of(rows), before[rows.split])
            before[rows.split] += len(rows)

    return files.save_all(reader.frame, records)


def _count(records: Iterable[Any]) -> dict[Split, SplitCounts]:
    return by_split(record.counts for record in records)


def check_report(
    table: Table, report: ReadReport, limit: BadRowLimit | None, gap_remedy: str = ""
) -> None:
    """Raise for the first fault, unless there is a limit on bad rows and it covers them all."""
    if fatal := next((it.fatal for it in report.splits if it.fatal), None):
        raise report.error(fatal)
    total = report.rows + report.bad
    first = next((it.fault for it in report.splits if it.fault), None)
    if first and not (limit and limit.covers(report.bad, total) and report.rows):
        remedy = f"{report.bad:,} of {total:,} rows cannot be read. Correct "
        remedy += "it" if report.bad == 1 else "them"
        is_of_a_value = " column " in f" {first.reason}" and not first.reason.startswith("the key")
        if limit and is_of_a_value and not table.has_fixed_features:
            remedy += ", or leave that column out"
        if gap_remedy and first.reason.endswith(("missing value", " null", " NaN")):
            remedy += f", or {gap_remedy}"
        if limit and report.rows and report.bad <= max(_FEW, total / 4):
            remedy += f", or pass --max-bad-rows {report.bad} to go on without"
        raise table.question_about(first, report) or report.error(first, remedy + ".")
    doubts.check_units(report, table.names)
    totals.check_totals(table, report)
