"""mapmath kmeans: read the points, fit, and write centres, labels and a report."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from mapmath.api.training import Training, read_training
from mapmath.data.arrays import dense
from mapmath.errors import InputError
from mapmath.io.formats import open_table
from mapmath.io.listing import Input, is_table
from mapmath.io.options import ReadOptions
from mapmath.io.output import read_summary
from mapmath.io.points.centers import CENTERS, read_centers, read_model, write_centers
from mapmath.io.points.labels import LabelPass, kept_columns
from mapmath.io.table.features import FeatureChoice, choose_features
from mapmath.kmeans.checkpoint import CheckpointFolder
from mapmath.kmeans.fit import Fit, fit
from mapmath.kmeans.settings import DEFAULT_TOL, Settings
from mapmath.pipelines.common import FileJob, Files, file_job, labeller, write_bad_rows
from mapmath.progress import Progress
from mapmath.report.kmeans import ShownMembers, kmeans_report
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
    logs: Sequence[str] = ()


def run_kmeans(spark: SparkSession, command: KMeansCommand, progress: Progress) -> dict[str, Any]:
    """Run the command. Returns the summary that it wrote, with the centres added."""
    files = command.files
    with file_job(spark, files, command.input, command.centers) as job:
        with progress.phase("read", f"Reading {command.input}"):
            input = job.find(command.input)
            table = open_table(job, input, files.read)
            features = choose_features(table, command.features)
            columns, kept = features.to_summary(table), kept_columns(table, features, command.keep)
            given = _given_centers(job, command, columns)
            read = read_training(job, table, features, command.logs, command.settings, given)

        identity = _identity(input, files.read, columns, read, given)
        started = spark.sparkContext.startTime / 1000
        checkpoints = CheckpointFolder(
            job.output.checkpoints, identity, started, read.report.checksum
        )
        fitted = fit(job, read.rows, read.columns, read.settings, given, progress, checkpoints)

        with progress.phase("write", f"Writing {files.output}"):
            summary = {**fitted.to_summary(), "input": str(input), **columns}
            summary["decimal"] = "," if "," in table.marks.values() else "."
            if any(units := features.units(table, read.report)):
                summary["units"] = units
            summary["on_labels"] = input.is_labels  # so a feature may be an earlier label
            summary["counters"] = read.report.counters()
            write_centers(job.output, fitted.model.centers, fitted.model.format_version)
            write_bad_rows(job, read.source, read.report)
            if command.labels or command.report:
                _write_rows(job, command, read, fitted, kept, summary)
        summary["seconds"] = progress.timings(
            "read", "prepare", "init", "iterate", "measure", "write"
        )
        summary["seconds"]["checkpoints"] = round(checkpoints.seconds, 3)
        return {**job.commit(summary), "centers": fitted.model.centers}


def _write_rows(
    job: FileJob,
    command: KMeansCommand,
    read: Training,
    fitted: Fit,
    kept: list[int],
    summary: dict[str, Any],
) -> None:
    """labels/, examples/ and the report, from one more pass over the input."""
    label = labeller(job, fitted.model, fitted.bounded)
    rows = LabelPass(read.source, read.report, label, kept, gathers=True, mixes=command.report)
    if command.labels:
        rows.write_labels(job.output)
    else:
        rows.run()
    rows.write_examples(job.output)
    if command.report:
        members = ShownMembers.of(rows.members, read.source.table, kept, summary["sizes"])
        page = kmeans_report(fitted.prepared.points, fitted.model, fitted.bounded, summary, members)
        job.output.write("report.html", page)


def _identity(
    input: Input,
    read: ReadOptions,
    columns: dict[str, Any],
    training: Training,
    given: np.ndarray | None,
) -> str:
    """The text whose hash names a run's checkpoints: all that decides its result.

    It is spelt as in release 0.1.0, class names included, so that those checkpoints still resume.
    """

    def spelled(options: object, *names: str) -> str:
        return ", ".join(f"{name}={getattr(options, name)!r}" for name in names)

    columns = {key: it for key, it in columns.items() if key != "assembled_from"}  # not in 0.1.0
    newer = [name for name in ("skip", "quotes") if getattr(read, name)]
    reading = spelled(read, "sep", "decimal", "header", "encoding", *newer)
    settings = training.settings
    settings = replace(settings, tol=DEFAULT_TOL) if settings.tol is None else settings
    fitting = spelled(settings, "ks", "max_iter", "tol", "seed", "cosine", "standardize", "sample")
    if (
        settings.is_bounded
        or settings.missing != "fail"
        or training.columns.logs
        or training.columns.categories
    ):
        more = spelled(settings, "missing", "min_size", "max_size", "balanced")
        fitting += f", {more}, {training.columns}"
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
    path = Path.of(job.spark, "/" if is_table(command.centers) else command.centers)
    if path.name == CENTERS and _is_reordered(read_summary(path.parent), names):
        path = path.parent
    if not (path.is_folder() and (read_summary(path) or {}).get("kind") == "kmeans"):
        return read_centers(job, job.find(command.centers), command.files.read, names)
    stored, earlier = read_model(path)
    if earlier.get("categories"):
        raise InputError(f"The model in {path} has categories, so its centres cannot start a run.")
    centers = dense(stored)
    if not (names and earlier["named"]) or earlier["features"] == names or earlier["vector"]:
        return centers
    if sorted(earlier["features"]) != sorted(names):
        raise InputError(
            f"The centres in {path} are for the columns {earlier['features']}, and the features "
            f"here are {names}. To match them by position, pass {path}/centers.tsv."
        )
    return centers[:, [earlier["features"].index(name) for name in names]]


def _is_reordered(summary: dict[str, Any] | None, names: list[str] | None) -> bool:
    """Whether a model has those features, in another order."""
    features = (summary or {}).get("features", [])
    return names is not None and features != names and sorted(features) == sorted(names)
