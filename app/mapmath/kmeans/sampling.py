"""Bounded selections of the points, for the driver. None depends on the partitioning."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from mapmath.data.arrays import Values, stack
from mapmath.data.points import Block, Points
from mapmath.errors import InputError, counted
from mapmath.kernels.nearest import NearestCenter, squared_distances
from mapmath.kmeans.space import Space
from mapmath.spark.scoped import broadcast


@dataclass(frozen=True)
class _Ranked:
    values: Values
    weights: np.ndarray
    ranks: np.ndarray  # the higher, the sooner a row is kept
    row_ids: np.ndarray  # which settle ties
    scores: np.ndarray

    def best(self, size: int) -> _Ranked:
        kept = np.lexsort((self.row_ids, -self.ranks))[:size]
        return _Ranked(*(column[kept] for column in vars(self).values()))


def _join(parts: list[_Ranked]) -> _Ranked:
    return _Ranked(*map(stack, zip(*(vars(part).values() for part in parts), strict=True)))


def _top(
    points: Points,
    size: int,
    rank: Callable[[Block], tuple[np.ndarray, np.ndarray]],
    floor: float = 0.0,
) -> _Ranked:
    """The `size` rows of highest rank above `floor`, best first. `rank` gives (ranks, scores)."""
    row_ids = points.row_ids

    def mapper(blocks: Iterable[Block]) -> _Ranked:
        parts: list[_Ranked] = []
        bar = floor
        for block in blocks:
            ranks, scores = rank(block)
            kept = np.flatnonzero((ranks > floor) & (ranks >= bar))
            columns = block.values, block.weights, ranks, row_ids.of(block), scores
            parts.append(_Ranked(*(column[kept] for column in columns)))
            if sum(len(part.ranks) for part in parts) > 2 * size:
                parts = [_join(parts).best(size)]
                bar = parts[0].ranks[-1]
        return _join(parts).best(size)

    result_bytes = size * (points.row_values + 4) * 8
    return points.map_reduce(mapper, lambda a, b: _join([a, b]).best(size), result_bytes)


def priority_sample(
    points: Points,
    size: int,
    seed: int,
    name: str,
    score: Callable[[Block], np.ndarray] = lambda block: block.weights,
    floor: float = 0.0,
) -> Block:
    """Up to `size` rows in the data's units, with weights under which they stand for all.

    A row's chance follows its score (priority sampling: Duffield, Lund and Thorup, 2007), and is
    at most score ÷ `floor`. Rows of score 0 are never drawn.
    """
    row_ids = points.row_ids

    def rank(block: Block) -> tuple[np.ndarray, np.ndarray]:
        scores = score(block)
        return scores / row_ids.uniform(block, seed, name), scores

    top = _top(points, size + 1, rank, floor)
    bar = top.ranks[size] if len(top.ranks) > size else floor
    weights = top.weights * np.maximum(1, bar / top.scores)
    return Block(top.values[:size], weights[:size])


def even_sample(points: Points, size: int, seed: int, name: str) -> Block:
    """Up to `size` rows, each as likely as any other, with their own weights."""
    row_ids, floor = (
        points.row_ids,
        points.count / (1.2 * size + 200),
    )  # which enough rows will pass
    top = _top(points, size, lambda it: (1 / row_ids.uniform(it, seed, name), it.weights), floor)
    return Block(top.values, top.weights)


def farthest(points: Points, centers: np.ndarray, space: Space, size: int) -> Block:
    """The rows farthest from their own centres, farthest first, in the clustered space."""
    with broadcast(points.context, NearestCenter(centers)) as nearest:

        def rank(block: Block) -> tuple[np.ndarray, np.ndarray]:
            values = space.transform(block.values)
            labels, _ = nearest.value.find(values)
            squared = squared_distances(values, nearest.value.centers, labels) * (block.weights > 0)
            return squared.astype(np.float32), squared  # coarse, so that rounding breaks no tie

        top = _top(points, size, rank)
    return Block(space.transform(top.values), top.weights)


def merge_equal(block: Block, cosine: bool) -> Block:
    """One row for each distinct point, with their weights added, in an order set by content."""
    if not len(block):
        return block
    values = block.values
    if sp.issparse(values):
        data = (values.data.round(13) if cosine else values.data) + 0.0
        spans = map(slice, values.indptr[:-1], values.indptr[1:])
        keys: Any = np.array([values.indices[s].tobytes() + data[s].tobytes() for s in spans], "O")
    else:  # unit vectors of one direction differ in their last bits; + 0.0 turns -0.0 into 0.0
        rows = np.ascontiguousarray((values.round(13) if cosine else values) + 0.0)
        keys = rows.view(f"V{rows.shape[1] * rows.itemsize}").ravel()
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    return Block(values[firsts], np.bincount(groups, block.weights))


def require_distinct(points: Points, space: Space, k: int) -> Block:
    """k distinct points of positive weight, in the clustered space."""

    def merge(a: Block, b: Block) -> Block:
        both = Block(stack([a.values, b.values]), np.concatenate([a.weights, b.weights]))
        merged = merge_equal(both, space.cosine)
        return merged.select(np.arange(min(k, len(merged))))

    def mapper(blocks: Iterable[Block]) -> Block:
        live = (block.select(block.weights > 0) for block in blocks)
        transformed = (Block(space.transform(block.values), block.weights) for block in live)
        first = next(transformed)
        return functools.reduce(merge, transformed, merge(first, first.select(np.arange(0))))

    distinct = points.map_reduce(mapper, merge, k * points.row_values * 8)
    if (count := len(distinct)) < k:
        found = counted(count, "distinct direction" if space.cosine else "distinct point")
        remedy = "Choose a smaller k." if count else "Every row has weight 0, or none was drawn."
        raise InputError(f"The data has {found}, too few for k = {k:,}. {remedy}")
    return distinct
