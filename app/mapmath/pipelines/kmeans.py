"""mapmath kmeans: read the points, fit, and write centres, labels and a report."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from mapmath import __version__
from mapmath.blocks.points import Points, dense
from mapmath.formats.centers import read_centers
from mapmath.formats.features import choose_features
from mapmath.formats.labels import kept_columns
from mapmath.formats.points import PointReader, open_table, read_points
from mapmath.kmeans import checkpoint
from mapmath.kmeans.fit import Settings, fit
from mapmath.kmeans.model import Model, load_model
from mapmath.kmeans.moments import moments
from mapmath.kmeans.sampling import draw
from mapmath.pipelines.common import Files, job_output
from mapmath.pipelines.predict import write_rows
from mapmath.runtime.errors import InputError
from mapmath.runtime.inputs import find_input
from mapmath.runtime.output import Output, read_summary
from mapmath.runtime.paths import Path
from mapmath.runtime.progress import Progress

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


@dataclass(frozen=True)
class KMeansJob:
    input: str
    files: Files
    settings: Settings  # its `ks` may be empty if there are `centers`
    centers: str | None = None
    columns: Sequence[str] = ()
    ignore: Sequence[str] = ()
    weight: str | None = None
    keep: Sequence[str] = ()
    labels: bool = True
    report: bool = True


def run_kmeans(spark: SparkSession, job: KMeansJob, progress: Progress) -> dict[str, Any]:
    started, files = spark.sparkContext.startTime / 1000, job.files
    with job_output(spark, files, job.input, job.centers) as output, ExitStack() as stack:
        with progress.phase("read", f"Reading {job.input}"):
            source = find_input(spark, job.input, output.scratch)
            table = open_table(spark, source, files.text, files.partitions)
            features = choose_features(table, job.columns, job.ignore, job.weight)
            columns, kept = features.to_summary(table), kept_columns(table, job.keep)
            given = _given_centers(spark, job, columns, output)
            settings = _with_k(job.settings, given)
            settings.check(features.dimensions)
            reader = PointReader(table, features, settings.cosine and not settings.standardize)
            reading = read_points(reader, files.allowance, files.partitions)
            points, ledger = stack.enter_context(reading)

        start = None if given is None else given.tobytes()
        identity = __version__, source.fingerprint(), files.text, columns, settings, start
        checkpoints = checkpoint.Folder(output.checkpoints, identity, started)
        model, facts = fit(points, settings, given, progress, checkpoints)

        with progress.phase("write", f"Writing {files.output}"):
            summary = {**model.write(output), "input": str(source), **columns, **facts}
            summary["counters"] = ledger.counters()
            write_rows(reader, model, ledger, kept if job.labels else None, output)
            if job.report:
                output.write("report.html", _report(points, model, summary).encode())
        summary["seconds"] = progress.timings("read", "init", "iterate", "measure", "write")
        summary["seconds"]["checkpoints"] = round(checkpoints.seconds, 3)
        return {**output.commit(summary), "centers": model.centers}


def _given_centers(
    spark: SparkSession, job: KMeansJob, columns: dict[str, Any], output: Output
) -> np.ndarray | None:
    if job.centers is None:
        return None
    names, path = columns["features"] if columns["named"] else None, Path.of(spark, job.centers)
    if not (path.is_folder() and (read_summary(path) or {}).get("kind") == "kmeans"):
        source = find_input(spark, job.centers, output.scratch)
        return read_centers(spark, source, job.files.text, names)
    model, earlier = load_model(path)
    if not (names and earlier["named"]) or earlier["features"] == names or earlier["vector"]:
        return model.centers
    if sorted(earlier["features"]) != sorted(names):
        raise InputError(
            f"The centres in {path} are for the columns {earlier['features']}, and the features "
            f"here are {names}. To match them by position, pass {path}/centers.tsv."
        )
    return model.centers[:, [earlier["features"].index(name) for name in names]]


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
