"""From points to a model: choose the space, seed, iterate, and pick the best k."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mapmath.data.arrays import Values, dense, squared_norms
from mapmath.data.points import Points
from mapmath.errors import InputError
from mapmath.kmeans import classic, step
from mapmath.kmeans.bounds.lloyd import Bounded, BoundedRows
from mapmath.kmeans.bounds.start import starting_rule
from mapmath.kmeans.checkpoint import Checkpoints
from mapmath.kmeans.driver import LoopState, iterate
from mapmath.kmeans.model import Measures, Model, measure
from mapmath.kmeans.prepare import Columns, Prepared, prepare
from mapmath.kmeans.seeding import shortlist
from mapmath.kmeans.seeding.sample import seed_centers, seeding_sample, sort_order
from mapmath.kmeans.settings import Settings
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
    prepared: Prepared
    scores: list[dict[str, Any]] | None = None  # k, silhouette and inertia, if several k were tried
    bounded: Bounded | None = None  # how the training rows are labelled, under size bounds
    nearest_sizes: list[int] | None = None  # and the sizes that they would have without

    def sample_labels(self, values: Values) -> np.ndarray:
        return self.model.sample_labels(values, self.bounded)

    def to_summary(self) -> dict[str, Any]:
        options = (
            "max_iter",
            "tol",
            "seed",
            "sample",
            "strategy",
            "min_size",
            "max_size",
            "balanced",
        )
        return {
            **self.model.to_summary(),
            **self.measures.to_summary(),
            "nearest_sizes": self.nearest_sizes,
            "iterations": len(self.history),
            "converged": self.converged,
            "history": [*self.history],
            "scores": self.scores,
            "seeded": self.seeded,
            **{name: getattr(self.settings, name) for name in options},
            **self.prepared.summary,
        }


def fit(
    job: Job,
    rows: Points,
    columns: Columns,
    settings: Settings,
    given: np.ndarray | None,
    progress: Progress,
    checkpoints: Checkpoints,
) -> Fit:
    """Cluster the rows for each k, and return the best. `given` centres are in their units."""
    with progress.phase("prepare", "Preparing"):
        prepared = prepare(job, rows, columns, settings, given)
        points, space, seeded = prepared.points, prepared.space, given is None
        training = _training_points(job, points, settings)
    start = _starting_centers(training, settings, space, given, progress)
    lloyd_step = classic.step if settings.strategy == "classic" else step.step

    def first_state(k: int) -> LoopState:
        if state := checkpoints.load(k):
            progress.say(f"Resuming k = {k} from the checkpoint at iteration {len(state.history)}")
            return state
        state = LoopState(start(k))
        if seeded:  # that is worth keeping
            checkpoints.save(state)
        return state

    def as_model(centers: np.ndarray) -> tuple[Model, np.ndarray]:
        order = sort_order(centers) if seeded else np.arange(len(centers))
        return Model(space.inverse_transform(centers[order]), space, prepared.encoding), order

    def fit_one(state: LoopState) -> Fit:
        with progress.phase("iterate", f"Iterating with k = {len(state.centers):,}"):
            state = iterate(
                lloyd_step, training, space, state, settings, progress, checkpoints.save
            )
        model, order = as_model(state.centers)
        with progress.phase("measure", "Measuring the clusters"):
            measures = measure(points, model, order)
        return Fit(model, measures, state.history, state.converged, settings, seeded, prepared)

    def fit_one_bounded(state: LoopState) -> Fit:
        with progress.phase("iterate", f"Iterating with k = {len(state.centers):,}, within bounds"):
            sizes = settings.sizes(points.count, len(state.centers))
            loop = BoundedRows(points, space, points.row_ids, *sizes)
            rule = starting_rule(points, state.centers, space, settings, seeded)
            rule = loop.warmed_up(rule, points.count) if seeded else rule
            rule, history, converged = loop.iterate(rule, settings.max_iter, settings.tol, progress)
        model, order = as_model(rule.centers)
        with progress.phase("measure", "Measuring the clusters"):
            bounded, sums = loop.finish(
                replace(rule, centers=model.nearest.centers, prices=rule.prices[order])
            )
            nearest_sizes = measure(points, model).sizes.tolist()
        course = Measures.of(sums, space), (*history,), converged, settings, seeded, prepared
        return Fit(model, *course, bounded=bounded, nearest_sizes=nearest_sizes)

    fits = [
        (fit_one_bounded if settings.is_bounded else fit_one)(first_state(k)) for k in settings.ks
    ]
    if len(fits) == 1:
        return fits[0]
    with progress.phase("measure", "Comparing silhouettes"):
        return _best_by_silhouette(training, fits, settings.seed)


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
    sample = functools.cache(
        lambda: seeding_sample(
            points, settings.ks[-1], space, settings.seed, allow_fewer=settings.is_bounded
        )
    )
    effort = max(0.25, 1 / len(settings.ks))

    def seeded(k: int) -> np.ndarray:
        with progress.phase("init", f"Seeding {k:,} centres"):
            centers = seed_centers(sample(), min(k, len(sample())), space, settings.seed, effort)
            centers = np.resize(centers, (k, centers.shape[1]))  # size bounds can part equal rows
            if shortlist.is_worthwhile(points, k):
                return shortlist.improve(points, centers, space)
            return centers

    return seeded


def _best_by_silhouette(points: Points, fits: list[Fit], seed: int) -> Fit:
    found = silhouettes(points, fits[0].model.space, [it.sample_labels for it in fits], seed)
    scores = [
        {"k": it.model.k, "silhouette": silhouette, "inertia": it.measures.inertia}
        for it, silhouette in zip(fits, found, strict=True)
    ]
    return replace(fits[int(np.argmax(found))], scores=scores)
