"""Lloyd's loop under size bounds: count the cells, solve the flow, and move the centres."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from mapmath.data.arrays import Values
from mapmath.data.points import Block, Points, RowIds
from mapmath.kernels.cluster_sums import ClusterSums
from mapmath.kmeans.bounds.flow import Flow, cheapest_flow
from mapmath.kmeans.bounds.prices import Demand, balanced_prices
from mapmath.kmeans.bounds.rule import Cells, Moves, Rule
from mapmath.kmeans.space import Space
from mapmath.progress import Progress
from mapmath.spark.scoped import broadcast

R = TypeVar("R")
_GAIN = 2e-3  # of the inertia: the least for another iteration
_GAP = 3e-3  # of the inertia: what a flow may lose through its prices
# Each try at better prices: the rows a cluster that it samples, and the share that it may misplace.
_TRIES = (1500, 1e-2), (math.inf, 3e-4)
_WARM_UP = 0.25  # the largest share of the rows on which one pays


@dataclass(frozen=True)
class Bounded:
    """The rule that labels the rows of one input within the bounds."""

    rule: Rule
    space: Space
    row_ids: RowIds

    def labels(self, block: Block) -> np.ndarray:
        return self.rule.labels(
            self.space.transform(block.values), block.weights, _lots(self.row_ids, block)
        )

    def sample_labels(self, values: Values) -> np.ndarray:
        """Nearly those labels, for rows whose places and weights are no longer known."""
        count, rule = values.shape[0], self.rule
        lots = np.random.default_rng(0).random(count)
        return rule.labels(self.space.transform(values), np.full(count, rule.mean_weight), lots)


def _lots(row_ids: RowIds, block: Block) -> np.ndarray:
    return row_ids.uniform(block, 0, "bounds")


@dataclass(frozen=True)
class BoundedRows:
    """The points, or a block that the driver holds, with their bounds."""

    blocks: Points | Block
    space: Space
    row_ids: RowIds
    least: int
    most: int

    def map_reduce(
        self, rule: Rule, mapper: Callable[[Bounded, Block], R], reducer: Callable[[R, R], R]
    ) -> R:
        bounded = Bounded(rule, self.space, self.row_ids)
        if isinstance(self.blocks, Block):
            return mapper(bounded, self.blocks)
        with broadcast(self.blocks.context, bounded) as shared:

            def of_partition(blocks: Iterable[Block]) -> R:
                return functools.reduce(reducer, (mapper(shared.value, it) for it in blocks))

            return self.blocks.map_reduce(of_partition, reducer, rule.centers.nbytes)

    def solve(self, rule: Rule) -> tuple[Rule, Cells, Flow]:
        """The rule with the moves that keep to the bounds, and better prices if need be."""
        for attempt in *_TRIES, None:
            cells = self.map_reduce(rule, _cells, Cells.merged)
            flow, count = cheapest_flow(rule, cells, self.least, self.most), cells.rows.sum()
            if attempt is None or flow.gap <= _GAP * rule.unit * count:
                break
            rule = self._priced(rule, count, *attempt)
        shares = _rows_up_to(flow) / cells.rows[flow.cells]
        return replace(rule, moves=Moves(cells.ids[flow.cells], shares, flow.targets)), cells, flow

    def _priced(self, rule: Rule, count: int, rows: float, near: float) -> Rule:
        """The rule with prices for all `count` rows, from a sample of so many `rows` a cluster."""
        share = rows * len(rule.centers) / count

        def demand(prices: np.ndarray, temperature: float) -> Demand:
            mapper = functools.partial(_demand, temperature=temperature, share=share)
            found = self.map_reduce(replace(rule, prices=prices), mapper, Demand.merged)
            scale = count / found.sizes.sum()
            return Demand(found.cost * scale, found.sizes * scale, found.overlap * scale)

        bounds = self.least, self.most
        prices = balanced_prices(demand, rule.prices, rule.temperature, *bounds, near)
        return replace(rule, prices=prices)

    def warmed_up(self, rule: Rule, count: int) -> Rule:
        """One iteration on a sample, by prices alone. Of many rows, it saves one on them all."""
        rows, near = _TRIES[0]
        if (share := rows * len(rule.centers) / count) > _WARM_UP:
            return rule
        rule = self._priced(rule, count, rows, near)
        sums = self.map_reduce(rule, functools.partial(_sums, share=share), operator.add)
        return replace(rule, centers=sums.means(rule.centers, self.space.cosine))

    def iterate(
        self, rule: Rule, steps: int, tol: float | None, progress: Progress
    ) -> tuple[Rule, list[float], bool]:
        """The rule with its last centres, each iteration's inertia, and whether that settled."""
        history: list[float] = []
        while len(history) < steps:
            rule, _, _ = self.solve(rule)
            sums = self.map_reduce(rule, _sums, operator.add)
            means = sums.means(rule.centers, self.space.cosine)
            history.append(float(self.space.inertia(sums.inertia).sum()))
            saved = sums.weights @ ((means - rule.centers) ** 2).sum(axis=1)
            rule = replace(rule, centers=means, moves=Moves())
            progress.advance(
                f"iteration {len(history)}: inertia {history[-1]:.8g}", len(history) / 4
            )
            if saved <= (_GAIN if tol is None else tol) * sums.inertia.sum():
                return rule, history, True
        return rule, history, False

    def finish(self, rule: Rule) -> tuple[Bounded, ClusterSums]:
        """The rule with lots that move exactly the right number of rows, and its clusters' sums."""
        rule, cells, flow = self.solve(rule)
        lots = _exact_lots(self, rule, _rows_up_to(flow), cells.rows[flow.cells])
        rule = replace(rule, moves=rule.moves._replace(lots=lots))
        sums = self.map_reduce(rule, _sums, operator.add)
        assert self.least <= sums.sizes.min() <= sums.sizes.max() <= self.most
        return Bounded(rule, self.space, self.row_ids), sums


