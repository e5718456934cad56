"""The two passes over the points that a k-means report needs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mapmath.data.arrays import dense
from mapmath.data.points import Points
from mapmath.io.points.members import Members
from mapmath.io.table.base import Table
from mapmath.io.table.excerpts import field_reader, shown_columns
from mapmath.kmeans.bounds.lloyd import Bounded
from mapmath.kmeans.model import Model
from mapmath.kmeans.moments import moments
from mapmath.kmeans.sampling import even_sample

_ROWS, _VALUES = 5000, 4_000_000  # the most that are drawn
MAX_LISTED = 20  # clusters in the tables, and numbered in the plot


@dataclass(frozen=True)
class ShownMembers:
    """Rows and categories of the clusters, as text."""

    columns: list[str] = field(default_factory=list)
    examples: dict[int, list[list[str]]] = field(default_factory=dict)
    mixes: dict[str, dict[int, dict[str, int]]] = field(default_factory=dict)

    @classmethod
    def of(cls, members: Members, table: Table, kept: list[int], sizes: list[int]) -> ShownMembers:
        assert members.examples is not None
        shown, fields = shown_columns(table, kept), field_reader(table, kept)
        clusters, examples = members.examples["cluster"].to_numpy(), {}
        for cluster in np.argsort(np.negative(sizes), kind="stable")[:MAX_LISTED].tolist():
            if len(at := np.flatnonzero(clusters == cluster)):
                rows = members.example_rows(at)
                examples[cluster] = [
                    [fields(rows, row).get(it, "") for it in shown] or [str(place + 1)]
                    for row, place in enumerate(rows.places())
                ]
        mixes = {table.names[at]: mix for at, mix in members.mix().items()}
        return cls([table.names[at] for at in shown] or ["row"], examples, mixes)


def kmeans_report(
    points: Points,
    model: Model,
    bounded: Bounded | None,
    summary: Mapping[str, Any],
    members: ShownMembers,
) -> bytes:
    """report.html for a model, the encoded points that it was fitted on, and that run's summary."""
    from mapmath.report.page import render  # Matplotlib takes a while to import

    overall = moments(points, replace(model.space, columns=None))
    size = max(1, min(_ROWS, _VALUES // points.dimensions))
    rows = even_sample(points, size, summary["seed"], "report")
    facts = {**summary, "mean": overall.mean.tolist(), "std": overall.std.tolist()}
    labels = model.sample_labels(rows.values, bounded)
    return render(facts, model.centers, dense(rows.values), labels, members).encode()
