"""Greedy k-means++ (Arthur and Vassilvitskii, 2007) on a weighted sample."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp

from mapmath.data.arrays import dense, squared_norms, strips
from mapmath.data.points import Block
from mapmath.kernels.nearest import NearestCenter, squared_distances

_ROUNDS = 100  # beyond this many centres, each round adds several


def plus_plus(sample: Block, k: int, rng: np.random.Generator, trials: int) -> np.ndarray:
    """k of the sample's points, which are distinct. Each is the best of `trials` candidates."""
    points, weights = sample.values, sample.weights
    chosen = list(weighted_choice(weights, 1, rng))
    closest = squared_distances(points, dense(points[chosen]), np.zeros(len(sample), np.int32))
    rough = _ApproximateDistances(sample)
    while len(chosen) < k:
        batch = min(-(-k // _ROUNDS), k - len(chosen), len(chosen))
        odds = weights * closest + 1e-300
        odds[chosen] = 0
        candidates = weighted_choice(odds, min(batch * trials, len(sample) - len(chosen)), rng)
        groups = candidates[: len(candidates) // batch * batch].reshape(batch, -1)
        gains, nearer = rough.gains(groups.ravel(), closest)
        best = groups[np.arange(batch), gains.reshape(groups.shape).argmax(axis=1)]
        chosen.extend(best)
        centers, near = dense(points[best]), points[nearer]
        squared = squared_distances(near, centers, NearestCenter(centers).find(near)[0])
        closest[nearer] = np.minimum(closest[nearer], squared)
    return dense(points[chosen])


def weighted_choice(odds: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Up to `count` different indices, each with a chance that follows its odds."""
    with np.errstate(divide="ignore", over="ignore"):
        arrivals = rng.standard_exponential(len(odds)) / odds
    first = np.argpartition(arrivals, count - 1)[:count]
    return first[np.argsort(arrivals[first], kind="stable")]


class _ApproximateDistances:
    """Distances by expansion: good enough to rank candidates, and to rule points out."""

    def __init__(self, sample: Block) -> None:
        self.points, self.weights = sample.values, sample.weights
        self.error = 1e-12
        if not sp.issparse(self.points):
            moved = self.points - self.points[0].astype(np.float64)
            self.unit = float(np.abs(moved).max()) or 1.0
            self.points = (moved / self.unit).astype(np.float32)
            self.error = (moved.shape[1] + 8) * 2.4e-7
        else:
            self.unit = 1.0
        self.norms = squared_norms(self.points) * (1 - self.error)

    def gains(self, candidates: np.ndarray, closest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The inertia that each candidate would save, and the rows that any might be nearer to."""
        centers = -2 * self.points[candidates]
        room = (closest / self.unit**2 - self.norms).astype(self.norms.dtype)
        gains, nearer = np.zeros(len(candidates)), np.empty(len(room), bool)
        for strip in strips(len(room), len(candidates), least=256):
            saved = centers @ self.points[strip].T
            saved = saved.toarray() if sp.issparse(saved) else saved
            saved += self.norms[candidates, None]
            np.maximum(np.subtract(room[strip], saved, out=saved), 0, out=saved)
            gains += saved @ self.weights[strip]
            nearer[strip] = saved.any(axis=0)
        return gains, np.flatnonzero(nearer)
