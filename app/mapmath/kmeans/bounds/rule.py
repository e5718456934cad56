"""A rule that gives each row its cluster under size bounds, and is small whatever the data.

Each cluster has a price, and a row takes the one for which its squared distance plus the price is
least. Its *regret* is what the second best would cost more. Rows with the same two clusters and
about the same regret form a *cell*. Prices alone cannot part equal rows, or hit a size exactly, so
some cells are also cut by each row's *lot*, and the pieces are sent elsewhere. A lot is a uniform
random number that the row's place in the input fixes.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from mapmath.data.arrays import Values, dense, squared_norms, strips
from mapmath.data.keys import factorize
from mapmath.kernels.cluster_sums import memberships

_BINS, _BINS_AN_OCTAVE, _LEAST_REGRET = 128, 2, 2.0**-24  # of `unit`
_LEAST_WEIGHT = 0.1  # of the mean. A lighter row would follow the prices alone, to any far centre.


class Cells(NamedTuple):
    """For each cell, and then for each cluster."""

    ids: np.ndarray  # ascending
    rows: np.ndarray
    regrets: np.ndarray  # summed
    weights: np.ndarray  # (k,) Σ w
    sums: np.ndarray  # (k, d) Σ w (x − origin)

    @classmethod
    def of(cls, rule: Rule, points: Values, weights: np.ndarray) -> Cells:
        (ids, regrets), k = rule.cells(points, weights), len(rule.centers)
        distinct, at = factorize(ids)
        best = ids // _BINS // k
        members, total = memberships(best, weights, k), np.bincount(best, weights, k)
        sums = dense(members @ points) - total[:, None] * rule.origin
        return cls(distinct, np.bincount(at), np.bincount(at, regrets), total, sums)

    def merged(self, other: Cells) -> Cells:
        ids, at = factorize(np.append(self.ids, other.ids))
        rows = np.bincount(at, np.append(self.rows, other.rows)).astype(np.int64)
        regrets = np.bincount(at, np.append(self.regrets, other.regrets))
        return Cells(ids, rows, regrets, self.weights + other.weights, self.sums + other.sums)

    def clusters(self, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's best and second best."""
        return np.divmod(self.ids // _BINS, k)


class Moves(NamedTuple):
    """A row goes to the target of the first move that has its cell, and a higher lot."""

    ids: np.ndarray = np.empty(0, np.int64)
    lots: np.ndarray = np.empty(0)
    targets: np.ndarray = np.empty(0, np.int64)


@dataclass(frozen=True)
class Rule:
    centers: np.ndarray
    prices: np.ndarray
    unit: float  # a usual weighted squared distance to a centre
    mean_weight: float = 1.0
    moves: Moves = field(default_factory=Moves)

    @cached_property
    def origin(self) -> np.ndarray:
        return self.centers.mean(axis=0)

    @cached_property
    def _jittered(self) -> np.ndarray:
        """Prices with which no tie is left to rounding, which could differ between two passes."""
        spread = squared_norms(self.centers - self.origin).max()
        return self.prices + np.random.default_rng(0).random(len(self.prices)) * (
            1e-8 * self.unit + 1e-12 * spread
        )

    @property
    def temperature(self) -> float:
        """A regret that is small beside most, in so many dimensions."""
        return self.unit * min(0.01, 0.3 / min(self.centers.shape[1], 1000))

    def costs(self, points: Values, weights: np.ndarray) -> Iterator[np.ndarray]:
        """Strips of (rows, k): the weighted squared distances, less a constant for each row."""
        weights = np.maximum(weights, _LEAST_WEIGHT * self.mean_weight)
        is_sparse, is_weighted = sp.issparse(points), (weights != 1).any()
        centers = self.centers if is_sparse else self.centers - self.origin
        factors, lengths = np.ascontiguousarray(-2 * centers.T), squared_norms(centers)
        for strip in strips(len(weights) or 1, 4 * len(centers), least=256):
            costs = (points[strip] if is_sparse else points[strip] - self.origin) @ factors
            costs += lengths
            yield costs * weights[strip, None] if is_weighted else costs

    def cells(self, points: Values, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's cell and regret."""
        found = []
        for costs in self.costs(points, weights):
            costs += self._jittered
            rows, best = np.arange(len(costs)), costs.argmin(axis=1)
            least, costs[rows, best] = costs[rows, best], np.inf if len(self.prices) > 1 else 0
            second = costs.argmin(axis=1)
            found.append((best * len(self.prices) + second, np.abs(costs[rows, second] - least)))
        pairs, regrets = map(np.concatenate, zip(*found, strict=True))
        octaves = np.log2(np.maximum(regrets / (self.unit * _LEAST_REGRET), 1))
        return pairs * _BINS + np.minimum(octaves * _BINS_AN_OCTAVE, _BINS - 1).astype(int), regrets

    def labels(self, points: Values, weights: np.ndarray, lots: np.ndarray) -> np.ndarray:
        """`lots` are in (0, 1), and fixed by each row's place in the input."""
        ids, _ = self.cells(points, weights)
        labels, moves = (ids // _BINS // len(self.centers)).astype(np.int32), self.moves
        moved = np.flatnonzero(np.isin(ids, moves.ids))
        # NumPy sorts complex numbers by their real part, and then by their imaginary part.
        at = (moves.ids + 1j * moves.lots).searchsorted(ids[moved] + 1j * lots[moved], "right")
        found = np.append(moves.ids, -1)[at] == ids[moved]
        labels[moved[found]] = moves.targets[at[found]]
        return labels
