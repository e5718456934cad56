"""mapmath predict: label new points with a stored model."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from mapmath.formats.features import match_features
from mapmath.formats.labels import kept_columns, write_labels, write_rejected
from mapmath.formats.ledger import Ledger
from mapmath.formats.points import PointReader, open_table, read_points
from mapmath.kmeans.fit import measure
from mapmath.kmeans.model import Model, load_model
from mapmath.pipelines.common import Files, job_output
from mapmath.runtime.inputs import find_input
from mapmath.runtime.output import Output
from mapmath.runtime.paths import Path
from mapmath.runtime.progress import Progress
from mapmath.runtime.scoped import broadcast

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


@dataclass(frozen=True)
class PredictJob:
    model: str
    input: str
    files: Files
    keep: Sequence[str] = ()
    labels: bool = True


def run_predict(spark: SparkSession, job: PredictJob, progress: Progress) -> dict[str, Any]:
    files = job.files
    with job_output(spark, files, job.model, job.input) as output, ExitStack() as stack:
        with progress.phase("read", f"Reading {job.input}"):
            model, trained = load_model(Path.of(spark, job.model))
            source = find_input(spark, job.input, output.scratch)
            table = open_table(spark, source, files.text, files.partitions)
            features = match_features(table, trained, model.centers.shape[1])
            kept = kept_columns(table, job.keep)
            reader = PointReader(table, features, model.needs_direction)
            points, ledger = stack.enter_context(read_points(reader, files.allowance))

        with progress.phase("measure", "Measuring the clusters"):
            facts = measure(points, model)

        with progress.phase("write", f"Writing {files.output}"):
            write_rows(reader, model, ledger, kept if job.labels else None, output)
        summary = {
            "kind": "predict",
            "k": len(model.centers),
            "input": str(source),
            **features.to_summary(table),
            **facts,
            "model": {
                "path": job.model,
                **{key: trained[key] for key in ("rows", "inertia", "sizes")},
            },
            "counters": ledger.counters(),
            "seconds": progress.timings("read", "measure", "write"),
        }
        return output.commit(summary)


def write_rows(
    reader: PointReader, model: Model, ledger: Ledger, kept: list[int] | None, output: Output
) -> None:
    """The bad rows, and the good ones with their labels unless `kept` is None."""
    if ledger.bad:
        write_rejected(*reader.scan(), ledger, output)
    if kept is not None:
        with broadcast(reader.table.spark.sparkContext, model) as shared:
            write_labels(reader, lambda values: shared.value.label(values), kept, output)
