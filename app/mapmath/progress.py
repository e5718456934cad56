"""What a job tells whoever is watching."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager


class Progress:
    """Times a job's phases, and shows nothing. The command line overrides the last three."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)

    @contextmanager
    def phase(self, name: str, doing: str | None = None) -> Iterator[None]:
        """Without `doing`, the last phase goes on."""
        if doing:
            self.begin(doing)
        started = time.perf_counter()
        yield
        self.seconds[name] += time.perf_counter() - started

    def timings(self, *names: str) -> dict[str, float]:
        return {name: round(self.seconds[name], 3) for name in names}

    def begin(self, doing: str) -> None:
        """A phase starts."""

    def say(self, message: str) -> None:
        """Something the user should know."""

    def advance(self, message: str, done: float) -> None:
        """A step of a phase has ended, and about `done` of the phase (0 to 1) with it."""
