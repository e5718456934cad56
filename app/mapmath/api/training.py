"""A table's rows as k-means takes them, for the command and for Python alike."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mapmath.data.points import Points
from mapmath.errors import InputError, option, quoted
from mapmath.io.points.categories import found_categories
from mapmath.io.points.read import PointSource, read_points
from mapmath.io.table.base import Table
from mapmath.io.table.features import Features
from mapmath.io.table.report import ReadReport
from mapmath.kmeans.prepare import Columns
from mapmath.kmeans.settings import CENTERS, Settings
from mapmath.spark.job import Job

_FILLING = f"pass {option('--missing mean')} or {option('--missing median')} to fill in the gaps"


@dataclass(frozen=True)
class Training:
    source: PointSource
    rows: Points
    report: ReadReport
    columns: Columns
    settings: Settings  # with the k of any given centres


def read_training(
    job: Job,
    table: Table,
    features: Features,
    logs: Sequence[str],
    settings: Settings,
    given: np.ndarray | None,
) -> Training:
    if given is not None and features.categories:
        raise InputError(f"{CENTERS} cannot go with {option('--categories', 'categoryCols')}.")
    settings = settings.for_input(features.dimensions, features.sparse, given)
    logged = (
        *sorted(
            {_place(table, features, at) for at in table.find_all(logs, option("--log", "logCols"))}
        ),
    )
    remedy = "" if features.vector or features.gaps else _FILLING
    source = PointSource(table, features, settings.needs_direction, gap_remedy=remedy)
    is_read_again = settings.is_bounded and table.source is None  # for `summary.predictions`
    rows, report = read_points(job, source, range(len(table.columns)) if is_read_again else ())
    categories = found_categories(table, features.categories, report)
    return Training(
        source, rows, report, Columns(number_names(table, features), logged, categories), settings
    )


def number_names(table: Table, features: Features) -> Sequence[str]:
    names = [table.names[at] for at in features.columns]
    if features.vector and not features.sparse:
        return table.assembled_from(features.columns[0]) or [
            f"{names[0]}[{at}]" for at in range(features.dimensions)
        ]
    return names


def _place(table: Table, features: Features, column: int) -> int:
    if features.vector or column not in features.columns:
        name = quoted(table.names[column])
        raise InputError(
            f"{option('--log', 'logCols')}: {name} is not one of the features' number columns."
        )
    return features.columns.index(column)
