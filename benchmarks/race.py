"""Run contestants in turn, each in a process of its own, and take medians."""

from __future__ import annotations

import json
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

Run = dict[str, Any]  # what a contestant reported, with `process` seconds and `driver` MiB
Contestant = Callable[[Path], Run]  # given a folder for its output, which does not exist yet

OUT = object()  # stands for that folder among a peer's arguments
WORK = Path(tempfile.gettempdir(), "mapmath-benchmarks")


def peak_mib(pid: int) -> float:
    """A process's peak resident size; 0 once it has ended. Linux only."""
    with suppress(OSError):
        if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
            return int(found[1]) / 1024
    return 0.0


def _python(*arguments: object) -> tuple[Run, str]:
    with tempfile.TemporaryFile("w+") as printed, tempfile.TemporaryFile("w+") as log:
        started, peak = time.perf_counter(), 0.0
        process = subprocess.Popen(
            [sys.executable, *map(str, arguments)], stdout=printed, stderr=log
        )
        while process.poll() is None:
            peak = max(peak, peak_mib(process.pid))
            time.sleep(0.05)
        run = {"process": time.perf_counter() - started, "driver": peak}
        printed.seek(0)
        log.seek(0)
        if process.returncode:
            sys.exit(f"{process.args} failed:\n{log.read()[-4000:]}")
        return run, printed.read()


def script(name: str, *arguments: object, file: str = "contestants.py") -> Contestant:
    """A function of that file."""

    def start(out: Path) -> Run:
        given = (out if argument is OUT else argument for argument in arguments)
        run, printed = _python(Path(__file__).with_name(file), name, *given)
        return run | json.loads(printed.splitlines()[-1])

    return start


def mapmath(command: str, *inputs: Path, options: str = "") -> Contestant:
    def start(out: Path) -> Run:
        run, _ = _python("-m", "mapmath", command, *inputs, out, "-q", *options.split())
        summary = json.loads((out / "_summary.json").read_text())
        phases = {name: float(seconds) for name, seconds in summary["seconds"].items()}
        fit = sum(phases.get(name, 0.0) for name in ("init", "iterate", "measure"))
        return summary | phases | run | {"fit": fit}

    return start


def race(work: Path, rounds: int, **contestants: Contestant) -> dict[str, Run]:
    """Each contestant's last run, with medians for its figures and its output under `out`.

    They take turns, so that a machine whose speed drifts is fair to all. If one is called `bare`,
    the others get `net`: their process less that one.
    """
    runs: dict[str, list[Run]] = {name: [] for name in contestants}
    for _ in range(rounds):
        for name, start in contestants.items():
            shutil.rmtree(out := work / f"out-{name}", ignore_errors=True)
            runs[name].append(start(out) | {"out": out})
            print(f"  {name}: {runs[name][-1]['process']:.1f} s", file=sys.stderr)
    results = {name: _medians(its) for name, its in runs.items()}
    for result in results.values() if "bare" in results else ():
        result["net"] = result["process"] - results["bare"]["process"]
    return results


def _medians(runs: list[Run]) -> Run:
    figures = [key for key, value in runs[-1].items() if isinstance(value, float)]
    return runs[-1] | {key: statistics.median(run[key] for run in runs) for key in figures}
