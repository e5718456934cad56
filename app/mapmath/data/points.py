"""Points as blocks of rows on the executors."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, TypeVar

import numpy as np
import scipy.sparse as sp

from mapmath.data.keys import mixed
from mapmath.spark.block_cache import BlockCache, Partition

R = TypeVar("R")

Values: TypeAlias = Any  # (rows, features): an ndarray, or CSR for wide sparse vectors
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
        return ((mixed(self.of(block), key[0]) >> np.uint64(12)) + 0.5) / 2.0**52


@dataclass(frozen=True)
class Points:
    cache: BlockCache[Block]
    row_ids: RowIds
    count: int
    dimensions: int
    row_values: int  # stored values a row: `dimensions`, or the mean for sparse rows
    sparse: bool = False

    def map_reduce(
        self, mapper: Callable[[Partition[Block]], R], reducer: Callable[[R, R], R], size: int = 0
    ) -> R:
        """One pass over the points. `size` is the bytes of one mapper's result."""
        result = self.cache.map_reduce(mapper, reducer, size)
        assert result is not None, "readers refuse an input without rows"
        return result

    def thinned(self, rows: int, seed: int) -> Points:
        """About `rows` of the points, drawn evenly. The caller closes the new cache."""
        row_ids, share = self.row_ids, rows / self.count
        cache = self.cache.map(lambda b: b.select(row_ids.uniform(b, seed, "thin") < share))
        return replace(self, cache=cache, count=cache.map_reduce(_count, int.__add__) or 0)


def _count(blocks: Iterable[Block]) -> int:
    return sum(map(len, blocks))


def stack(parts: Sequence[Values]) -> Values:
    return sp.vstack(parts, format="csr") if sp.issparse(parts[0]) else np.concatenate(parts)


def dense(values: Values) -> np.ndarray:
    """As a float64 array."""
    return np.asarray(values.toarray() if sp.issparse(values) else values, np.float64)


def take_rows(values: Values, rows: np.ndarray) -> Values:
    """values[rows], which NumPy's `take` does several times faster on short rows."""
    return values[rows] if sp.issparse(values) else values.take(rows, axis=0)
