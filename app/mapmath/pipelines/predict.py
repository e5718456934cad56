"""mapmath predict: label new points with a stored model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from mapmath.io.formats import open_table
from mapmath.io.points.categories import check_spelling
from mapmath.io.points.centers import read_model
from mapmath.io.points.labels import LabelPass, kept_columns
from mapmath.io.points.matching import (
    check_fill_values,
    check_swapped,
    check_thousands,
    check_units_as_trained,
    dimension_names,
    match_features,
)
from mapmath.io.points.read import PointSource, read_points
from mapmath.kmeans.drift import drift
from mapmath.kmeans.model import Model, measure
from mapmath.kmeans.profile import profile
from mapmath.pipelines.common import Files, file_job, labeller, write_bad_rows
from mapmath.progress import Progress
from mapmath.spark.paths import Path

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


@dataclass(frozen=True)
class PredictCommand:
    model: str
    input: str
    files: Files
    keep: Sequence[str] = ()
    labels: bool = True
    report: bool = True


def run_predict(spark: SparkSession, command: PredictCommand, progress: Progress) -> dict[str, Any]:
    """Run the command. Returns the summary that it wrote."""
    files = command.files
    with file_job(spark, files, command.model, command.input) as job:
        with progress.phase("read", f"Reading {command.input}"):
            centers, trained = read_model(Path.of(spark, command.model))
            model = Model.from_summary(centers, trained)
            table = open_table(job, job.find(command.input), files.read)
            features = match_features(table, trained)
            check_fill_values(table, features, trained)
            kept = kept_columns(table, features, command.keep)
            source = PointSource(table, features, model.needs_direction)
            points, read_report = read_points(job, source)
            check_spelling(
                table, features.categories, read_report, model.encoding.categories.values()
            )

        with progress.phase("measure", "Measuring the clusters"):
            measures, profiled = measure(points.encoded(job, model.encoding), model), None
            if trained.get("profile") and not points.sparse:
                names = [it["name"] for it in trained["profile"] if "mean" in it]
                profiled = profile(points, names, model.encoding).to_summary(trained["profile"])
        check_units_as_trained(trained, features.units(table, read_report), profiled)
        if profiled and ("either", ".") in read_report.findings:
            check_thousands(trained, profiled)
        if profiled and not (features.names(table) and dimension_names(trained)):
            check_swapped(trained, profiled)
        comparable = trained["sizes"] is not None  # a model from MLlib has no figures
        summary: dict[str, Any] = {
            "kind": "predict",
            "k": model.k,
            "input": str(table),
            **features.to_summary(table),
            **measures.to_summary(),
            "model": {
                "path": command.model,
                **{key: trained[key] for key in ("rows", "inertia")},
                "sizes": trained.get("nearest_sizes") or trained["sizes"],
            },
            "profile": profiled,
            "counters": read_report.counters(),
        }
        summary["drift"] = drift(trained, summary) if comparable else None

        with progress.phase("write", f"Writing {files.output}"):
            write_bad_rows(job, source, read_report)
            if command.labels:
                LabelPass(source, read_report, labeller(job, model), kept).write_labels(job.output)
            if command.report and comparable:
                from mapmath.report.drift import render  # Matplotlib takes a while to import

                job.output.write("report.html", render(summary, trained).encode())
        return job.commit({**summary, "seconds": progress.timings("read", "measure", "write")})
