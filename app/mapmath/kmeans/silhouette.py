"""The silhouette (Rousseeuw, 1987) of a weighted sample, for choosing k."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp

from mapmath.data.points import Block, dense
from mapmath.kmeans.kernel import strips
from mapmath.kmeans.space import Space, squared_norms


def silhouette(sample: Block, labels: np.ndarray, space: Space) -> float:
    """The mean over the sample, whose values are in the clustered space. A lone point scores 0."""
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
        company = totals[own] - weights[strip]
        within = sums[rows, own] / np.where(company > 0, company, np.inf)
        sums[rows, own] = np.inf
        between = (sums / totals).min(axis=1)
        scores[strip] = (company > 0) * (between - within) / (np.maximum(within, between) + 1e-300)
    return float(np.average(scores, weights=weights))
