"""The search for good centres, on a sample that the driver holds.

Lloyd iterations cannot move a centre from a crowded region to a neglected one. Breathing k-means
(Fritzke, arXiv 2006.15666) does: add centres where the inertia is greatest, settle, remove those
that are least missed, settle, and keep the outcome if it is better.

Where the data has no clear clusters, countless arrangements are nearly as good as each other.
There the centres are shaken, less and less, while Lloyd iterations run (stochastic relaxation:
Zeger, Vaisey and Gersho, 1992), which gains more than further searches would.

Effort is reckoned from the work done, not read off a clock, so a seed fixes the result.
"""

from __future__ import annotations

import math

import numpy as np
import scipy.sparse as sp

from mapmath.data.arrays import dense, unit_rows
from mapmath.data.points import Block
from mapmath.kmeans.assignment import Assignment, assign
from mapmath.kmeans.seeding.breathing import breathe_in, breathe_out, errors
from mapmath.kmeans.seeding.plusplus import plus_plus

# Budgets, in seconds as `_seconds_a_point` reckons them.
_RESTARTS = 0.6  # for searches after the first, and for a search's patience
_SHAKING = 6.0
_LONG_PASS = 4.0  # iterations are then better spent on all the points, and on the executors
_ONE_SEARCH = 4.0, 50, 30.0  # at most: the first, or so many passes if more, but never the last

_BRISK, _GAIN_A_SECOND = 2.5, 0.005  # after so long, a breath must gain at that rate

_SEARCHES = 10
_PATIENCE = 4  # breaths in a row that gain nothing
_STRIDE = 1.8
_NOISE = 0.4  # of a cluster's standard deviation
_SHAKEN_FEATURES = 256  # on wider embeddings it takes most of the time, and gains nothing
_TRIAL = 20  # iterations


def _seconds_a_point(k: int, d: int, sparse: bool = False) -> float:
    if sparse:
        return 1e-9 * (100 + k * (3 + 0.4 * d))
    return 1e-9 * (40 + 2 * d + k * (0.4 + 0.012 * d))


