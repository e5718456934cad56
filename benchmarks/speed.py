"""mapmath beside its peers: `make benchmark`. Every result is checked against an oracle.

python benchmarks/speed.py [--runs 3] [--only CASE ...] [--work FOLDER] [--chart FILE.png]
"""

from __future__ import annotations

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.csv
import pyarrow.parquet as pq
import scipy.sparse as sp
from sklearn.metrics import pairwise_distances_argmin_min

import data
from chart import draw

HERE = Path(__file__).parent
EXAMPLES = HERE.parent / "examples"
Run = dict[str, Any]


class Bench:
    def __init__(self, work: Path, runs: int) -> None:
        self.work, self.runs, self.out = work, runs, work / "out"
        self.rows: list[dict[str, Any]] = []
        self.start = self.median(lambda: self.contestant("bare"))["process"]

    def _process(self, *command: object) -> tuple[float, str]:
        shutil.rmtree(self.out, ignore_errors=True)
        started = time.perf_counter()
        done = subprocess.run(
            [sys.executable, *map(str, command)], stdout=subprocess.PIPE, check=True
        )
        return time.perf_counter() - started, done.stdout.decode()

    def contestant(self, *arguments: object) -> Run:
        seconds, printed = self._process(HERE / "contestants.py", *arguments)
        return {"process": seconds, **json.loads(printed.splitlines()[-1])}

    def mapmath(self, command: str, *inputs: Path, options: str = "") -> Run:
        seconds, _ = self._process(
            "-m", "mapmath", command, *inputs, self.out, "-q", *options.split()
        )
        summary = json.loads((self.out / "_summary.json").read_text())
        phases = summary["seconds"]
        fit = sum(phases.get(phase, 0) for phase in ("init", "iterate"))
        return {**summary, **phases, "process": seconds, "fit": fit}

    def median(self, run: Callable[[], Run], runs: int | None = None) -> Run:
        """The last run's results, with each timing replaced by its median."""
        results = [run() for _ in range(runs or self.runs)]
        timings = [key for key, value in results[-1].items() if isinstance(value, float)]
        return results[-1] | {key: statistics.median(it[key] for it in results) for key in timings}

    def report(self, work: str, ours: float, peer: str, theirs: float, note: str = "") -> None:
        self.rows.append({"work": work, "ours": ours, "peer": peer, "theirs": theirs})
        print(
            f"| {work} | {ours:.1f} | {peer} | {theirs:.1f} | {theirs / ours:.2f} | {note} |",
            flush=True,
        )

    def centers(self) -> np.ndarray:
        return np.loadtxt(self.out / "centers.tsv")


def inertia(points: np.ndarray, centers: Any) -> float:
    distances = pairwise_distances_argmin_min(points, np.asarray(centers, points.dtype))[1]
    return float((distances.astype(float) ** 2).sum())


def lloyd(bench: Bench) -> None:
    def ours(rows: int) -> Run:
        path, start = data.points(bench.work, rows)
        options = f"--centers {start} --max-iter 30 --tol 0 --no-labels --no-report"
        return bench.median(lambda: bench.mapmath("kmeans", path, options=options))

    path, start = data.points(bench.work, 2_000_000)
    tenth, whole, centers = ours(200_000), ours(2_000_000), bench.centers()
    sklearn = bench.median(lambda: bench.contestant("sklearn_kmeans", path, 100, start))
    mllib = bench.median(lambda: bench.contestant("mllib_kmeans", path, 100, start))
    np.testing.assert_allclose(centers, sklearn["centers"], atol=1e-9)
    assert whole["iterations"] == sklearn["iterations"] == mllib["iterations"] == 30
    bench.report("30 iterations, loop", whole["fit"], "MLlib", mllib["fit"], mllib["blas"])
    bench.report(
        "30 iterations, loop", whole["fit"], "scikit-learn", sklearn["fit"], "same centres"
    )
    bench.report("30 iterations, process", whole["process"], "MLlib", mllib["process"])
    bench.report(
        "30 iterations, net",
        whole["process"] - bench.start,
        "a tenth",
        tenth["process"] - bench.start,
    )


def defaults(bench: Bench) -> None:
    path, points = data.points(bench.work, 2_000_000)[0], data.blobs(2_000_000)
    ours = bench.median(lambda: bench.mapmath("kmeans", path, options="-k 100"))
    assert abs(inertia(points, bench.centers()) / ours["inertia"] - 1) < 1e-9
    bare = bench.median(
        lambda: bench.mapmath("kmeans", path, options="-k 100 --no-labels --no-report")
    )
    mllib = bench.median(lambda: bench.contestant("mllib_kmeans", path, 100))
    sklearn = bench.median(lambda: bench.contestant("sklearn_kmeans", path, 100))
    above = [
        f"inertia {inertia(points, it['centers']) / ours['inertia'] - 1:+.2%}"
        for it in (mllib, sklearn)
    ]
    bench.report("defaults, process", bare["process"], "MLlib", mllib["process"], above[0])
    bench.report(
        "defaults, process with labels and report",
        ours["process"],
        "MLlib",
        mllib["process"],
        "MLlib writes nothing",
    )
    bench.report("defaults, seeding + loop", bare["fit"], "scikit-learn", sklearn["fit"], above[1])
    bench.report("writing labels and report", ours["write"], "reading", ours["read"])


