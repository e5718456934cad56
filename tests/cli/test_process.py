"""The command as a process of its own: what it prints, how it ends, and what it leaves."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
from typer.testing import CliRunner

from mapmath.cli.app import app
from support import EXAMPLES, Result, snapshot, table


def start(*arguments, **environment):
    command = [sys.executable, "-m", "mapmath", *map(str, arguments)]
    inherited = {key: value for key, value in os.environ.items() if "SPARK" not in key}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return psutil.Popen(command, env=inherited | environment, text=True, **pipes)


@pytest.mark.slow
def test_a_run_prints_our_lines_and_none_of_sparks(tmp_path):
    run = start("matmul", EXAMPLES / "M_1_2", EXAMPLES / "N_2_3", tmp_path / "out")
    stdout, stderr = run.communicate()
    assert run.returncode == 0
    assert stdout.startswith("1 × 2 times 2 × 3 is 1 × 3")
    assert [line.split()[0] for line in stderr.splitlines()] == [
        "Starting",
        "Reading",
        "Reading",
        "Planning",
        "Multiplying",
    ]
    assert {path.name for path in (tmp_path / "out").iterdir()} == {
        "_SUCCESS",
        "_summary.json",
        "part-00000",
    }


def test_a_missing_java_is_one_line(tmp_path):
    run = start(
        "kmeans", EXAMPLES / "points.tsv", tmp_path / "out", "-qk", 3, JAVA_HOME=str(tmp_path)
    )
    (line,) = run.communicate()[1].splitlines()
    assert "openjdk-17" in line
    assert run.returncode == 1


def test_quiet_prints_nothing(kmeans):
    done = kmeans([1, 2], "-k 1 -q")
    assert done.stdout + done.stderr == ""


@pytest.mark.slow
@pytest.mark.parametrize(
    "number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda it: it.name
)
def test_a_signal_loses_nothing_and_leaves_nothing(kmeans, write, tmp_path, number):
    earlier = kmeans([1, 2], "-k 1").out
    before = snapshot(earlier)
    points = np.random.default_rng(0).random((20_000, 1))
    data, centers = write("line", table(points)), write("start", table(points[:60] / 100))
    options = f"--centers {centers} --tol 0 --max-iter 60 --overwrite --no-labels"
    (scratch := tmp_path / "tmp").mkdir()
    run = start(
        "kmeans",
        data,
        earlier,
        "--no-report",
        *options.split(),
        TMPDIR=str(scratch),
        JAVA_TOOL_OPTIONS=f"-Djava.io.tmpdir={scratch}",
    )
    next(line for line in run.stderr if line.startswith("iteration 40:"))
    family = run.children(recursive=True)
    run.send_signal(number)
    stderr = run.communicate()[1]
    assert run.returncode == (-9 if number == signal.SIGKILL else 130)
    assert "Traceback" not in stderr

    def alive():
        return [p for p in family if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]

    deadline = time.monotonic() + 30
    while alive() and time.monotonic() < deadline:
        time.sleep(0.1)
    assert family
    assert not alive()
    assert not snapshot(scratch)
    assert {k: v for k, v in snapshot(earlier).items() if not k.startswith("_mapmath")} == before

    again = kmeans(data, options, out=earlier)
    assert "Resuming" in again.stderr
    assert "iteration 1:" not in again.stderr
    assert Result(earlier).summary["iterations"] == 60


@pytest.mark.parametrize("command", ["", "kmeans", "predict", "matmul", "nearest", "dedup"])
def test_help_shows_no_types_or_ranges_of_options(command):
    shown = CliRunner().invoke(app, [*command.split(), "--help"]).output
    assert "Show this message" in shown
    assert "<bool>" not in shown
    assert "<=" not in shown
