"""A shuffle and a reduce for records of megabytes."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, TypeVar

from mapmath.spark import internals

if TYPE_CHECKING:
    from pyspark import RDD

T = TypeVar("T")


def shuffle(addressed: RDD[tuple[int, T]], partitions: int) -> RDD[T]:
    """Send each (partition, value) to its partition, as `partitionBy(...).values()` does."""
    if partitions == addressed.getNumPartitions() == 1:
        return addressed.values()
    return internals.shuffle_unbuffered(addressed, partitions)


def materialize(rdd: RDD[T]) -> RDD[T]:
    """Compute the RDD now. Its partitions stay in shuffle files until the result is garbage."""
    addressed = rdd.mapPartitionsWithIndex(lambda index, values: ((index, it) for it in values))
    kept = internals.shuffle_unbuffered(addressed, rdd.getNumPartitions())
    internals.compute_in_jvm(kept)
    return kept


def fan_in(size: int) -> int:
    """How many partial results of `size` bytes one process takes in at once."""
    return max(2, min(64, (64 << 20) // max(size, 1)))


def tree_depth(partitions: int, size: int) -> int:
    """The depth for `treeReduce` at which no process takes in more than `fan_in(size)` results."""
    return max(1, math.ceil(math.log(max(partitions, 1), fan_in(size))))
