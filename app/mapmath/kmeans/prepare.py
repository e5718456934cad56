"""From rows as they were read to the points that are clustered, and the space that they lie in."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mapmath.data.encoding import Encoding
from mapmath.data.points import Points
from mapmath.kmeans.moments import moments, used_columns
from mapmath.kmeans.profile import has_profile, profile
from mapmath.kmeans.settings import Settings, check_center_values
from mapmath.kmeans.space import Space
from mapmath.spark.job import Job


@dataclass(frozen=True)
class Columns:
    """What the points' columns are."""

    names: Sequence[str] = ()  # of the numbers
    logs: tuple[int, ...] = ()  # among those
    categories: Mapping[str, Sequence[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Prepared:
    points: Points
    encoding: Encoding
    space: Space
    summary: dict[str, Any]


def prepare(
    job: Job, rows: Points, columns: Columns, settings: Settings, given: np.ndarray | None
) -> Prepared:
    encoding = Encoding(None, columns.categories)
    summary: dict[str, Any] = {"missing": settings.missing, "profile": None}
    settings.check_points(
        replace(
            rows, dimensions=rows.dimensions + encoding.one_hot_columns - len(columns.categories)
        )
    )
    if has_profile(rows) or settings.missing != "fail":
        found = profile(rows, columns.names, encoding, medians=settings.missing == "median")
        summary["profile"] = found.to_summary()
        if settings.missing != "fail":
            fills, summary["median_error"] = found.fills(settings.missing)
            encoding = replace(encoding, fills=fills)
    points = rows.encoded(job, encoding)
    space = (
        _sparse_space(points, settings, given)
        if points.sparse
        else Space(settings.cosine, logs=columns.logs)
    )
    if settings.standardize or columns.logs:
        spread = moments(points, Space(logs=columns.logs))
        summary["log_moments"] = [[spread.mean[at], spread.std[at]] for at in columns.logs]
        if settings.standardize:
            is_number = np.arange(points.dimensions) < points.dimensions - encoding.one_hot_columns
            space = space.standardized(spread.mean, spread.std * is_number)
    return Prepared(points, encoding, space, summary)


def _sparse_space(points: Points, settings: Settings, given: np.ndarray | None) -> Space:
    used = used_columns(points) | (False if given is None else given.any(axis=0))
    check_center_values(settings.ks[-1], int(used.sum()), "features in use")
    return Space(settings.cosine, columns=np.flatnonzero(used), size=points.dimensions)
