"""The cheapest way to move rows between clusters until every size is within its bounds.

It is the minimum-cost flow of Bradley, Bennett and Demiriz ("Constrained k-means clustering",
2000), with cells in the place of rows.

A cell's rows can go to their second best. Any row of a cluster can also make a *jump* to some
other clusters, at its cluster's mean cost. So a way always exists.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from mapmath.data.arrays import squared_norms
from mapmath.kmeans.bounds.rule import Cells, Rule

_SPARE = 0.05  # of a cluster's rows: those that may move, beyond what the bounds call for
_JUMPS = 8  # from each cluster


class Flow(NamedTuple):
    """`rows[m]` rows of the cell at `cells[m]`, ascending, go to the cluster `targets[m]`."""

    cells: np.ndarray
    rows: np.ndarray
    targets: np.ndarray
    gap: float  # the most by which better prices could lower its inertia


def cheapest_flow(rule: Rule, cells: Cells, least: int, most: int) -> Flow:
    k, prices = len(rule.centers), rule.prices
    best, second = cells.clusters(k)
    sizes, regrets = np.bincount(best, cells.rows, k).astype(np.int64), cells.regrets / cells.rows
    order = np.lexsort((regrets, best))  # each cluster's cells, the loosest first
    before = (
        np.cumsum(cells.rows[order]) - cells.rows[order] - (np.cumsum(sizes) - sizes)[best[order]]
    )
    excess = max(np.maximum(sizes - most, 0).sum(), np.maximum(least - sizes, 0).sum())
    loose = order[before <= excess + _SPARE * sizes[best[order]]]
    sources, targets, jump_costs = _jumps(rule, cells, sizes, least, most)

    costs = np.append((regrets - prices[second] + prices[best])[loose], jump_costs)
    ends = np.append(best[loose], sources), np.append(second[loose], targets)
    capacities = np.append(cells.rows[loose], sizes[sources])
    found = _solve(costs / rule.unit, *ends, capacities, sizes, (least, most))

    direct, jumping = np.split(found, [len(loose)])
    moves = [*zip(loose[direct > 0], direct[direct > 0], second[loose][direct > 0], strict=True)]
    staying = cells.rows - np.bincount(loose, direct, len(best)).astype(np.int64)
    for jump in np.flatnonzero(jumping):
        own = order[best[order] == sources[jump]]
        taken = np.diff(np.minimum(np.cumsum(staying[own]), jumping[jump]), prepend=0)
        staying[own] -= taken
        moves += [
            (cell, rows, targets[jump]) for cell, rows in zip(own, taken, strict=True) if rows
        ]
    gap = costs @ found + np.maximum(prices * (most - sizes), prices * (least - sizes)).sum()
    at, rows, to = np.array(sorted(moves), np.int64).reshape(-1, 3).T
    return Flow(at, rows, to, float(gap))


def _jumps(
    rule: Rule, cells: Cells, sizes: np.ndarray, least: int, most: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The source, target and cost of each cluster's cheapest jumps, and of enough to suffice."""
    k, centers = len(sizes), rule.centers - rule.origin
    weighted = cells.weights[:, None] * squared_norms(centers) - 2 * cells.sums @ centers.T
    costs = (weighted - weighted.diagonal()[:, None]) / np.maximum(sizes, 1)[:, None]
    chosen = np.zeros((k, k), bool)
    np.put_along_axis(chosen, np.argsort(costs + rule.prices, axis=1)[:, : _JUMPS + 1], True, 1)
    # Take any sizes that would do, line up the rows that they spare and need, and pair those off.
    wanted = np.clip(sizes, least, most)
    short = sizes.sum() - wanted.sum()
    room = most - wanted if short > 0 else wanted - least
    wanted += np.sign(short) * np.diff(np.minimum(np.cumsum(room), abs(short)), prepend=0)
    spared, needed = (np.cumsum(np.maximum(it, 0)) for it in (sizes - wanted, wanted - sizes))
    marks = np.union1d(spared, needed)
    chosen[spared.searchsorted(marks[marks > 0]), needed.searchsorted(marks[marks > 0])] = True
    sources, targets = np.nonzero(chosen & ~np.eye(k, dtype=bool) & (sizes > 0)[:, None])
    return sources, targets, costs[sources, targets]


def _solve(
    costs: np.ndarray,
    tails: np.ndarray,
    heads: np.ndarray,
    capacities: np.ndarray,
    sizes: np.ndarray,
    bounds: tuple[int, int],
) -> np.ndarray:
    """The flow on each arc, which comes out in whole numbers.

    A cluster is two nodes: its own rows leave from one, and it ends with what reaches the other.
    So no row moves twice.
    """
    from scipy.optimize import linprog  # which executors need not import

    k, arcs, clusters = len(sizes), np.arange(len(costs)), np.arange(len(sizes))
    stays, ends = len(arcs) + clusters, len(arcs) + k + clusters
    nodes = np.concatenate([tails, k + heads, clusters, k + clusters, k + clusters])
    variables = np.concatenate([arcs, arcs, stays, stays, ends])
    signs = np.repeat([1, -1, 1, -1, 1], [len(arcs), len(arcs), k, k, k])
    lows = np.append(np.zeros(len(arcs) + k), np.full(k, bounds[0]))
    highs = np.concatenate([capacities, np.full(k, np.inf), np.full(k, bounds[1])])
    solved = linprog(
        np.append(np.clip(costs, -1e12, 1e12), np.zeros(2 * k)),
        A_eq=sp.csr_array((signs, (nodes, variables))),
        b_eq=np.append(sizes, np.zeros(k)),
        bounds=np.column_stack([lows, highs]),
        method="highs-ds",
        options={"presolve": False},
    )
    assert solved.success, solved.message
    return np.rint(solved.x[arcs]).astype(np.int64)
