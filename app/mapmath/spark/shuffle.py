"""A shuffle and a reduce for records of megabytes."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, TypeVar

from mapmath.spark import internals
from mapmath.spark.resources import is_local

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
    internals.compute_in_jvm(kept := _behind_a_shuffle(rdd))
    return kept


def _behind_a_shuffle(rdd: RDD[T]) -> RDD[T]:
    addressed = rdd.mapPartitionsWithIndex(lambda index, values: ((index, it) for it in values))
    return internals.shuffle_unbuffered(addressed, rdd.getNumPartitions())


def checkpoint(rdd: RDD[T]) -> RDD[T]:
    """Compute the RDD now, and forget its lineage.

    It is kept in Spark's checkpoint folder if there is one, and else on two executors.
    """
    from pyspark import StorageLevel

    # Behind a shuffle, no Python function stays with it, and so no broadcast variable.
    kept, sc = _behind_a_shuffle(rdd), rdd.context
    kept.persist(
        StorageLevel.MEMORY_AND_DISK if is_local(str(sc.master)) else StorageLevel.MEMORY_AND_DISK_2
    )
    (kept.checkpoint if sc.getCheckpointDir() else kept.localCheckpoint)()
    internals.compute_in_jvm(kept)
    return kept


def fan_in(size: int) -> int:
    """How many partial results of `size` bytes one process takes in at once."""
    return max(2, min(64, (64 << 20) // max(size, 1)))


def tree_depth(partitions: int, size: int) -> int:
    """The depth for `treeReduce` at which no process takes in more than `fan_in(size)` results."""
    return max(1, math.ceil(math.log(max(partitions, 1), fan_in(size))))
