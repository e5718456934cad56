"""Records: vectors that carry their row's number and key, as blocks on the executors."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from mapmath.data.arrays import stack, take_rows

if TYPE_CHECKING:
    from pyspark import RDD


@dataclass(frozen=True)
class Records:
    """`tags` has `number` (the row's place in the input) and `key`. It may have `group`, and
    `priority` with the `remainder` that a float cannot hold.

    Sparse values may have any int64 as a column's index.
    """

    values: Any  # (rows, features), dense or CSR; or Arrow strings, until they are vectorised
    tags: pa.Table
    clusters: np.ndarray | None = None  # (rows, probes): the nearest centres, the best first

    def __len__(self) -> int:
        return len(self.tags)

    @property
    def numbers(self) -> np.ndarray:
        return self.tags["number"].to_numpy()

    @property
    def nbytes(self) -> int:
        held = 16 * self.values.nnz if sp.issparse(self.values) else self.values.nbytes
        return held + self.tags.nbytes

    def has(self, tag: str) -> bool:
        return tag in self.tags.column_names

    def take(self, rows: np.ndarray) -> Records:
        if len(rows) == len(self) and (np.diff(rows) > 0).all():
            return self
        is_text = isinstance(self.values, pa.Array)
        values = self.values.take(rows) if is_text else take_rows(self.values, rows)
        clusters = None if self.clusters is None else self.clusters[rows]
        return Records(values, self.tags.take(rows), clusters)

    @classmethod
    def concat(cls, parts: Sequence[Records]) -> Records:
        if len(parts) == 1:
            return parts[0]
        tags = pa.concat_tables([it.tags for it in parts]).combine_chunks()
        clusters = None if parts[0].clusters is None else stack([it.clusters for it in parts])
        return cls(stack([it.values for it in parts]), tags, clusters)

    @classmethod
    def regrouped(cls, parts: Iterable[Records], nbytes: int) -> Iterator[Records]:
        """The same rows, with small blocks joined until they have that many bytes."""
        held: list[Records] = []
        for part in parts:
            held.append(part)
            if sum(it.nbytes for it in held) >= nbytes:
                yield cls.concat(held)
                held = []
        if held:
            yield cls.concat(held)


@dataclass(frozen=True)
class RecordSet:
    """No block is empty."""

    blocks: RDD[Records]
    rows: int
    span: int  # the numbers lie below this
    dimensions: int  # 0 for text that is not yet vectorised
    values: int  # stored in all
    nbytes: int
    largest_block: int  # bytes
    sparse: bool
    grouped: bool  # rows have neighbours only within their `group`

    @property
    def row_bytes(self) -> int:
        return self.nbytes // max(self.rows, 1) + 1

    def collect(self) -> Records:
        """All the records, in input order. The caller has checked that they fit the driver."""
        return Records.concat(sorted(self.blocks.collect(), key=lambda it: it.numbers[0]))


def split_by(places: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each distinct place, with the ascending indices at which it occurs."""
    order = np.argsort(places, kind="stable")
    distinct, starts = np.unique(places[order], return_index=True)
    return zip(distinct.tolist(), np.split(order, starts[1:]), strict=False)


def split_by_band(numbers: np.ndarray, bands: int, span: int) -> Iterator[tuple[int, np.ndarray]]:
    """The same, for that many even ranges of the row numbers below `span`."""
    return split_by(numbers * bands // span)
