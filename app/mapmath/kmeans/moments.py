"""What one pass shows of each feature: its mean and spread, or whether it is used at all."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from mapmath.data.points import Block, Points
from mapmath.kmeans.space import Space


class Moments(NamedTuple):
    weight: float
    mean: np.ndarray
    squares: np.ndarray  # Σ w (x − mean)²

    @property
    def std(self) -> np.ndarray:
        return np.sqrt(np.maximum(self.squares, 0) / (self.weight or 1))


def moments(points: Points, space: Space) -> Moments:
    """Each feature's weighted mean and spread in that space."""
    nothing = Moments(0.0, np.zeros(points.dimensions), np.zeros(points.dimensions))

    def mapper(blocks: Iterable[Block]) -> Moments:
        live = (block for block in blocks if block.weights.any())
        return functools.reduce(_merge, (_of(block, space) for block in live), nothing)

    return points.map_reduce(mapper, _merge, 16 * points.dimensions)


def used_columns(points: Points) -> np.ndarray:
    """Which features are not 0 in some sparse point, as a mask."""
    size = points.dimensions

    def mapper(blocks: Iterable[Block]) -> np.ndarray:
        used = np.zeros(size, bool)
        for block in blocks:
            used[block.values.indices] = True
        return used

    return points.map_reduce(mapper, np.logical_or, size)


def _of(block: Block, space: Space) -> Moments:
    values, weights, total = space.transform(block.values), block.weights, block.weights.sum()
    # About one of the points, so that a constant column comes out at exactly 0.
    origin = 0.0 if sp.issparse(values) else values[weights.argmax()].astype(np.float64)
    values = values if sp.issparse(values) else values - origin
    shift = weights @ values / total
    return Moments(total, origin + shift, weights @ (values * values) - total * shift**2)


def _merge(a: Moments, b: Moments) -> Moments:
    """Chan, Golub and LeVeque's update."""
    if not (a.weight and b.weight):
        return a if a.weight else b
    total, gap = a.weight + b.weight, b.mean - a.mean
    squares = a.squares + b.squares + gap**2 * (a.weight * b.weight / total)
    return Moments(total, a.mean + gap * (b.weight / total), squares)
