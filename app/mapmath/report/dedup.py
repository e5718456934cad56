"""The page of a dedup run: what stricter thresholds would find, and the closest calls."""

from collections.abc import Mapping, Sequence
from typing import Any

from mapmath.neighbors.strictness import CLOSEST
from mapmath.report import plots
from mapmath.report.html import template


def render(
    summary: Mapping[str, Any], examples: Sequence[Mapping[str, Any]], excerpts: Mapping[int, str]
) -> str:
    """`examples` are pairs, the least alike first. `excerpts` shows their rows, by number."""
    levels = [{"threshold": summary["threshold"], "duplicates": summary["duplicates"]}]
    levels += summary["stricter"]
    line = [it["threshold"] for it in levels], [it["duplicates"] for it in levels]
    return template("dedup.html").render(
        run=summary,
        levels=levels,
        curve=plots.by_threshold(*line) if len(levels) > 1 and summary["duplicates"] else None,
        closest=examples[:CLOSEST],
        others=examples[CLOSEST:][::2],
        excerpts=excerpts,
    )
