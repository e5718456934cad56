"""Starting centres: two passes draw a weighted sample, and the driver searches it."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp

from mapmath.data.arrays import stack
from mapmath.data.points import Block, Points
from mapmath.kernels.nearest import NearestCenter, squared_distances
from mapmath.kmeans.assignment import assign
from mapmath.kmeans.sampling import merge_equal, priority_sample, require_distinct
from mapmath.kmeans.seeding.plusplus import plus_plus
from mapmath.kmeans.seeding.search import sample_size, search
from mapmath.kmeans.space import Space
from mapmath.spark.scoped import broadcast

_ROUGH_CENTERS = 256  # enough to tell a far or rare row from a usual one
_SEARCHED_VALUES = 200_000  # k × the columns of sparse vectors that the search looks at


def seeding_sample(
    points: Points, k: int, space: Space, seed: int, allow_fewer: bool = False
) -> Block:
    """At least k distinct weighted points in the clustered space, unless fewer are allowed."""
    size = sample_size(k, points.row_values)
    if points.count <= size:
        sample = _transformed(priority_sample(points, size, seed, "even"), space)
    else:
        even = _transformed(priority_sample(points, max(size // 4, k), seed, "even"), space)
        sample = _by_distance(points, even, k, size, space, seed) if len(even) else even
    if len(sample) < (1 if allow_fewer else k):  # there may be rare points that the sample missed
        rare = require_distinct(points, space, k)
        weights = np.concatenate([sample.weights, np.full(k, sample.weights.min() * 1e-9)])
        sample = merge_equal(Block(stack([sample.values, rare.values]), weights), space.cosine)
    return sample


def _transformed(sample: Block, space: Space) -> Block:
    return merge_equal(Block(space.transform(sample.values), sample.weights), space.cosine)


def _by_distance(points: Points, even: Block, k: int, size: int, space: Space, seed: int) -> Block:
    """Favour the rows that an even draw misses: those far from, or few around, rough centres.

    These are the sensitivities of Bachem, Lucic and Krause, "Practical coreset constructions".
    """
    rough = plus_plus(
        even, min(k, len(even), _ROUGH_CENTERS), np.random.default_rng(seed % 2**64), trials=1
    )
    sums = assign(even, rough).sums
    total = sums.weights.sum()
    by_cluster = 1 / total + 1 / (len(rough) * np.maximum(sums.weights, total / len(even)))
    inertia = sums.inertia.sum() or 1e-100
    with broadcast(points.context, NearestCenter(rough)) as nearest:

        def score(block: Block) -> np.ndarray:  # over all points, these add up to about 3
            values = space.transform(block.values)
            labels, _ = nearest.value.find(values)
            squared = squared_distances(values, nearest.value.centers, labels)
            return block.weights * (
                np.minimum(squared, 1e100 * inertia) / inertia + by_cluster[labels]
            )

        return _transformed(
            priority_sample(points, size, seed, "by distance", score, floor=3 / size), space
        )


def seed_centers(sample: Block, k: int, space: Space, seed: int, effort: float = 1.0) -> np.ndarray:
    """The best centres that a search of the sample finds. An `effort` of 1 is the usual."""
    rng = np.random.default_rng([seed % 2**64, k])
    if sp.issparse(sample.values):
        columns, narrow = _telling_columns(sample, k, space.cosine)
        centers = np.zeros((k, sample.values.shape[1]))
        if len(columns):
            centers[:, columns] = search(narrow, k, space.cosine, rng, effort)
    else:
        centers = search(sample, k, space.cosine, rng, effort)
    return centers[sort_order(centers)]


def _telling_columns(sample: Block, k: int, cosine: bool) -> tuple[np.ndarray, Block]:
    """The columns of a sparse sample that matter most to its centres, and the sample in those.

    A rare word adds the same to a row's distance from nearly every centre. So a large sample is
    searched without the rare ones, and the passes over all the data then bring them in.
    """
    mass = sample.weights @ abs(sample.values)
    used = np.flatnonzero(mass)
    most = max(_SEARCHED_VALUES // k, 4 * k, 1000)
    if len(used) > most and len(sample) > 100 * k:
        columns = np.sort(np.argsort(-mass, kind="stable")[:most])
        narrow = Block(sample.values[:, columns], sample.weights)
        narrow = merge_equal(narrow.select(np.diff(narrow.values.indptr) > 0), cosine)
        if narrow.weights.sum() > 0.9 * sample.weights.sum() and len(narrow) > 10 * k:
            return columns, narrow
    return used, Block(sample.values[:, used], sample.weights)


def sort_order(centers: np.ndarray) -> np.ndarray:
    """The order of the centres by first feature, then second, and so on, ignoring rounding."""
    order = np.arange(len(centers))
    runs = np.zeros(len(centers), np.int64)  # centres that no feature has told apart so far
    for feature in centers.T:
        resorted = np.lexsort((feature[order], runs))
        order, values = order[resorted], feature[order[resorted]]
        rounding = 1e-14 * np.abs(values[1:]) + 1e-13 * np.ptp(feature)
        runs[1:] = np.cumsum((np.diff(runs) > 0) | (np.diff(values) > rounding))
        if runs[-1] == len(centers) - 1:
            break
    return order
