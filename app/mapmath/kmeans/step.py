"""One Lloyd step as broadcast, map, combine and reduce."""

from __future__ import annotations

import operator

import numpy as np

from mapmath.data.points import Block, Points
from mapmath.kmeans.assignment import assign
from mapmath.kmeans.space import Space
from mapmath.kmeans.tally import Tally
from mapmath.spark.block_cache import Partition
from mapmath.spark.scoped import broadcast


def step(
    points: Points, centers: np.ndarray, space: Space, order: np.ndarray | None = None
) -> Tally:
    """Assign every point to its nearest centre, and return each cluster's sums and counts.

    `order` says how the centres have been sorted since the last step. It only saves work.
    """
    # Hadoop's mappers each load a centres file. Here the centres are a broadcast variable.
    with broadcast(points.cache.context, (centers, space)) as shared:

        def map_and_combine(blocks: Partition[Block]) -> Tally:
            """Key each point by its nearest centre, and fold the partition into k sums."""
            assignment = assign(blocks, *shared.value, blocks.load_state(), order)
            blocks.save_state(assignment)
            return assignment.tally

        # Reduce: the partitions' sums are added up as a tree. The driver divides.
        return points.map_reduce(map_and_combine, operator.add, size=centers.nbytes)
