"""Centres as files: a table that the user gives, and those of a stored model."""

from __future__ import annotations

import io
import operator
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mapmath import limits
from mapmath.data.arrays import dense
from mapmath.data.points import Block
from mapmath.errors import InputError, LimitError
from mapmath.io.formats import open_table
from mapmath.io.listing import Input
from mapmath.io.options import ReadOptions
from mapmath.io.output import SUMMARY, Output, read_summary
from mapmath.io.points.read import PointSource, read_points
from mapmath.io.table.features import FeatureChoice, choose_features, features_at
from mapmath.spark.job import Job
from mapmath.spark.paths import Path

CENTERS = "centers.tsv"


def write_centers(output: Output, centers: np.ndarray) -> None:
    lines = ("\t".join(map(repr, center.tolist())) + "\n" for center in centers + 0.0)
    output.write(CENTERS, "".join(lines).encode())


def read_model(folder: Path) -> tuple[np.ndarray, dict[str, Any]]:
    """The centres in a kmeans OUTPUT, and that run's summary."""
    summary = read_summary(folder) if folder.is_folder() else None
    if not summary or summary.get("kind") != "kmeans" or not (folder / CENTERS).exists():
        raise InputError(
            f"{folder} is not a model. Name the OUTPUT folder of a kmeans run, which holds "
            f"{CENTERS} and {SUMMARY}."
        )
    try:
        text = (folder / CENTERS).read()
        centers = np.loadtxt(io.BytesIO(text), delimiter="\t", ndmin=2)
        shape = summary["k"], summary["dimensions"]
        if centers.shape != shape or not np.isfinite(centers).all() or not text.endswith(b"\n"):
            raise ValueError("{} is not {} × {} numbers".format(CENTERS, *shape))
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"The model in {folder} is damaged: {error}") from None
    return centers, summary


def read_centers(
    job: Job, source: Input, options: ReadOptions, names: Sequence[str] | None
) -> np.ndarray:
    """(k, d), in the file's order. If its header has any of the `names`, they say which."""
    try:  # the options are meant for the data; they only settle what this file leaves open
        return _read_centers(job, source, ReadOptions(), names)
    except InputError:
        own = replace(options, skip=None, bad_rows=None, partitions=None)
        if own == ReadOptions():
            raise
        return _read_centers(job, source, own, names)


def _read_centers(
    job: Job, source: Input, options: ReadOptions, names: Sequence[str] | None
) -> np.ndarray:
    def fetch(blocks: Iterable[Block]) -> list[Block]:
        return list(blocks)

    with Job(job.spark) as reading:
        table = open_table(reading, source, options)
        if names and any(map(table.has, names)):
            features = features_at(table, [table.find(name, "--centers") for name in names], None)
        else:
            features = choose_features(table, FeatureChoice())
        points, _ = read_points(reading, PointSource(table, features))
        if points.count * points.dimensions > limits.CENTER_VALUES:
            raise LimitError(
                f"{source} has {points.count:,} centres of {points.dimensions:,} features, and "
                f"k × features may be {limits.CENTER_VALUES:,} at most."
            )
        blocks = [block for block in points.map_reduce(fetch, operator.add) if len(block)]
    blocks.sort(key=lambda block: points.row_ids.of(block)[0])
    return np.concatenate([dense(block.values) for block in blocks])
