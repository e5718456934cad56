"""The search for good centres, on a sample that the driver holds.

Lloyd iterations cannot move a centre from a crowded region to a neglected one. Breathing k-means
(Fritzke, arXiv 2006.15666) does: add centres where the inertia is greatest, settle, remove those
that are least missed, settle, and keep the outcome if it is better.

Effort is reckoned from the work done, not read off a clock, so a seed fixes the result.
"""

from __future__ import annotations

import math

import numpy as np

from mapmath.blocks.points import Block, dense
from mapmath.kmeans.assignment import Assignment, assign
from mapmath.kmeans.kernel import Finder, squared_distances
from mapmath.kmeans.plusplus import pick, plus_plus
from mapmath.kmeans.space import Space

_BUDGET = 3.0  # seconds, roughly, for work that goes beyond one search
_PASSES = 150  # over the sample: the most that one search may cost if that is above the budget
_SEARCHES = 10
_PATIENCE = 4  # breaths in a row that gain nothing


def _seconds_a_point(k: int, d: int) -> float:
    return 1e-9 * (40 + 2 * d + k * (0.4 + 0.012 * d))


def sample_size(k: int, d: int) -> int:
    """What one pass can cover in 15 ms, but enough for k centres, and at most 256 MB."""
    affordable = min(int(0.015 / _seconds_a_point(k, d)), 150_000)
    return max(min(max(affordable, 20 * k, 10_000), (1 << 25) // d), k)


def search(
    sample: Block, k: int, cosine: bool, rng: np.random.Generator, share: float = 1.0
) -> np.ndarray:
    """The best centres of up to ten searches, as many as the budget pays for."""
    if k == len(sample):
        return dense(sample.values)
    searcher = _Searcher(sample, k, cosine, rng, share * _BUDGET)
    best = searcher.run()
    cost = searcher.spent
    for _ in range(_SEARCHES - 1):
        if k == 1 or searcher.spent + cost > searcher.budget:
            break
        best = _better(best, searcher.run(), 1e-9)
    return searcher.settle(best.centers, 1e-6, best).centers


def _inertia(assignment: Assignment) -> float:
    return float(assignment.tally.inertia.sum())


def _better(old: Assignment, new: Assignment, gain: float) -> Assignment:
    return new if _inertia(new) < _inertia(old) * (1 - gain) else old


class _Searcher:
    def __init__(
        self, sample: Block, k: int, cosine: bool, rng: np.random.Generator, budget: float
    ) -> None:
        self.sample, self.k, self.cosine, self.rng = sample, k, cosine, rng
        self.per_point = _seconds_a_point(k, sample.values.size // len(sample))
        self.one_pass = self.per_point * len(sample)
        self.budget, self.spent = budget, 0.0

    def run(self) -> Assignment:
        k = self.k
        trials = 2 + int(math.log(k)) if self.one_pass < 0.5 else 2
        self.spent += trials * self.one_pass
        best = self.settle(plus_plus(self.sample, k, self.rng, trials))
        depth = min(max(5, k // 16), k, len(self.sample) - k)
        limit = max(self.budget, min(_PASSES * self.one_pass, 10 * self.budget))
        failures = 0
        while k > 1 and failures < _PATIENCE and self.spent < limit and _inertia(best) > 0:
            crowded = self.settle(self.breathe_in(best, depth, greedy=not failures))
            outcome = self.settle(self.breathe_out(crowded.centers, len(crowded.centers) - k))
            if _better(best, outcome, 0.01 / k) is best:
                failures += 1 if self.spent < self.budget else 2
                depth = max(1, depth * 2 // 3)
            else:
                failures = 0
            best = _better(best, outcome, 1e-9)
        return best

    def settle(
        self, centers: np.ndarray, tol: float = 1e-4, state: Assignment | None = None
    ) -> Assignment:
        """Lloyd iterations, until one gains less than `tol` of the inertia."""
        for _ in range(100):
            before, state = state, assign([self.sample], centers, Space(), state)
            self.spent += (
                state.searched * self.per_point
                + 1e-8 * (len(self.sample) + 2 * centers.size)
                + 4e-4
            )
            means = state.tally.means(centers, self.cosine)
            if len(empty := np.flatnonzero(state.tally.weights == 0)):
                far = np.argsort(-self.errors(state), kind="stable")[: len(empty)]
                means[empty] = dense(self.sample.values[far])
            elif np.array_equal(means, centers) or (
                before and before.centers is not centers and _better(before, state, tol) is before
            ):
                break
            centers = means
        assert state is not None
        return state

    def errors(self, state: Assignment) -> np.ndarray:
        squared = squared_distances(self.sample.values, state.centers, state.labels[0])
        return self.sample.weights * squared

    def breathe_in(self, state: Assignment, depth: int, greedy: bool) -> np.ndarray:
        """A new centre in each of the worst clusters, at a point drawn by its error."""
        inertia = np.maximum(state.tally.inertia, 0)
        worst = (
            np.argsort(-inertia, kind="stable")[:depth]
            if greedy
            else pick(inertia, depth, self.rng)
        )
        errors, added = self.errors(state), []
        for cluster in worst[inertia[worst] > 0]:
            members = np.flatnonzero(state.labels[0] == cluster)
            added.extend(members[pick(errors[members], 1, self.rng)])
        return np.concatenate([state.centers, dense(self.sample.values[added])])

    def breathe_out(self, centers: np.ndarray, depth: int) -> np.ndarray:
        """Drop the centres whose points lose least by going to their second best."""
        labels, margins = Finder(centers).nearest(self.sample.values)
        own = np.sqrt(squared_distances(self.sample.values, centers, labels))
        losses = self.sample.weights * margins * (2 * own + margins)
        self.spent += self.one_pass
        dropped: list[int] = []
        spared: set[int] = set()  # two neighbours each look useless while the other is there
        for center in np.argsort(np.bincount(labels, losses, len(centers)), kind="stable"):
            if center in spared:
                continue
            dropped.append(center)
            if len(dropped) == depth:
                break
            gaps = ((centers - centers[center]) ** 2).sum(axis=1)
            gaps[dropped] = np.inf
            spared.add(int(gaps.argmin()))
        return np.delete(centers, dropped, axis=0)
