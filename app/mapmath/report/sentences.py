"""A cluster in one sentence, in the data's own units."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from mapmath.report.findings import one_hot_centers, percent
from mapmath.report.profiles import MAX_TRAITS, MIN_TRAIT
from mapmath.report.wording import column_name, feature_name, number, printable

_VERY = 1.5  # standard deviations
_MOSTLY, _MORE_THAN_USUAL = 0.5, 0.15  # shares of a category


def sentence(
    summary: Mapping[str, Any], center: np.ndarray, usual: np.ndarray, z: np.ndarray
) -> str:
    """`center` and `usual` (d,) are in the data's units, and `z` is how far apart they are."""
    count = len(z) - sum(map(len, summary.get("categories", {}).values()))
    phrases = []
    for at in np.argsort(-np.abs(z[:count]), kind="stable")[:MAX_TRAITS].tolist():
        if abs(z[at]) >= MIN_TRAIT:
            level = ("very " if abs(z[at]) >= _VERY else "") + ("high" if z[at] > 0 else "low")
            own, overall = (
                number(it[at], abs(center[at] - usual[at]), digits=3) for it in (center, usual)
            )
            values = (
                ""
                if summary["metric"] == "cosine"
                else f" (about {own}, against {overall} overall)"
            )
            phrases.append(f"{level} {feature_name(summary, at)}{values}")
    for name, (own, overall) in one_hot_centers(summary, np.stack([center, usual])).items():
        at = int(own.argmax())
        if not (own[at] > _MOSTLY and own[at] - overall[at] > _MORE_THAN_USUAL):
            at = int(np.abs(own - overall).argmax())
        if abs(change := own[at] - overall[at]) > _MORE_THAN_USUAL:
            how = "less often" if change < 0 else "mostly" if own[at] > _MOSTLY else "more often"
            value = printable(summary["categories"][name][at]) or "missing"
            share = percent(summary, " ({})", own[at])
            phrases.append(f"{how} {value} for {column_name(summary, name)}{share}")
    if not phrases:
        return "Close to the overall average in every feature."
    listed = ", ".join(phrases[:-1]) + (" and " if phrases[1:] else "") + phrases[-1]
    return f"{listed[0].upper()}{listed[1:]}."
