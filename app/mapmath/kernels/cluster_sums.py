"""Each cluster's size, weight, sum and inertia, and the next centres that follow from them.

Method: sums are of x − c, not of x, so that they do not cancel far from the origin. They are one
sparse product, of the (k, n) matrix of memberships and the (n, d) differences.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from mapmath.data.arrays import EPS, Values, compact, dense, squared_norms, strips, unit_rows
from mapmath.kernels.nearest import squared_distances


@dataclass
class ClusterSums:
    """Sums over each cluster's points, taken about its centre so that they do not cancel."""

    sizes: np.ndarray  # (k,) points
    weights: np.ndarray  # (k,) Σ w
    offsets: np.ndarray  # (k, d) Σ w (x − c)
    inertia: np.ndarray  # (k,) Σ w |x − c|²

    @classmethod
    def zero(cls, centers: np.ndarray) -> ClusterSums:
        k = len(centers)
        return cls(np.zeros(k, np.int64), np.zeros(k), np.zeros(centers.shape), np.zeros(k))

    def __getstate__(self) -> dict[str, Values]:
        return {**vars(self), "offsets": compact(self.offsets)}

    def __setstate__(self, state: dict[str, Values]) -> None:
        vars(self).update(state, offsets=dense(state["offsets"]))

    def __add__(self, other: ClusterSums) -> ClusterSums:
        return ClusterSums(
            self.sizes + other.sizes,
            self.weights + other.weights,
            self.offsets + other.offsets,
            self.inertia + other.inertia,
        )

    def add(
        self,
        points: Values,
        weights: np.ndarray,
        labels: np.ndarray,
        centers: np.ndarray,
        sign: int = 1,
    ) -> None:
        """Add points to the clusters that `labels` names, or with sign −1 take them out."""
        k, weights = len(centers), sign * weights
        self.sizes += sign * np.bincount(labels, minlength=k)
        self.weights += (total := np.bincount(labels, weights, k))
        if sp.issparse(points):
            sums = (memberships(labels, weights, k) @ points).tocoo()
            self.offsets[sums.row, sums.col] += sums.data
            for cluster in np.flatnonzero(total):  # a row at a time stays in the CPU's cache
                self.offsets[cluster] -= total[cluster] * centers[cluster]
            squared = squared_distances(points, centers, labels)
        else:
            squared = np.empty(len(labels))
            for strip in strips(len(labels), points.shape[1], least=k):
                offsets = points[strip] - centers.take(labels[strip], axis=0)
                self.offsets += memberships(labels[strip], weights[strip], k) @ offsets
                squared[strip] = squared_norms(offsets)
        self.inertia += np.bincount(labels, weights * squared, k)

    def recentered(self, moves: np.ndarray) -> ClusterSums:
        """The same points' sums once the centres have moved by `moves` (k, d)."""
        offsets = self.offsets - self.weights[:, None] * moves
        inertia = self.inertia - np.einsum("ij,ij->i", moves, self.offsets + offsets)
        return ClusterSums(self.sizes.copy(), self.weights.copy(), offsets, inertia)

    def clear(self, clusters: np.ndarray) -> None:
        for sums in (self.sizes, self.weights, self.offsets, self.inertia):
            sums[clusters] = 0

    def means(self, centers: np.ndarray, cosine: bool) -> np.ndarray:
        """The next centres. One with no points, or within rounding of its mean, stays."""
        weights = np.where(self.weights > 0, self.weights, np.inf)[:, None]
        spread = np.sqrt(np.maximum(self.inertia[:, None], 0) / weights)
        found = np.empty(centers.shape)
        for strip in strips(len(centers), 8 * centers.shape[1]):
            old = centers[strip]
            means = old + self.offsets[strip] / weights[strip]
            if cosine:  # points that cancel out have no direction
                means = np.where(squared_norms(means)[:, None] > 1e-24, unit_rows(means), old)
            rounding = (8 if cosine else 1) * EPS * np.abs(old) + 1e-13 * spread[strip]
            moved = (np.abs(means - old) > rounding).any(axis=1)
            found[strip] = np.where(moved[:, None], means, old)
        return found

    def relative_gains(self, moves: np.ndarray) -> np.ndarray:
        """The share of each cluster's inertia that its centre's move saves."""
        gains = self.weights * squared_norms(moves)
        return gains / np.maximum(self.inertia, gains + 1e-300)


def memberships(labels: np.ndarray, weights: np.ndarray, k: int) -> sp.csc_array:
    """(k, n), with each point's weight in its cluster's row."""
    n = len(labels)
    return sp.csc_array((weights, labels, np.arange(n + 1, dtype=labels.dtype)), shape=(k, n))
