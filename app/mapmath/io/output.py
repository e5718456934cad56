"""The OUTPUT folder: a result appears whole or not at all, and only our own files are deleted.

A job writes under OUTPUT/_mapmath, and its files are then moved into place each by itself, because
an object store cannot rename a folder at once. `_SUCCESS` leaves first and arrives last, so a
folder without it is mid-swap, and `_undo_swap` can always bring the earlier result back.
"""

from __future__ import annotations

import json
import re
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, TypeVar

from mapmath.errors import InputError, MapmathError, option
from mapmath.io import claim
from mapmath.spark.failures import java_reason
from mapmath.spark.paths import Path

FORMAT_VERSION = 2  # the newest that can be read. A result states the oldest that can hold it.
SUMMARY, SUCCESS, WORK = "_summary.json", "_SUCCESS", "_mapmath"
# What a desktop leaves in any folder that it shows.
LITTER = re.compile(r"\.DS_Store|\._.*|Thumbs\.db|desktop\.ini|\.directory")
_THREADS = 32
T = TypeVar("T")
R = TypeVar("R")


def read_summary(folder: Path) -> dict[str, Any] | None:
    """The summary of a finished result; None if the folder is not one of ours."""
    if not (folder / SUMMARY).exists():
        if (folder / WORK).exists():
            raise InputError(f"{folder} holds an unfinished run. Run that job again first.")
        return None
    summary = (folder / SUMMARY).read_json()
    version = summary.get("format_version")
    if not isinstance(version, int):
        return None
    if version > FORMAT_VERSION:
        raise InputError(
            f"{folder} has format version {version}, and this mapmath reads up to "
            f"{FORMAT_VERSION}. Upgrade mapmath."
        )
    if (folder / WORK).exists() and not (folder / SUCCESS).exists():
        raise InputError(f"{folder} holds an unfinished run. Run that job again first.")
    return summary


