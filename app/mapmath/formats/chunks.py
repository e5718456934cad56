"""Arrow batches from Spark's readers, regrouped into chunks that know where they came from."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapmath.blocks.points import Split
from mapmath.formats.parts import WRITER_SETTINGS
from mapmath.runtime.inputs import Input

if TYPE_CHECKING:
    from pyspark.sql import Column

CHUNK_BYTES = 8 << 20
_SPLIT_BYTES = 256 << 20
_LEAST_SPLIT_BYTES = 2 << 20


@dataclass(frozen=True)
class Chunk:
    split: Split
    first: int  # records of this split that came before
    batch: pa.RecordBatch


def split_bytes(source: Input, cores: int, partitions: int | None) -> int:
    """Even splits, a whole number of them for each core."""
    if partitions:
        return source.size // partitions + 1
    waves = -(-source.size // (cores * _SPLIT_BYTES)) or 1
    return max(source.size // (cores * waves) + 1, _LEAST_SPLIT_BYTES)


def reader_settings(split: int) -> dict[str, object]:
    return {
        **WRITER_SETTINGS,
        "spark.sql.files.maxPartitionBytes": split,
        "spark.sql.files.openCostInBytes": split // 256 + 1,  # up to 256 files a task
        "spark.sql.files.minPartitionNum": 1,
    }


def batch_settings(row_bytes: int | None) -> dict[str, object]:
    """Arrow batches of about 2 MB.

    Spark 4 weighs a batch after every row, which doubles the cost of short rows, unless the limit
    is the largest int. So where the size of a row is known, batches are limited by count alone.
    """
    rows = 1024 if row_bytes is None else min((2 << 20) // row_bytes + 1, 50_000)
    return {
        "spark.sql.execution.arrow.maxRecordsPerBatch": rows,
        "spark.sql.execution.arrow.maxBytesPerBatch": 2**31 - 1 if row_bytes else 4 << 20,
    }


def position(source: Input | None) -> list[Column]:
    """The two columns that a Chunker expects first."""
    from pyspark.sql import functions as F

    if source is None:
        return [F.lit(False).alias("file"), F.spark_partition_id().alias("start")]
    file = F.col("_metadata.file_path") if len(source.files) > 1 else F.lit(False)
    return [file.alias("file"), F.col("_metadata.file_block_start").alias("start")]


class Chunker:
    """Turns a partition's batches into chunks of about CHUNK_BYTES, each from one split."""

    def __init__(self, source: Input | None, most_rows: int = 1 << 30) -> None:
        uris = [file.readable.uri for file in source.files] if source else []
        self._numbers = {_without_host(uri): number for number, uri in enumerate(uris)}
        self._most_rows = most_rows

    def __call__(self, batches: Iterable[pa.RecordBatch]) -> Iterator[Chunk]:
        seen: Counter[Split] = Counter()
        for split, runs in itertools.groupby(self._runs(batches), key=lambda run: run[0]):
            for batch in self._regrouped(batch for _, batch in runs):
                yield Chunk(split, seen[split], batch)
                seen[split] += len(batch)

    def _runs(self, batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[Split, pa.RecordBatch]]:
        for batch in filter(len, batches):
            file, start = batch.columns[:2]
            edges = [0, len(batch)]
            if file[0] != file[-1] or start[0] != start[-1]:
                new = pc.or_(pc.not_equal(file[1:], file[:-1]), pc.not_equal(start[1:], start[:-1]))
                edges[1:1] = (np.flatnonzero(mask(new)) + 1).tolist()
            data = batch.select(range(2, batch.num_columns))
            for a, b in itertools.pairwise(edges):
                uri = file[a].as_py()
                number = self._numbers[unquote(urlsplit(uri).path)] if uri else 0
                yield (number, start[a].as_py()), data.slice(a, b - a)

    def _regrouped(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        held: list[pa.RecordBatch] = []
        for batch in itertools.chain(batches, [None]):
            held += [] if batch is None else [batch]
            if held and (batch is None or sum(part.nbytes for part in held) >= CHUNK_BYTES):
                columns = zip(*(part.columns for part in held), strict=True)
                whole = pa.record_batch([*map(pa.concat_arrays, columns)], schema=held[0].schema)
                held = []
                for first in range(0, len(whole), self._most_rows):
                    yield whole.slice(first, self._most_rows)


def _without_host(uri: str) -> str:
    rest = uri.partition(":")[2]
    return "/" + rest[2:].partition("/")[2] if rest.startswith("//") else rest


def mask(booleans: pa.Array) -> np.ndarray:
    return booleans.to_numpy(zero_copy_only=False)
