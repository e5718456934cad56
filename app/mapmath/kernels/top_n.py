"""Each row's n largest entries, with ties going to the lowest column.

Method: a long row is cut into n parts. No winner is below the least of the parts' maxima, so only
the few entries that reach it are sorted. Values within `slack` of each other count as equal.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

Slack = Callable[[Any], Any]  # how far below each value another may lie and still be equal to it


def top_n(i: np.ndarray, j: np.ndarray, values: np.ndarray, n: int, slack: Slack) -> np.ndarray:
    """The indices of the winning entries, row by row and best first. `i` is ascending."""
    candidates = _candidates(i, values, n, slack)
    i, j, values = i[candidates], j[candidates], values[candidates]
    order = np.argsort(values)[::-1]
    order = order[np.argsort(i[order], kind="stable")]
    ranked = values[order]
    starts_rank = (i[1:] != i[:-1]) | (ranked[1:] < ranked[:-1] - slack(ranked[:-1]))
    if not starts_rank.all():  # there are ties
        ranks = np.append(0, np.cumsum(starts_rank))
        order = order[np.argsort((ranks << 32) + j[order], kind="stable")]
    counts = np.bincount(i)
    place_in_row = np.arange(len(i)) - np.repeat(np.cumsum(counts) - counts, counts)
    return candidates[order[place_in_row < n]]


def _candidates(i: np.ndarray, values: np.ndarray, n: int, slack: Slack) -> np.ndarray:
    rows = int(i[-1]) + 1 if len(i) else 0
    starts = i.searchsorted(np.arange(rows + 1, dtype=i.dtype))
    counts = np.diff(starts)
    if not len(long := np.flatnonzero(counts > 2 * n)):
        return np.arange(len(i))
    cuts = starts[long, None] + counts[long, None] * np.arange(n + 1) // n
    maxima = np.maximum.reduceat(np.append(values, 0), cuts.ravel()).reshape(cuts.shape)
    floors = np.full(rows, values.min())
    floors[long] = maxima[:, :n].min(axis=1)
    return np.flatnonzero(values >= np.repeat(floors - slack(floors), counts))
