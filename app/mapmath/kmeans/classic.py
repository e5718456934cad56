"""The classic Lloyd step, point by point, with the centres as a global variable.

It is here to be read, and to check `step.py` against: that one does the same on blocks of points.
"""

from __future__ import annotations

import operator
from dataclasses import dataclass

import numpy as np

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
        return Total(*map(operator.add, vars(self).values(), vars(other).values()))


def step(points: Points, centers: np.ndarray, space: Space) -> ClusterSums:
    """Assign every point to its nearest centre, and return each cluster's mean and size."""
    with broadcast(points.context, centers) as shared:

        def key_by_nearest(row: tuple[np.ndarray, float]) -> tuple[int, Total]:
            point, weight = space.transform(row[0][None]), row[1]
            cluster = int(nearest_by_differences(point, shared.value)[0])
            squared = float(((point - shared.value[cluster]) ** 2).sum())
            return cluster, Total(weight * point[0], weight, 1, weight * squared)

        totals = points.rows().map(key_by_nearest).reduceByKey(operator.add).collectAsMap()

    sums = ClusterSums.zero(centers)
    for cluster, total in totals.items():
        mean = total.sum / total.weight if total.weight else centers[cluster]  # divide
        sums.set(cluster, mean - centers[cluster], total.weight, total.count, total.inertia)
    return sums
