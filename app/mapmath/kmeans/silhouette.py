"""The silhouette (Rousseeuw, 1987) of a weighted sample, for choosing k."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
import scipy.sparse as sp

from mapmath.data.arrays import Values, dense, squared_norms, strips
from mapmath.data.points import Block, Points
from mapmath.kmeans.sampling import priority_sample
from mapmath.kmeans.space import Space

_ROWS, _VALUES = 5000, 1 << 24  # the most that the sample has


def silhouettes(
    points: Points, space: Space, labellers: Sequence[Callable[[Values], np.ndarray]], seed: int
) -> list[float]:
    """Each clustering's silhouette, all on one sample of the points."""
    size = min(_ROWS, _VALUES // points.row_values)
    rows = priority_sample(points, size, seed, "silhouette")
    sample = Block(space.transform(rows.values), rows.weights)
    counted = points.count <= size and not (rows.weights % 1).any()
    return [silhouette(sample, label(rows.values), space, counted) for label in labellers]


def silhouette(sample: Block, labels: np.ndarray, space: Space, counted: bool = False) -> float:
    """The mean over the sample, whose values are in the clustered space. A lone point scores 0.

    If the weights are `counted` copies of each point, its other copies keep it company.
    """
    weights, n = sample.weights, len(sample)
    points = sample.values
    points = points if sp.issparse(points) else dense(points) - np.median(points, axis=0)
    _, labels = np.unique(labels, return_inverse=True)
    members = sp.csr_array((weights, (np.arange(n), labels)))
    totals, norms, scores = np.bincount(labels, weights), squared_norms(points), np.zeros(n)
    if len(totals) < 2:
        return 0.0
    for strip in strips(n, n, least=128):
        rows, own = np.arange(len(labels[strip])), labels[strip]
        squared = norms[strip, None] + norms - 2 * dense(points[strip] @ points.T)
        squared[rows, rows + strip.start] = 0
        sums = space.distance(np.maximum(squared, 0)) @ members  # (rows, clusters)
        company = totals[own] - (1 if counted else weights[strip])
        within = sums[rows, own] / np.where(company > 0, company, np.inf)
        sums[rows, own] = np.inf
        between = (sums / totals).min(axis=1)
        scores[strip] = (company > 0) * (between - within) / (np.maximum(within, between) + 1e-300)
    return float(np.average(scores, weights=weights))
