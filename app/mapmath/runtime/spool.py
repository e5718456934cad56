"""Records as files on an executor's own disk, mapped into memory when they are read.

Passing arrays between the JVM and Python costs more than the arithmetic on them, so big records
stay beside the Python worker and only their paths go through Spark.
"""

from __future__ import annotations

import mmap
import os
import pickle
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

if TYPE_CHECKING:
    from pyspark import RDD, SparkContext
    from pyspark.sql import DataFrame

_ALIGN = 64


def _folder() -> Path:
    """Spark empties this folder when the executor ends; it does not empty the temporary one."""
    return Path(os.environ["SPARK_LOCAL_DIRS"].split(",")[0])


def new_owner() -> str:
    """A prefix for the files of one dataset."""
    return f"mapmath-{uuid.uuid4().hex}"


def save(record: Any, owner: str, path: str | None = None) -> str:
    """Write a record, whole or not at all. A reader of an older file at `path` is undisturbed."""
    buffers: list[pickle.PickleBuffer] = []
    body = pickle.dumps(record, protocol=5, buffer_callback=buffers.append)
    fresh = f"{path or _folder() / owner}-{uuid.uuid4().hex}"
    with open(fresh, "wb") as file:
        pickle.dump((body, [buffer.raw().nbytes for buffer in buffers]), file)
        for buffer in buffers:
            file.write(bytes(-file.tell() % _ALIGN))
            file.write(buffer.raw())
    if path:
        os.replace(fresh, path)
    return path or fresh


def load(path: str) -> Any:
    """The record, its arrays read-only views of the file."""
    with open(path, "rb") as file:
        body, sizes = pickle.load(file)
        end = file.tell()
        view = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    buffers = []
    for size in sizes:
        start = end + -end % _ALIGN
        end = start + size
        buffers.append(view[start:end])
    return pickle.loads(body, buffers=buffers)


def take(path: str) -> Any:
    """Load a record that was saved earlier in this same task, and give its disk space back."""
    record = load(path)
    os.unlink(path)
    return record


def spool(
    frame: DataFrame, parse: Callable[[Iterable[pa.RecordBatch]], Iterable[Any]], owner: str
) -> RDD[str]:
    """The paths of the records that `parse` makes of each partition's Arrow batches."""

    def paths(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for record in parse(batches):
            yield pa.record_batch([[save(record, owner)]], names=["path"])

    return frame.mapInArrow(paths, "path string").rdd.map(lambda row: row[0])


def sweep(sc: SparkContext, owner: str) -> None:
    """Delete a dataset's files. Spark deals one task to each core, so to each executor."""

    def delete(_: int) -> None:
        for file in _folder().glob(f"{owner}-*"):
            file.unlink(missing_ok=True)

    with suppress(Exception):  # Spark removes them in the end, whatever happens here
        sc.parallelize(range(sc.defaultParallelism), sc.defaultParallelism).foreach(delete)
