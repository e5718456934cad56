"""Paths on any file system that Spark's Hadoop layer reaches."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from mapmath.errors import InputError, MapmathError
from mapmath.spark import internals
from mapmath.spark.failures import java_reason

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_BYTES_A_CALL = 4 << 20  # Py4J sends bytes as one Base64 line
GLOB_MARKS = re.compile(r"[\\\[\]{}*?]")
_UMASK = "fs.permissions.umask-mode"


def _umask() -> int:
    os.umask(current := os.umask(0o077))
    return current


@dataclass(frozen=True)
class Entry:
    path: Path
    is_folder: bool
    size: int
    modified: int


class Path:
    """A fully qualified Hadoop path, used on the driver for small files and for bookkeeping."""

    def __init__(self, jvm: Any, fs: Any, jpath: Any) -> None:
        self._jvm, self._fs, self._jpath = jvm, fs, jpath
        self.uri: str = jpath.toString()

    @classmethod
    def of(cls, spark: SparkSession, location: str) -> Path:
        if not location:
            raise InputError("A path is empty.")
        jvm, conf = internals.jvm(spark.sparkContext), internals.hadoop_conf(spark)
        try:
            jpath = jvm.org.apache.hadoop.fs.Path(location)
            fs = jpath.getFileSystem(conf)
        except Exception as error:
            reason = java_reason(error)
            raise InputError(f"{location} is not a path that Spark can reach: {reason}") from None
        if fs.getUri().getScheme() == "file" and "LocalFileSystem" in fs.getClass().getName():
            fs = jvm.org.apache.hadoop.fs.RawLocalFileSystem()  # leaves no .crc files about
            conf = internals.hadoop_conf(spark)  # the first is the cached file system's now
            if conf.get(_UMASK, "022") == "022":  # Hadoop's default, which ignores the user's
                conf.set(_UMASK, f"{_umask():03o}")
            fs.initialize(jvm.java.net.URI("file:///"), conf)
        return cls(jvm, fs, fs.makeQualified(jpath))

    def _at(self, jpath: Any) -> Path:
        return Path(self._jvm, self._fs, jpath)

    def __truediv__(self, name: str) -> Path:
        return self._at(self._jpath.suffix("/" + name))

    def __str__(self) -> str:
        return self.uri.removeprefix("file:")

    @property
    def name(self) -> str:
        return self.uri.rpartition("/")[2]

    @property
    def parent(self) -> Path:
        return self._at(self._jpath.getParent() or self._jpath)

    @property
    def is_local(self) -> bool:
        return self.uri.startswith("file:")

    @property
    def as_pattern(self) -> str:
        """A glob that matches only this path."""
        return GLOB_MARKS.sub(r"\\\g<0>", self.uri)

    def writer_options(self) -> dict[str, str]:
        """Options for Spark's writers, so that they create files here as `write` does."""
        if not self.is_local:
            # Where a rename is a copy, the driver is spared a second one. The folder is only ours.
            copies = self.uri.startswith(("s3", "gs:", "wasb"))
            return {"mapreduce.fileoutputcommitter.algorithm.version": "2"} if copies else {}
        # A cached file system would keep the umask that it was made with.
        return {_UMASK: self._fs.getConf().get(_UMASK), "fs.file.impl.disable.cache": "true"}

    def below(self, folder: Path) -> str:
        """The part of this path that follows `folder`."""
        return self.uri.removeprefix(folder.uri).lstrip("/")

    def real(self) -> str:
        """The path with local links resolved, to tell whether two paths are one place."""
        if self.is_local:
            return self._jvm.java.io.File(str(self)).getCanonicalPath()
        return self.uri

    def exists(self) -> bool:
        return self._fs.exists(self._jpath)

    def is_folder(self) -> bool:
        return self._fs.isDirectory(self._jpath)

    def _entry(self, status: Any) -> Entry:
        path = self._at(status.getPath())
        return Entry(path, status.isDirectory(), status.getLen(), status.getModificationTime())

    def stat(self) -> Entry:
        return self._entry(self._fs.getFileStatus(self._jpath))

    def size_and_time(self) -> tuple[int, int] | None:
        """A file's size and the millisecond of its last change; None if it has gone."""
        try:
            status = self._fs.getFileStatus(self._jpath)
        except Exception:
            if self.exists():
                raise
            return None
        return status.getLen(), status.getModificationTime()

    def children(self) -> list[Entry]:
        return [self._entry(status) for status in self._fs.listStatus(self._jpath)]

    def walk(self) -> Iterator[Entry]:
        """Every file and folder below this folder; nothing if it is not there."""
        for entry in self.children() if self.exists() else []:
            yield entry
            if entry.is_folder:
                yield from entry.path.walk()

    def glob(self) -> list[Entry]:
        return [self._entry(status) for status in self._fs.globStatus(self._jpath) or []]

    def matching(self, pattern: str) -> list[Entry]:
        """What lies at `pattern` below this folder. Only its last name may have glob marks."""
        if not GLOB_MARKS.search(pattern):
            return [(self / pattern).stat()] if (self / pattern).exists() else []
        below, _, name = pattern.rpartition("/")
        folder = self / below if below else self
        wanted = self._jvm.org.apache.hadoop.fs.GlobFilter(name)  # globStatus fails on a colon
        found = self._fs.listStatus(folder._jpath, wanted) if folder.is_folder() else []
        return [self._entry(status) for status in found]

    def head(self, size: int) -> bytes:
        """The first `size` bytes, decompressed as Spark's text reader would."""
        codecs = self._jvm.org.apache.hadoop.io.compress.CompressionCodecFactory(self._fs.getConf())
        codec = codecs.getCodec(self._jpath)
        with closing(self._fs.open(self._jpath)) as raw:
            return _drain(codec.createInputStream(raw) if codec else raw, size)

    def read(self) -> bytes:
        return self.head(1 << 62)

    def read_at(self, offset: int, size: int) -> bytes:
        """Up to `size` bytes as they are stored, from `offset` on."""
        with closing(self._fs.open(self._jpath)) as stream:
            stream.seek(offset)
            return _drain(stream, size)

    def read_json(self) -> dict[str, Any]:
        try:
            content = json.loads(self.read())
        except ValueError as error:
            raise InputError(f"{self} is not valid JSON: {error}") from None
        return content if isinstance(content, dict) else {}

    def write(self, content: bytes) -> None:
        with closing(self._fs.create(self._jpath, True)) as stream:
            for start in range(0, len(content), _BYTES_A_CALL):
                stream.write(bytearray(content[start : start + _BYTES_A_CALL]))

    def write_joined(self, first: bytes, parts: list[Path]) -> None:
        """Write `first` and then the parts' bytes, which stream through the JVM."""
        with closing(self._fs.create(self._jpath, True)) as stream:
            stream.write(bytearray(first))
            for part in parts:
                with closing(part._fs.open(part._jpath)) as source:
                    source.transferTo(stream)

    def make_folder(self) -> None:
        self._fs.mkdirs(self._jpath)

    def move(self, target: Path) -> None:
        """Into a folder that exists."""
        if not self._fs.rename(self._jpath, target._jpath):
            raise MapmathError(f"Could not move {self} to {target}.")

    def delete(self) -> None:
        """Delete this file, or this folder with all that is in it."""
        self._fs.delete(self._jpath, True)

    def delete_if_empty(self) -> None:
        if self.is_folder() and not self._fs.listStatus(self._jpath):
            self._fs.delete(self._jpath, False)


def _drain(stream: Any, size: int) -> bytes:
    pieces = []
    while size > 0 and (piece := stream.readNBytes(min(size, _BYTES_A_CALL))):
        pieces.append(piece)
        size -= len(piece)
    return b"".join(pieces)
