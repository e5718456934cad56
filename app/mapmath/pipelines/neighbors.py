"""mapmath nearest and mapmath dedup: read the records, search, and write what was found."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from mapmath.io.formats import open_table
from mapmath.io.options import ReadOptions
from mapmath.io.records import write
from mapmath.io.records.columns import RecordChoice, choose_columns, match_columns
from mapmath.io.records.read import RecordTable, read_tables
from mapmath.io.rejected import write_rejected
from mapmath.io.table.base import Table
from mapmath.neighbors.find import find_neighbors
from mapmath.neighbors.settings import Search
from mapmath.neighbors.strictness import measure_strictness
from mapmath.pipelines.common import FileJob, Files, file_job
from mapmath.progress import Progress

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_PHASES = "read", "prepare", "search"


@dataclass(frozen=True)
class NearestCommand:
    input: str
    files: Files
    search: Search
    columns: RecordChoice
    other: str | None = None
    other_columns: RecordChoice = field(default_factory=RecordChoice)


@dataclass(frozen=True)
class DedupCommand:
    input: str
    files: Files
    search: Search
    columns: RecordChoice
    drop: bool = False
    report: bool = True


def run_nearest(spark: SparkSession, command: NearestCommand, progress: Progress) -> dict[str, Any]:
    """Run the command. Returns the summary that it wrote."""
    files, search = command.files, command.search
    with file_job(spark, files, command.input, command.other) as job:
        with progress.phase("read", f"Reading {command.input}"):
            table = _open(job, command.input, files.read, command.columns)
            if command.other is None:
                chosen = [choose_columns(table, command.columns)]
            else:
                said = command.other_columns.or_else(command.columns)
                table.agree_with(other := _open(job, command.other, files.read, said))
                chosen = [
                    first := choose_columns(table, command.columns),
                    match_columns(other, first, said),
                ]
            tables = read_tables(job, chosen, directions=search.metric == "cosine")
        found = find_neighbors(job, [it.records for it in tables], search, progress)
        with progress.phase("search"):  # it runs as it is written
            counted = job.counters.watch(found.neighbors(), _count_neighbors)
            write.write_neighbors(job, counted, tables, job.output)
            _write_rejected(job, tables)
        totals = job.counters.totals()
        summary = {"kind": "nearest", "n": search.n, **tables[0].to_summary(), **found.summary}
        summary["pairs"] = totals["pairs"]
        summary["rows_without_neighbors"] = summary["rows"] - totals["rows"]
        summary["other"] = tables[1].to_summary() if tables[1:] else None
        return job.commit({**summary, "seconds": progress.timings(*_PHASES)})


def run_dedup(spark: SparkSession, command: DedupCommand, progress: Progress) -> dict[str, Any]:
    """Run the command. Returns the summary that it wrote."""
    files, search = command.files, command.search
    with file_job(spark, files, command.input) as job:
        with progress.phase("read", f"Reading {command.input}"):
            source = _open(job, command.input, files.read, command.columns)
            if command.drop:
                write.check_droppable(source)
            chosen = choose_columns(source, command.columns)
            (table,) = read_tables(job, [chosen], search.metric == "cosine", carries=True)
        found = find_neighbors(job, [table.records], search, progress)
        with progress.phase("search"):
            found = replace(found, pairs=job.persist(found.pairs))
            strictness = measure_strictness(found)
        summary = {
            "kind": "dedup",
            **table.to_summary(),
            **found.summary,
            **strictness.to_summary(),
        }
        with progress.phase("write", f"Writing {files.output}"):
            marked = write.marked_rows(job, table, found.duplicates(), command.drop)
            write.write_marked(job, table, marked, command.drop, job.output)
            _write_rejected(job, [table])
            if command.report:
                from mapmath.report.dedup import render  # Matplotlib takes a while to import

                ends = ("number", "neighbor_number")
                shown = table.excerpts({it[end] for it in strictness.examples for end in ends})
                job.output.write(
                    "report.html", render(summary, strictness.examples, shown).encode()
                )
        return job.commit({**summary, "seconds": progress.timings(*_PHASES, "write")})


def _open(job: FileJob, path: str, options: ReadOptions, choice: RecordChoice) -> Table:
    """Among text alone nothing shows a header, so the user's names for columns do."""
    if choice.text is not None and options.header is None and choice.goes_by_name:
        options = replace(options, header=True)
    return open_table(job, job.find(path), replace(options, prose=choice.text))


def _count_neighbors(neighbors: pa.Table) -> dict[str, int]:
    return {"pairs": len(neighbors), "rows": pc.sum(pc.equal(neighbors["rank"], 1)).as_py()}


def _write_rejected(job: FileJob, tables: list[RecordTable]) -> None:
    for prefix, table in zip(("", "in-"), tables, strict=False):
        if table.pieces.report.bad:
            write_rejected(table.pieces.reader, table.pieces.report, job.output, prefix)
