"""The loop's state on disk, so that the same command goes on where a killed one stopped."""

from __future__ import annotations

import hashlib
import io
import time
import zipfile

import numpy as np

from mapmath.kmeans.driver import LoopState
from mapmath.spark.paths import Path

_SHARE = 0.015  # of the run's time


class Checkpoints:
    """For a run that cannot be resumed: it stores nothing."""

    seconds = 0.0  # spent on writing

    def load(self, k: int) -> LoopState | None:
        return None

    def save(self, state: LoopState) -> None:
        pass


class CheckpointFolder(Checkpoints):
    """One file for each k. A new one is written before the old one goes, and has a checksum."""

    def __init__(self, folder: Path, identity: str, started: float, checksum: int) -> None:
        """`identity` spells out the input's files and the options; `checksum` is of the points."""
        self._folder, self._started, self._checksum = folder, started, checksum
        self._prefix = hashlib.sha256(identity.encode()).hexdigest()[:24]
        self._files: dict[int, list[Path]] = {}  # for each k, oldest first
        for path in sorted((entry.path for entry in folder.walk()), key=str):
            if path.name.startswith(self._prefix):
                self._files.setdefault(int(path.name.split("-")[1]), []).append(path)
            else:
                path.delete()

    def load(self, k: int) -> LoopState | None:
        """The latest whole checkpoint for this k, if there is one."""
        for path in reversed(self._files.get(k, [])):
            try:
                saved = np.load(io.BytesIO(path.read()))
                # Its centres are a good start in any case, but final only for the same points.
                done = bool(saved["done"] and saved.get("checksum") == self._checksum)
                return LoopState(saved["centers"], (*saved["history"].tolist(),), done)
            except (zipfile.BadZipFile, EOFError, ValueError):  # cut short by the kill
                continue
        return None

    def save(self, state: LoopState) -> None:
        """Write, unless checkpoints would then have taken more than their share of the time."""
        now, k = time.time(), len(state.centers)
        expected = 0.01 + state.centers.nbytes / 20e6
        if self.seconds + expected > _SHARE * (now - self._started):
            return
        content = io.BytesIO()
        course = {"history": state.history, "done": state.converged, "checksum": self._checksum}
        np.savez(content, centers=state.centers, **course)  # type: ignore[arg-type]
        path = self._folder / f"{self._prefix}-{k}-{len(state.history):09d}.npz"
        path.write(content.getvalue())
        for older in self._files.get(k, []):
            if older.uri != path.uri:
                older.delete()
        self._files[k] = [path]
        self.seconds += time.time() - now
