"""A run's claim on OUTPUT: it keeps a second run out, and dies with the run that made it."""

from __future__ import annotations

import fcntl
import os
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from mapmath.spark.paths import Path

# Where there are no locks, a run rewrites its claim this often. One that stays as it is, is dead.
HEARTBEAT_SECONDS = 3.0
_MISSED_BEATS = 5


@contextmanager
def held(claim: Path) -> Iterator[None]:
    """Create the file, and show that its run is alive until the block ends."""
    claim.write(b"")
    lock = os.open(str(claim), os.O_RDWR) if claim.is_local else None
    ended = threading.Event()

    def beat() -> None:
        while not ended.wait(HEARTBEAT_SECONDS):
            with suppress(Exception):  # the next beat may get through
                if claim.exists():
                    claim.write(uuid.uuid4().bytes)

    heart = threading.Thread(target=beat, daemon=True)
    try:
        if lock is None or _try_lock(lock, wait=True) is None:
            heart.start()
        yield
    finally:
        ended.set()
        if heart.is_alive():
            heart.join()
        if lock is not None:
            os.close(lock)


def is_alive(claim: Path) -> bool:
    """Whether the run that made a claim is still going. Without locks, it takes a while to tell."""
    if not claim.exists():
        return False
    if claim.is_local:
        with suppress(FileNotFoundError, PermissionError), open(str(claim), "r+b") as file:
            if (free := _try_lock(file.fileno())) is not None:
                return not free
    before, deadline = _content(claim), time.monotonic() + _MISSED_BEATS * HEARTBEAT_SECONDS
    while time.monotonic() < deadline and claim.exists():
        time.sleep(HEARTBEAT_SECONDS / 4)
        if _content(claim) != before:
            return claim.exists()
    return False


def _try_lock(descriptor: int, wait: bool = False) -> bool | None:
    """Whether the lock was had; None if this file system has no locks."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except BlockingIOError:
        return False
    except OSError:
        return None
    return True


def _content(claim: Path) -> bytes | None:
    with suppress(Exception):  # it is being rewritten, or has gone
        return claim.read()
    return None
