"""Starting centres: two passes draw a weighted sample, and the driver searches it."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp

from mapmath.data.points import Block, Points, stack
from mapmath.kmeans.assignment import assign
from mapmath.kmeans.kernel import Finder, squared_distances
from mapmath.kmeans.plusplus import plus_plus
from mapmath.kmeans.sampling import draw, merge_equal, require_distinct
from mapmath.kmeans.search import sample_size, search
from mapmath.kmeans.space import Space
from mapmath.spark.scoped import broadcast


def seeding_sample(points: Points, k: int, space: Space, seed: int) -> Block:
    """At least k distinct weighted points in the clustered space; all of them if they are few."""
    size = sample_size(k, points.row_values)
    if points.count <= size:
        sample = _entered(draw(points, size, seed, "even"), space)
    else:
        even = _entered(draw(points, max(size // 4, k), seed, "even"), space)
        sample = _by_distance(points, even, k, size, space, seed) if len(even) else even
    if len(sample) < k:  # there may be rare points that the sample missed
        rare = require_distinct(points, space, k)
        weights = np.concatenate([sample.weights, np.full(k, sample.weights.min() * 1e-9)])
        sample = merge_equal(Block(stack([sample.values, rare.values]), weights), space.cosine)
    return sample


def _entered(sample: Block, space: Space) -> Block:
    return merge_equal(Block(space.enter(sample.values), sample.weights), space.cosine)


def _by_distance(points: Points, even: Block, k: int, size: int, space: Space, seed: int) -> Block:
    """Favour the rows that an even draw misses: those far from, or few around, rough centres.

    These are the sensitivities of Bachem, Lucic and Krause, "Practical coreset constructions".
    """
    rough = plus_plus(even, min(k, len(even)), np.random.default_rng(seed % 2**64), trials=1)
    tally = assign([even], rough, Space()).tally
    total = tally.weights.sum()
    by_cluster = 1 / total + 1 / (len(rough) * np.maximum(tally.weights, total / len(even)))
    inertia = tally.inertia.sum() or 1e-100
    with broadcast(points.cache.context, Finder(rough)) as finder:

        def score(block: Block) -> np.ndarray:  # over all points, these add up to about 3
            values = space.enter(block.values)
            labels, _ = finder.value.nearest(values)
            squared = squared_distances(values, finder.value.centers, labels)
            return block.weights * (
                np.minimum(squared, 1e100 * inertia) / inertia + by_cluster[labels]
            )

        return _entered(draw(points, size, seed, "by distance", score, floor=3 / size), space)


def seed_centers(sample: Block, k: int, space: Space, seed: int, share: float = 1.0) -> np.ndarray:
    """The best centres that a search of the sample finds with `share` of the usual effort."""
    rng = np.random.default_rng([seed % 2**64, k])
    if sp.issparse(sample.values):
        used = np.unique(sample.values.indices)  # other columns would only add zeros to centres
        centers = np.zeros((k, sample.values.shape[1]))
        if len(used):
            narrow = Block(sample.values[:, used], sample.weights)
            centers[:, used] = search(narrow, k, space.cosine, rng, share)
    else:
        centers = search(sample, k, space.cosine, rng, share)
    return centers[sort_order(centers)]


def sort_order(centers: np.ndarray) -> np.ndarray:
    """By first feature, then second, and so on; rounding does not decide."""
    order = np.arange(len(centers))
    runs = np.zeros(len(centers), np.int64)  # centres that no feature has told apart so far
    for feature in centers.T:
        resorted = np.lexsort((feature[order], runs))
        order, values = order[resorted], feature[order[resorted]]
        blur = 1e-14 * np.abs(values[1:]) + 1e-13 * np.ptp(feature)
        runs[1:] = np.cumsum((np.diff(runs) > 0) | (np.diff(values) > blur))
        if runs[-1] == len(centers) - 1:
            break
    return order
