"""Each point's nearest centre: exact, at the speed of float32 BLAS.

Method: |x|² − 2x·c + |c|² is fast but cancels. So each point is screened in float32, under the
usual bound on a dot product's rounding (Higham, "Accuracy and Stability of Numerical Algorithms",
chapter 3). A point whose two best centres the bound cannot tell apart is screened again in
float64, and one that is still in doubt is decided by direct differences.

Workspace: one strip of scores, which fits the CPU's cache.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np
import scipy.sparse as sp

from mapmath.data.arrays import EPS, Values, squared_norms, strips

_MANY_CENTERS = 256  # from here, NumPy's argmin over each point's own scores is fast


class NearestCenter:
    """Finds the nearest of some centres (k, d). A tie, rounding included, goes to the lowest."""

    def __init__(self, centers: np.ndarray) -> None:
        self.centers = centers

    def find(
        self, points: Values, guess: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each point's label, and a margin: every other centre is at least that much farther.

        To confirm a `guess` at the labels is quicker than to find them, among few centres.
        """
        if len(self.centers) == 1:
            return np.zeros(points.shape[0], np.int32), np.full(points.shape[0], np.inf)
        if sp.issparse(points):
            return self._nearest_sparse(points)
        guess = guess if len(self.centers) < _MANY_CENTERS else None
        with np.errstate(over="ignore", invalid="ignore"):  # float32 overflows: NaN, so in doubt
            labels, margins = self._screen(points, self._float32_coefficients, guess)
            doubt = np.flatnonzero(~(margins > 0))

            def screen_again(coefficients: np.ndarray) -> np.ndarray:
                labels[doubt], margins[doubt] = self._screen(points[doubt], coefficients)
                return doubt[~(margins[doubt] > 0)]

            if len(doubt) and guess is not None:  # the guess may just be wrong
                doubt = screen_again(self._float32_coefficients)
            if len(doubt):
                doubt = screen_again(self._float64_coefficients)
        if len(doubt):
            labels[doubt], margins[doubt] = nearest_by_differences(points[doubt], self.centers), 0
        return labels, margins

    @cached_property
    def _origin(self) -> np.ndarray:
        """The centres' median. Coordinates are taken from there, so that they cancel less."""
        some = self.centers[:: max(1, len(self.centers) // 32)]
        median = np.partition(some, len(some) // 2, axis=0)[len(some) // 2]
        with np.errstate(over="ignore"):
            short = median.astype(np.float32)  # is taken from float32 points three times as fast
        return (
            short if np.abs(short - median).max() <= 1e-3 * np.ptp(some, axis=0).max() else median
        )

    @cached_property
    def _float32_coefficients(self) -> np.ndarray:
        return self._coefficients(np.float32)

    @cached_property
    def _float64_coefficients(self) -> np.ndarray:
        return self._coefficients(np.float64)

    def _error(self, dtype: np.dtype | type) -> float:
        """A squared distance by expansion is off by at most this times |x|² + |c|²."""
        return (self.centers.shape[1] + 8) * float(np.finfo(dtype).eps)

    def _coefficients(self, dtype: type) -> np.ndarray:
        """(k, d + 1): this times [x, 1] is a lower bound on |c|² − 2x·c, error included."""
        moved = self.centers - self._origin
        lowered = squared_norms(moved) * (1 - self._error(dtype))
        return np.column_stack([-2 * moved, lowered]).astype(dtype)

    def _screen(
        self, points: np.ndarray, coefficients: np.ndarray, guess: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Labels and margins in the coefficients' precision. A margin of 0 or less is in doubt."""
        (n, d), k, dtype = points.shape, len(self.centers), coefficients.dtype
        labels = np.empty(n, np.int32) if guess is None else guess.copy()
        best, second, norms = np.empty((3, n), dtype)
        numbers = np.arange(k, dtype=np.min_scalar_type(k))[:, None]
        extended = np.empty(0, dtype)
        origin = self._origin.astype(np.result_type(self._origin, dtype))
        for strip in strips(n, k + d, least=min(256, (1 << 22) // (k + d) + 1)):
            if (rows := len(labels[strip])) != len(extended):
                # NumPy is fast along a long contiguous axis.
                extended = np.ones((rows, d + 1), dtype, order="F" if d < 12 else "C")
                scores = np.empty((k, rows), dtype, order="C" if k < _MANY_CENTERS else "F")
                columns, steps = np.arange(rows), np.array(scores.strides) // scores.itemsize
            moved, flat = extended[:, :d], scores.ravel("K")
            np.subtract(
                points[strip].T,
                origin[:, None],
                out=moved.T,
                casting="same_kind",
                order="C" if d < 12 else "K",
            )
            np.einsum("ij,ij->i", moved, moved, out=norms[strip])
            np.matmul(coefficients, extended.T, out=scores)
            if k >= _MANY_CENTERS:
                labels[strip] = scores.argmin(axis=0)
            elif guess is None:  # argmin, which NumPy is slow at across rows
                labels[strip] = ((scores == scores.min(axis=0)) * numbers).max(axis=0)
            at = labels[strip] * steps[0] + columns * steps[1]
            best[strip], flat[at] = flat[at], np.inf
            scores.min(axis=0, out=second[strip])
        error, norms = self._error(dtype), norms.astype(np.float64)
        slack = error * norms + (d + 8) * float(np.finfo(dtype).tiny)
        upper = np.sqrt(best + norms + slack + 2.1 * error * coefficients[:, d].take(labels))
        lower = np.sqrt(np.maximum(second + norms - slack, 0))
        lower[np.isinf(lower)] = 0
        tie = 16 * EPS * (np.linalg.norm(origin.astype(float)) + np.sqrt(norms) + lower)
        return labels, lower - upper - tie

    @cached_property
    def _sparse_coefficients(self) -> tuple[np.ndarray, np.ndarray]:
        return np.ascontiguousarray(-2 * self.centers.T), squared_norms(self.centers)

    def _nearest_sparse(self, points: sp.csr_array) -> tuple[np.ndarray, np.ndarray]:
        """As `find`, in float64 alone: sparse data lies around the origin, and cancels little."""
        coefficients, lengths = self._sparse_coefficients
        labels, margins = np.empty(points.shape[0], np.int32), np.empty(points.shape[0])
        all_norms = squared_norms(points)
        for strip in strips(points.shape[0], 2 * len(lengths), least=64):
            scores, norms = points[strip] @ coefficients, all_norms[strip]  # −2x·c
            rows, rounding = np.arange(len(norms)), 64 * EPS * norms
            scores += lengths * (1 - 64 * EPS)  # each the least that |c|² − 2x·c can be
            best = scores.argmin(axis=1)
            upper = scores[rows, best] + 128 * EPS * lengths[best] + rounding
            labels[strip] = (scores <= (upper + rounding)[:, None]).argmax(axis=1)
            scores[rows, best] = np.inf
            lower = scores.min(axis=1) - rounding
            near, far = (np.sqrt(np.maximum(it + norms, 0)) for it in (upper, lower))
            margins[strip] = np.maximum(far - near, 0)
        return labels, margins


def nearest_by_differences(points: np.ndarray, centers: np.ndarray) -> np.ndarray:
    """Each point's nearest centre. Distances that the last bits could swap count as a tie."""
    labels = np.empty(len(points), np.int32)
    for strip in strips(len(points), centers.size):
        x = points[strip, None, :].astype(np.float64)
        gaps = np.abs(x - centers)
        squared = np.einsum("ijk,ijk->ij", gaps, gaps)
        error = 2 * EPS * np.einsum("ijk,ijk->ij", gaps, np.abs(x) + np.abs(centers))
        could_be_least = squared - error <= (squared + error).min(axis=1)[:, None]
        labels[strip] = could_be_least.argmax(axis=1)
    return labels


def squared_distances(points: Values, centers: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The squared distance from each point to the centre that `labels` names."""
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
