"""A shuffle and a reduce for records of megabytes."""

from __future__ import annotations

import math
import pickle
import struct
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from pyspark import RDD

T = TypeVar("T")


def shuffle(addressed: RDD[tuple[int, T]], partitions: int) -> RDD[T]:
    """Send each (partition, value) to its partition.

    This is `partitionBy(...).values()` without its buffer, which counts records, not bytes, and
    so can hold a thousand tiles at once. Here each record goes to the JVM as soon as it is made.
    """
    if partitions == addressed.getNumPartitions() == 1:
        return addressed.values()
    return _through_files(addressed, partitions)


def written_out(rdd: RDD[T]) -> RDD[T]:
    """The same partitions, computed now and kept in shuffle files until the RDD is garbage."""
    addressed = rdd.mapPartitionsWithIndex(lambda index, values: ((index, it) for it in values))
    kept = _through_files(addressed, rdd.getNumPartitions())
    kept._jrdd.count()
    return kept


def _through_files(addressed: RDD[tuple[int, T]], partitions: int) -> RDD[T]:
    from pyspark import RDD
    from pyspark.serializers import CPickleSerializer

    def frames(records: Iterable[tuple[int, T]]) -> Iterator[bytes]:
        for partition, value in records:
            yield struct.pack("!q", partition)
            yield pickle.dumps(value, protocol=5)

    framed: Any = addressed.mapPartitions(frames)
    framed._bypass_serializer = True
    jvm: Any = addressed.context._jvm
    pairs = jvm.PairwiseRDD(framed._jrdd.rdd()).asJavaPairRDD()
    moved = pairs.partitionBy(jvm.PythonPartitioner(partitions, id(frames)))
    return RDD(jvm.PythonRDD.valueOfPair(moved), addressed.context, CPickleSerializer())


def fan_in(size: int) -> int:
    """How many partial results of `size` bytes one process takes in at once."""
    return max(2, min(64, (64 << 20) // max(size, 1)))


def tree_depth(partitions: int, size: int) -> int:
    return max(1, math.ceil(math.log(max(partitions, 1), fan_in(size))))
