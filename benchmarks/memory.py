"""Peak memory of the Python workers against the plan's figure, and of the driver. Linux only.

    python benchmarks/memory.py [--work FOLDER] [--only CASE ...]

Each job runs at two sizes, a factor of ten apart, under one task memory. A worker's figure is its
peak resident size (VmHWM) less that of an idle one. Exits with 1 if a plan's figure is exceeded.
"""

from __future__ import annotations

import argparse
import json
import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import scipy.sparse as sp

import data
from race import WORK, peak_mib

TASK_MEMORY = "96m"
EXAMPLES = Path(__file__).parents[1] / "examples"


def run(out: Path, command: str, *inputs: Path, options: str = "") -> tuple[dict, float, float]:
    """The summary, and the peaks of any worker and of the driver's Python, in MiB."""
    shutil.rmtree(out, ignore_errors=True)
    options += f" -q --conf spark.mapmath.taskMemory={TASK_MEMORY}"
    words = [command, *inputs, out, *options.split()]
    driver, peaks = psutil.Popen([sys.executable, "-m", "mapmath", *words]), {}
    while driver.poll() is None:
        with suppress(psutil.Error):  # processes come and go
            for process in driver, *driver.children(recursive=True):
                if process.name().startswith("python"):
                    peaks[process.pid] = max(peaks.get(process.pid, 0), peak_mib(process.pid))
        time.sleep(0.1)
    own = peaks.pop(driver.pid)
    return json.loads((out / "_summary.json").read_text()), max(peaks.values()), own


def dense(work: Path, scale: int) -> Path:
    def write(to: Path) -> None:
        values = data.dense_values(side, 0)
        lists = pa.FixedSizeListArray.from_arrays(values.ravel(), side)
        table = pa.table({"row": np.arange(side), "values": lists})
        pq.write_table(table, to, row_group_size=256, use_dictionary=False)

    side = round(2000 * scale**0.5)
    return data.made(work / f"vectors-{side}.parquet", write)


def sparse(work: Path, scale: int) -> Path:
    return data.sparse_cells(work, 100_000 * scale, 0)


def skewed(work: Path, scale: int) -> Path:
    """Rows whose lengths follow Zipf's law: the first has a tenth of the entries."""

    def write(to: Path) -> None:
        rng, n = np.random.default_rng(0), 250_000 * scale
        rows, cols = rng.zipf(1.1, n) % n, rng.integers(n, size=n)
        data.write_cells(to, sp.coo_array((rng.random(n), (rows, cols)), shape=(n, n)).tocsr())

    return data.made(work / f"skewed-{scale}.parquet", write)


def _searched(work: Path, name: str, values: np.ndarray, **more: np.ndarray) -> Path:
    lists = pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
    table = pa.table({"embedding": lists, **more})
    return data.made(
        work / f"{name}-{len(values)}.parquet", lambda to: pq.write_table(table, to, 10_000)
    )


def kmeans(work: Path, scale: int) -> tuple[str, Path, str]:
    return "kmeans", data.points(work, 200_000 * scale)[0], "-k 100"


def one_large_group(work: Path, scale: int) -> tuple[str, Path, str]:
    """Nine rows in ten are in one group of --within."""
    values = data.embedding_values(rows := 20_000 * scale, 64)
    shops = np.arange(rows) % 1000 * (np.arange(rows) % 10 == 0)
    return "nearest", _searched(work, "grouped", values, shop=shops), "--within shop"


def equal_rows(work: Path, scale: int) -> tuple[str, Path, str]:
    values = np.ones((100_000 * scale, 16), np.float32)
    return "dedup", _searched(work, "equal", values), "--threshold 0.9 --no-report"


if __name__ == "__main__":
    cases = {case.__name__: case for case in (dense, sparse, skewed)}
    others = {case.__name__: case for case in (kmeans, one_large_group, equal_rows)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=WORK)
    parser.add_argument("--only", nargs="+", choices=cases | others, default=cases | others)
    work, only = vars(parser.parse_args()).values()
    work.mkdir(exist_ok=True)
    out, within = work / "out", True
    tiny = EXAMPLES / "M_1_2", EXAMPLES / "N_2_3"
    plain, with_numba = (run(out, "matmul", *tiny, options=it)[1] for it in ("", "--top 1"))
    print(f"MiB, with a task memory of {TASK_MEMORY}.")
    print(f"An idle worker has {plain:.0f}, and {with_numba:.0f} once it has loaded Numba.\n")
    print("| input | plan | planned | worker | driver |\n| --- | --- | --: | --: | --: |")
    for name, scale in ((name, scale) for name in only for scale in (1, 10)):
        if name in others:
            command, path, options = others[name](work, scale)
            summary, worker, driver = run(out, command, path, options=options)
            idle = plain if command == "kmeans" else with_numba
            what = f"{command}, {name}, {summary['rows']:,} rows"
            print(f"| {what} | | | {worker - idle:.0f} | {driver:.0f} |", flush=True)
            continue
        path = cases[name](work, scale)
        summary, worker, driver = run(
            out, "matmul", path, path, options="--top 10" * (name == "sparse")
        )
        plan = summary["plan"]
        idle = with_numba if name == "sparse" and plan["grid"][2] == 1 else plain  # it searches
        planned = plan["peak_task_bytes"] / 2**20
        how = "{} {} × {} × {}".format(plan["strategy"], *plan["grid"])
        within &= worker - idle <= planned
        figures = " | ".join(f"{figure:.0f}" for figure in (planned, worker - idle, driver))
        print(f"| {name}, {plan['left']['entries']:,} entries | {how} | {figures} |", flush=True)
    sys.exit(not within)
