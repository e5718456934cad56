"""mapmath beside its peers: `make benchmark`. Results are checked against an oracle.

python benchmarks/speed.py [--runs 3] [--only CASE ...] [--work FOLDER] [--chart FILE.png]
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import bounded_work
import data
import export_work
import graph_work
import neighbor_work
import oracles
import real_work
from race import OUT, WORK, Run, mapmath, race, script
from real_work import ONLY_CENTERS
from tables import Growth, Versus, draw, markdown

EXAMPLES = Path(__file__).parents[1] / "examples"
BARE = script("bare")
Rows = Iterator[Versus | Growth]


def growth(work: str, tenth: Run, whole: Run) -> Growth:
    return Growth(work, tenth["net"], whole["net"], tenth["driver"], whole["driver"])


def net(work: str, ours: Run, peer: str, theirs: Run) -> Versus:
    whole = f"with the start, {ours['process']:.1f} and {theirs['process']:.1f}"
    return Versus(f"{work}, net", ours["net"], peer, theirs["net"], whole)


def lloyd(work: Path, rounds: int) -> Rows:
    (few, few_start), (path, start) = data.points(work, 200_000), data.points(work, 2_000_000)
    options = f"--max-iter 30 --tol 0 {ONLY_CENTERS} --centers"
    _, tenth, ours, mllib, sklearn = race(
        work,
        rounds,
        bare=BARE,
        tenth=mapmath("kmeans", few, options=f"{options} {few_start}"),
        ours=mapmath("kmeans", path, options=f"{options} {start}"),
        mllib=script("mllib_kmeans", path, 100, start),
        sklearn=script("sklearn_kmeans", path, 100, start),
    ).values()
    np.testing.assert_allclose(oracles.centers(ours), oracles.centers(sklearn), atol=1e-9)
    oracles.inertia(data.blobs(200_000), tenth)
    assert ours["iterations"] == sklearn["iterations"] == mllib["iterations"] == 30
    above = oracles.excess(data.blobs(2_000_000), ours, mllib)
    yield Versus("30 iterations, loop", ours["fit"], "MLlib", mllib["fit"], above)
    yield Versus("30 iterations, loop", ours["fit"], "scikit-learn", sklearn["fit"], "same centres")
    yield Versus("30 iterations, process", ours["process"], "MLlib", mllib["process"])
    yield growth("30 iterations", tenth, ours)


def defaults(work: Path, rounds: int) -> Rows:
    few, path = data.points(work, 200_000)[0], data.points(work, 2_000_000)[0]
    _, tenth, ours, unlabelled, mllib, sklearn = race(
        work,
        rounds,
        bare=BARE,
        tenth=mapmath("kmeans", few, options="-k 100"),
        ours=mapmath("kmeans", path, options="-k 100"),
        unlabelled=mapmath("kmeans", path, options=f"-k 100 {ONLY_CENTERS}"),
        mllib=script("mllib_kmeans", path, 100),
        sklearn=script("sklearn_kmeans", path, 100),
    ).values()
    oracles.check_labels(data.blobs(200_000), tenth)
    oracles.check_labels(points := data.blobs(2_000_000), ours)
    theirs, above = mllib["process"], oracles.excess(points, unlabelled, mllib)
    yield Versus("defaults, process", unlabelled["process"], "MLlib", theirs, above)
    yield Versus("defaults, with labels and report", ours["process"], "MLlib", theirs)
    above = oracles.excess(points, ours, sklearn)
    yield Versus("defaults, seeding + loop", ours["fit"], "scikit-learn", sklearn["fit"], above)
    yield Versus("writing labels and report", ours["write"], "reading the input", ours["read"])
    yield growth("defaults", tenth, ours)


def dense_text(work: Path, rounds: int) -> Rows:
    few, paths = ([data.dense_cells(work, side, seed) for seed in (0, 1)] for side in (648, 2048))
    _, tenth, ours, mllib = race(
        work,
        rounds,
        bare=BARE,
        tenth=mapmath("matmul", *few),
        ours=mapmath("matmul", *paths),
        mllib=script("mllib_text_product", *paths, OUT, 2048),
    ).values()
    for run, side in (tenth, 648), (ours, 2048), (mllib, 2048):
        oracles.check_dense_product(run["out"], side)
    yield net("dense 2048², text", ours, "MLlib", mllib)
    yield growth("dense, text", tenth, ours)


def dense_cached(work: Path, rounds: int) -> Rows:
    tenth, ours, mllib, numpy = race(
        work,
        rounds,
        tenth=script("mapmath_cached_product", 2852),  # of the multiplications
        ours=script("mapmath_cached_product", 6144),
        mllib=script("mllib_cached_product", 6144),
        numpy=script("numpy_product", 6144),
    ).values()
    yield Versus("dense 6144², cached", ours["multiply"], "MLlib", mllib["multiply"])
    yield Versus("dense 6144², cached", ours["multiply"], "NumPy", numpy["multiply"])
    yield Growth("dense, cached", tenth["multiply"], ours["multiply"])


def sparse(work: Path, rounds: int) -> Rows:
    sides = 50_000, 500_000
    few, paths = ([data.sparse_cells(work, side, seed) for seed in (0, 1)] for side in sides)
    _, tenth, ours, sql, hinted = race(
        work,
        rounds,
        bare=BARE,
        tenth=mapmath("matmul", *few),
        ours=mapmath("matmul", *paths),
        sql=script("sql_product", *paths, OUT),
        hinted=script("sql_product", *paths, OUT, "hinted"),
    ).values()
    for run, side in (tenth, 50_000), (ours, 500_000), (sql, 500_000), (hinted, 500_000):
        oracles.check_sparse_product(run["out"], side)
    yield net("sparse 500,000²", ours, "Spark SQL", sql)
    yield net("sparse 500,000²", ours, "Spark SQL, hinted", hinted)
    yield growth("sparse", tenth, ours)


def examples(work: Path, rounds: int) -> Rows:
    bare, kmeans, matmul = race(
        work,
        rounds,
        bare=BARE,
        kmeans=mapmath("kmeans", EXAMPLES / "points.tsv", options="-k 3"),
        matmul=mapmath("matmul", EXAMPLES / "M_1_2", EXAMPLES / "N_2_3"),
    ).values()
    assert kmeans["sizes"] == [4, 3, 3]
    assert (matmul["out"] / "part-00000").read_text().split()[1::2] == ["1", "6", "11"]
    yield Versus("example kmeans, process", kmeans["process"], "a bare start", bare["process"])
    yield Versus("example matmul, process", matmul["process"], "a bare start", bare["process"])


CASES = lloyd, defaults, dense_text, dense_cached, sparse, examples, *real_work.CASES
CASES += *neighbor_work.CASES, *graph_work.CASES, *export_work.CASES, bounded_work.balanced

if __name__ == "__main__":
    cases = {case.__name__: case for case in CASES}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=cases, default=cases)
    parser.add_argument("--work", type=Path, default=WORK)
    parser.add_argument("--chart", type=Path)
    arguments = parser.parse_args()
    arguments.work.mkdir(exist_ok=True)
    rows: list[Versus | Growth] = []
    try:
        for name in arguments.only:
            print(name, file=sys.stderr)
            for row in cases[name](arguments.work, arguments.runs):
                print(row, file=sys.stderr)
                rows.append(row)
    finally:  # an hour's figures outlive a failure or a Ctrl-C
        print(markdown(rows))
    if arguments.chart:
        draw(rows, arguments.chart)
