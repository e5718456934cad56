"""A dataset that is read once and then passed over many times."""

from __future__ import annotations

import functools
import gc
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from mapmath.spark.block_files import BlockFiles, Handle
from mapmath.spark.resources import executors
from mapmath.spark.shuffle import fan_in, tree_depth

if TYPE_CHECKING:
    from pyspark import RDD

T = TypeVar("T")
R = TypeVar("R")


class Partition(Generic[T]):
    """One partition's records as a task sees them, and the state that it leaves for the next."""

    def __init__(self, handles: list[Handle], files: BlockFiles, cached: bool) -> None:
        self._handles, self._files = handles, files
        self._state = handles[0] + b"-state" if cached and files.on_disk else None

    def __iter__(self) -> Iterator[T]:
        return map(self._files.load, self._handles)

    def load_state(self, kind: type[R]) -> R | None:
        """The state that some earlier task saved for these records, if it is of that kind.

        After a retry it need not be from the last pass, so it must itself say what it is for.
        """
        with suppress(FileNotFoundError):
            if self._state and isinstance(state := self._files.load(self._state), kind):
                return state
        return None

    def save_state(self, state: Any) -> None:
        """Replace the state in one step, which leaves a reader of the old one undisturbed."""
        if self._state:
            os.replace(self._files.save(state, beside=self._state), self._state)


class BlockCache(Generic[T]):
    """Records in files on the executors, and a cached RDD of their handles to draw tasks there.

    A task that does not find its files reports a miss, and its partition is read from the source.
    """

    def __init__(
        self, source: RDD[Handle], files: BlockFiles, shortcut: RDD[Handle] | None = None
    ) -> None:
        """`source` saves the records anew whenever it is computed; `shortcut` does so once."""
        self.context = source.context
        self.partitions = source.getNumPartitions()
        self._source, self._files = source, files
        self._records: RDD[T] | None = None
        self._build(source if shortcut is None else shortcut)

    def _build(self, handles: RDD[Handle]) -> None:
        from pyspark import StorageLevel

        # A new RDD, so that the source itself is never served from the cache.
        self._handles = handles.map(bytes).persist(StorageLevel.MEMORY_AND_DISK)
        self._built_on: set[str] | None = None
        self._build_seconds = self._lost_seconds = 0.0

    def as_rdd(self) -> RDD[T]:
        """The records as an ordinary RDD: read once more, and kept in Spark's own cache."""
        from pyspark import StorageLevel

        if self._records is None:
            self._records = self._source.map(self._files.take).persist(StorageLevel.MEMORY_AND_DISK)
        return self._records

    def map(self, change: Callable[[T], T]) -> BlockCache[T]:
        """A second cache, of changed records."""
        old, new = self._files, BlockFiles(self._files.on_disk)

        def from_cache(handle: Handle) -> Handle:
            try:
                return new.save(change(old.load(handle)))
            except FileNotFoundError:
                return handle  # a miss in the new cache too

        source = self._source.map(lambda handle: new.save(change(old.take(handle))))
        return BlockCache(source, new, self._handles.map(from_cache))

    def map_reduce(
        self, mapper: Callable[[Partition[T]], R], reducer: Callable[[R, R], R], size: int = 0
    ) -> R | None:
        """Map each partition that has records to a value of `size` bytes, and reduce as a tree."""
        files, started = self._files, time.perf_counter()

        def combine(a: R | None, b: R | None) -> R | None:
            return b if a is None else a if b is None else reducer(a, b)

        def merge(a: Any, b: Any) -> Any:  # of (value, missed partitions)
            return combine(a[0], b[0]), a[1] + b[1]

        def from_cache(index: int, cached: Iterable[Handle]) -> Iterator[Any]:
            handles = list(cached)
            _freeze_imports()
            try:
                yield mapper(Partition(handles, files, cached=True)) if handles else None, []
            except FileNotFoundError:
                yield None, [index]

        def from_source(fresh: Iterable[Handle]) -> list[R | None]:
            handles = list(fresh)
            value = mapper(Partition(handles, files, cached=False)) if handles else None
            for handle in handles:
                files.delete(handle)
            return [value]

        depth, at_once = tree_depth(self.partitions, size), fan_in(size)
        mapped = self._handles.mapPartitionsWithIndex(from_cache)
        nothing: tuple[R | None, list[int]] = None, []
        result, missed = mapped.treeAggregate(nothing, merge, merge, depth)
        for start in range(0, len(missed), at_once):
            again = self.context.runJob(self._source, from_source, missed[start : start + at_once])
            result = functools.reduce(combine, again, result)
        self._rebalance(time.perf_counter() - started, bool(missed))
        return result

    def _rebalance(self, seconds: float, missed: bool) -> None:
        """Rebuild the cache once misses or idle executors have cost more time than building it."""
        alive = executors(self.context)
        if self._built_on is None:
            self._built_on, self._build_seconds = alive, seconds
        elif missed or alive - self._built_on:
            self._lost_seconds += seconds
            if self._lost_seconds > self._build_seconds:
                self._handles.unpersist(blocking=True)
                self._files.sweep_idle(self.context)
                self._build(self._source)

    def close(self) -> None:
        """Release the cached handles, and delete the files."""
        if self._records is not None:
            self._records.unpersist(blocking=True)
            self._records = None
        self._handles.unpersist(blocking=True)
        self._files.sweep(self.context)


@functools.cache
def _freeze_imports() -> None:
    """PySpark collects garbage after each task; spare it the walk over NumPy's and SciPy's code."""
    gc.collect()
    gc.freeze()
