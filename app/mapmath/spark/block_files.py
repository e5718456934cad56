"""Records as files on an executor's own disk, mapped into memory when they are read.

Passing arrays between the JVM and Python costs more than the arithmetic on them, so big records
stay beside the Python worker and only their paths go through Spark. Where Spark encrypts what it
puts on disk, there are no such files: the records themselves go through Spark.
"""

from __future__ import annotations

import mmap
import os
import pickle
import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pyarrow as pa

from mapmath.spark.resources import executors, is_encrypted, running_cores
from mapmath.spark.scoped import quietly

if TYPE_CHECKING:
    from pyspark import RDD, SparkContext
    from pyspark.sql import DataFrame

Handle: TypeAlias = bytes  # a file's path or, under encryption, the pickled record
_ALIGN = 64


def _folders() -> list[Path]:
    """The executor's local folders. Spark empties them when the executor ends, unlike /tmp."""
    return [*map(Path, os.environ["SPARK_LOCAL_DIRS"].split(","))]


@dataclass(frozen=True)
class BlockFiles:
    """The files of one dataset. Only their owner can read them."""

    on_disk: bool
    prefix: str = field(default_factory=lambda: f"mapmath-{uuid.uuid4().hex}")

    @classmethod
    def new(cls, sc: SparkContext) -> BlockFiles:
        return cls(on_disk=not is_encrypted(sc))

    def save(self, record: Any, beside: Handle | None = None) -> Handle:
        """Store a record, on any of the disks or `beside` another, and return its handle."""
        if not self.on_disk:
            return pickle.dumps(record, protocol=5)
        buffers: list[pickle.PickleBuffer] = []
        body = pickle.dumps(record, protocol=5, buffer_callback=buffers.append)
        name, folders = uuid.uuid4(), [Path(os.fsdecode(beside)).parent] if beside else _folders()
        path = folders[name.int % len(folders)] / f"{self.prefix}-{name.hex}"
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            pickle.dump((body, [buffer.raw().nbytes for buffer in buffers]), file)
            for buffer in buffers:
                file.write(bytes(-file.tell() % _ALIGN))
                file.write(buffer.raw())
        return bytes(path)

    def load(self, handle: Handle) -> Any:
        """The record, whose arrays are read-only views of the file."""
        if not self.on_disk:
            return pickle.loads(handle)
        with open(handle, "rb") as file:
            body, sizes = pickle.load(file)
            end = file.tell()
            view = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        buffers = []
        for size in sizes:
            start = end + -end % _ALIGN
            end = start + size
            buffers.append(view[start:end])
        return pickle.loads(body, buffers=buffers)

    def delete(self, handle: Handle) -> None:
        if self.on_disk:
            os.unlink(handle)

    def take(self, handle: Handle) -> Any:
        """Load a record that was saved earlier in this same task, and give its disk space back."""
        record = self.load(handle)
        self.delete(handle)
        return record

    def save_all(
        self, frame: DataFrame, parse: Callable[[Iterable[pa.RecordBatch]], Iterable[Any]]
    ) -> RDD[Handle]:
        """Save the records that `parse` makes of each partition's Arrow batches."""

        def handles(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for record in parse(batches):
                yield pa.record_batch([[self.save(record)]], names=["handle"])

        return frame.mapInArrow(handles, "handle binary").rdd.map(lambda row: bytes(row[0]))

    def sweep(self, sc: SparkContext) -> None:
        """Delete all the files: at once where executors are idle, and on the others when they are.

        Spark cannot send a task to a given executor, so a thread tries until each has had one.
        """
        swept = self.sweep_idle(sc)

        def is_done() -> bool:
            return len(swept) >= len(executors(sc))

        def retry() -> None:
            pause = 1
            while not is_done():
                time.sleep(pause)
                swept.update(self.sweep_idle(sc))
                pause = min(2 * pause, 300)

        with suppress(Exception):  # Spark removes the files in the end, whatever happens here
            if not is_done():
                threading.Thread(target=quietly, args=[retry], daemon=True).start()

    def sweep_idle(self, sc: SparkContext) -> set[tuple[str, Path]]:
        """Delete the files on the executors that have a free core. Returns their disks' folders."""

        def delete(_: int) -> tuple[str, Path]:
            for file in (it for folder in _folders() for it in folder.glob(f"{self.prefix}-*")):
                file.unlink(missing_ok=True)
            return socket.gethostname(), _folders()[0]

        with suppress(Exception):
            cores = running_cores(sc)
            return set(sc.parallelize(range(cores), cores).map(delete).collect())
        return set()
