"""The Lloyd step of `classic.py` on blocks of points: broadcast, map, combine and reduce."""

from __future__ import annotations

import operator

import numpy as np

from mapmath.data.arrays import compact, dense
from mapmath.data.points import Block, Points
from mapmath.kernels.cluster_sums import ClusterSums
from mapmath.kmeans.assignment import Assigner
from mapmath.kmeans.space import Space
from mapmath.spark.block_cache import Partition
from mapmath.spark.scoped import broadcast


def step(
    points: Points, centers: np.ndarray, space: Space, order: np.ndarray | None = None
) -> ClusterSums:
    """Assign every point to its nearest centre, and return each cluster's sums and counts.

    Each task saves its assignment, and the next step searches only the points that may have changed
    cluster. If the centres have been sorted since, `order[i]` is the former number of centre i.
    """
    # Hadoop's mappers each load a centres file. Here the centres are a broadcast variable.
    with broadcast(points.context, (compact(centers), space)) as shared:

        def map_and_combine(partition: Partition[Block]) -> ClusterSums:
            centers, space = shared.value
            with Assigner.resumed(partition, dense(centers), space, order) as assigner:
                for block in partition:
                    clusters = assigner.nearest(block)  # map: key each point by its nearest centre
                    assigner.add(block, clusters)  # combine: one (sum, count) for each key
            return assigner.sums

        # Reduce: as `rdd.mapPartitions(map_and_combine).treeReduce(add)`. With only k keys, each
        # partition's sums are one record, and nothing needs a shuffle by key. The driver divides.
        return points.map_reduce(map_and_combine, operator.add, size=centers.nbytes)
