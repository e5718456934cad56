"""Lloyd's loop: repeat the step until the centres settle."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mapmath.data.arrays import dense
from mapmath.data.points import Points
from mapmath.kernels.cluster_sums import ClusterSums
from mapmath.kernels.nearest import NearestCenter
from mapmath.kmeans.sampling import farthest, require_distinct
from mapmath.kmeans.settings import DEFAULT_TOL, Settings
from mapmath.kmeans.space import Space
from mapmath.progress import Progress

# Passes of _FULL_WORK multiplications or more stop at a gain of _MOST_FORGONE, cheaper ones later.
_FULL_WORK, _MOST_FORGONE = 5e10, 1e-3
_MANY_CLUSTERS = 4096  # more go on trading points for long, so they forgo up to three times that
_WORK_A_CENTER_VALUE = 10_000  # sending, summing and dividing it, in multiplications


@dataclass(frozen=True)
class LoopState:
    """All that the loop carries from one iteration to the next."""

    centers: np.ndarray  # (k, d), in the clustered space
    history: tuple[float, ...] = ()  # the inertia of each iteration's assignment
    converged: bool = False


Step = Callable[[Points, np.ndarray, Space], ClusterSums]  # `step.step` or `classic.step`


def iterate(
    step: Step,
    points: Points,
    space: Space,
    state: LoopState,
    settings: Settings,
    progress: Progress,
    checkpoint: Callable[[LoopState], None],
) -> LoopState:
    """Go on from `state` until the centres settle, or until `settings.max_iter`."""
    max_iter, tol = settings.max_iter, DEFAULT_TOL if settings.tol is None else settings.tol
    worthwhile = _worthwhile_gain(points, state.centers) if settings.tol is None else 0
    while not state.converged and len(state.history) < max_iter:
        centers = state.centers
        sums = step(points, centers, space)
        inertia = float(space.inertia(sums.inertia).sum())
        if sums.weights.all():
            means = sums.means(centers, space.cosine)  # divide: each sum by its weight
            gains = sums.relative_gains(means - centers)
            largest, mean = float(gains.max()), float(np.average(gains, weights=sums.weights))
        else:
            means, largest, mean = _relocate_empty(points, centers, sums, space), math.inf, math.inf
        converged = largest <= tol or mean < worthwhile
        state = LoopState(means, (*state.history, inertia), converged)
        checkpoint(state)
        done = max(
            len(state.history) / max_iter, _share_done(largest, tol), _share_done(mean, worthwhile)
        )
        progress.advance(f"iteration {len(state.history)}: inertia {inertia:.8g}", done)
    return state


def _worthwhile_gain(points: Points, centers: np.ndarray) -> float:
    """The mean share of its inertia that a cluster must gain for another pass to be worth it.

    It follows the work of a pass, not a clock, so a seed still fixes the result.
    """
    work = points.count * len(centers) * points.row_values + _WORK_A_CENTER_VALUE * centers.size
    crowding = min(max(len(centers) / _MANY_CLUSTERS, 1), 3)
    return min(work / _FULL_WORK, 1) * crowding * _MOST_FORGONE


def _relocate_empty(
    points: Points, centers: np.ndarray, sums: ClusterSums, space: Space
) -> np.ndarray:
    """The next centres, where each empty cluster takes one of the points farthest from theirs."""
    empty = list(np.flatnonzero(sums.weights == 0))
    far = farthest(points, centers, space, size=4 * len(empty) + 64)
    values = dense(far.values)
    firsts = np.sort(np.unique(values, axis=0, return_index=True)[1])
    if len(firsts) < len(empty):
        require_distinct(points, space, len(centers))
    labels, _ = NearestCenter(centers).find(values)
    taken = {}
    for i in firsts:
        if empty and sums.weights[labels[i]] > far.weights[i] * (1 + 1e-9):  # leave none empty
            sums.add(values[[i]], far.weights[[i]], labels[[i]], centers, sign=-1)
            taken[empty.pop(0)] = values[i]
    means = sums.means(centers, space.cosine)
    for cluster, point in taken.items():
        means[cluster] = point
    return means


def _share_done(gain: float, tol: float) -> float:
    """How far along the loop is, given that moves shrink about geometrically."""
    if gain <= tol:
        return 1.0
    return max(0.0, math.log(gain) / math.log(min(max(tol, 1e-10), 0.5))) ** 2 * 0.99
