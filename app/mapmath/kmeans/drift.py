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
_WILD_SHIFT = 10  # standard deviations, which no long tail explains
_GROWTH = 0.1  # of a mean
_MOVED_SHARE = 0.1  # of the rows, among bins
_ONE_SHARE = 0.02  # of the rows, for one cluster or category
_HEAVY_TAILS = 1.5  # standard errors more for a mean, which long tails keep from being normal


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
    return {
        "features": features,
        "drifted": [it["name"] for it in features if it["drifted"]],
        "share_change": change.tolist(),
        "drifted_clusters": np.flatnonzero(
            _shares_moved(sizes[0], sizes[1], _FALSE_ALARMS)
        ).tolist(),
    }


def _compared(before: Column, after: Column, chance: float) -> dict[str, Any]:
    if "unseen" in before:
        counts = [[it["unseen"], *it["counts"]] for it in (before, after)]
        shares = np.array(counts) / np.sum(counts, axis=1, keepdims=True)
        spread = np.sqrt(shares[0] * (1 - shares[0]))
        shifts = np.divide(shares[1] - shares[0], spread, np.zeros(len(spread)), where=spread > 0)
        found = {"shift": float(shifts[np.abs(shifts).argmax()]), "unseen": after["unseen"]}
        counts[0][0] = before["counts"].count(1)  # Good and Turing's forecast of unseen values
        moved = _shares_moved(np.array(counts[0]), np.array(counts[1]), chance) & (
            np.abs(shares[1] - shares[0]) > _SHIFT * spread
        )
        drifted = bool(moved.any()) or _differ(counts[0], counts[1], chance)
        return {"name": before["name"], **found, "drifted": drifted}
    if not after["rows"]:
        return {"name": before["name"], "shift": None, "drifted": False}  # its gaps are tested
    change = after["mean"] - before["mean"]
    rounding = (1e-9 if before["std"] else 1e-7) * abs(before["mean"])  # a constant, as float32
    change = change if abs(change) > rounding else 0.0
    shift = change / before["std"] if before["std"] else None if change else 0.0
    # Either table may have missed a long tail, so the larger spread stands for both.
    error = max(before["std"], after["std"]) * math.sqrt(1 / before["rows"] + 1 / after["rows"])
    matters = shift is None or abs(shift) > _SHIFT
    matters |= abs(change) > _GROWTH * abs(before["mean"]) and abs(shift or 0) > _SHIFT / 5
    drifted = matters and abs(change) > (_critical(chance) + _HEAVY_TAILS) * error
    drifted = drifted or (abs(shift or 0) > _WILD_SHIFT and after["rows"] >= 10)
    if "counts" in before and "counts" in after:
        bins = before["counts"], after["counts"]
        drifted = drifted or _ranks_moved(*bins, chance) or _differ(*bins, chance)
        if matters and "beyond" in after:
            # Wild values swell the error above. In one population, each extreme row is as likely
            # to be a new one as any other row is.
            new = sum(bins[1]) / (sum(bins[0]) + sum(bins[1]))
            drifted = drifted or new ** after["beyond"][change > 0] < chance / 2
    return {
        "name": before["name"],
        "shift": shift,
        "means": [before["mean"], after["mean"]],
        "drifted": bool(drifted),
    }


def _critical(chance: float) -> float:
    """The standard errors that are passed, either way, with that chance."""
    return -float(special.ndtri(chance / 2))


def _shares_moved(before: np.ndarray, after: np.ndarray, chance: float) -> np.ndarray:
    """For each of some counts, the z-test of two proportions."""
    change = after / after.sum() - before / before.sum()
    pooled = (before + after) / (before.sum() + after.sum())
    error = np.sqrt(pooled * (1 - pooled) * (1 / before.sum() + 1 / after.sum()))
    return np.abs(change) > np.maximum(_critical(chance / len(change)) * error, _ONE_SHARE)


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
