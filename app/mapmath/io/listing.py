"""From the path a user gave to the list of files that it means."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from mapmath.errors import InputError
from mapmath.io import commits
from mapmath.io.output import read_summary
from mapmath.io.table.columns import Column
from mapmath.io.table.report import changed
from mapmath.spark.paths import GLOB_MARKS, Entry, Path

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_CATALOG = "table:"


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
        return self.readable.as_pattern


@dataclass(frozen=True)
class Input:
    root: Path
    files: list[InputFile]
    summary: dict[str, Any] = field(default_factory=dict)  # if this is a product of ours
    is_labels: bool = False  # a summary of ours lists the files as its labels
    table: str | None = None  # as `table:NAME`. It has no `files`, and its `root` means nothing

    def __str__(self) -> str:
        return self.table or str(self.root)

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)

    def fingerprint(self) -> list[tuple[str, int, int]]:
        if self.table:
            return [(self.table, 0, 0)]
        return [(file.path.uri, file.size, file.modified) for file in self.files]

    def check_unchanged(self) -> None:
        for file in self.files:
            if file.path.size_and_time() != (file.size, file.modified):
                raise InputError(changed(file.path))

    def mark_labels(self, columns: list[Column], named: bool) -> None:
        """Give their role to the two columns that mapmath added, if these are its labels."""
        own = [i for i, column in enumerate(columns) if column.role != "partition"]
        for name in ("distance", "cluster") if self.is_labels else ():
            found = [
                i for i in own if not named or re.fullmatch(rf"{name}(_\d+)?", columns[i].name)
            ]
            if found:
                own.remove(at := found[-1])
                label = columns[at].name if named else name
                columns[at] = columns[at]._replace(name=label, role="earlier label")


def natural(name: str) -> list[Any]:
    """A sort key that puts part-2 before part-10."""
    return [int(run) if i % 2 else run for i, run in enumerate(re.split(r"([0-9]+)", name))]


def is_table(location: str) -> bool:
    return location.startswith(_CATALOG)


def catalog_frame(spark: SparkSession, location: str) -> DataFrame:
    from pyspark.errors import AnalysisException

    try:
        frame = spark.table(location.removeprefix(_CATALOG))
        frame.schema  # noqa: B018  (which resolves the name)
    except AnalysisException as error:
        reason = str(error).splitlines()[0].partition(" SQLSTATE")[0]
        raise InputError(f"Spark's catalog does not give {location}: {reason}") from None
    return frame


def matches(spark: SparkSession, location: str) -> list[Path]:
    """The path itself if it exists, else whatever it matches as a glob; or a table's folders."""
    if is_table(location):
        files = catalog_frame(spark, location).inputFiles()
        is_one_file = len(files) == 1 and "/part-" not in files[0]
        places = files if is_one_file else [it.rpartition("/")[0] for it in files]
        return [Path.of(spark, unquote(it)) for it in {min(places), max(places)}] if places else []
    path = Path.of(spark, location)
    if path.exists():
        return [path]
    try:
        found = path.glob() if GLOB_MARKS.search(location) else []
    except Exception:  # not a valid glob, so a plain name
        found = []
    if path.is_local:
        name = str(path)
        _refuse_unlisted([name] if os.path.lexists(name) else glob.glob(name), found)
    if not (paths := [e.path for e in found if not _hidden_below(e, _existing(path))]):
        raise InputError(f"{path} does not exist, and matches no file as a pattern.")
    return paths


def _existing(pattern: Path) -> Path:
    """The longest start of a glob that is a plain path."""
    while not pattern.exists():
        pattern = pattern.parent
    return pattern


def _hidden_below(entry: Entry, base: Path) -> bool:
    folders = entry.path.below(base).split("/")[:-1]
    return commits.is_hidden(entry) or any(re.fullmatch(r"[._][^=]*", it) for it in folders)


def _refuse_unlisted(present: Iterable[str], listed: list[Entry]) -> None:
    """Raise for a local file that Hadoop's listing has left out because Java cannot open it."""
    known = {str(entry.path) for entry in listed}
    for path in sorted(set(present) - known):
        if not os.path.exists(path) and not os.path.basename(path).startswith("."):
            raise InputError(f"{path} is a link to nothing, or has gone. Mend it or delete it.")
        if not path.isascii() and not os.path.basename(path).startswith("."):
            raise InputError(
                f"Java cannot open {path}, because of the letters in its name. Rename it, or run "
                "under a UTF-8 locale, as with LC_ALL=C.UTF-8."
            )


