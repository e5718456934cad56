"""Centres as files: a table that the user gives, and those of a stored model."""

from __future__ import annotations

import io
import itertools
import operator
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from mapmath import limits
from mapmath.data.arrays import Values, dense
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

CENTERS, SPARSE_CENTERS = "centers.tsv", "centers.libsvm"


def write_centers(output: Output, centers: Values, format_version: int) -> None:
    """As a table; or, if they are sparse, as LIBSVM."""
    output.format_version = format_version
    if not sp.issparse(centers):
        lines = ("\t".join(map(repr, center.tolist())) + "\n" for center in centers + 0.0)
        output.write(CENTERS, "".join(lines).encode())
        return
    pairs = [*map("{}:{!r}".format, (centers.indices + 1).tolist(), centers.data.tolist())]
    spans = enumerate(itertools.pairwise(centers.indptr))
    lines = (" ".join([str(cluster), *pairs[a:b]]) + "\n" for cluster, (a, b) in spans)
    output.write(SPARSE_CENTERS, "".join(lines).encode())


def read_model(folder: Path) -> tuple[Values, dict[str, Any]]:
    """The centres in a kmeans OUTPUT, and that run's summary."""
    summary = (read_summary(folder) if folder.is_folder() else None) or {}
    name = SPARSE_CENTERS if SPARSE_CENTERS in summary.get("files", []) else CENTERS
    if summary.get("kind") != "kmeans" or not (folder / name).exists():
        raise InputError(
            f"{folder} is not a model. Name the OUTPUT folder of a kmeans run, which holds "
            f"{name} and {SUMMARY}."
        )
    try:
        text, shape = (folder / name).read(), (summary["k"], summary["dimensions"])
        if name == CENTERS:
            centers = values = np.loadtxt(io.BytesIO(text), delimiter="\t", ndmin=2)
        else:
            centers = _parse_sparse(text, shape[1])
            values = centers.data
        if centers.shape != shape or not np.isfinite(values).all() or not text.endswith(b"\n"):
            raise ValueError("{} is not {} × {} numbers".format(name, *shape))
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"The model in {folder} is damaged: {error}") from None
    return centers, summary


def _parse_sparse(text: bytes, size: int) -> Any:
    rows = [np.array(line.replace(b":", b" ").split()[1:], float) for line in text.splitlines()]
    pairs = np.concatenate(rows).reshape(-1, 2)
    numbers = np.repeat(np.arange(len(rows)), [len(row) // 2 for row in rows])
    return sp.csr_array((pairs[:, 1], (numbers, pairs[:, 0].astype(int) - 1)), (len(rows), size))


def read_centers(
    job: Job, source: Input, options: ReadOptions, names: Sequence[str] | None
) -> np.ndarray:
    """(k, d), in the file's order. If its header has any of the `names`, they say which."""
    # The options are meant for the data. They only settle what this file leaves open.
    own = replace(options, skip=None, bad_rows=None, partitions=None)
    for attempt in dict.fromkeys([ReadOptions(), own]):
        try:
            return _read_centers(job, source, attempt, names)
        except InputError as error:
            failure = error
    cause = re.split(r"(?<=\.)\sPass ", failure.for_command)[0]
    if cause == failure.for_command:
        raise failure
    # The options that it offers would apply to INPUT as well.
    raise InputError(
        f"{cause} Save the centres as bare numbers with decimal points, and no header."
    )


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
