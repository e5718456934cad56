"""What a Lloyd iteration needs to know of each cluster, and the move that follows from it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from mapmath.data.points import Values
from mapmath.kmeans.kernel import EPS, squared_distances, strips
from mapmath.kmeans.space import squared_norms, unit_rows


@dataclass
class Tally:
    """Sums over each cluster's points, taken about its centre so that they do not cancel."""

    sizes: np.ndarray  # (k,) points
    weights: np.ndarray  # (k,) Σ w
    offsets: np.ndarray  # (k, d) Σ w (x − c)
    inertia: np.ndarray  # (k,) Σ w |x − c|²

    @classmethod
    def zero(cls, centers: np.ndarray) -> Tally:
        k = len(centers)
        return cls(np.zeros(k, np.int64), np.zeros(k), np.zeros(centers.shape), np.zeros(k))

    def __add__(self, other: Tally) -> Tally:
        return Tally(
            self.sizes + other.sizes,
            self.weights + other.weights,
            self.offsets + other.offsets,
            self.inertia + other.inertia,
        )

    def count(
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
            sums = (_members(labels, weights, k) @ points).toarray()
            self.offsets += sums - total[:, None] * centers
            squared = squared_distances(points, centers, labels)
        else:
            squared = np.empty(len(labels))
            for strip in strips(len(labels), points.shape[1], least=k):
                offsets = points[strip] - centers.take(labels[strip], axis=0)
                self.offsets += _members(labels[strip], weights[strip], k) @ offsets
                squared[strip] = squared_norms(offsets)
        self.inertia += np.bincount(labels, weights * squared, k)

    def about(self, moves: np.ndarray) -> Tally:
        """The same points' tally once the centres have moved by `moves` (k, d)."""
        offsets = self.offsets - self.weights[:, None] * moves
        inertia = self.inertia - np.einsum("ij,ij->i", moves, self.offsets + offsets)
        return Tally(self.sizes.copy(), self.weights.copy(), offsets, inertia)

    def clear(self, clusters: np.ndarray) -> None:
        for sums in (self.sizes, self.weights, self.offsets, self.inertia):
            sums[clusters] = 0

    def means(self, centers: np.ndarray, cosine: bool) -> np.ndarray:
        """The next centres. One with no points, or within rounding of its mean, stays."""
        weights = np.where(self.weights > 0, self.weights, np.inf)[:, None]
        means = centers + self.offsets / weights
        if cosine:  # points that cancel out have no direction
            means = np.where(squared_norms(means)[:, None] > 1e-24, unit_rows(means), centers)
        spread = np.sqrt(np.maximum(self.inertia[:, None], 0) / weights)
        blur = (8 if cosine else 1) * EPS * np.abs(centers) + 1e-13 * spread
        moved = (np.abs(means - centers) > blur).any(axis=1)
        return np.where(moved[:, None], means, centers)

    def shortfall(self, moves: np.ndarray) -> float:
        """The largest weight × squared move ÷ inertia of any cluster: what `tol` is held to."""
        gains = self.weights * squared_norms(moves)
        return float((gains / np.maximum(self.inertia, gains + 1e-300)).max())


def _members(labels: np.ndarray, weights: np.ndarray, k: int) -> sp.csc_array:
    """(k, n), with each point's weight in its cluster's row."""
    n = len(labels)
    return sp.csc_array((weights, labels, np.arange(n + 1, dtype=labels.dtype)), shape=(k, n))
