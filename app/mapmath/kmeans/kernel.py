"""Which centre is nearest: exact, at the speed of float32 BLAS.

|x|² − 2x·c + |c|² is fast but cancels. So each point is screened in float32 with a bound on the
error; one whose two best centres the bound cannot tell apart is screened again in float64; and
one still in doubt is settled by direct differences.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from mapmath.data.points import Values
from mapmath.kmeans.space import squared_norms

EPS = float(np.finfo(np.float64).eps)
_SCORES = 1 << 18  # points × centres in one strip, so that it stays in the CPU's cache


def strips(rows: int, width: int, least: int = 1) -> Iterator[slice]:
    step = max(least, _SCORES // max(width, 1))
    return (slice(start, start + step) for start in range(0, rows, step))


class Finder:
    """Finds the nearest of some centres (k, d). A tie, rounding included, goes to the lowest."""

    def __init__(self, centers: np.ndarray) -> None:
        self.centers = centers

    def nearest(
        self, points: Values, guess: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each point's label, and a margin: every other centre is at least that much farther.

        To confirm a `guess` at the labels is quicker than to find them.
        """
        if len(self.centers) == 1:
            return np.zeros(points.shape[0], np.int32), np.full(points.shape[0], np.inf)
        if sp.issparse(points):
            return self._nearest_sparse(points)
        with np.errstate(over="ignore", invalid="ignore"):  # float32 overflows: NaN, so in doubt
            labels, margins = self._screen(points, self._coarse, guess)
            doubt = np.flatnonzero(~(margins > 0))

            def screen_again(weights: np.ndarray) -> np.ndarray:
                labels[doubt], margins[doubt] = self._screen(points[doubt], weights)
                return doubt[~(margins[doubt] > 0)]

            if len(doubt) and guess is not None:  # the guess may just be wrong
                doubt = screen_again(self._coarse)
            if len(doubt):
                doubt = screen_again(self._fine)
        if len(doubt):
            labels[doubt], margins[doubt] = self._settle(points[doubt]), 0
        return labels, margins

    @cached_property
    def _origin(self) -> np.ndarray:
        """Amid the centres, and not dragged away by a far one."""
        some = self.centers[:: max(1, len(self.centers) // 32)]
        return np.partition(some, len(some) // 2, axis=0)[len(some) // 2]

    @cached_property
    def _coarse(self) -> np.ndarray:
        return self._weights(np.float32)

    @cached_property
    def _fine(self) -> np.ndarray:
        return self._weights(np.float64)

    def _error(self, dtype: np.dtype | type) -> float:
        """A squared distance by expansion is off by at most this times |x|² + |c|²."""
        return (self.centers.shape[1] + 8) * float(np.finfo(dtype).eps)

    def _weights(self, dtype: type) -> np.ndarray:
        """(k, d + 1): this times [x, 1] is a lower bound on |c|² − 2x·c, error included."""
        moved = self.centers - self._origin
        lowered = squared_norms(moved) * (1 - self._error(dtype))
        return np.column_stack([-2 * moved, lowered]).astype(dtype)

    def _screen(
        self, points: np.ndarray, weights: np.ndarray, guess: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        (n, d), k, dtype = points.shape, len(self.centers), weights.dtype
        labels = np.empty(n, np.int32) if guess is None else guess.copy()
        best, second, norms = np.empty((3, n), dtype)
        numbers = np.arange(k, dtype=np.min_scalar_type(k))[:, None]
        extended = np.empty(0, dtype)
        for strip in strips(n, k + d, least=min(256, (1 << 22) // (k + d) + 1)):
            if (rows := len(labels[strip])) != len(extended):
                # NumPy is fast along a long contiguous axis, so points run along the last one.
                extended = np.ones((rows, d + 1), dtype, order="F" if d < 12 else "C")
                scores, columns = np.empty((k, rows), dtype), np.arange(rows)
            moved, flat = extended[:, :d], scores.reshape(-1)
            np.subtract(
                points[strip].T,
                self._origin[:, None],
                out=moved.T,
                casting="same_kind",
                order="C" if d < 12 else "K",
            )
            np.einsum("ij,ij->i", moved, moved, out=norms[strip])
            np.matmul(weights, extended.T, out=scores)
            if guess is None:  # argmin, which NumPy is slow at along this axis
                labels[strip] = ((scores == scores.min(axis=0)) * numbers).max(axis=0)
            at = labels[strip] * rows + columns
            best[strip], flat[at] = flat[at], np.inf
            scores.min(axis=0, out=second[strip])
        error, norms = self._error(dtype), norms.astype(np.float64)
        slack = error * norms + (d + 8) * float(np.finfo(dtype).tiny)
        upper = np.sqrt(best + norms + slack + 2.1 * error * weights[:, d].take(labels))
        lower = np.sqrt(np.maximum(second + norms - slack, 0))
        lower[np.isinf(lower)] = 0
        tie = 16 * EPS * (np.linalg.norm(self._origin) + np.sqrt(norms) + lower)
        return labels, lower - upper - tie

    def _settle(self, points: np.ndarray) -> np.ndarray:
        """By direct differences, counting as equal what the coordinates' last bits could swap."""
        labels = np.empty(len(points), np.int32)
        for strip in strips(len(points), self.centers.size):
            x = points[strip, None, :].astype(np.float64)
            gaps = np.abs(x - self.centers)
            squared = np.einsum("ijk,ijk->ij", gaps, gaps)
            blur = 2 * EPS * np.einsum("ijk,ijk->ij", gaps, np.abs(x) + np.abs(self.centers))
            labels[strip] = np.argmax(squared - blur <= (squared + blur).min(axis=1)[:, None], 1)
        return labels

    @cached_property
    def _sparse_weights(self) -> tuple[np.ndarray, np.ndarray]:
        return np.ascontiguousarray(-2 * self.centers.T), squared_norms(self.centers)

    def _nearest_sparse(self, points: sp.csr_array) -> tuple[np.ndarray, np.ndarray]:
        """Sparse data lies around the origin, where the expansion in float64 is sound."""
        weights, lengths = self._sparse_weights
        labels, margins = np.empty(points.shape[0], np.int32), np.empty(points.shape[0])
        for strip in strips(points.shape[0], len(lengths), least=64):
            norms = squared_norms(points[strip])[:, None]
            squared = np.maximum(points[strip] @ weights + lengths + norms, 0)
            blur = 64 * EPS * (norms + lengths)
            upper = (squared + blur).min(axis=1)
            labels[strip] = np.argmax(squared - blur <= upper[:, None], axis=1)
            lower = np.partition(squared - blur, 1, axis=1)[:, 1]
            margins[strip] = np.maximum(np.sqrt(np.maximum(lower, 0)) - np.sqrt(upper), 0)
        return labels, margins


def squared_distances(points: Values, centers: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """From each point to its own centre, by direct differences."""
    if sp.issparse(points):
        rows = np.repeat(np.arange(len(labels)), np.diff(points.indptr))
        own = centers[labels[rows], points.indices]
        listed = np.bincount(rows, (points.data - own) ** 2, len(labels))
        lengths = squared_norms(centers)[labels]
        unlisted = lengths - np.bincount(rows, own**2, len(labels))
        return listed + np.where(unlisted > 64 * EPS * lengths, unlisted, 0)
    squared = np.empty(len(labels))
    for strip in strips(*points.shape):
        squared[strip] = squared_norms(points[strip] - centers.take(labels[strip], axis=0))
    return squared
