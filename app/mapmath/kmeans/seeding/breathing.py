"""The two halves of a breath: add centres where they gain most, drop those least missed."""

from __future__ import annotations

import numpy as np

from mapmath.data.arrays import dense, unit_rows
from mapmath.data.points import Block
from mapmath.kernels.cluster_sums import ClusterSums
from mapmath.kernels.nearest import NearestCenter, squared_distances
from mapmath.kmeans.assignment import Assignment
from mapmath.kmeans.seeding.plusplus import weighted_choice


def errors(sample: Block, state: Assignment) -> np.ndarray:
    """Each point's weighted squared distance to its centre."""
    return sample.weights * squared_distances(sample.values, state.centers, state.labels[0])


def breathe_in(
    sample: Block,
    state: Assignment,
    depth: int,
    cosine: bool,
    rng: np.random.Generator,
    failures: int,
) -> np.ndarray:
    """Split the `depth` clusters that gain most by it; after two failures, others by chance."""
    k = len(state.centers)
    # A second centre beside the first halves a cluster, which in many dimensions nothing else
    # does. One at a far point can serve a few outliers. The two take turns.
    halves, gains = _split_all(sample, state, 1 if failures % 2 else 0.02, rng)
    chosen = (
        np.argsort(-gains, kind="stable")[:depth]
        if failures < 2
        else weighted_choice(gains, depth, rng)
    )
    centers = state.centers.copy()
    centers[chosen] = halves[chosen]
    centers = np.concatenate([centers, halves[k + chosen]])
    return unit_rows(centers) if cosine else centers


def _split_all(
    sample: Block, state: Assignment, reach: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """2-means within every cluster at once: (2k, d) centres, and the inertia each split saves."""
    (labels,), k, points = state.labels, len(state.centers), sample.values
    odds = errors(sample, state) / rng.standard_exponential(len(sample))
    np.maximum.at(highest := np.zeros(k), labels, odds)
    drawn, winners = np.zeros(k, int), np.flatnonzero(odds == highest[labels])
    drawn[labels[winners]] = winners
    second = state.centers + reach * (dense(points[drawn]) - state.centers)
    halves = np.concatenate([state.centers, second])
    for _ in range(3):
        first, other = (squared_distances(points, halves, labels + half) for half in (0, k))
        sums = ClusterSums.zero(halves)
        sums.add(points, sample.weights, labels + np.int32(k) * (other < first), halves)
        halves, before = sums.means(halves, cosine=False), halves
    left = sums.recentered(halves - before).inertia.reshape(2, k).sum(axis=0)
    return halves, np.maximum(state.sums.inertia - left, 0)


def breathe_out(sample: Block, centers: np.ndarray, k: int) -> np.ndarray:
    """Keep k centres: drop those whose points lose least by going to their second best."""
    labels, margins = NearestCenter(centers).find(sample.values)
    own = np.sqrt(squared_distances(sample.values, centers, labels))
    losses = sample.weights * margins * (2 * own + margins)
    dropped: list[int] = []
    spared: set[int] = set()  # two neighbours each look useless while the other is there
    for center in np.argsort(np.bincount(labels, losses, len(centers)), kind="stable"):
        if center in spared:
            continue
        dropped.append(center)
        if len(centers) - len(dropped) == k:
            break
        gaps = ((centers - centers[center]) ** 2).sum(axis=1)
        gaps[dropped] = np.inf
        spared.add(int(gaps.argmin()))
    return np.delete(centers, dropped, axis=0)
