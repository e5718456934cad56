"""Points as blocks of rows on the executors."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np

from mapmath.data.arrays import Values, dense
from mapmath.data.encoding import Encoding
from mapmath.data.keys import splitmix64
from mapmath.spark.block_cache import BlockCache, Partition
from mapmath.spark.job import Job
from mapmath.spark.scoped import quietly

if TYPE_CHECKING:
    from pyspark import RDD, SparkContext

R = TypeVar("R")

Split: TypeAlias = tuple[int, int]  # (file number, first byte), which sorts in input order


@dataclass(frozen=True)
class Block:
    values: Values  # float32 or float64, as the input has them
    weights: np.ndarray  # (rows,)
    split: Split = (0, 0)
    rows: np.ndarray | None = None  # each row's number within its split
    counts: Any = None  # the reader's account of the lines behind this block

    def __len__(self) -> int:
        return len(self.weights)

    def select(self, chosen: np.ndarray) -> Block:
        rows = None if self.rows is None else self.rows[chosen]
        return replace(self, values=self.values[chosen], weights=self.weights[chosen], rows=rows)


@dataclass(frozen=True)
class RowIds:
    """Numbers the rows in input order, which no partitioning changes."""

    starts: dict[Split, int]

    def of(self, block: Block) -> np.ndarray:
        assert block.rows is not None
        return self.starts[block.split] + block.rows.astype(np.int64)

    def uniform(self, block: Block, seed: int, draw: str) -> np.ndarray:
        """A number in (0, 1) for each row, fixed by its place, the seed and the draw's name."""
        key = np.random.SeedSequence([seed % 2**64, *draw.encode()]).generate_state(1, np.uint64)
        return ((splitmix64(self.of(block), key[0]) >> np.uint64(12)) + 0.5) / 2.0**52


@dataclass(frozen=True)
class Points:
    cache: BlockCache[Block]
    row_ids: RowIds
    count: int
    dimensions: int
    row_values: int  # stored values a row: `dimensions`, or the mean for sparse rows
    sparse: bool = False

    @property
    def context(self) -> SparkContext:
        return self.cache.context

    def map_reduce(
        self, mapper: Callable[[Partition[Block]], R], reducer: Callable[[R, R], R], size: int = 0
    ) -> R:
        """Map each partition's blocks to a value of `size` bytes, and reduce those to one."""
        result = self.cache.map_reduce(mapper, reducer, size)
        assert result is not None, "readers refuse an input without rows"
        return result

    def rows(self) -> RDD[tuple[np.ndarray, float]]:
        """Each point on its own, as (float64 vector, weight). That is far slower than blocks."""
        return self.cache.as_rdd().flatMap(_rows)

    def encoded(self, job: Job, encoding: Encoding) -> Points:
        """The points as features, cached until the job ends."""
        if not encoding:
            return self
        cache = self.cache.map(lambda block: replace(block, values=encoding(block.values)))
        job.callback(quietly, cache.close)
        d = self.dimensions - len(encoding.categories) + encoding.one_hot_columns
        return replace(self, cache=cache, dimensions=d, row_values=d)

    def sampled(self, job: Job, rows: int, seed: int) -> Points:
        """About `rows` of the points, each as likely as any other, cached until the job ends."""
        row_ids, share = self.row_ids, rows / self.count
        cache = self.cache.map(lambda b: b.select(row_ids.uniform(b, seed, "thin") < share))
        job.callback(quietly, cache.close)
        return replace(self, cache=cache, count=cache.map_reduce(_count, int.__add__) or 0)


def _rows(block: Block) -> Iterator[tuple[np.ndarray, float]]:
    for row, weight in enumerate(block.weights.tolist()):
        yield dense(block.values[row : row + 1])[0], weight


def _count(blocks: Iterable[Block]) -> int:
    return sum(map(len, blocks))
