"""Arrow batches from Spark's file readers, regrouped into chunks that know where they came from."""

from __future__ import annotations

import itertools
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote, urlsplit

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapmath.data.points import Split
from mapmath.io.listing import Input
from mapmath.io.parts import WRITER_SETTINGS
from mapmath.io.values.strings import mask
from mapmath.spark import internals
from mapmath.spark.job import Job
from mapmath.spark.scoped import private_session

if TYPE_CHECKING:
    from pyspark.sql import Column, SparkSession

CHUNK_BYTES = 8 << 20
_SPLIT_BYTES = 256 << 20
_LEAST_SPLIT_BYTES = 2 << 20
_REQUIRED = {
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.files.ignoreMissingFiles": "false",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.caseSensitive": "true",
    "spark.sql.execution.arrow.useLargeVarTypes": "false",
    **WRITER_SETTINGS,
}


class Chunk(NamedTuple):
    split: Split
    first: int  # records of this split that came before
    batch: pa.RecordBatch


def reading_session(
    job: Job, source: Input, partitions: int | None, least_split: int = 1 << 12
) -> SparkSession:
    """A session that cuts the files into even splits, a whole number of them for each core."""
    if partitions:
        split = source.size // partitions + 1
    else:
        waves = -(-source.size // (job.cores * _SPLIT_BYTES)) or 1
        split = max(source.size // (job.cores * waves) + 1, _LEAST_SPLIT_BYTES)
    tuning = {
        "spark.sql.files.maxPartitionBytes": split,
        "spark.sql.files.openCostInBytes": split // 256 + 1,  # up to 256 files a task
        # Spark looks at the listed files again, by default with a task for each.
        "spark.sql.sources.parallelPartitionDiscovery.parallelism": 4 * job.cores,
    }
    session = private_session(
        job.spark, {**_REQUIRED, "spark.sql.files.minPartitionNum": 1}, tuning
    )
    # Spark cuts at min(maxPartitionBytes, max(openCostInBytes, all bytes ÷ minPartitionNum)).
    chosen = internals.split_bytes(session)
    session.conf.set("spark.sql.files.maxPartitionBytes", str(max(chosen, least_split)))
    return session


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


def metadata_name(columns: Sequence[str]) -> str:
    """The name of Spark's hidden column of facts about a row's file. It makes way for any other."""
    name = "_metadata"
    while name in map(str.lower, columns):
        name = f"_{name}"
    return name


def position(source: Input | None, metadata: str = "_metadata") -> list[Column]:
    """The two columns that a Chunker expects first."""
    from pyspark.sql import functions as F

    if source is None:
        # A partition goes by its first row's id. Spark folds spark_partition_id to 0 in local data.
        return [F.lit(False).alias("file"), F.monotonically_increasing_id().alias("start")]
    file = F.col(f"{metadata}.file_path") if len(source.files) > 1 else F.lit(False)
    return [file.alias("file"), F.col(f"{metadata}.file_block_start").alias("start")]


def of_file(source: Input, values: Sequence[object], type: str, metadata: str) -> Column:
    """A column that has, for each row, the one of the values that goes with its file."""
    from pyspark.sql import functions as F

    paths = (_without_host(file.readable.uri) for file in source.files)
    by_path = F.from_json(
        F.lit(json.dumps(dict(zip(paths, values, strict=True)))), f"map<string,{type}>"
    )
    decoded = F.expr(f"url_decode(replace({metadata}.file_path, '+', '%2B'))")
    return by_path[F.regexp_replace(decoded, "^[^:]*:(//[^/]*)?", "")]


class Chunker:
    """Turns a partition's batches into chunks of about CHUNK_BYTES, each from one split."""

    def __init__(self, source: Input | None, most_rows: int, top: int = 0) -> None:
        """The first chunk of a split has `top` rows more, so that it holds a header."""
        uris = [file.readable.uri for file in source.files] if source else []
        self._numbers = {_without_host(uri): number for number, uri in enumerate(uris)}
        self._most_rows, self._top = most_rows, top

    def __call__(self, batches: Iterable[pa.RecordBatch]) -> Iterator[Chunk]:
        seen: Counter[Split] = Counter()
        for split, runs in itertools.groupby(self._runs(batches), key=lambda run: run[0]):
            for batch in _concatenated(batch for _, batch in runs):
                while len(batch):
                    size = self._most_rows + (0 if seen[split] else self._top)
                    chunk, batch = Chunk(split, seen[split], batch.slice(0, size)), batch[size:]
                    seen[split] += len(chunk.batch)
                    yield chunk

    def _runs(self, batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[Split, pa.RecordBatch]]:
        first_id = None
        for batch in filter(len, batches):
            file, start = batch.columns[:2]
            data = batch.select(range(2, batch.num_columns))
            if not self._numbers:  # a caller's DataFrame
                first_id = start[0].as_py() if first_id is None else first_id
                yield (0, first_id), data
                continue
            edges = [0, len(batch)]
            if file[0] != file[-1] or start[0] != start[-1]:
                new = pc.or_(pc.not_equal(file[1:], file[:-1]), pc.not_equal(start[1:], start[:-1]))
                edges[1:1] = (np.flatnonzero(mask(new)) + 1).tolist()
            for a, b in itertools.pairwise(edges):
                uri = file[a].as_py()
                number = self._numbers[unquote(urlsplit(uri).path)] if uri else 0
                yield (number, start[a].as_py()), data.slice(a, b - a)


def _concatenated(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    held: list[pa.RecordBatch] = []
    for batch in itertools.chain(batches, [None]):
        held += [] if batch is None else [batch]
        if held and (batch is None or sum(part.nbytes for part in held) >= CHUNK_BYTES):
            columns = zip(*(part.columns for part in held), strict=True)
            yield pa.record_batch([*map(pa.concat_arrays, columns)], schema=held[0].schema)
            held = []


def _without_host(uri: str) -> str:
    rest = uri.partition(":")[2]
    return "/" + rest[2:].partition("/")[2] if rest.startswith("//") else rest
