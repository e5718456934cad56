"""From a table to blocks of points on the executors."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from mapmath.blocks.points import Block, Places, Points, Split
from mapmath.formats.chunks import CHUNK_BYTES
from mapmath.formats.dialect import TextOptions
from mapmath.formats.features import Features
from mapmath.formats.frames import FrameTable
from mapmath.formats.head import container
from mapmath.formats.ledger import Allowance, Ledger, Receipt, by_split
from mapmath.formats.parquet import open_parquet
from mapmath.formats.table import Decode, Rows, Table, Want
from mapmath.formats.text import TextTable
from mapmath.runtime import limits, spool
from mapmath.runtime.errors import InputError
from mapmath.runtime.inputs import Input
from mapmath.runtime.shelf import Shelf
from mapmath.runtime.shuffle import shuffle

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession


def open_table(
    spark: SparkSession, source: Input, options: TextOptions, partitions: int | None = None
) -> Table:
    if container(source) == "parquet":
        return open_parquet(spark, source, partitions)
    return TextTable.sniffed(spark, source, options, partitions)


@dataclass(frozen=True)
class PointReader:
    """Decodes a table's rows as points. Every pass over the input goes through here."""

    table: Table
    features: Features
    directions: bool = False  # a row of zeros has none, and so is bad
    as_given: bool = False  # each chunk stands alone, so one of dense vectors may stay dense

    @property
    def sparse(self) -> bool:
        return self.features.vector is not None and self.features.vector.sparse

    def scan(self, carried: Sequence[int] = ()) -> tuple[DataFrame, Decode]:
        """Rows whose two values are the points and their weights."""
        features, sparse, directions = self.features, self.sparse, self.directions
        wants = [features.want()]
        wants += [] if features.weight is None else [Want("float", [features.weight])]
        most_rows = 1 << 20 if sparse else max(1, 2 * CHUNK_BYTES // (8 * features.dimensions))
        if isinstance(self.table, FrameTable):
            frame, decode = self.table.scan(wants, most_rows, carried)
        else:
            frame, decode = self.table.scan(wants, most_rows)
        as_given = self.as_given

        def as_points(batches: Iterable[pa.RecordBatch]) -> Iterator[Rows]:
            for rows in decode(batches):
                stays_dense = as_given and not sp.issparse(rows.values[0])
                yield _as_points(rows, sparse and not stays_dense, directions)

        return frame, as_points


def _as_points(rows: Rows, sparse: bool, directions: bool) -> Rows:
    values = rows.values[0]
    if sparse:
        values = sp.csr_array(values, dtype=np.float64, copy=True)
        values.sum_duplicates()
        values.eliminate_zeros()
    else:
        values = values.toarray() if sp.issparse(values) else values
        values = values if values.dtype.kind == "f" else values.astype(np.float64)
    weights = rows.values[1][:, 0].astype(np.float64) if rows.values[1:] else np.ones(len(rows.at))
    rows.values = [values, weights]
    rows.reject(
        (weights < 0) | (weights > limits.WEIGHT),
        lambda i: f"its weight {weights[i]:g} is not between 0 and {limits.WEIGHT:g}",
    )
    data = values.data if sparse else values
    if data.size and float(max(data.max(), -data.min())) > limits.MAGNITUDE:
        rows.reject(
            _largest(rows.values[0]) > limits.MAGNITUDE,
            lambda _: f"a value is beyond ±{limits.MAGNITUDE:g}, too large to square and sum",
        )
    if directions:
        rows.reject(
            _largest(rows.values[0]).astype(np.float64) < 1e-150,
            lambda _: "it is a zero vector, which has no direction for the cosine metric",
        )
    return rows


def _largest(values: np.ndarray) -> np.ndarray:
    largest = abs(values).max(axis=1)
    return largest.toarray().ravel() if sp.issparse(largest) else largest


@contextmanager
def read_points(
    reader: PointReader, allowance: Allowance | None, partitions: int | None = None
) -> Iterator[tuple[Points, Ledger]]:
    """Read and check the whole table. Its blocks stay on the executors until the block ends."""
    table, (frame, decode), owner = reader.table, reader.scan(), spool.new_owner()

    def blocks(batches: Iterable[pa.RecordBatch]) -> Iterator[Block]:
        seen: Counter[Split] = Counter()
        for rows in decode(batches):
            split, count = rows.chunk.split, len(rows.at)
            numbers = np.arange(seen[split], seen[split] + count)
            seen[split] += count
            values, weights = rows.values
            yield Block(values, weights, split, numbers, Receipt.of(rows, summed=0))

    paths = spool.spool(frame, blocks, owner)
    if tasks := _more_tasks(table, paths.getNumPartitions(), partitions):
        dealt = paths.mapPartitionsWithIndex(lambda index, part: _deal(index, part, tasks))
        paths = shuffle(dealt, tasks).map(lambda block: spool.save(block, owner))
    shelf: Shelf[Block] = Shelf(paths, owner)
    try:
        receipts, stored = shelf.map_reduce(_account, _unite) or ({}, 0)
        ledger = Ledger(table, receipts)
        ledger.check(allowance)
        if not ledger.rows:
            raise InputError(f"{table} is empty: it has no rows of data.")
        d, row_values = reader.features.dimensions, max(1, stored // ledger.rows)
        places = Places(ledger.first_row)
        yield Points(shelf, places, ledger.rows, d, row_values, reader.sparse), ledger
    finally:
        with suppress(Exception):  # Spark removes the files in the end, whatever happens here
            shelf.close()


def _more_tasks(table: Table, has: int, asked: int | None) -> int | None:
    """A number of partitions, where the input's own would leave cores idle in every iteration."""
    wanted = asked or table.spark.sparkContext.defaultParallelism
    if table.source is None:
        return wanted if has < wanted else None
    worth_it = asked or table.source.size > 4 << 20
    too_few = not table.splittable and len(table.source.files) < wanted
    return wanted if worth_it and too_few else None


def _deal(index: int, paths: Iterable[str], tasks: int) -> Iterator[tuple[int, Block]]:
    for number, path in enumerate(paths):
        yield (index + number) % tasks, spool.take(path)


def _account(blocks: Iterable[Block]) -> tuple[dict[Split, Receipt], int]:
    receipts, sizes = zip(*((block.receipt, block.values.size) for block in blocks), strict=True)
    return by_split(receipts), sum(sizes)


def _unite(
    a: tuple[dict[Split, Receipt], int], b: tuple[dict[Split, Receipt], int]
) -> tuple[dict[Split, Receipt], int]:
    return by_split([*a[0].values(), *b[0].values()]), a[1] + b[1]
