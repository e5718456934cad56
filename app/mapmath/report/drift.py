"""The page of a predict run: which columns and which clusters' shares have moved."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mapmath.report import plots, wording
from mapmath.report.html import template

_MAX_PLOTS, _MAX_LISTED = 8, 20


def render(summary: Mapping[str, Any], trained: Mapping[str, Any]) -> str:
    drift = summary["drift"]
    columns = zip(
        drift["features"], trained.get("profile") or [], summary["profile"] or [], strict=False
    )
    ranked = sorted(columns, key=lambda it: (not it[0]["drifted"], -abs(it[0]["shift"] or 0)))
    change = np.array(drift["share_change"])
    shown = np.sort(np.argsort(-np.abs(change), kind="stable")[:_MAX_LISTED]).tolist()
    now = np.array(summary["sizes"]) / summary["rows"]
    return template("drift.html", column=lambda name: wording.column_name(summary, name)).render(
        run=summary,
        drift=drift,
        features=[it[0] for it in ranked[:_MAX_LISTED]],
        plots=[
            (it[0], plots.cumulative(it[1]["edges"], it[1]["counts"], it[2]["counts"]))
            for it in ranked[:_MAX_PLOTS]
            if len(it[1].get("edges", ())) > 1 and "edges" in it[2]
        ],
        mixes=[
            (it[0], _mix(trained["categories"][it[0]["name"]], *it[1:]))
            for it in ranked[:_MAX_PLOTS]
            if "unseen" in it[0]
        ],
        clusters=[(at, now[at] - change[at], now[at]) for at in shown],
    )


def _mix(values: list[str], *sides: Mapping[str, Any]) -> list[tuple[str, float, float]]:
    """The values whose shares have changed most, with those shares."""
    before, after = (
        np.array([*it["counts"], it["unseen"]]) / (sum(it["counts"]) + it["unseen"]) for it in sides
    )
    names = [*(wording.printable(it) or "(missing)" for it in values), "(not seen in training)"]
    order = np.argsort(-np.abs(after - before), kind="stable")[:_MAX_PLOTS]
    return [(names[at], before[at], after[at]) for at in order.tolist() if before[at] or after[at]]
