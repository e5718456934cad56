"""Points assigned to centres, and assigned again at less cost once the centres have moved.

A point whose margin outlasts the centres' moves cannot have changed sides (Hamerly, "Making
k-means even faster", 2010). Only the others are searched, and only those that changed sides are
tallied. The result is that of assigning every point afresh.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from mapmath.data.points import Block, take_rows
from mapmath.kmeans.kernel import Finder
from mapmath.kmeans.space import Space, squared_norms
from mapmath.kmeans.tally import Tally

# A sum that shrinks to this share of its peak has lost digits, and is taken again.
_ERODED = 1e-3


@dataclass(frozen=True)
class Assignment:
    centers: np.ndarray
    labels: list[np.ndarray]  # for each block
    margins: list[np.ndarray]  # for each block: see Finder.nearest
    tally: Tally
    peaks: np.ndarray  # (2, k): the highest weights and inertia since they were summed afresh
    searched: int  # points that it took a search to place

    def reordered(self, order: np.ndarray) -> Assignment:
        """The same assignment, with cluster `order[i]` now called i."""
        names = np.argsort(order).astype(np.int32)
        labels = [names[old] for old in self.labels]
        tally = Tally(*(sums[order] for sums in vars(self.tally).values()))
        return Assignment(self.centers[order], labels, self.margins, tally, self.peaks[:, order], 0)


def assign(
    blocks: Iterable[Block],
    centers: np.ndarray,
    space: Space,
    earlier: Assignment | None = None,
    order: np.ndarray | None = None,
) -> Assignment:
    """Assign the blocks' points. `earlier` is any assignment of the same blocks in this space."""
    if earlier is None or earlier.centers.shape != centers.shape:
        return _afresh(blocks, centers, space)
    earlier = earlier if order is None else earlier.reordered(order)
    finder, moves = Finder(centers), centers - earlier.centers
    tally = earlier.tally.about(moves)
    peaks = np.maximum(earlier.peaks, _levels(tally))
    erosion = _erosion(np.sqrt(squared_norms(moves)))
    all_labels, all_margins, searched = [], [], 0
    for block, before, old_margins in zip(blocks, earlier.labels, earlier.margins, strict=True):
        labels, margins = before.copy(), old_margins - erosion.take(before)
        active = np.flatnonzero(~(margins > 0))
        if len(active) > 0.8 * len(block):  # picking them out would cost more than it saves
            labels, margins = finder.nearest(space.enter(block.values), before)
        elif len(active):
            points = space.enter(take_rows(block.values, active))
            labels[active], margins[active] = finder.nearest(points, before[active])
        if len(changed := np.flatnonzero(labels != before)):
            points, weights = space.enter(block.values[changed]), block.weights[changed]
            tally.count(points, weights, labels[changed], centers)
            np.maximum(peaks, _levels(tally), out=peaks)
            tally.count(points, weights, before[changed], centers, sign=-1)
        all_labels.append(labels)
        all_margins.append(margins)
        searched += len(active)
    if (eroded := (_levels(tally) < _ERODED * peaks).any(axis=0)).any():
        tally.clear(eroded)
        for block, labels in zip(blocks, all_labels, strict=True):
            rows = np.flatnonzero(eroded[labels])
            tally.count(space.enter(block.values[rows]), block.weights[rows], labels[rows], centers)
        peaks[:, eroded] = _levels(tally)[:, eroded]
    return Assignment(centers, all_labels, all_margins, tally, peaks, searched)


def _afresh(blocks: Iterable[Block], centers: np.ndarray, space: Space) -> Assignment:
    finder, tally = Finder(centers), Tally.zero(centers)
    all_labels, all_margins = [], []
    for block in blocks:
        points = space.enter(block.values)
        labels, margins = finder.nearest(points)
        tally.count(points, block.weights, labels, centers)
        all_labels.append(labels)
        all_margins.append(margins)
    searched = int(tally.sizes.sum())
    return Assignment(centers, all_labels, all_margins, tally, _levels(tally), searched)


def _levels(tally: Tally) -> np.ndarray:
    return np.stack([tally.weights, tally.inertia])


def _erosion(drift: np.ndarray) -> np.ndarray:
    """The most that a margin in each cluster can have lost: its centre's move and the longest."""
    others = np.full(len(drift), drift.max())
    others[drift.argmax()] = np.partition(drift, -2)[-2] if len(drift) > 1 else 0
    return (drift + others) * (1 + 1e-9)
