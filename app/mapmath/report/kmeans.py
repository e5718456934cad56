"""The two passes over the points that a k-means report needs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mapmath.data.arrays import dense
from mapmath.data.points import Points
from mapmath.kmeans.model import Model
from mapmath.kmeans.moments import moments
from mapmath.kmeans.sampling import priority_sample

_ROWS, _VALUES = 5000, 4_000_000  # the most that are drawn


def kmeans_report(points: Points, model: Model, summary: Mapping[str, Any]) -> bytes:
    """report.html for a model, the points that it was fitted on, and that run's summary."""
    from mapmath.report.page import render  # Matplotlib takes a while to import

    overall = moments(points, replace(model.space, columns=None))
    size = max(1, min(_ROWS, _VALUES // points.dimensions))
    rows = priority_sample(points, size, summary["seed"], "report", lambda it: np.ones(len(it)))
    facts = {**summary, "mean": overall.mean.tolist(), "std": overall.std.tolist()}
    labels, _ = model.label(rows.values)
    return render(facts, model.centers, dense(rows.values), labels).encode()
