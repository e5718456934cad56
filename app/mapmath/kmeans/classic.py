"""The classic Lloyd step, point by point, with the centres as a broadcast variable.

It is here to be read, and to check `step.py` against: that one does the same on blocks of points.
"""

from __future__ import annotations

import operator
from dataclasses import dataclass

import numpy as np

from mapmath.data.arrays import dense
from mapmath.data.points import Points
from mapmath.kernels.cluster_sums import ClusterSums
from mapmath.kernels.nearest import nearest_by_differences
from mapmath.kmeans.space import Space
from mapmath.spark.scoped import broadcast


@dataclass(frozen=True)
class Total:
    sum: np.ndarray  # Σ w x
    weight: float  # Σ w, which is the count unless the rows have weights
    count: int
    inertia: float  # Σ w |x − c|²

    def __add__(self, other: Total) -> Total:
        return Total(
            self.sum + other.sum,
            self.weight + other.weight,
            self.count + other.count,
            self.inertia + other.inertia,
        )


def step(points: Points, centers: np.ndarray, space: Space) -> ClusterSums:
    """Assign every point to its nearest centre, and return each cluster's sums and counts."""
    with broadcast(points.context, centers) as shared:

        def key_by_nearest(row: tuple[np.ndarray, float]) -> tuple[int, Total]:
            vector, weight = row
            point = dense(space.transform(vector[np.newaxis]))  # (1, d)
            cluster = int(nearest_by_differences(point, shared.value)[0])
            squared = float(((point - shared.value[cluster]) ** 2).sum())
            return cluster, Total(weight * point[0], weight, 1, weight * squared)

        totals = points.rows().map(key_by_nearest).reduceByKey(operator.add).collectAsMap()

    sums = ClusterSums.zero(centers)  # which the driver divides, for either step
    for cluster, total in totals.items():
        sums.offsets[cluster] = total.sum - total.weight * centers[cluster]
        sums.weights[cluster], sums.sizes[cluster] = total.weight, total.count
        sums.inertia[cluster] = total.inertia
    return sums
