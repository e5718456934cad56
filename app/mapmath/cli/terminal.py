"""Progress on stderr: a live bar on a terminal, plain lines anywhere else."""

from __future__ import annotations

import sys
import threading
from contextlib import suppress
from typing import TYPE_CHECKING

from rich import progress as bars
from rich.console import Console
from rich.table import Column
from rich.text import Text

from mapmath.progress import Progress

if TYPE_CHECKING:
    from pyspark import SparkContext


_SECONDS_A_LINE = 15  # of progress, where there is no bar


def printable(text: str) -> str:
    """The text with its control characters spelled out, so that none steers the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


class _Remaining(bars.ProgressColumn):
    def render(self, task: bars.Task) -> Text:
        if not task.total or not task.completed or task.elapsed is None:
            return Text("")
        left = round(task.elapsed * (task.total - task.completed) / task.completed)
        return Text(f"about {left // 60}:{left % 60:02d} left", style="progress.remaining")


class Terminal(Progress):
    def __init__(self, quiet: bool) -> None:
        super().__init__()
        self._quiet, self._live = quiet, not quiet and sys.stderr.isatty()
        doing = Column(no_wrap=True, overflow="ellipsis", max_width=46)
        self._bar = bars.Progress(
            bars.SpinnerColumn(),
            bars.TextColumn("{task.description}", markup=False, table_column=doing),
            bars.BarColumn(bar_width=20),
            bars.TimeElapsedColumn(),
            _Remaining(),
            console=Console(stderr=True),
            transient=True,
            disable=not self._live,
            redirect_stdout=False,
        )
        self._task = self._bar.add_task("", total=None)
        self._doing, self._stepped = "", False
        self._watching = threading.Event()

    def __enter__(self) -> Terminal:
        if self._live:
            self._bar.start()
        return self

    def __exit__(self, *error: object) -> None:
        if self._live:
            self._bar.stop()

    def begin(self, doing: str) -> None:
        self._doing, self._stepped = printable(doing), False
        earlier, self._task = self._task, self._bar.add_task(self._doing, total=None)
        self._bar.remove_task(earlier)
        if not self._live:
            self.say(doing)

    def say(self, message: str) -> None:
        if not self._quiet:
            print(printable(message), file=sys.stderr, flush=True)

    def advance(self, message: str, done: float) -> None:
        self._stepped = True
        self._bar.update(self._task, description=message, total=1, completed=min(done, 0.99))
        if not self._live:
            self.say(message)

    def watch(self, sc: SparkContext | None) -> None:
        """Let Spark's finished tasks move the bar, in phases that report no steps themselves."""
        self._watching.set()
        if sc is not None and not self._quiet:
            self._watching = threading.Event()
            threading.Thread(target=self._follow, args=(sc, self._watching), daemon=True).start()

    def _follow(self, sc: SparkContext, stop: threading.Event) -> None:
        tracker = sc.statusTracker()
        while not stop.wait(0.4 if self._live else _SECONDS_A_LINE):
            with suppress(Exception):  # the phase, the job or the session may have just ended
                jobs = filter(None, map(tracker.getJobInfo, tracker.getActiveJobsIds()))
                stages = [s for job in jobs for s in map(tracker.getStageInfo, job.stageIds) if s]
                done = sum(stage.numCompletedTasks for stage in stages)
                total = sum(stage.numTasks for stage in stages)
                if done and not self._stepped:
                    self._bar.update(self._task, total=total + 0.01, completed=done)
                    if not self._live:
                        self.say(f"{self._doing}: {_Remaining().render(self._bar.tasks[-1])}")
