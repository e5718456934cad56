"""From points to a model: choose the space, seed, iterate, and pick the best k."""

from __future__ import annotations

import functools
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mapmath import limits
from mapmath.data.points import Block, Points
from mapmath.errors import InputError, LimitError
from mapmath.kmeans.checkpoint import Checkpoints
from mapmath.kmeans.driver import State, iterate
from mapmath.kmeans.model import Model
from mapmath.kmeans.moments import moments
from mapmath.kmeans.sampling import draw
from mapmath.kmeans.seeding import seed_centers, seeding_sample, sort_order
from mapmath.kmeans.silhouette import silhouette
from mapmath.kmeans.space import Space, squared_norms
from mapmath.kmeans.step import step
from mapmath.progress import Progress

_SILHOUETTE_ROWS = 5000


@dataclass(frozen=True)
class Settings:
    ks: range
    max_iter: int = 300
    tol: float = 1e-4
    seed: int = 0
    cosine: bool = False
    standardize: bool = False
    sample: int | None = None

    def check(self, dimensions: int) -> None:
        if self.ks[-1] * dimensions > limits.CENTER_VALUES:
            raise LimitError(
                f"k = {self.ks[-1]:,} with {dimensions:,} features is past the limit: "
                f"k × features may be {limits.CENTER_VALUES:,} at most."
            )


def fit(
    points: Points,
    settings: Settings,
    given: np.ndarray | None = None,
    progress: Progress | None = None,
    checkpoints: Checkpoints | None = None,
) -> tuple[Model, dict[str, Any]]:
    """The model, and what the summary says of it. `given` centres are in the data's units."""
    progress, checkpoints = progress or Progress(), checkpoints or Checkpoints()
    with ExitStack() as stack:
        with progress.phase("init", "Preparing"):
            space, fitted = _choose_space(points, settings), points
            enough = 2 * settings.ks[-1] + 20  # so that chance does not draw fewer than k
            if settings.sample and (rows := max(settings.sample, enough)) < points.count:
                fitted = points.thinned(rows, settings.seed)
                stack.enter_context(closing(fitted.cache))
        start = _starter(fitted, settings, space, given)
        candidates = []
        for k in settings.ks:
            if state := checkpoints.load(k):
                progress.say(
                    f"Resuming k = {k} from the checkpoint at iteration {len(state.history)}"
                )
            elif given is not None:
                state = State(start(k))
            else:
                with progress.phase("init", f"Seeding {k:,} centres"):
                    checkpoints.save(state := State(start(k)))
            with progress.phase("iterate", f"Iterating with k = {k:,}"):
                limit, tol = settings.max_iter, settings.tol
                state = iterate(fitted, state, space, limit, tol, progress, checkpoints.save)
            order = sort_order(state.centers) if given is None else np.arange(k)
            model = Model(space.leave(state.centers[order]), space)
            with progress.phase("measure", "Measuring the clusters"):
                candidates.append((model, {**measure(points, model, order), **_course(state)}))
        model, facts = candidates[0]
        scores = None
        if len(candidates) > 1:
            with progress.phase("measure", "Comparing silhouettes"):
                scores = _scores(fitted, candidates, settings.seed)
            model, facts = candidates[int(np.argmax([score["silhouette"] for score in scores]))]
    options = {name: getattr(settings, name) for name in ("max_iter", "tol", "seed", "sample")}
    return model, {**facts, "scores": scores, "seeded": given is None, **options}


def measure(points: Points, model: Model, order: np.ndarray | None = None) -> dict[str, Any]:
    """Sizes and inertia, to the very centres that the model writes."""
    tally = step(points, model.finder.centers, model.space, order)
    inertia = model.space.inertia(np.maximum(tally.inertia, 0))
    return {
        "rows": points.count,
        "inertia": float(inertia.sum()),
        "sizes": tally.sizes.tolist(),
        "cluster_inertia": inertia.tolist(),
    }


def _course(state: State) -> dict[str, Any]:
    return {
        "iterations": len(state.history),
        "converged": state.converged,
        "history": [*state.history],
    }


def _choose_space(points: Points, settings: Settings) -> Space:
    if not settings.standardize:
        return Space(settings.cosine)
    if points.sparse:
        raise InputError("--standardize would make these wide sparse vectors dense. Leave it out.")
    found = moments(points, Space())
    return Space.standardized(found.mean, found.std, settings.cosine)


def _starter(
    points: Points, settings: Settings, space: Space, given: np.ndarray | None
) -> Callable[[int], np.ndarray]:
    """Starting centres for a k. One sample serves every k, and a resumed run never draws it."""
    if given is not None:
        if given.shape[1] != points.dimensions:
            raise InputError(
                f"The given centres have {given.shape[1]} features, "
                f"and the points {points.dimensions}."
            )
        if not (np.abs(given) <= limits.MAGNITUDE).all():
            raise InputError("The given centres hold a value that is missing, infinite or vast.")
        if space.cosine and not squared_norms(space.enter(given)).all():
            raise InputError("A given centre is a zero vector, which has no direction.")
        return lambda _: space.enter(given)
    sample = functools.cache(lambda: seeding_sample(points, settings.ks[-1], space, settings.seed))
    share = max(0.25, 1 / len(settings.ks))
    return lambda k: seed_centers(sample(), k, space, settings.seed, share)


def _scores(
    points: Points, candidates: list[tuple[Model, dict[str, Any]]], seed: int
) -> list[dict[str, Any]]:
    space = candidates[0][0].space
    size = min(_SILHOUETTE_ROWS, (1 << 24) // points.row_values)
    raw: Block = draw(points, size, seed, "silhouette")
    sample = replace(raw, values=space.enter(raw.values))
    return [
        {
            "k": len(model.centers),
            "silhouette": silhouette(sample, model.label(raw.values)[0], space),
            "inertia": facts["inertia"],
        }
        for model, facts in candidates
    ]
