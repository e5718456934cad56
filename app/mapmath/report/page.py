"""report.html: one self-contained page, made from a run's summary and a sample of its rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mapmath.data.arrays import Values, dense
from mapmath.errors import for_command, for_python
from mapmath.kmeans.space import Space
from mapmath.report import colors, findings, plots, profiles, wording
from mapmath.report.html import template
from mapmath.report.kmeans import MAX_LISTED, ShownMembers
from mapmath.report.projection import Projection, project
from mapmath.report.sentences import sentence

MAX_DRAWN = 1_000  # centres in the plot
MAX_DRAWN_VALUES = 4_000_000  # those centres × features
MAX_NAMES = 50  # in each list of columns


@dataclass(frozen=True)
class Cluster:
    number: int
    color: str
    size: int
    inertia: float
    traits: list[profiles.Trait]
    sentence: str


def render(
    summary: Mapping[str, Any],
    centers: Values,
    sample: np.ndarray,
    labels: np.ndarray,
    members: ShownMembers,
) -> str:
    """The page, from centres (k, d) and sample rows (m, d) in the data's units and labels (m,)."""
    k, d = centers.shape
    sizes = np.asarray(summary["sizes"])
    drawn = _clusters_to_draw(sizes, d)
    listed = drawn[:MAX_LISTED]

    space, shown = Space.from_summary(summary), dense(centers[drawn])
    points, means = space.transform(sample), space.transform(shown)
    cosine = summary["metric"] == "cosine"
    if cosine:
        means = means * _mean_cosines(summary, drawn, means, points, labels)[:, None]

    if d > 2:
        view = project(points, means)
    else:
        view = Projection(points, means) if cosine else Projection(sample, shown)
    palette = colors.assign(k, drawn, view.centers)
    z, usual = profiles.deviations(summary, means[:MAX_LISTED]), profiles.usual_row(summary)
    has_coordinates = not summary["vector"] or bool(summary.get("assembled_from"))
    spelt = for_python if "from_python" in summary else for_command
    clusters = [
        Cluster(
            number=int(c),
            color=colors.PALETTE[palette[c]],
            size=int(sizes[c]),
            inertia=summary["cluster_inertia"][c],
            traits=profiles.traits(summary, row),
            sentence="" if not has_coordinates else sentence(summary, center, usual, row),
        )
        for c, center, row in zip(listed, shown, z, strict=False)
    ]
    draw = plots.histogram if d == 1 else plots.scatter

    page = template(
        "kmeans.html",
        column=lambda name: wording.column_name(summary, name),
        feature=lambda index: wording.feature_name(summary, index),
    )
    return page.render(
        max_names=MAX_NAMES,
        max_colors=len(colors.PALETTE),
        full_shade=colors.FULL_SHADE,
        min_trait=profiles.MIN_TRAIT,
        run=summary,
        members=members,
        advice=[*map(spelt, findings.advice(summary, centers))],
        has_coordinates=has_coordinates,
        centers_option="initialCenters" if "from_python" in summary else "--centers",
        d=d,
        cosine=cosine,
        sizes=sizes,
        median_size=float(np.median(sizes)),
        explained=_explained(summary),
        view=view,
        clusters=clusters,
        features=profiles.telling_features(summary, shown[:MAX_LISTED], z, sizes[listed]),
        cluster_plot=draw(view, palette[labels], [(c.number, c.color) for c in clusters]),
        size_plot=plots.ranked_sizes(sizes) if k > MAX_LISTED else None,
        **_search_plots(summary),
    )


def _clusters_to_draw(sizes: np.ndarray, d: int) -> np.ndarray:
    """All of them in order if the tables can hold them, else the largest, largest first."""
    if len(sizes) <= MAX_LISTED:
        return np.arange(len(sizes))
    room = max(MAX_LISTED, min(MAX_DRAWN, MAX_DRAWN_VALUES // d))
    return np.argsort(-sizes, kind="stable")[:room]


def _mean_cosines(
    summary: Mapping[str, Any],
    drawn: np.ndarray,
    centers: np.ndarray,
    points: np.ndarray,
    labels: np.ndarray,
) -> np.ndarray:
    """For each unit centre, the mean cosine of its rows: the factor that gives their mean.

    Left at length 1, centres would all seem to stand out in whatever direction the rows share.
    """
    if summary["weight"] is None:
        sizes = np.asarray(summary["sizes"])[drawn]
        return 1 - np.asarray(summary["cluster_inertia"])[drawn] / np.maximum(sizes, 1)
    # The summary has no total weight per cluster, so the sample gives an estimate.
    cosines = [points[labels == c] @ center for c, center in zip(drawn, centers, strict=True)]
    pooled = np.concatenate(cosines)
    typical = pooled.mean() if len(pooled) else 1.0
    return np.array([own.mean() if len(own) else typical for own in cosines])


def _explained(summary: Mapping[str, Any]) -> float | None:
    """The share of the variance that lies between clusters, where the summary determines it."""
    if summary["metric"] == "cosine" or summary["weight"] is not None:
        return None
    total = summary["rows"] * float(np.square(summary["std"]).sum())
    return max(0.0, 1 - summary["inertia"] / total) if total > 0 else None


def _search_plots(summary: Mapping[str, Any]) -> dict[str, str]:
    images = {}
    history = summary["history"]
    if len(history) > 1:
        images["history_plot"] = plots.curve(range(1, len(history) + 1), history)
    if scores := summary["scores"]:
        tried = [score["k"] for score in scores]
        for measure in ("silhouette", "inertia"):
            values = [score[measure] for score in scores]
            images[f"{measure}_plot"] = plots.curve(tried, values, chosen=summary["k"])
    return images
