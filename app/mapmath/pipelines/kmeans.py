"""mapmath kmeans: read the points, fit, and write centres, labels and a report."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from mapmath.data.points import Points, dense
from mapmath.errors import InputError
from mapmath.io.formats import open_table
from mapmath.io.listing import Input
from mapmath.io.options import ReadOptions
from mapmath.io.output import read_summary
from mapmath.io.points.centers import read_centers, read_model, write_centers
from mapmath.io.points.labels import kept_columns
from mapmath.io.points.read import PointSource, read_points
from mapmath.io.table.features import FeatureChoice, choose_features
from mapmath.kmeans import checkpoint
from mapmath.kmeans.fit import Settings, fit
from mapmath.kmeans.model import Model
from mapmath.kmeans.moments import moments
from mapmath.kmeans.sampling import draw
from mapmath.pipelines.common import FileJob, Files, file_job
from mapmath.pipelines.predict import write_rows
from mapmath.progress import Progress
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
    started, files = spark.sparkContext.startTime / 1000, command.files
    with file_job(spark, files, command.input, command.centers) as job:
        with progress.phase("read", f"Reading {command.input}"):
            table = open_table(job, input := job.find(command.input), files.read)
            features = choose_features(table, command.features)
            columns, kept = features.to_summary(table), kept_columns(table, command.keep)
            given = _given_centers(job, command, columns)
            settings = _with_k(command.settings, given)
            settings.check(features.dimensions)
            source = PointSource(table, features, settings.cosine and not settings.standardize)
            points, report = read_points(job, source)

        identity = _identity(input, files.read, columns, settings, given)
        checkpoints = checkpoint.Folder(job.output.checkpoints, identity, started, report.checksum)
        model, facts = fit(points, settings, given, progress, checkpoints)

        with progress.phase("write", f"Writing {files.output}"):
            write_centers(job.output, model.centers)
            summary = {**model.to_summary(), "input": str(input), **columns, **facts}
            summary["counters"] = report.counters()
            write_rows(job, source, report, model, kept if command.labels else None)
            if command.report:
                job.output.write("report.html", _report(points, model, summary).encode())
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
    """All that decides a run's result. Stored checkpoints are named by a hash of this very text."""
    text = ", ".join(
        f"{it}={getattr(read, it)!r}" for it in ("sep", "decimal", "header", "encoding")
    )
    text += "".join(
        f", {it}={getattr(read, it)!r}" for it in ("skip", "quotes") if getattr(read, it)
    )
    start = None if given is None else given.tobytes()
    return (
        f"('0.1.0', {input.fingerprint()}, TextOptions({text}), {columns}, {settings}, {start!r})"
    )


def _given_centers(
    job: FileJob, command: KMeansCommand, columns: dict[str, Any]
) -> np.ndarray | None:
    if command.centers is None:
        return None
    names, path = (
        columns["features"] if columns["named"] else None,
        Path.of(job.spark, command.centers),
    )
    if not (path.is_folder() and (read_summary(path) or {}).get("kind") == "kmeans"):
        return read_centers(job, job.find(command.centers), command.files.read, names)
    centers, earlier = read_model(path)
    if not (names and earlier["named"]) or earlier["features"] == names or earlier["vector"]:
        return centers
    if sorted(earlier["features"]) != sorted(names):
        raise InputError(
            f"The centres in {path} are for the columns {earlier['features']}, and the features "
            f"here are {names}. To match them by position, pass {path}/centers.tsv."
        )
    return centers[:, [earlier["features"].index(name) for name in names]]


def _with_k(settings: Settings, given: np.ndarray | None) -> Settings:
    if given is None:
        return settings
    if settings.ks and list(settings.ks) != [len(given)]:
        raise InputError(f"--centers holds {len(given)} centres, which is not what -k says.")
    return replace(settings, ks=range(len(given), len(given) + 1))


def _report(points: Points, model: Model, summary: dict[str, Any]) -> str:
    from mapmath.report.page import render  # Matplotlib takes a while to import

    overall = moments(points, model.space)
    size = max(1, min(5000, 4_000_000 // points.dimensions))
    sample = draw(points, size, summary["seed"], "report", lambda block: np.ones(len(block)))
    facts = {**summary, "mean": overall.mean.tolist(), "std": overall.std.tolist()}
    return render(facts, model.centers, dense(sample.values), model.label(sample.values)[0])
