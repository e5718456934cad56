"""What a run's summary says in plain words, for the terminal and for the page."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from mapmath.data.arrays import signed_log
from mapmath.errors import counted, option

Summary = Mapping[str, Any]
_ALIKE = 0.02  # of silhouette
_FEW_ROWS = 0.1  # of a cluster's mean size
_DWARFED = 10  # one column's spread, against that of all the others
_FAR_OUT = 3  # standard deviations


def deviations_by_column(summary: Summary, centers: np.ndarray) -> np.ndarray:
    """(k, number columns): the centres from each column's mean, in its standard deviations."""
    numbers = [it for it in summary["profile"] if "mean" in it]
    mean, std = (np.array([it[name] for it in numbers]) for name in ("mean", "std"))
    centers = centers[:, : len(numbers)].copy()
    for at, moments in zip(summary["log"], summary.get("log_moments", ()), strict=True):
        centers[:, at], (mean[at], std[at]) = signed_log(centers[:, at]), moments
    return np.divide(
        centers - mean, std, out=np.zeros_like(centers), where=std > 1e-14 * np.abs(mean)
    )


def telling_columns(summary: Summary, centers: np.ndarray) -> list[int]:
    """The input's features, those first whose variance lies most between the clusters."""
    if not summary["profile"]:
        return [*range(len(summary["features"]))]
    shares = np.array(summary["sizes"]) / summary["rows"]
    between = [*shares @ deviations_by_column(summary, centers) ** 2]
    for own in one_hot_centers(summary, centers).values():
        overall = shares @ own
        between.append(
            (shares @ (own - overall) ** 2).sum() / max((overall * (1 - overall)).sum(), 1e-300)
        )
    return np.argsort(-np.round(between, 9), kind="stable").tolist()


def one_hot_centers(summary: Summary, centers: np.ndarray) -> dict[str, np.ndarray]:
    """For each column of categories, (k, its values): each one's share of each cluster."""
    categories, found = summary.get("categories", {}), {}
    first = len(summary["features"]) - len(categories)
    for name, values in categories.items():
        own, first = centers[:, first : first + len(values)], first + len(values)
        found[name] = own / np.maximum(own.sum(axis=1, keepdims=True), 1e-300)
    return found


def percent(summary: Summary, pattern: str, share: float) -> str:
    """Such a share, in the pattern. Under cosine, short rows count for more, so it is not shown."""
    return "" if summary["metric"] == "cosine" else pattern.format(f"{share:.0%}")


def advice(summary: Summary, centers: np.ndarray) -> list[str]:
    """What makes these clusters less useful than they could be, with the option that helps."""
    found = _about_scale(summary), _about_outliers(summary, centers), _about_k(summary)
    return [it for it in found if it]


def _about_scale(summary: Summary) -> str | None:
    numbers = [it for it in summary.get("profile") or [] if "std" in it]
    if len(numbers) < 2 or summary["vector"] or summary["standardize"] or summary["log"]:
        return None
    widest = max(numbers, key=lambda it: it["std"])
    others = np.hypot.reduce([it["std"] for it in numbers if it is not widest])
    if not 0 < _DWARFED * others < widest["std"]:
        return None
    return (
        f"Column {widest['name']} has over 99% of the variance, so it alone decides the clusters. "
        f"{option('--standardize', 'standardize=True')} gives each column the same weight."
    )


def _about_outliers(summary: Summary, centers: np.ndarray) -> str | None:
    if not summary.get("profile") or summary["vector"] or summary["metric"] == "cosine":
        return None
    sizes, z = np.array(summary["sizes"]), np.abs(deviations_by_column(summary, centers))
    z[:, summary["log"]] = 0
    tiny = np.flatnonzero(
        (sizes > 0) & (sizes < _FEW_ROWS * sizes.mean()) & (z.max(axis=1, initial=0) > _FAR_OUT)
    )
    if not len(tiny):
        return None
    skewed = sorted(set(z[tiny].argmax(axis=1).tolist()))
    names, logs = (
        [summary["features"][at] for at in its]
        for its in (skewed, sorted([*skewed, *summary["log"]]))
    )
    remedy = option(f"--log {','.join(logs)}", f"logCols={logs}")
    return (
        f"{counted(len(tiny), 'cluster')} {'holds' if len(tiny) == 1 else 'hold'} only "
        f"{counted(int(sizes[tiny].sum()), 'row')}, far out in {' and '.join(names)}. "
        f"{remedy} draws such outliers in."
    )


def _about_k(summary: Summary) -> str | None:
    scores = summary["scores"] or []
    best = max((it["silhouette"] for it in scores), default=0)
    alike = [str(it["k"]) for it in scores if it["silhouette"] >= best - _ALIKE]
    if len(alike) < 2:
        return None
    return (
        f"k = {', '.join(alike[:-1])} and {alike[-1]} score alike, so the data does not settle k. "
        f"Choose the one that suits your use, with {option('-k', 'k')}."
    )