def find_input(
    spark: SparkSession, location: str, scratch: Callable[[], Path] | None = None
) -> Input:
    """List a file, a folder with its subfolders, or a glob, in natural name order."""
    if is_table(location):
        return Input(Path.of(spark, "/"), [], table=location)
    root = Path.of(spark, location)
    tops = [top.stat() for top in matches(spark, location)]
    summary = read_summary(root) if root.is_folder() else None
    if summary and summary.get("kind") != "matmul":
        raise InputError(f"{root} is a whole result. Name a part of it, such as {root}/labels.")
    entries = _committed(tops)
    entries.sort(key=lambda entry: natural(entry.path.uri))
    if summary:
        _check_result(root, summary, entries, "")
    summary = summary or _product_of(entries)
    if not (entries := [entry for entry in entries if entry.size]) and not summary:
        raise InputError(f"{root} is empty.")
    commits.refuse_copies(entries)
    base = _existing(root)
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
    return Input(root, files, summary or {}, bool(files) and _are_labels(root, entries))


def _committed(tops: list[Entry]) -> list[Entry]:
    """The data files among what the path matched, and below it."""
    entries: list[Entry] = []
    removed: dict[str, set[str]] = {}
    for top in tops:
        if top.is_folder:
            commits.refuse_logged_table(top.path, upwards=True)
            entries += _files_below(top.path)
            continue
        folder, _, name = top.path.uri.rpartition("/")
        if folder not in removed:
            commits.refuse_logged_table(top.path.parent, upwards=True)
            removed[folder] = commits.removed_files(top.path.parent)
        if name not in removed[folder]:
            entries.append(top)
    return entries


def _files_below(folder: Path) -> Iterator[Entry]:
    children = folder.children()
    if folder.is_local:
        _refuse_unlisted((entry.path for entry in os.scandir(str(folder))), children)
    names = [child.path.name for child in children]
    if any(name.startswith(("_", ".", "metadata")) for name in names):
        commits.refuse_logged_table(folder, upwards=False)
    has_markers = any(name.startswith(("_started_", "_committed_")) for name in names)
    removed = commits.removed_files(folder) if has_markers else set()
    for child in children:
        if not commits.is_hidden(child) and child.path.name not in removed:
            yield from _files_below(child.path) if child.is_folder else [child]


def _check_result(home: Path, summary: dict[str, Any], entries: list[Entry], prefix: str) -> None:
    """Refuse a result of ours whose data files below `prefix` are not as they were written."""
    found = {entry.path.below(home): entry.size for entry in entries}
    written = [name for name in summary.get("files", []) if name.startswith(prefix)]
    written = [name for name in written if not name.startswith("_")]
    sizes = summary.get("file_bytes", {})
    for name in sorted({*written, *found}):
        if name not in found:
            raise InputError(f"{home} is not whole: {name} is missing.")
        if name not in written:
            raise InputError(f"{home} holds {name}, which is no part of that result. Move it away.")
        if sizes.get(name, found[name]) != found[name]:
            raise InputError(
                f"{home} is not whole: {name} has {found[name]:,} bytes, and was written with "
                f"{sizes[name]:,}."
            )


def _product_of(entries: list[Entry]) -> dict[str, Any] | None:
    """The summary of a product of ours, if these are all its files, as they were written."""
    if not (entries and entries[0].path.name.startswith(("part-", "product."))):
        return None
    summary = read_summary(home := entries[0].path.parent) or {}
    written = {name: it for name, it in summary.get("file_bytes", {}).items() if name[0] != "_"}
    are_all = written == {it.path.uri.removeprefix(f"{home.uri}/"): it.size for it in entries}
    return summary if are_all and summary.get("kind") == "matmul" else None


def _are_labels(root: Path, entries: list[Entry]) -> bool:
    folder = entries[0].path.parent
    summary = read_summary(folder.parent) if folder.name in ("labels", "examples") else None
    if not summary or summary.get("kind") == "dedup":
        return False
    if entries[0].path.below(folder.parent) not in summary.get("files", []):
        return False
    if root.uri == folder.uri:
        _check_result(folder.parent, summary, entries, f"{folder.name}/")
    return True


def _partition(file: Path, base: Path) -> dict[str, str]:
    folders = file.below(base).split("/")[:-1]
    pairs = (folder.partition("=") for folder in folders)
    found = {unquote(name): unquote(value) for name, equals, value in pairs if name and equals}
    return {name: "" if it == "__HIVE_DEFAULT_PARTITION__" else it for name, it in found.items()}


def _readable(file: Path, scratch: Callable[[], Path] | None) -> Path:
    """The file, or a copy of it if Spark's readers would skip its name or fail on it."""
    if not re.search(r"^[_.]|:|\._COPYING_$", file.name):
        return file
    if scratch is None:
        raise InputError(f"Spark's readers cannot take a file named {file.name}. Rename {file}.")
    copy = scratch() / ("copy" + re.sub(r"[^\w.]|_", "", file.name))
    copy.write_joined(b"", [file])
    return copy
