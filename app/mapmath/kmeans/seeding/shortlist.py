"""For thousands of clusters: cheap iterations over all the points, before the exact ones.

One full search gives each point a shortlist, of its nearest centre in each of 16 slices of the
centres. The next few iterations look at the shortlist alone. They are not exact, but gain nearly
what exact ones do, at a cost that does not grow with k.
"""

from __future__ import annotations

import operator
from typing import NamedTuple
from uuid import UUID, uuid4

import numpy as np

from mapmath.data.arrays import squared_norms, strips, unit_rows
from mapmath.data.points import Block, Points
from mapmath.kernels.cluster_sums import ClusterSums
from mapmath.kmeans.space import Space
from mapmath.spark.block_cache import Partition
from mapmath.spark.scoped import broadcast

_LENGTH = 16
# For each search, how far its iterations go towards the means. Going beyond them gains more.
_STRIDES = (1, 1.6, 1.6, 1.6), (1.6, 1.6, 1.6, 1.6, 1.6, 1)
_LEAST_CENTERS = 4096  # with fewer, an exact iteration is hardly slower
_LEAST_FEATURES = 32  # with fewer, exact iterations skip most points


class _Shortlists(NamedTuple):
    search: UUID  # which one made them
    centers: list[np.ndarray]  # for each block, (rows, _LENGTH)


def is_worthwhile(points: Points, k: int) -> bool:
    return k >= _LEAST_CENTERS and points.dimensions >= _LEAST_FEATURES and not points.sparse


def improve(points: Points, centers: np.ndarray, space: Space) -> np.ndarray:
    """The centres after those iterations."""
    for strides in _STRIDES:
        centers = _search_and_iterate(points, centers, space, strides)
    return centers


def _search_and_iterate(
    points: Points, centers: np.ndarray, space: Space, strides: tuple[float, ...]
) -> np.ndarray:
    search = uuid4()

    def mapper(partition: Partition[Block]) -> ClusterSums:
        shortlists = _shortlists(partition, search, searched.value, space)
        return _sums(partition, shortlists, current.value, space)

    with broadcast(points.context, _Scorer(centers)) as searched:
        for stride in strides:
            with broadcast(points.context, centers) as current:
                sums = points.map_reduce(mapper, operator.add, centers.nbytes)
            centers = centers + stride * (sums.means(centers, space.cosine) - centers)
            centers = unit_rows(centers) if space.cosine else centers
    return centers


class _Scorer:
    """Scores x·c − |c|²/2 in float32, about the centres' mean and in units of their spread."""

    def __init__(self, centers: np.ndarray) -> None:
        self._origin = centers.mean(axis=0)
        self._unit = float(np.abs(centers - self._origin).max()) or 1.0
        self._centers = self._scaled(centers)
        self._centers[:, -1] = -squared_norms(self._centers[:, :-1]) / 2

    def _scaled(self, points: np.ndarray) -> np.ndarray:
        scaled = np.ones((len(points), points.shape[1] + 1), np.float32)
        scaled[:, :-1] = np.clip((points - self._origin) / self._unit, -1e15, 1e15)
        return scaled

    def shortlists(self, points: np.ndarray) -> np.ndarray:
        found = np.empty((len(points), _LENGTH), np.int32)
        slices = [np.ascontiguousarray(self._centers[at::_LENGTH]) for at in range(_LENGTH)]
        for strip in strips(len(points), len(slices[0]), least=256):
            scaled = self._scaled(points[strip])
            for at, some in enumerate(slices):
                found[strip, at] = (scaled @ some.T).argmax(axis=1) * _LENGTH + at
        return found

    def best_of(self, points: np.ndarray, shortlists: np.ndarray) -> np.ndarray:
        labels = np.empty(len(points), np.int32)
        for strip in strips(len(points), _LENGTH * points.shape[1]):
            listed = shortlists[strip]
            scores = self._centers.take(listed, axis=0) @ self._scaled(points[strip])[:, :, None]
            labels[strip] = listed[np.arange(len(listed)), scores[:, :, 0].argmax(axis=1)]
        return labels


def _shortlists(
    partition: Partition[Block], search: UUID, scorer: _Scorer, space: Space
) -> list[np.ndarray]:
    """Saved by an earlier task, or else searched for. Either way they are the same."""
    saved = partition.load_state(_Shortlists)
    if saved is None or saved.search != search:
        lists = [scorer.shortlists(space.transform(block.values)) for block in partition]
        partition.save_state(saved := _Shortlists(search, lists))
    return saved.centers


def _sums(
    partition: Partition[Block], shortlists: list[np.ndarray], centers: np.ndarray, space: Space
) -> ClusterSums:
    scorer, sums = _Scorer(centers), ClusterSums.zero(centers)
    for block, listed in zip(partition, shortlists, strict=True):
        points = space.transform(block.values)
        sums.add(points, block.weights, scorer.best_of(points, listed), centers)
    return sums
