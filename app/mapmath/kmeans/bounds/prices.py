"""Prices at which the clusters' sizes come near their bounds.

Each row is shared among the clusters by a softmax of its costs, so that sizes change smoothly with
the prices, and Newton's method applies. The softmax is sharpened step by step. This is the dual of
entropic optimal transport (Cuturi, 2013; Brauer, Clason, Lorenz and Wirth, 2017).
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

_COOLING, _WARMINGS = 4, 24
_FEW_STEPS, _STEPS, _HALVINGS = 3, 10, 3
_STRIDE = 6  # the most that a price moves at once, in temperatures


class Demand(NamedTuple):
    """What some rows make of some prices. Those of two blocks add up, field by field."""

    cost: float
    sizes: np.ndarray  # (k,)
    overlap: np.ndarray  # (k, k): Σ over the rows of share × share

    @classmethod
    def of(cls, costs: np.ndarray, prices: np.ndarray, temperature: float) -> Demand:
        own, cost = shares(costs, prices, temperature)
        return cls(cost, own.sum(axis=0, dtype=np.float64), (own.T @ own).astype(np.float64))

    def merged(self, other: Demand) -> Demand:
        return Demand(
            self.cost + other.cost, self.sizes + other.sizes, self.overlap + other.overlap
        )


def shares(costs: np.ndarray, prices: np.ndarray, temperature: float) -> tuple[np.ndarray, float]:
    """(rows, k), which add up to 1 in each row; and the sum of the rows' smoothed least costs."""
    priced = costs + prices
    least = priced.min(axis=1)
    priced -= least[:, None]
    own = np.minimum(priced, 20 * temperature, out=priced).astype(np.float32)  # no share underflows
    np.exp(np.multiply(own, np.float32(-1 / temperature), out=own), out=own)
    totals = own @ np.ones(len(prices), np.float32)
    own /= totals[:, None]
    return own, float(least.sum() - temperature * np.log(totals, dtype=np.float64).sum())


class _Point(NamedTuple):
    prices: np.ndarray
    value: float  # to be made as high as it can be
    excess: np.ndarray  # its gradient: rows beyond each cluster's allowance
    curvature: np.ndarray
    misplaced: float


def balanced_prices(
    demand: Callable[[np.ndarray, float], Demand],
    prices: np.ndarray,
    coldest: float,
    least: int,
    most: int,
    near: float = 0.004,
) -> np.ndarray:
    """Prices that leave about `near` of the rows in the wrong place.

    It warms until a few steps get there, and then cools again.
    """

    def at(prices: np.ndarray, temperature: float) -> _Point:
        cost, sizes, overlap = demand(prices, temperature)
        # A cluster with a price above 0 must be full, and one below 0 at its least.
        fullness, leeway = special.expit(prices / temperature), most - least
        allowed = least * prices + leeway * temperature * np.logaddexp(0, prices / temperature)
        excess = sizes - least - leeway * fullness
        curvature = np.diag(sizes + leeway * fullness * (1 - fullness)) - overlap
        return _Point(
            prices, cost - allowed.sum(), excess, curvature, np.abs(excess).sum() / sizes.sum()
        )

    point, level = _newton(at, prices, coldest, _FEW_STEPS, near), 0
    while point.misplaced > near and level < _WARMINGS:
        level += 1
        point = _newton(at, point.prices, coldest * _COOLING**level, _FEW_STEPS, near)
    for colder in reversed(range(level)):
        point = _newton(at, point.prices, coldest * _COOLING**colder, _STEPS, near)
    return point.prices


def _newton(
    at: Callable[[np.ndarray, float], _Point],
    prices: np.ndarray,
    temperature: float,
    steps: int,
    near: float,
) -> _Point:
    point = at(prices, temperature)
    for _ in range(steps):
        if point.misplaced <= near:
            break
        # The damping holds each price's move to about _STRIDE, even where no row is shared.
        damping = np.diag(np.abs(point.excess) / _STRIDE + 1e-4 * (1 + point.curvature.diagonal()))
        step = temperature * np.linalg.solve(point.curvature + damping, point.excess)
        tried = (at(point.prices + step / 3**halving, temperature) for halving in range(_HALVINGS))
        if (better := next((it for it in tried if it.value > point.value), None)) is None:
            break
        point = better
    return point
