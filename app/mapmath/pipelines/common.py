"""What the jobs on files share: claiming OUTPUT, watching the inputs, and writing labels."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from mapmath.io.listing import Input, find_input, matches
from mapmath.io.options import BadRowLimit, ReadOptions
from mapmath.io.output import Output, open_output
from mapmath.io.points.labels import Label
from mapmath.io.points.read import PointSource
from mapmath.io.rejected import write_rejected
from mapmath.io.table.report import ReadReport
from mapmath.kmeans.bounds.lloyd import Bounded
from mapmath.kmeans.model import Model
from mapmath.spark.failures import explained
from mapmath.spark.job import Job
from mapmath.spark.paths import Path
from mapmath.spark.scoped import cancel_on_error
from mapmath.spark.shipping import ship_package

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


@dataclass(frozen=True)
class Files:
    """What every command is told about its files."""

    output: str
    overwrite: bool = False
    read: ReadOptions = field(default_factory=lambda: ReadOptions(bad_rows=BadRowLimit()))


class FileJob(Job):
    """A job whose inputs must stay as they are until its result is committed."""

    def __init__(self, spark: SparkSession, output: Output | None) -> None:
        super().__init__(spark)
        self._output = output
        self._inputs: list[Input] = []

    @property
    def output(self) -> Output:
        assert self._output is not None, "only a job that explains its plan has no OUTPUT"
        return self._output

    def find(self, location: str) -> Input:
        scratch = self._output.scratch if self._output else None
        self._inputs.append(find_input(self.spark, location, scratch))
        return self._inputs[-1]

    def check_inputs(self) -> None:
        for source in self._inputs:
            source.check_unchanged()

    def commit(self, summary: dict[str, Any]) -> dict[str, Any]:
        self.check_inputs()
        return self.output.commit(summary)


@contextmanager
def file_job(spark: SparkSession, files: Files, *inputs: str | None) -> Iterator[FileJob]:
    """Claim OUTPUT, once the inputs are known to exist and to lie elsewhere."""
    with explained():
        paths = [path for given in inputs if given is not None for path in matches(spark, given)]
        folder = Path.of(spark, files.output)
        with open_output(folder, overwrite=files.overwrite, inputs=paths) as output:
            ship_package(spark)
            with cancel_on_error(spark.sparkContext), FileJob(spark, output) as job:
                try:
                    yield job
                except Exception:
                    job.check_inputs()  # a changed file is the cause of whatever then went wrong
                    raise


def write_bad_rows(job: FileJob, source: PointSource, report: ReadReport) -> None:
    if report.bad:
        write_rejected(source.reader(again=True), report, job.output)


def labeller(job: Job, model: Model, bounded: Bounded | None = None) -> Label:
    shared = job.broadcast((model, bounded))
    return lambda block: shared.value[0].label_as_read(block, shared.value[1])
