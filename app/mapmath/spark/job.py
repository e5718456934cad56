"""The context of one job: its session, and what it has borrowed from Spark."""

from __future__ import annotations

from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from mapmath.spark.counters import Counters
from mapmath.spark.resources import Resources, core_count, resources
from mapmath.spark.scoped import broadcast, quietly

if TYPE_CHECKING:
    from pyspark import RDD, Broadcast
    from pyspark.sql import SparkSession

T = TypeVar("T")


class Job(ExitStack):
    """Releases its cached RDDs, broadcast variables and block files when the `with` block ends."""

    def __init__(self, spark: SparkSession, lasting: bool = False) -> None:
        """A `lasting` job returns a DataFrame, which Spark may compute at any later time."""
        super().__init__()
        self.spark, self._lasting = spark, lasting

    @cached_property
    def cores(self) -> int:
        return core_count(self.spark.sparkContext)

    @cached_property
    def resources(self) -> Resources:
        return resources(self.spark)

    @cached_property
    def counters(self) -> Counters:
        return Counters(self.spark.sparkContext)

    def persist(self, rdd: RDD[T]) -> RDD[T]:
        """Cache the RDD until the job ends. After that it is computed from its lineage again."""
        from pyspark import StorageLevel

        self.callback(quietly, lambda: rdd.unpersist(blocking=True))
        return rdd.persist(StorageLevel.MEMORY_AND_DISK)

    def broadcast(self, value: T) -> Broadcast[T]:
        """A broadcast variable that lasts until the job ends, or until its result is garbage."""
        if self._lasting:
            variable = self.spark.sparkContext.broadcast(value)
            self.callback(quietly, variable.unpersist)
            return variable
        return self.enter_context(broadcast(self.spark.sparkContext, value))
