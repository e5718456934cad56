"""Centres and prices to start from under size bounds: Lloyd's loop on a sample, by prices alone."""

from __future__ import annotations

import functools
import math
from dataclasses import replace

import numpy as np

from mapmath.data.arrays import dense, squared_norms, unit_rows
from mapmath.data.points import Block, Points
from mapmath.kmeans.assignment import assign
from mapmath.kmeans.bounds.prices import Demand, balanced_prices, shares
from mapmath.kmeans.bounds.rule import Rule
from mapmath.kmeans.sampling import even_sample
from mapmath.kmeans.settings import Settings
from mapmath.kmeans.space import Space

_ROWS, _LEAST_ROWS_A_CENTER, _VALUES = 20_000, 16, 1 << 24
_COSTS = 1 << 20  # rows × k of the sample
_MORE_STARTS, _COSTS_OF_STARTS = 8, 1 << 20  # rows × k × those starts
_ITERATIONS, _GAIN = 60, 1e-4


def starting_rule(
    points: Points, centers: np.ndarray, space: Space, settings: Settings, seeded: bool
) -> Rule:
    """Centres that were not `seeded` stay as they are, and only get their prices."""
    k, (least, most) = len(centers), settings.sizes(points.count, len(centers))
    size = max(min(_ROWS, _COSTS // k), _LEAST_ROWS_A_CENTER * k)
    drawn = even_sample(
        points, max(min(size, _VALUES // points.row_values), k), settings.seed, "start"
    )
    sample, share = Block(space.transform(drawn.values), drawn.weights), len(drawn) / points.count
    bounds = math.floor(least * share), math.ceil(most * share)
    rng, starts = np.random.default_rng(settings.seed % 2**64), [centers]
    # Rows that are drawn evenly put the centres where the rows are, as tight bounds want them.
    for _ in range(min(_COSTS_OF_STARTS // (len(sample) * k), _MORE_STARTS) * seeded):
        starts.append(dense(sample.values[rng.choice(len(sample), k, replace=False)]))
    tried = (settle(sample, it, bounds, space.cosine, _ITERATIONS * seeded) for it in starts)
    return min(tried, key=lambda rule: rule.unit)


def settle(
    sample: Block, centers: np.ndarray, bounds: tuple[int, int], cosine: bool, iterations: int
) -> Rule:
    """The rule after up to that many iterations. Its `unit` is the inertia for each row."""
    points, weights, k = sample.values, sample.weights, len(centers)
    nearest = assign(sample, centers)
    floor = 1e-6 * float(centers.var(axis=0).sum()) or 1.0
    unit = max(float(nearest.sums.inertia.sum()) / len(sample), floor)
    rule = Rule(centers, np.zeros(k), unit, float(weights.mean()))
    for done in range(iterations + 1):
        costs = np.concatenate([*rule.costs(points, weights)])
        costs -= costs.min(axis=1, keepdims=True)  # so each is beyond the row's nearest centre's
        prices = balanced_prices(
            functools.partial(Demand.of, costs), rule.prices, rule.temperature, *bounds
        )
        own, _ = shares(costs, prices, rule.temperature)
        nearest = assign(sample, rule.centers, nearest)
        inertia = float(nearest.sums.inertia.sum() + np.einsum("ij,ij->", own, costs))
        rule = replace(rule, prices=prices, unit=max(inertia / len(sample), floor))
        members = own * weights[:, None]
        totals = members.sum(axis=0) + 1e-300
        means = np.where(
            totals[:, None] > 1e-3 * totals.mean(),
            members.T @ points / totals[:, None],
            rule.centers,
        )
        if done == iterations or totals @ squared_norms(means - rule.centers) <= _GAIN * inertia:
            break
        rule = replace(rule, centers=unit_rows(means) if cosine else means)
    return rule
