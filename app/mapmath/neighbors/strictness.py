"""How many duplicates stricter thresholds would find, and the pairs that only just pass each."""

from __future__ import annotations

import math
import operator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mapmath.neighbors.find import Found
from mapmath.neighbors.pairs import Pairs

_LEVELS = 20  # at most
CLOSEST = 8
_Tally = tuple[np.ndarray, list[dict[str, Any]]]  # the duplicates at each threshold, and examples


@dataclass(frozen=True)
class Strictness:
    thresholds: list[float]  # the run's own, and then ever stricter ones
    duplicates: list[int]  # at each
    examples: list[dict[str, Any]]  # pairs, with their `score`; the least alike first

    def to_summary(self) -> dict[str, Any]:
        levels = zip(self.thresholds[1:], self.duplicates[1:], strict=True)
        stricter = [{"threshold": threshold, "duplicates": count} for threshold, count in levels]
        return {"duplicates": self.duplicates[0], "stricter": stricter}


def measure_strictness(found: Found) -> Strictness:
    search, thresholds = found.search, _thresholds(found)
    bars = np.array([replace(search, threshold=it).pruning.least for it in thresholds])

    def summed_up(pairs: Pairs) -> _Tally:
        ordered = pairs.sort_by([("value", "ascending"), ("number", "ascending")])
        values = ordered["value"].to_numpy()
        return len(values) - values.searchsorted(bars), ordered.take(
            _example_indices(values, bars)
        ).to_pylist()

    def add(a: _Tally, b: _Tally) -> _Tally:
        ordered = sorted(a[1] + b[1], key=operator.itemgetter("value", "number"))
        return a[0] + b[0], [
            ordered[at] for at in _example_indices([it["value"] for it in ordered], bars)
        ]

    nothing: _Tally = np.zeros(len(bars)), []
    counts, examples = found.pairs.map(summed_up).treeAggregate(nothing, add, add)
    scores = search.scores(np.array([it["value"] for it in examples])).tolist()
    scored = [{**it, "score": score} for it, score in zip(examples, scores, strict=True)]
    return Strictness(thresholds, counts.astype(int).tolist(), scored)


def _example_indices(values: np.ndarray | list[float], bars: np.ndarray) -> np.ndarray:
    """Of ascending values, the first few, and the first that reaches each bar."""
    chosen = np.union1d(np.arange(CLOSEST), np.searchsorted(values, bars))
    return chosen[chosen < len(values)]


def _thresholds(found: Found) -> list[float]:
    """The run's threshold, and round numbers from there to the strictest."""
    own = float(found.search.threshold or 0)
    strictest = {"cosine": 1.0, "euclidean": 0.0}.get(found.search.metric)
    if strictest is None:
        strictest = found.pairs.map(lambda it: float(it["value"].to_numpy().max())).fold(own, max)
    if not (gap := abs(strictest - own) / _LEVELS) > 1e-12 * abs(own):
        return [own]
    power = math.floor(math.log10(gap))
    step = next(it * 10.0**power for it in (1, 2, 5, 10) if it * 10.0**power >= gap * (1 - 1e-9))
    low, high = sorted([own / step, strictest / step])
    levels = (
        round(it * step, -power) for it in range(math.ceil(low - 1e-6), math.floor(high + 1e-6) + 1)
    )
    return sorted({own, *levels}, reverse=strictest < own)