def sample_size(k: int, d: int) -> int:
    """How many rows to sample: what a 15 ms pass covers, enough for k, and at most 256 MB."""
    affordable = min(int(0.015 / _seconds_a_point(k, d)), 150_000)
    return max(min(max(affordable, 20 * k, 10_000), (1 << 25) // d), k)


def search(
    sample: Block, k: int, cosine: bool, rng: np.random.Generator, effort: float = 1.0
) -> np.ndarray:
    """The best centres of up to ten searches. `effort` scales the budgets."""
    if k == len(sample):
        return dense(sample.values)
    searcher = _Searcher(sample, k, cosine, rng, effort * _RESTARTS)
    if searcher.one_pass > _LONG_PASS:
        return plus_plus(sample, k, rng, trials=2)
    best = searcher.breathe(searcher.start())
    cost = searcher.spent
    for _ in range(_SEARCHES - 1):
        if k == 1 or searcher.spent + cost > searcher.budget:
            break
        best = _better(best, searcher.breathe(searcher.start()), 1e-9)
    best = searcher.lloyd(best.centers, 1e-6, best)
    return searcher.shake(best, effort * _SHAKING).centers


def _inertia(assignment: Assignment) -> float:
    return float(assignment.sums.inertia.sum())


def _better(old: Assignment, new: Assignment, gain: float) -> Assignment:
    """`new` if it lowers the inertia by more than the share `gain`, else `old`."""
    return new if _inertia(new) < _inertia(old) * (1 - gain) else old


class _Searcher:
    def __init__(
        self, sample: Block, k: int, cosine: bool, rng: np.random.Generator, budget: float
    ) -> None:
        self.sample, self.k, self.cosine, self.rng = sample, k, cosine, rng
        stored = sample.values.size // len(sample)
        self.per_point = _seconds_a_point(k, stored, sp.issparse(sample.values))
        self.one_pass = self.per_point * len(sample)
        self.budget, self.spent = budget, 0.0

    def start(self) -> Assignment:
        trials = 2 + int(math.log(self.k)) if self.one_pass < 0.5 else 2
        self.spent += trials * self.one_pass
        return self.lloyd(plus_plus(self.sample, self.k, self.rng, trials))

    def breathe(self, best: Assignment) -> Assignment:
        """Add and drop centres in turn, until that stops gaining or the budget is spent."""
        k, (least, passes, most) = self.k, _ONE_SEARCH
        depth = min(max(5, k // 16), k, len(self.sample) - k)
        limit = self.spent + min(max(least, passes * self.one_pass), most)
        failures = 0
        while (
            k > 1
            and failures < (_PATIENCE if self.spent < self.budget else 3)
            and self.spent + 8 * self.one_pass < limit  # a breath takes about that many
            and _inertia(best) > 0
        ):
            before = self.spent
            crowded = self.lloyd(
                breathe_in(self.sample, best, depth, self.cosine, self.rng, failures)
            )
            outcome = self.lloyd(breathe_out(self.sample, crowded.centers, k))
            self.spent += self.one_pass + 3e-8 * self.sample.values.size
            if _better(best, outcome, 0.01 / k) is best:
                failures += 1
                depth = max(1, depth // 2)
            else:
                failures = 0
            worthwhile = _GAIN_A_SECOND * (self.spent - before)
            if self.spent > _BRISK and _better(best, outcome, worthwhile) is best:
                limit = 0
            best = _better(best, outcome, 1e-9)
        return best

    def shake(self, best: Assignment, budget: float) -> Assignment:
        """Try `cool` briefly, and at length if that changes the inertia. Returns the best."""
        trial, before, d = _TRIAL, self.spent, best.centers.shape[1]
        most = max(80, 2400 // d)  # in few dimensions, order spreads slowly
        is_futile = self.k == 1 or d > _SHAKEN_FEATURES or sp.issparse(self.sample.values)
        if is_futile or 5 * trial * self.one_pass > budget:
            return best
        shaken = self.cool(best, trial)
        steps = min(int(budget / (self.spent - before) * trial), most, len(self.sample) // 10)
        if abs(_inertia(shaken) - _inertia(best)) > 1e-5 * _inertia(best) and steps > trial:
            shaken = _better(shaken, self.cool(best, steps), 1e-9)
        return _better(best, shaken, 1e-9)

    def cool(self, state: Assignment, steps: int) -> Assignment:
        """Lloyd iterations with noise on the centres, which falls to 0 over `steps`."""
        centers, d = state.centers, state.centers.shape[1]
        for step in range(steps):
            sums = state.sums
            spread = np.sqrt(np.maximum(sums.inertia, 0) / (sums.weights + 1e-300) / d)[:, None]
            noise = _NOISE * (1 - step / steps) * spread * self.rng.standard_normal(centers.shape)
            centers = self.stride(centers, sums.means(centers, self.cosine) + noise / _STRIDE)
            state = self.assign(centers, state)
        return self.lloyd(centers, 1e-6, state)

    def assign(self, centers: np.ndarray, earlier: Assignment | None) -> Assignment:
        state = assign(self.sample, centers, earlier)
        overhead = 4e-4 + 1e-8 * (len(self.sample) + 2 * centers.size)
        self.spent += state.searched * self.per_point + overhead
        return state

    def stride(self, centers: np.ndarray, means: np.ndarray) -> np.ndarray:
        """Any step short of twice the way to the mean lowers the inertia, and long ones cross
        shallow valleys in half the iterations."""
        beyond = centers + _STRIDE * (means - centers)
        return unit_rows(beyond) if self.cosine else beyond

    def lloyd(
        self, centers: np.ndarray, tol: float = 1e-4, state: Assignment | None = None
    ) -> Assignment:
        """Lloyd iterations, until one gains less than `tol`, or than a costly pass is worth."""
        tol = (
            max(tol, 4 * _GAIN_A_SECOND * min(self.one_pass, 0.5)) if self.one_pass > 0.03 else tol
        )
        for _ in range(100):
            before, state = state, self.assign(centers, state)
            means = state.sums.means(centers, self.cosine)
            if len(empty := np.flatnonzero(state.sums.weights == 0)):
                far = np.argsort(-errors(self.sample, state), kind="stable")[: len(empty)]
                means[empty] = dense(self.sample.values[far])
            elif np.array_equal(means, centers) or (
                before and before.centers is not centers and _better(before, state, tol) is before
            ):
                break
            elif before and not np.array_equal(before.labels[0], state.labels[0]):
                means = self.stride(centers, means)
            centers = means
        assert state is not None
        return state
