"""A dataset that is read once and then passed over many times."""

from __future__ import annotations

import functools
import gc
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from mapmath.runtime import spool
from mapmath.runtime.cluster import executors
from mapmath.runtime.shuffle import fan_in, tree_depth

if TYPE_CHECKING:
    from pyspark import RDD

T = TypeVar("T")
R = TypeVar("R")


class Partition(Generic[T]):
    """One partition's records, as a task sees them, and a note that it may leave for the next."""

    def __init__(self, paths: list[str], owner: str | None) -> None:
        self._paths, self._owner = paths, owner

    def __iter__(self) -> Iterator[T]:
        return map(spool.load, self._paths)

    def recall(self) -> Any:
        """What some earlier task remembered of these very records, or None.

        After a retry that need not be the last pass, so a note must say itself what it holds for.
        """
        with suppress(FileNotFoundError):
            return spool.load(self._paths[0] + "-note")

    def remember(self, note: Any) -> None:
        if self._owner:
            spool.save(note, self._owner, self._paths[0] + "-note")


class Shelf(Generic[T]):
    """Records in files on the executors, and a cached RDD of their paths to draw tasks there.

    A task that does not find its files reports a miss, and its partition is read from the source.
    """

    def __init__(self, source: RDD[str], owner: str, ready: RDD[str] | None = None) -> None:
        """`source` saves the records anew whenever it is computed; `ready` is a quicker way."""
        self.context = source.context
        self.partitions = source.getNumPartitions()
        self._source, self._owner = source, owner
        self._stock(source if ready is None else ready)

    def _stock(self, paths: RDD[str]) -> None:
        self._paths = paths.glom().cache()
        self._stocked_on: set[str] | None = None
        self._stock_seconds = self._slow_seconds = 0.0

    def map(self, change: Callable[[T], T]) -> Shelf[T]:
        """A second shelf, of changed records."""
        owner = spool.new_owner()

        def from_shelf(path: str) -> str:
            here = os.path.exists(path)  # if not, pass the dead path on: it will be a miss
            return spool.save(change(spool.load(path)), owner) if here else path

        source = self._source.map(lambda path: spool.save(change(spool.take(path)), owner))
        return Shelf(source, owner, self._paths.flatMap(lambda paths: paths).map(from_shelf))

    def map_reduce(
        self, mapper: Callable[[Partition[T]], R], reducer: Callable[[R, R], R], size: int = 0
    ) -> R | None:
        """Map each partition that has records to a value of `size` bytes, and reduce as a tree."""
        owner, started = self._owner, time.perf_counter()

        def combine(a: R | None, b: R | None) -> R | None:
            return b if a is None else a if b is None else reducer(a, b)

        def merge(a: Any, b: Any) -> Any:  # of (value, missed partitions)
            return combine(a[0], b[0]), a[1] + b[1]

        def from_shelf(index: int, lists: Iterable[list[str]]) -> Iterator[Any]:
            (paths,) = lists
            _settle_worker()
            try:
                yield mapper(Partition(paths, owner)) if paths else None, []
            except FileNotFoundError:
                yield None, [index]

        def from_source(fresh: Iterable[str]) -> list[R | None]:
            paths = list(fresh)
            value = mapper(Partition(paths, None)) if paths else None
            for path in paths:
                os.unlink(path)
            return [value]

        depth, at_once = tree_depth(self.partitions, size), fan_in(size)
        mapped = self._paths.mapPartitionsWithIndex(from_shelf)
        nothing: tuple[R | None, list[int]] = None, []
        result, missed = mapped.treeAggregate(nothing, merge, merge, depth)
        for start in range(0, len(missed), at_once):
            again = self.context.runJob(self._source, from_source, missed[start : start + at_once])
            result = functools.reduce(combine, again, result)
        self._rebalance(time.perf_counter() - started, bool(missed))
        return result

    def _rebalance(self, seconds: float, missed: bool) -> None:
        """Stock afresh once misses, or an executor with no share, have cost as much as that."""
        alive = executors(self.context)
        if self._stocked_on is None:
            self._stocked_on, self._stock_seconds = alive, seconds
        elif missed or alive - self._stocked_on:
            self._slow_seconds += seconds
            if self._slow_seconds > self._stock_seconds:
                self.close()
                self._stock(self._source)

    def close(self) -> None:
        self._paths.unpersist(blocking=True)
        spool.sweep(self.context, self._owner)


@functools.cache
def _settle_worker() -> None:
    """PySpark collects garbage after each task; spare it the walk over NumPy's and SciPy's code."""
    gc.collect()
    gc.freeze()
