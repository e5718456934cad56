"""Assigns points to centres, and does so again at less cost once the centres have moved.

A point whose margin outlasts the centres' moves cannot have changed cluster (Hamerly, "Making
k-means even faster", 2010). Only the others are searched, and only those that did change are moved
from one cluster's sums to another's. The result is that of assigning every point afresh.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from mapmath.data.arrays import Values, squared_norms, take_rows
from mapmath.data.points import Block
from mapmath.kernels.cluster_sums import ClusterSums
from mapmath.kernels.nearest import NearestCenter
from mapmath.kmeans.space import Space
from mapmath.spark.block_cache import Partition

# A sum that shrinks to this share of its peak has lost digits, and is taken again.
_CANCELLED = 1e-3


@dataclass(frozen=True)
class Assignment:
    centers: np.ndarray
    labels: list[np.ndarray]  # for each block
    margins: list[np.ndarray]  # for each block: see NearestCenter.find
    sums: ClusterSums
    peaks: np.ndarray  # (2, k): the highest weights and inertia since they were summed afresh
    searched: int  # points that it took a search to place

    def reordered(self, order: np.ndarray) -> Assignment:
        """The same assignment, with cluster `order[i]` now called i."""
        names = np.argsort(order).astype(np.int32)
        labels = [names[old] for old in self.labels]
        sums = ClusterSums(*(column[order] for column in vars(self.sums).values()))
        return Assignment(self.centers[order], labels, self.margins, sums, self.peaks[:, order], 0)


class Assigner:
    """One pass over some blocks. Call `nearest` and `add` for each in turn, and then `finish`."""

    def __init__(self, centers: np.ndarray, space: Space, earlier: Assignment | None) -> None:
        """`earlier` is any assignment of the same blocks in this space."""
        self._centers, self._space, self._nearest = centers, space, NearestCenter(centers)
        self._earlier = earlier if earlier and earlier.centers.shape == centers.shape else None
        self._labels: list[np.ndarray] = []
        self._margins: list[np.ndarray] = []
        self._searched = 0
        self.sums = ClusterSums.zero(centers)
        self._peaks = _levels(self.sums)
        if self._earlier:
            moves = centers - self._earlier.centers
            self.sums = self._earlier.sums.recentered(moves)
            self._peaks = np.maximum(self._earlier.peaks, _levels(self.sums))
            self._margin_loss = _margin_loss(np.sqrt(squared_norms(moves)))

    @classmethod
    @contextmanager
    def resumed(
        cls, blocks: Partition[Block], centers: np.ndarray, space: Space, order: np.ndarray | None
    ) -> Iterator[Assigner]:
        """An assigner that builds on the partition's saved assignment, and saves its own."""
        earlier = blocks.load_state(Assignment)
        if earlier and order is not None and len(earlier.centers) == len(order):
            earlier = earlier.reordered(order)
        assigner = cls(centers, space, earlier)
        yield assigner
        blocks.save_state(assigner.finish(blocks))

    def nearest(self, block: Block) -> np.ndarray:
        """The nearest centre of each point in the next block."""
        if self._earlier is None:
            self._points = self._space.transform(block.values)
            labels, margins = self._nearest.find(self._points)
            self._searched += len(block)
        else:
            at = len(self._labels)
            before, old_margins = self._earlier.labels[at], self._earlier.margins[at]
            labels, margins = self._search_unsettled(block.values, before, old_margins)
        self._labels.append(labels)
        self._margins.append(margins)
        return labels

    def _search_unsettled(
        self, values: Values, before: np.ndarray, old_margins: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        labels, margins = before.copy(), old_margins - self._margin_loss.take(before)
        unsettled = np.flatnonzero(~(margins > 0))
        self._searched += len(unsettled)
        if len(unsettled) > 0.8 * len(labels):  # picking them out would cost more than it saves
            return self._nearest.find(self._space.transform(values), before)
        if len(unsettled):
            points = self._space.transform(take_rows(values, unsettled))
            labels[unsettled], margins[unsettled] = self._nearest.find(points, before[unsettled])
        return labels, margins

    def add(self, block: Block, labels: np.ndarray) -> None:
        """Bring the sums up to date for the block that `nearest` has just labelled."""
        if self._earlier is None:
            self.sums.add(self._points, block.weights, labels, self._centers)
            self._peaks = _levels(self.sums)
            return
        before = self._earlier.labels[len(self._labels) - 1]
        if len(changed := np.flatnonzero(labels != before)):
            points, weights = self._space.transform(block.values[changed]), block.weights[changed]
            self.sums.add(points, weights, labels[changed], self._centers)
            np.maximum(self._peaks, _levels(self.sums), out=self._peaks)
            self.sums.add(points, weights, before[changed], self._centers, sign=-1)

    def finish(self, blocks: Iterable[Block]) -> Assignment:
        """Sum afresh the clusters whose sums have cancelled, and return the assignment."""
        sums, peaks = self.sums, self._peaks
        if (cancelled := (_levels(sums) < _CANCELLED * peaks).any(axis=0)).any():
            sums.clear(cancelled)
            for block, labels in zip(blocks, self._labels, strict=True):
                rows = np.flatnonzero(cancelled[labels])
                points = self._space.transform(block.values[rows])
                sums.add(points, block.weights[rows], labels[rows], self._centers)
            peaks[:, cancelled] = _levels(sums)[:, cancelled]
        return Assignment(self._centers, self._labels, self._margins, sums, peaks, self._searched)


def assign(block: Block, centers: np.ndarray, earlier: Assignment | None = None) -> Assignment:
    """Assign one block whose points are already in the clustered space."""
    assigner = Assigner(centers, Space(), earlier)
    assigner.add(block, assigner.nearest(block))
    return assigner.finish([block])


def _levels(sums: ClusterSums) -> np.ndarray:
    return np.stack([sums.weights, sums.inertia])


def _margin_loss(moved: np.ndarray) -> np.ndarray:
    """The most that a margin in each cluster can have lost: its centre's move plus the longest."""
    others = np.full(len(moved), moved.max())
    others[moved.argmax()] = np.partition(moved, -2)[-2] if len(moved) > 1 else 0
    return (moved + others) * (1 + 1e-9)
