"""What every job is told about its files."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from mapmath.formats.dialect import TextOptions
from mapmath.formats.ledger import Allowance
from mapmath.runtime.errors import explained
from mapmath.runtime.inputs import matches
from mapmath.runtime.output import Output, open_output
from mapmath.runtime.paths import Path
from mapmath.runtime.scoped import own_jobs
from mapmath.runtime.shipping import prepare

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


@dataclass(frozen=True)
class Files:
    output: str
    overwrite: bool = False
    text: TextOptions = field(default_factory=TextOptions)
    allowance: Allowance = field(default_factory=Allowance)
    partitions: int | None = None


@contextmanager
def job_output(spark: SparkSession, files: Files, *inputs: str | None) -> Iterator[Output]:
    """Claim OUTPUT, once the inputs are known to exist and to lie elsewhere."""
    with explained():
        paths = [path for given in inputs if given is not None for path in matches(spark, given)]
        folder = Path.of(spark, files.output)
        with open_output(folder, overwrite=files.overwrite, inputs=paths) as output:
            prepare(spark)
            with own_jobs(spark.sparkContext):
                yield output
