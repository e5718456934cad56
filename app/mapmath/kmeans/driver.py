"""Lloyd's loop: repeat the step until the centres settle."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mapmath.data.points import Points, dense
from mapmath.kmeans.kernel import Finder
from mapmath.kmeans.sampling import farthest, require_distinct
from mapmath.kmeans.space import Space
from mapmath.kmeans.step import step
from mapmath.kmeans.tally import Tally
from mapmath.progress import Progress


@dataclass(frozen=True)
class State:
    """All that the loop carries from one iteration to the next."""

    centers: np.ndarray  # (k, d), in the clustered space
    history: tuple[float, ...] = ()  # the inertia of each iteration's assignment
    converged: bool = False


def iterate(
    points: Points,
    state: State,
    space: Space,
    max_iter: int,
    tol: float,
    progress: Progress,
    checkpoint: Callable[[State], None],
) -> State:
    while not state.converged and len(state.history) < max_iter:
        centers = state.centers
        tally = step(points, centers, space)
        inertia = float(space.inertia(tally.inertia).sum())
        if tally.weights.all():
            means = tally.means(centers, space.cosine)
            shortfall = tally.shortfall(means - centers)
        else:
            means, shortfall = _refill(points, centers, tally, space), math.inf
        state = State(means, (*state.history, inertia), converged=shortfall <= tol)
        checkpoint(state)
        done = max(len(state.history) / max_iter, _closeness(shortfall, tol))
        progress.advance(f"iteration {len(state.history)}: inertia {inertia:.8g}", done)
    return state


def _refill(points: Points, centers: np.ndarray, tally: Tally, space: Space) -> np.ndarray:
    """The next centres, where each empty cluster takes one of the points farthest from theirs."""
    empty = list(np.flatnonzero(tally.weights == 0))
    far = farthest(points, centers, space, size=4 * len(empty) + 64)
    values = dense(far.values)
    firsts = np.sort(np.unique(values, axis=0, return_index=True)[1])
    if len(firsts) < len(empty):
        require_distinct(points, space, len(centers))
    labels, _ = Finder(centers).nearest(values)
    taken = {}
    for i in firsts:
        if empty and tally.weights[labels[i]] > far.weights[i] * (1 + 1e-9):  # leave none empty
            tally.count(values[[i]], far.weights[[i]], labels[[i]], centers, sign=-1)
            taken[empty.pop(0)] = values[i]
    means = tally.means(centers, space.cosine)
    for cluster, point in taken.items():
        means[cluster] = point
    return means


def _closeness(shortfall: float, tol: float) -> float:
    """How far along the loop is, given that moves shrink about geometrically."""
    if shortfall <= tol:
        return 1.0
    return max(0.0, math.log(shortfall) / math.log(min(max(tol, 1e-10), 0.5))) ** 2 * 0.99
