"""From the path a user gave to the list of files that it means."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from mapmath.runtime.errors import InputError
from mapmath.runtime.output import SUCCESS, SUMMARY, read_summary
from mapmath.runtime.paths import Entry, Path

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_GLOB = re.compile(r"[\\\[\]{}*?]")
# What Hadoop, Spark and desktops leave beside data.
_BOOKKEEPING = re.compile(
    r"\..*|_(SUCCESS|rejected|mapmath|temporary|logs|metadata|common_metadata|(started|committed)_.*)"
    rf"|.*_\$folder\$|{re.escape(SUMMARY)}"
)
_TABLE_LOGS = {"_delta_log": "Delta", ".hoodie": "Hudi", "_spark_metadata": "streaming"}


@dataclass(frozen=True)
class InputFile:
    path: Path
    size: int
    modified: int
    partition: dict[str, str]  # Hive columns: shop=7/day=3/part-0 has two
    readable: Path  # `path`, or a copy under a name that Spark's readers accept

    @property
    def pattern(self) -> str:
        """The path for Spark's readers, which take any path as a glob."""
        return _GLOB.sub(r"\\\g<0>", self.readable.uri)


@dataclass(frozen=True)
class Input:
    root: Path
    files: list[InputFile]
    summary: dict[str, Any] = field(default_factory=dict)  # if mapmath wrote this folder
    is_labels: bool = False  # the labels/ of a result, or a part of them

    def __str__(self) -> str:
        return str(self.root)

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)

    def fingerprint(self) -> list[tuple[str, int, int]]:
        return [(file.path.uri, file.size, file.modified) for file in self.files]


def natural(name: str) -> list[Any]:
    """A sort key that puts part-2 before part-10."""
    return [int(run) if i % 2 else run for i, run in enumerate(re.split(r"([0-9]+)", name))]


def matches(spark: SparkSession, location: str) -> list[Path]:
    """The path itself if it exists, else whatever it matches as a glob."""
    path = Path.of(spark, location)
    if path.exists():
        return [path]
    try:
        found = path.glob() if _GLOB.search(location) else []
    except Exception:  # not a valid glob, so a plain name
        found = []
    if not (paths := [e.path for e in found if not _BOOKKEEPING.fullmatch(e.path.name)]):
        raise InputError(f"{path} does not exist, and matches no file as a pattern.")
    return paths


def find_input(
    spark: SparkSession, location: str, scratch: Callable[[], Path] | None = None
) -> Input:
    """List a file, a folder with its subfolders, or a glob, in natural name order."""
    root = Path.of(spark, location)
    tops = matches(spark, location)
    summary = read_summary(root) if root.is_folder() else None
    if summary and summary.get("kind") != "matmul":
        raise InputError(f"{root} is a whole result. Name a part of it, such as {root}/labels.")
    entries = [entry for top in tops for entry in _files(top.stat())]
    entries.sort(key=lambda entry: natural(entry.path.uri))
    if not (entries := [entry for entry in entries if entry.size]) and not summary:
        raise InputError(f"{root} is empty.")
    if summary and (lost := _lost(root, summary)):
        raise InputError(f"{root} is not whole: {lost} is missing.")
    base = root
    while not base.exists():
        base = base.parent
    files = [
        InputFile(e.path, e.size, e.modified, _partition(e.path, base), _readable(e.path, scratch))
        for e in entries
    ]
    for file in files:
        if list(file.partition) != list(files[0].partition):
            raise InputError(
                f"{file.path} and {files[0].path} lie under different partition columns. "
                "Name the files to read with a glob."
            )
    home = files[0].path.parent if files else root
    return Input(
        root, files, summary or {}, home.name == "labels" and (home.parent / SUMMARY).exists()
    )


def _lost(root: Path, summary: dict[str, Any]) -> str | None:
    present = {entry.path.below(root) for entry in root.walk()} | {SUCCESS}
    return next((name for name in summary.get("files", []) if name not in present), None)


def _files(top: Entry) -> Iterator[Entry]:
    if not top.is_folder:
        yield top
        return
    for entry in top.path.children():
        if kind := _TABLE_LOGS.get(entry.path.name):
            raise InputError(
                f"{top.path} is a {kind} table, whose log says which files count. Load it with "
                "Spark and pass the DataFrame to mapmath's Python API."
            )
        if not _BOOKKEEPING.fullmatch(entry.path.name):
            yield from _files(entry)


def _partition(file: Path, base: Path) -> dict[str, str]:
    folders = file.below(base).split("/")[:-1]
    pairs = (folder.partition("=") for folder in folders)
    return {unquote(name): unquote(value) for name, equals, value in pairs if name and equals}


def _readable(file: Path, scratch: Callable[[], Path] | None) -> Path:
    """Spark's readers find no rows in a file with a hidden name, and fail on a colon."""
    if not re.search(r"^[_.]|:|\._COPYING_$", file.name):
        return file
    if scratch is None:
        raise InputError(f"Spark's readers cannot take a file named {file.name}. Rename {file}.")
    copy = scratch() / ("copy" + re.sub(r"[^\w.]|_", "", file.name))
    copy.write_joined(b"", [file])
    return copy
