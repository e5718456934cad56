"""mapmath kmeans: read the points, fit, and write centres, labels and a report."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from mapmath.data.arrays import dense
from mapmath.errors import InputError
from mapmath.io.formats import open_table
from mapmath.io.listing import Input
from mapmath.io.options import ReadOptions
from mapmath.io.output import read_summary
from mapmath.io.points.centers import read_centers, read_model, write_centers
from mapmath.io.points.labels import kept_columns
from mapmath.io.points.read import PointSource, read_points
from mapmath.io.table.features import FeatureChoice, choose_features
from mapmath.kmeans.checkpoint import CheckpointFolder
from mapmath.kmeans.fit import fit
from mapmath.kmeans.settings import DEFAULT_TOL, Settings
from mapmath.pipelines.common import FileJob, Files, file_job, write_labels_and_rejects
from mapmath.progress import Progress
from mapmath.report.kmeans import kmeans_report
from mapmath.spark.paths import Path

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


@dataclass(frozen=True)
class KMeansCommand:
    input: str
    files: Files
    settings: Settings  # its `ks` may be empty if there are `centers`
    centers: str | None = None
    features: FeatureChoice = field(default_factory=FeatureChoice)
    keep: Sequence[str] = ()
    labels: bool = True
    report: bool = True


def run_kmeans(spark: SparkSession, command: KMeansCommand, progress: Progress) -> dict[str, Any]:
    """Run the command. Returns the summary that it wrote, with the centres added."""
    files = command.files
    with file_job(spark, files, command.input, command.centers) as job:
        with progress.phase("read", f"Reading {command.input}"):
            input = job.find(command.input)
            table = open_table(job, input, files.read)
            features = choose_features(table, command.features)
            columns, kept = features.to_summary(table), kept_columns(table, command.keep)
            given = _given_centers(job, command, columns)
            settings = command.settings.for_input(features.dimensions, features.sparse, given)
            source = PointSource(table, features, settings.needs_direction)
            points, read_report = read_points(job, source)

        identity = _identity(input, files.read, columns, settings, given)
        started = spark.sparkContext.startTime / 1000
        checkpoints = CheckpointFolder(
            job.output.checkpoints, identity, started, read_report.checksum
        )
        fitted = fit(job, points, settings, given, progress, checkpoints)
        model = fitted.model

        with progress.phase("write", f"Writing {files.output}"):
            summary = {**fitted.to_summary(), "input": str(input), **columns}
            summary["decimal"] = "," if "," in table.marks.values() else "."
            summary["counters"] = read_report.counters()
            write_centers(job.output, model.centers)
            write_labels_and_rejects(
                job, source, read_report, model, kept if command.labels else None
            )
            if command.report:
                job.output.write("report.html", kmeans_report(points, model, summary))
        summary["seconds"] = progress.timings("read", "init", "iterate", "measure", "write")
        summary["seconds"]["checkpoints"] = round(checkpoints.seconds, 3)
        return {**job.commit(summary), "centers": model.centers}


def _identity(
    input: Input,
    read: ReadOptions,
    columns: dict[str, Any],
    settings: Settings,
    given: np.ndarray | None,
) -> str:
    """The text whose hash names a run's checkpoints: all that decides its result.

    It is spelt as in release 0.1.0, class names included, so that those checkpoints still resume.
    """

    def spelled(options: object, *names: str) -> str:
        return ", ".join(f"{name}={getattr(options, name)!r}" for name in names)

    newer = [name for name in ("skip", "quotes") if getattr(read, name)]
    reading = spelled(read, "sep", "decimal", "header", "encoding", *newer)
    settings = replace(settings, tol=DEFAULT_TOL) if settings.tol is None else settings
    fitting = spelled(settings, "ks", "max_iter", "tol", "seed", "cosine", "standardize", "sample")
    start = None if given is None else given.tobytes()
    return (
        f"('0.1.0', {input.fingerprint()}, TextOptions({reading}), {columns}, "
        f"Settings({fitting}), {start!r})"
    )


def _given_centers(
    job: FileJob, command: KMeansCommand, columns: dict[str, Any]
) -> np.ndarray | None:
    """The starting centres, with their columns in the order of the features."""
    if command.centers is None:
        return None
    names = columns["features"] if columns["named"] else None
    path = Path.of(job.spark, command.centers)
    if not (path.is_folder() and (read_summary(path) or {}).get("kind") == "kmeans"):
        return read_centers(job, job.find(command.centers), command.files.read, names)
    stored, earlier = read_model(path)
    centers = dense(stored)
    if not (names and earlier["named"]) or earlier["features"] == names or earlier["vector"]:
        return centers
    if sorted(earlier["features"]) != sorted(names):
        raise InputError(
            f"The centres in {path} are for the columns {earlier['features']}, and the features "
            f"here are {names}. To match them by position, pass {path}/centers.tsv."
        )
    return centers[:, [earlier["features"].index(name) for name in names]]
