"""From points to a model: choose the space, seed, iterate, and pick the best k."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mapmath.data.arrays import dense, squared_norms
from mapmath.data.points import Points
from mapmath.errors import InputError
from mapmath.kmeans import classic, step
from mapmath.kmeans.checkpoint import Checkpoints
from mapmath.kmeans.driver import LoopState, iterate
from mapmath.kmeans.model import Measures, Model, measure
from mapmath.kmeans.moments import moments, used_columns
from mapmath.kmeans.seeding import shortlist
from mapmath.kmeans.seeding.sample import seed_centers, seeding_sample, sort_order
from mapmath.kmeans.settings import Settings, check_center_values
from mapmath.kmeans.silhouette import silhouettes
from mapmath.kmeans.space import Space
from mapmath.progress import Progress
from mapmath.spark.job import Job


@dataclass(frozen=True)
class Fit:
    """A model, and how it came about."""

    model: Model
    measures: Measures
    history: tuple[float, ...]  # the inertia of each iteration's assignment
    converged: bool
    settings: Settings
    seeded: bool  # no starting centres were given
    scores: list[dict[str, Any]] | None = None  # k, silhouette and inertia, if several k were tried

    def to_summary(self) -> dict[str, Any]:
        options = "max_iter", "tol", "seed", "sample", "strategy"
        return {
            **self.model.to_summary(),
            **self.measures.to_summary(),
            "iterations": len(self.history),
            "converged": self.converged,
            "history": [*self.history],
            "scores": self.scores,
            "seeded": self.seeded,
            **{name: getattr(self.settings, name) for name in options},
        }


def fit(
    job: Job,
    points: Points,
    settings: Settings,
    given: np.ndarray | None,
    progress: Progress,
    checkpoints: Checkpoints,
) -> Fit:
    """Cluster the points for each k, and return the best. `given` centres are in their units."""
    settings.check_points(points)
    with progress.phase("init", "Preparing"):
        space, training = (
            _choose_space(points, settings, given),
            _training_points(job, points, settings),
        )
    start = _starting_centers(training, settings, space, given, progress)
    lloyd_step = classic.step if settings.strategy == "classic" else step.step

    def fit_one(k: int) -> Fit:
        if state := checkpoints.load(k):
            progress.say(f"Resuming k = {k} from the checkpoint at iteration {len(state.history)}")
        else:
            state = LoopState(start(k))
            if given is None:  # seeding is worth keeping
                checkpoints.save(state)
        with progress.phase("iterate", f"Iterating with k = {k:,}"):
            state = iterate(
                lloyd_step, training, space, state, settings, progress, checkpoints.save
            )
        order = sort_order(state.centers) if given is None else np.arange(k)
        model = Model(space.inverse_transform(state.centers[order]), space)
        with progress.phase("measure", "Measuring the clusters"):
            measures = measure(points, model, order)
        return Fit(model, measures, state.history, state.converged, settings, given is None)

    fits = [fit_one(k) for k in settings.ks]
    if len(fits) == 1:
        return fits[0]
    with progress.phase("measure", "Comparing silhouettes"):
        return _best_by_silhouette(training, fits, settings.seed)


def _choose_space(points: Points, settings: Settings, given: np.ndarray | None) -> Space:
    if points.sparse:
        used = used_columns(points) | (False if given is None else given.any(axis=0))
        check_center_values(settings.ks[-1], int(used.sum()), "features in use")
        return Space(settings.cosine, columns=np.flatnonzero(used), size=points.dimensions)
    if not settings.standardize:
        return Space(settings.cosine)
    found = moments(points, Space())
    return Space.standardized(found.mean, found.std, settings.cosine)


def _training_points(job: Job, points: Points, settings: Settings) -> Points:
    """All the points, or the sample that the settings ask for."""
    enough = 2 * settings.ks[-1] + 20  # so that chance does not draw fewer than k
    rows = max(settings.sample or points.count, enough)
    return points.sampled(job, rows, settings.seed) if rows < points.count else points


def _starting_centers(
    points: Points, settings: Settings, space: Space, given: np.ndarray | None, progress: Progress
) -> Callable[[int], np.ndarray]:
    """A function from k to centres. One sample serves every k, and a resumed run draws none."""
    if given is not None:
        if space.cosine and not squared_norms(space.transform(given)).all():
            raise InputError("A given centre is a zero vector, which has no direction.")
        return lambda _: dense(space.transform(given))
    sample = functools.cache(lambda: seeding_sample(points, settings.ks[-1], space, settings.seed))
    effort = max(0.25, 1 / len(settings.ks))

    def seeded(k: int) -> np.ndarray:
        with progress.phase("init", f"Seeding {k:,} centres"):
            centers = seed_centers(sample(), k, space, settings.seed, effort)
            if shortlist.pays(points, k):
                return shortlist.improve(points, centers, space)
            return centers

    return seeded


def _best_by_silhouette(points: Points, fits: list[Fit], seed: int) -> Fit:
    found = silhouettes(points, [it.model for it in fits], seed)
    scores = [
        {"k": it.model.k, "silhouette": silhouette, "inertia": it.measures.inertia}
        for it, silhouette in zip(fits, found, strict=True)
    ]
    return replace(fits[int(np.argmax(found))], scores=scores)
