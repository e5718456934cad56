"""Whether new rows are like those that a model was fitted on.

A change counts only if it is both too large for chance, at these numbers of rows, and large enough
to matter. So few rows raise no alarm by their noise, nor millions by a trifle.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import special

Column = Mapping[str, Any]  # as `Profile.to_summary` gives it

_FALSE_ALARMS = 0.001  # for each kind of test, over all the columns
_SHIFT = 0.1  # standard deviations, of values or of ranks
_GROWTH = 0.1  # of a mean
_MOVED_SHARE = 0.1  # of the rows, among bins
_CLUSTER_SHARE = 0.02
_HEAVY_TAILS = 1.5  # standard errors more, for a mean


def drift(trained: Mapping[str, Any], now: Mapping[str, Any]) -> dict[str, Any]:
    """From the summaries of a model and of new rows."""
    pairs = [*zip(trained.get("profile") or [], now["profile"] or [], strict=False)]
    features = [_compared(*pair, _FALSE_ALARMS / len(pairs)) for pair in pairs]
    for feature, (before, after) in zip(features, pairs, strict=True):
        if "rows" in before:
            gaps = [
                [it["rows"], total["rows"] - it["rows"]]
                for it, total in ((before, trained), (after, now))
            ]
            feature["missing"] = [gap / (rows + gap) for rows, gap in gaps]
            feature["drifted"] |= _differ(gaps[0], gaps[1], _FALSE_ALARMS / len(pairs))
    sizes = np.array(trained.get("nearest_sizes") or trained["sizes"]), np.array(now["sizes"])
    change = sizes[1] / sizes[1].sum() - sizes[0] / sizes[0].sum()
    pooled = (sizes[0] + sizes[1]) / (sizes[0].sum() + sizes[1].sum())
    error = np.sqrt(pooled * (1 - pooled) * (1 / sizes[0].sum() + 1 / sizes[1].sum()))
    moved = np.abs(change) > np.maximum(
        _critical(_FALSE_ALARMS / len(change)) * error, _CLUSTER_SHARE
    )
    return {
        "features": features,
        "drifted": [it["name"] for it in features if it["drifted"]],
        "share_change": change.tolist(),
        "drifted_clusters": np.flatnonzero(moved).tolist(),
    }


def _compared(before: Column, after: Column, chance: float) -> dict[str, Any]:
    if "unseen" in before:
        counts = [[it["unseen"], *it["counts"]] for it in (before, after)]
        shares = np.array(counts) / np.sum(counts, axis=1, keepdims=True)
        spread = np.sqrt(shares[0] * (1 - shares[0]))
        shifts = np.divide(shares[1] - shares[0], spread, np.zeros(len(spread)), where=spread > 0)
        found = {"shift": float(shifts[np.abs(shifts).argmax()]), "unseen": after["unseen"]}
        return {"name": before["name"], **found, "drifted": _differ(counts[0], counts[1], chance)}
    if not after["rows"]:
        return {"name": before["name"], "shift": None, "drifted": True}
    change = after["mean"] - before["mean"]
    change = change if abs(change) > 1e-9 * abs(before["mean"]) else 0.0
    shift = change / before["std"] if before["std"] else None if change else 0.0
    # Either table may have missed a long tail, so the larger spread stands for both.
    error = max(before["std"], after["std"]) * math.sqrt(1 / before["rows"] + 1 / after["rows"])
    matters = shift is None or abs(shift) > _SHIFT
    matters |= abs(change) > _GROWTH * abs(before["mean"]) and abs(shift or 0) > _SHIFT / 5
    drifted = matters and abs(change) > (_critical(chance) + _HEAVY_TAILS) * error
    if "counts" in before and "counts" in after:
        bins = before["counts"], after["counts"]
        drifted = drifted or _ranks_moved(*bins, chance) or _differ(*bins, chance)
    return {
        "name": before["name"],
        "shift": shift,
        "means": [before["mean"], after["mean"]],
        "drifted": bool(drifted),
    }


def _critical(chance: float) -> float:
    """The standard errors that are passed, either way, with that chance."""
    return -float(special.ndtri(chance / 2))


def _ranks_moved(before: Sequence[int], after: Sequence[int], chance: float) -> bool:
    """Mann and Whitney's test on bins. Long tails do not upset it."""
    both = np.add(before, after)
    ranks = np.cumsum(both) - both / 2
    spread = math.sqrt(np.average((ranks - np.average(ranks, weights=both)) ** 2, weights=both))
    change = abs(np.average(ranks, weights=after) - np.average(ranks, weights=before))
    error = math.sqrt(1 / sum(before) + 1 / sum(after))
    return bool(change > spread * max(_SHIFT, _critical(chance) * error))


def _differ(before: Sequence[int], after: Sequence[int], chance: float) -> bool:
    """The χ² test, with the bins that are too small for it taken together."""
    table = np.array([before, after], float)
    small = table.sum(axis=0) * table.sum(axis=1).min() / table.sum() < 5
    table = np.column_stack([table[:, ~small], table[:, small].sum(axis=1)])
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    statistic = ((table - expected) ** 2 / np.maximum(expected, 2)).sum()
    shares = table / table.sum(axis=1, keepdims=True)
    moved = np.abs(shares[0] - shares[1]).sum() / 2
    return bool(
        moved > _MOVED_SHARE and special.chdtrc(np.count_nonzero(~small), statistic) < chance
    )