def _cells(bounded: Bounded, block: Block) -> Cells:
    return Cells.of(bounded.rule, bounded.space.transform(block.values), block.weights)


def _drawn(bounded: Bounded, block: Block, share: float) -> tuple[Values, np.ndarray, np.ndarray]:
    """The points, weights and lots of about that share of the rows."""
    lots = _lots(bounded.row_ids, block)
    at = np.flatnonzero(lots < share) if share < 1 else slice(None)
    return bounded.space.transform(block.values[at]), block.weights[at], lots[at]


def _demand(bounded: Bounded, block: Block, temperature: float, share: float) -> Demand:
    rule, (points, weights, _) = bounded.rule, _drawn(bounded, block, share)
    strips = rule.costs(points, weights)
    return functools.reduce(
        Demand.merged, (Demand.of(it, rule.prices, temperature) for it in strips)
    )


def _sums(bounded: Bounded, block: Block, share: float = 1) -> ClusterSums:
    rule, (points, weights, lots) = bounded.rule, _drawn(bounded, block, share)
    sums = ClusterSums.zero(rule.centers)
    sums.add(points, weights, rule.labels(points, weights, lots), rule.centers)
    return sums


def _rows_up_to(flow: Flow) -> np.ndarray:
    """For each move, the rows of its cell that it and those before it take."""
    ends = np.cumsum(flow.rows)
    return ends - (ends - flow.rows)[flow.cells.searchsorted(flow.cells)]


def _exact_lots(
    rows: BoundedRows, rule: Rule, wanted: np.ndarray, available: np.ndarray
) -> np.ndarray:
    """For each move, a lot that exactly `wanted` of its cell's `available` rows lie below.

    Lots are uniform, so that one is very near wanted ÷ available. Only those near it are collected.
    """
    lots, cut = np.ones(len(wanted)), np.flatnonzero(wanted < available)
    reach = (4 * np.sqrt(available[cut]) + 20) / available[cut]  # eight standard deviations
    cells, middles = rule.moves.ids[cut], wanted[cut] / available[cut]
    lows, highs = cells + 1j * (middles - reach), cells + 1j * (middles + reach)

    def near(bounded: Bounded, block: Block) -> list[Any]:
        """For each cut, how many lie below its window, and those in it."""
        ids, _ = bounded.rule.cells(bounded.space.transform(block.values), block.weights)
        own = np.sort((ids + 1j * _lots(bounded.row_ids, block))[np.isin(ids, cells)])
        first, low, high = (own.searchsorted(it) for it in (cells - 1j, lows, highs))
        return [(low[at] - first[at], own[low[at] : high[at]].imag) for at in range(len(cells))]

    def add(a: list[Any], b: list[Any]) -> list[Any]:
        return [(x[0] + y[0], np.append(x[1], y[1])) for x, y in zip(a, b, strict=True)]

    for at, (below, window) in zip(
        cut, rows.map_reduce(rule, near, add) if len(cut) else [], strict=True
    ):
        lots[at] = np.sort(window)[wanted[at] - below]
    return lots
