"""Counters that a retried or speculative task cannot count twice."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from pyspark.accumulators import AccumulatorParam

if TYPE_CHECKING:
    from pyspark import RDD, SparkContext

T = TypeVar("T")


class _LatestByTask(AccumulatorParam[dict[Any, Any]]):
    def zero(self, value: dict[Any, Any]) -> dict[Any, Any]:
        return {}

    def addInPlace(self, value1: dict[Any, Any], value2: dict[Any, Any]) -> dict[Any, Any]:
        value1.update(value2)
        return value1


class Counters:
    """Counts records on their way to one of Spark's writers, which return nothing.

    Each partition reports its own totals, so a second attempt replaces the first.
    """

    def __init__(self, sc: SparkContext) -> None:
        self._by_task = sc.accumulator({}, _LatestByTask())
        self._watched = 0

    def watch(self, rdd: RDD[T], count: Callable[[T], Mapping[str, int]]) -> RDD[T]:
        """The same RDD. Computing it adds each record's `count` to the totals."""
        self._watched += 1
        by_task, watch = self._by_task, self._watched

        def counting(partition: int, records: Iterable[T]) -> Iterator[T]:
            totals: Counter[str] = Counter()
            for record in records:
                totals.update(count(record))
                yield record
            by_task.add({(watch, partition): totals})

        return rdd.mapPartitionsWithIndex(counting)

    def totals(self) -> Counter[str]:
        return sum(self._by_task.value.values(), Counter())
