"""Which files of a folder count: not bookkeeping, and not what a writer has yet to commit."""

from __future__ import annotations

import re
from contextlib import suppress

from mapmath.errors import InputError
from mapmath.io.output import LITTER, SUMMARY
from mapmath.spark.paths import Entry, Path

_NOT_DATA = re.compile(
    r"\..*|_(SUCCESS|metadata|common_metadata|(started|committed)_.*|tmp\..*)"
    rf"|.*(\._COPYING_|_\$folder\$)|{re.escape(SUMMARY)}|{LITTER.pattern}"
)
_TABLE_LOGS = {
    "_delta_log": "a Delta",
    ".hoodie": "a Hudi",
    "_spark_metadata": "a streaming",
    "metadata/*.metadata.json": "an Iceberg",
}
# Folders that those formats put between a table and its files.
_INSIDE_A_TABLE = re.compile(r".*=.*|data|\w{2}|[01]{4}|[01]{8}|_change_data")
_BACKUP = re.compile(r"(\.gz|\.bz2|\.bak|\.orig|~)$")
_COPY = re.compile(
    r"(?i)( ?\(\d+\)|[ _-]+(copy|backup|old)( ?\(?\d+\)?)?)(?=\.[^/]*$)|(?<=/)copy of "
)


def is_hidden(entry: Entry) -> bool:
    """As Spark judges, except that a file like `_u.txt` is data."""
    name = entry.path.name
    return bool(_NOT_DATA.fullmatch(name)) or (
        entry.is_folder and name[0] == "_" and "=" not in name
    )


def refuse_logged_table(folder: Path, upwards: bool) -> None:
    """Refuse a table whose log says which files count; or, `upwards`, a part of one."""
    while True:
        for log, kind in _TABLE_LOGS.items():
            found = []
            with suppress(Exception):  # a folder above the input need not be readable
                found = folder.matching(log)
            if found:
                raise InputError(
                    f"{folder} is {kind} table, whose log says which files count. Load it with "
                    "Spark and pass the DataFrame to mapmath's Python API."
                )
        if not (upwards and _INSIDE_A_TABLE.fullmatch(folder.name)):
            return
        folder = folder.parent


def removed_files(folder: Path) -> set[str]:
    """The files that Databricks' commit markers disown. An unfinished write is refused."""
    markers = {entry.path.name: entry.path for entry in folder.matching("_{started,committed}_*")}
    removed: set[str] = set()
    for name, path in markers.items():
        if name.startswith("_committed_"):
            removed.update(path.read_json().get("removed", []))
        elif name.replace("_started_", "_committed_") not in markers:
            raise InputError(
                f"{folder} has {name} and no _committed_ file to go with it, so a write into it "
                "has not finished. Wait for it, or delete its files."
            )
    return removed


def refuse_copies(entries: list[Entry]) -> None:
    """Ask about a file beside its copy or its backup, which would count twice."""
    sizes = {str(entry.path): entry.size for entry in entries}
    for entry in entries:
        name = str(entry.path)
        original, twin = _BACKUP.sub("", name), _COPY.sub("", name)
        if (original != name and original in sizes) or (
            twin != name and sizes.get(twin) == entry.size
        ):
            raise InputError(
                f"{entry.path} could be more rows, or a copy of the file beside it. Name the files "
                "to read with a glob, or rename it."
            )