class Output:
    """Collects a job's files, and swaps them into the folder on `commit`."""

    def __init__(self, folder: Path, replaces: re.Pattern[str] | None = None) -> None:
        """`replaces` matches the names of another program's files that may be overwritten too."""
        self.folder, self.format_version, self._replaces = folder, 1, replaces
        self.checkpoints = folder / WORK / "checkpoints"
        self._work = folder / WORK
        self._run = self._work / f"run-{uuid.uuid4().hex}"
        self._old = self._work / "old"
        self._arriving = self._work / "arriving.json"
        self._staged: dict[str, Path] = {}
        self._claimed = ExitStack()
        self._is_ours = False

    def scratch(self) -> Path:
        """A new path that lives until the run ends."""
        return self._run / uuid.uuid4().hex

    def add(self, name: str, staged: Path) -> None:
        """Make a file under a scratch path the result's `name`."""
        self._staged[name] = staged

    def write(self, name: str, content: bytes) -> None:
        self.add(name, self.scratch())
        self._staged[name].write(content)

    def commit(self, summary: dict[str, Any]) -> dict[str, Any]:
        names = [*self._staged, SUMMARY, SUCCESS]
        found = self._for_all(lambda name: self._staged[name].stat().size, self._staged)
        sizes = dict(zip(self._staged, found, strict=True))
        summary = {
            "format_version": self.format_version,
            **{key: value for key, value in summary.items() if key != "format_version"},
            "files": names,
            "file_bytes": sizes,
        }
        self.write(SUMMARY, json.dumps(summary, indent=1, ensure_ascii=False).encode() + b"\n")
        self.write(SUCCESS, b"")
        if not (self._run / "claim").exists():
            raise MapmathError(f"Another run has taken over {self.folder}.")
        earlier = self._earlier_result()
        for some in earlier & {SUCCESS}, earlier - {SUCCESS}:
            self._move({self.folder / name: self._old / name for name in sorted(some)})
        self._arriving.write(json.dumps({"files": names}).encode())
        for batch in names[:-1], [SUCCESS]:
            self._move({self._staged[name]: self.folder / name for name in batch})
        self._finish_swap()
        self._claimed.close()
        self._work.delete()
        return summary

    def _for_all(self, action: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """Side by side, unless the files are local: on an object store a move is a slow copy."""
        if self.folder.is_local:
            return [*map(action, items)]
        with ThreadPoolExecutor(_THREADS) as pool:
            return [*pool.map(action, items)]

    def _move(self, targets: dict[Path, Path]) -> None:
        for target in {it.uri.rpartition("/")[0]: it for it in targets.values()}.values():
            target.parent.make_folder()
        self._for_all(lambda source: source.move(targets[source]), targets)

    def _files(self) -> set[str]:
        """The files in the folder, our work and a desktop's litter aside."""
        tops = self.folder.children() if self.folder.exists() else []
        tops = [top for top in tops if top.path.name != WORK]
        below = [entry for top in tops if top.is_folder for entry in top.path.walk()]
        files = [entry.path for entry in tops + below if not entry.is_folder]
        return {file.below(self.folder) for file in files if not LITTER.fullmatch(file.name)}

    def _earlier_result(self) -> set[str]:
        """The files in the folder, provided that mapmath wrote every one."""
        files = self._files()
        ours = (self.folder / SUMMARY).read_json().get("files", []) if SUMMARY in files else []
        ours += [it for it in files if self._replaces and self._replaces.fullmatch(it)]
        if foreign := sorted(files - set(ours)):
            raise InputError(
                f"{self.folder} holds {foreign[0]}, which mapmath did not write, so it will not "
                "be overwritten. Move that away, or choose another OUTPUT."
            )
        return files

    def _finish_swap(self) -> None:
        for entry in self._old.walk():
            if entry.is_folder:
                (self.folder / entry.path.below(self._old)).delete_if_empty()
        self._old.delete()
        self._arriving.delete()

    def _undo_swap(self) -> None:
        if (self.folder / SUCCESS).exists():
            self._finish_swap()
            return
        if self._arriving.exists():
            with suppress(InputError):  # a list that was cut short: nothing has arrived yet
                arriving = set(self._arriving.read_json()["files"])
                for name in arriving & self._files():
                    (self.folder / name).delete()
                for name in {name.rpartition("/")[0] for name in arriving} - {""}:
                    (self.folder / name).delete_if_empty()
            self._arriving.delete()
        files = [entry.path for entry in self._old.walk() if not entry.is_folder]
        for file in sorted(files, key=lambda file: file.name == SUCCESS):
            if not (home := self.folder / file.below(self._old)).exists():
                self._move({file: home})
        self._old.delete()

    def _claim(self, overwrite: bool) -> None:
        """Take the folder. To claim before looking for others keeps two runs from both going on."""
        try:
            self._claimed.enter_context(claim.held(self._run / "claim"))
        except Exception as error:
            raise InputError(f"Cannot write to {self.folder}: {java_reason(error)}") from None
        runs = [entry.path for entry in self._work.children() if entry.path.name.startswith("run-")]
        others = [run for run in runs if run.uri != self._run.uri]
        if any(claim.is_alive(run / "claim") for run in others):
            raise InputError(
                f"Another run is writing to {self.folder}. Wait for it, or choose another OUTPUT."
            )
        self._is_ours = True
        for run in others:
            run.delete()
        self._undo_swap()
        if self._files() and not overwrite:
            remedy = option("--overwrite", "overwrite=True")
            raise InputError(
                f"{self.folder} exists and is not empty. Choose another OUTPUT, or pass "
                f"{remedy} to replace an earlier result."
            )
        self._earlier_result()

    def _release(self) -> None:
        with self._claimed:
            if self._is_ours and (self._run / "claim").exists():
                self._undo_swap()
        self._run.delete()
        self._work.delete_if_empty()


@contextmanager
def open_output(
    folder: Path,
    *,
    overwrite: bool,
    inputs: Iterable[Path] = (),
    replaces: re.Pattern[str] | None = None,
) -> Iterator[Output]:
    """Claim `folder` for one run. Unless the run commits, only its checkpoints stay behind."""
    existed = folder.exists()
    if existed and not folder.is_folder():
        raise InputError(f"{folder} is a file, and OUTPUT is a folder. Choose another name.")
    home = folder.real().rstrip("/") + "/"
    for path in inputs:
        place = path.real().rstrip("/") + "/"
        if place.startswith(home):
            raise InputError(f"OUTPUT {folder} holds the input {path}. Choose another OUTPUT.")
        if home.startswith(place):
            raise InputError(
                f"OUTPUT {folder} lies in the input {path}, where the next run would read it as "
                "data. Choose another OUTPUT."
            )
    output = Output(folder, replaces)
    try:
        output._claim(overwrite)
        yield output
    finally:
        with suppress(Exception):  # the next run finishes what cannot be tidied now
            output._release()
            if not existed:
                folder.delete_if_empty()