def embeddings(bench: Bench) -> None:
    path, points = data.embeddings(bench.work, 200_000), data.embedding_values(200_000)
    ours = bench.median(
        lambda: bench.mapmath("kmeans", path, options="-k 1000 --no-labels --no-report")
    )
    best = inertia(points, bench.centers())
    assert abs(best / ours["inertia"] - 1) < 1e-4
    faiss = bench.median(lambda: bench.contestant("faiss_kmeans", path, 1000))
    mllib = bench.median(lambda: bench.contestant("mllib_kmeans", path, 1000), runs=1)
    above = [f"inertia {inertia(points, it['centers']) / best - 1:+.2%}" for it in (mllib, faiss)]
    bench.report(
        "embeddings, process", ours["process"], "MLlib", mllib["process"], f"{above[0]}; one run"
    )
    bench.report(
        "embeddings, seeding + loop",
        ours["fit"],
        "faiss",
        faiss["fit"],
        f"{above[1]}; seeding {ours['init']:.0f} s",
    )


def _check_text_product(out: Path, side: int) -> None:
    options = pyarrow.csv.ReadOptions(column_names=["i", "j", "v"])
    parts = (part.read_bytes().replace(b"\t", b",") for part in out.glob("part-*"))
    cells = pyarrow.csv.read_csv(pyarrow.py_buffer(b"".join(parts)), options)
    product = np.zeros((side, side))
    product[cells["i"].to_numpy() - 1, cells["j"].to_numpy() - 1] = cells["v"].to_numpy()
    np.testing.assert_allclose(
        product, data.dense_values(side, 0) @ data.dense_values(side, 1), rtol=1e-12
    )


def dense_text(bench: Bench) -> None:
    nets = []
    for side in 648, 2048:
        paths = [data.dense_cells(bench.work, side, seed) for seed in (0, 1)]
        nets.append(
            bench.median(lambda paths=paths: bench.mapmath("matmul", *paths))["process"]
            - bench.start
        )
        _check_text_product(bench.out, side)
    mllib = bench.median(lambda: bench.contestant("mllib_text_product", *paths, bench.out, 2048))
    _check_text_product(bench.out, 2048)
    bench.report("dense 2048², text, net", nets[1], "MLlib", mllib["process"] - bench.start)
    bench.report("dense 2048², text, net", nets[1], "a tenth", nets[0])


def dense_cached(bench: Bench) -> None:
    ours, mllib, numpy = (
        bench.median(lambda name=name: bench.contestant(name, 6144))
        for name in ("mapmath_cached_product", "mllib_cached_product", "numpy_product")
    )
    assert ours["error"] < 1e-12
    bench.report("dense 6144², cached", ours["multiply"], "MLlib", mllib["multiply"])
    bench.report("dense 6144², cached", ours["multiply"], "NumPy", numpy["multiply"])


def _check_sparse_product(out: Path, side: int) -> None:
    cells = pq.read_table(out)
    row, col, value = (cells[name].to_numpy() for name in ("row", "col", "value"))
    a, b, probe = (
        data.sparse_values(side, 0),
        data.sparse_values(side, 1),
        np.random.default_rng(0).random(side),
    )
    np.testing.assert_allclose(
        sp.coo_array((value, (row, col)), a.shape) @ probe, a @ (b @ probe), rtol=1e-12
    )


def sparse(bench: Bench) -> None:
    nets = []
    for side in 50_000, 500_000:
        paths = [data.sparse_cells(bench.work, side, seed) for seed in (0, 1)]
        nets.append(
            bench.median(lambda paths=paths: bench.mapmath("matmul", *paths))["process"]
            - bench.start
        )
        _check_sparse_product(bench.out, side)
    sql = bench.median(lambda: bench.contestant("sql_product", *paths, bench.out))
    _check_sparse_product(bench.out, 500_000)
    bench.report("sparse 500,000², net", nets[1], "Spark SQL", sql["process"] - bench.start)
    bench.report("sparse 500,000², net", nets[1], "a tenth", nets[0])


def examples(bench: Bench) -> None:
    kmeans = bench.median(lambda: bench.mapmath("kmeans", EXAMPLES / "points.tsv", options="-k 3"))
    assert kmeans["sizes"] == [4, 3, 3]
    matmul = bench.median(lambda: bench.mapmath("matmul", EXAMPLES / "M_1_2", EXAMPLES / "N_2_3"))
    assert (bench.out / "part-00000").read_text().split()[1::2] == ["1", "6", "11"]
    bench.report("example kmeans, process", kmeans["process"], "a bare start", bench.start)
    bench.report("example matmul, process", matmul["process"], "a bare start", bench.start)


CASES = {
    case.__name__: case
    for case in (examples, lloyd, defaults, dense_text, dense_cached, sparse, embeddings)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=CASES, default=CASES)
    parser.add_argument(
        "--work", type=Path, default=Path(tempfile.gettempdir(), "mapmath-benchmarks")
    )
    parser.add_argument("--chart", type=Path)
    arguments = parser.parse_args()
    arguments.work.mkdir(exist_ok=True)
    bench = Bench(arguments.work, arguments.runs)
    print(
        "| work | mapmath, s | against | s | ratio | note |\n| --- | --: | --- | --: | --: | --- |"
    )
    for name in arguments.only:
        CASES[name](bench)
    if arguments.chart:
        draw(bench.rows, arguments.chart)
