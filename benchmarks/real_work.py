"""The cases of speed.py that time the jobs people really run, mostly on real inputs."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import data
import oracles
import real
from race import OUT, Contestant, mapmath, race, script
from tables import Versus

ONLY_CENTERS = "--no-labels --no-report"
Rows = Iterator[Versus]
peer = functools.partial(script, file="real_contestants.py")


def _top(left: Path, right: Path, more: str = "") -> Contestant:
    columns = "--left-columns id,embedding --right-columns id,embedding"
    return mapmath(
        "matmul", left, right, options=f"{columns} --transpose-right --normalize --top 10 {more}"
    )


def dense_top(work: Path, rounds: int) -> Rows:
    a, b = real.tokens(work, 40_000, 0), real.tokens(work, 40_000, 1)
    own, other, faiss = race(
        work, rounds, own=_top(a, a), other=_top(a, b), faiss=peer("faiss_top", a, b)
    ).values()
    for what, run, right in ("with themselves", own, a), ("with others", other, b):
        oracles.check_top(run["out"], a, right, 10)
        note = f"process {run['process']:.1f}; BLAS {', '.join(faiss['blas'])}"
        yield Versus(
            f"top 10, tokens 40k {what}", run["multiply"], "faiss", faiss["multiply"], note
        )


def sparse_top(work: Path, rounds: int) -> Rows:
    path = real.descriptions(work, "3-grams")
    ours, rust = race(
        work, rounds, ours=_top(path, path), rust=peer("rust_top", path, 0, os.cpu_count())
    ).values()
    oracles.check_top(ours["out"], path, path, 10)
    note = f"process {ours['process']:.1f}"
    yield Versus("top 10, 3-grams", ours["multiply"], "sp-matmul-rs", rust["multiply"], note)
    for threshold in 0, 0.8:
        kernel, rust = race(
            work,
            rounds,
            kernel=peer("kernel_top", path, threshold),
            rust=peer("rust_top", path, threshold, 1),
        ).values()
        what = "the kernel on one core" + (f", threshold {threshold}" if threshold else "")
        yield Versus(
            f"top 10, 3-grams, {what}", kernel["multiply"], "sp-matmul-rs", rust["multiply"]
        )


def tokens(work: Path, rounds: int) -> Rows:
    path = real.tokens(work)
    ours, faiss, flat = race(
        work,
        rounds,
        ours=mapmath("kmeans", path, options=f"-k 1024 {ONLY_CENTERS}"),
        faiss=peer("faiss_kmeans", path, 1024, OUT),
        flat=peer("super_kmeans", path, 1024, 25, OUT),
    ).values()
    for name, run in ("faiss", faiss), ("SuperKMeans", flat):
        note = (
            f"{oracles.excess(data.read_vectors(path), ours, run)}; process {ours['process']:.1f}"
        )
        yield Versus("k-means, tokens, k = 1,024", ours["fit"], name, run["fit"], note)


def few_clusters(work: Path, rounds: int) -> Rows:
    for rows, k in (6000, 10), (40_000, 100):
        path = real.tokens(work, rows)
        (run,) = race(work, rounds, all=peer("warm_fits", path, k)).values()
        for name in "MLlib", "scikit-learn":
            note = f"inertia {run[f'{name} inertia'] / run['ours inertia'] - 1:+.2%}"
            what = f"KMeans.fit, {rows:,} tokens, k = {k}, warm"
            yield Versus(what, run["ours"], name, run[name], note)


def many_clusters(work: Path, rounds: int) -> Rows:
    path = data.embeddings(work, 1_000_000, 128, 32_768)
    ours, flat = race(
        work,
        1,  # many minutes
        ours=mapmath("kmeans", path, options=f"-k 16384 {ONLY_CENTERS}"),
        flat=peer("super_kmeans", path, 16_384, 10, OUT),
    ).values()
    note = f"{oracles.excess(data.read_vectors(path), ours, flat)}; driver {ours['driver']:.0f} MiB"
    yield Versus("k-means, 1M × 128, k = 16,384", ours["fit"], "SuperKMeans", flat["fit"], note)


def words(work: Path, rounds: int) -> Rows:
    path = real.descriptions(work, "words")
    ours, mllib, sklearn = race(
        work,
        rounds,
        ours=mapmath("kmeans", path, options=f"-k 100 {ONLY_CENTERS}"),
        mllib=script("mllib_kmeans", path, 100),
        sklearn=script("sklearn_kmeans", path, 100),
    ).values()
    for name, run in ("MLlib", mllib), ("scikit-learn", sklearn):
        note = (
            f"{oracles.excess(data.read_vectors(path), ours, run)}; process {ours['process']:.1f}"
        )
        yield Versus("k-means, words, k = 100", ours["fit"], name, run["fit"], note)


def transform(work: Path, rounds: int) -> Rows:
    for rows, d, k in (1_000_000, 16, 20), (100_000, 128, 500):
        (run,) = race(work, rounds, both=peer("transform", rows, d, k)).values()
        yield Versus(f"transform, {rows:,} × {d}, k = {k}", run["ours"], "MLlib", run["mllib"])


def _table(rows: int, columns: int, seed: int = 0) -> pd.DataFrame:
    return pd.DataFrame(np.random.default_rng(seed).random((rows, columns))).add_prefix("x")


def reading(work: Path, rounds: int) -> Rows:
    table = _table(500_000, 20)
    tall = data.made(work / "tall.parquet", lambda to: table.to_parquet(to, row_group_size=50_000))
    vectors, gram = race(
        work,
        rounds,
        vectors=peer("reading", real.tokens(work), "vectors", OUT),
        gram=peer("reading", tall, "gram", OUT),
    ).values()
    np.testing.assert_allclose(np.load(gram["out"] / "product.npy"), table.T @ table)
    for what, run in ("reading tokens", vectors), ("XᵀX, 500,000 × 20", gram):
        yield Versus(f"{what}, CPU", run["ours"], "a bare mapInArrow", run["bare"])


def odd_shapes(work: Path, rounds: int) -> Rows:
    def write_files(to: Path) -> None:
        to.mkdir()
        for number in range(3000):
            _table(10, 4, number).to_csv(to / f"{number}.csv", index=False)

    inputs = {
        "3,000 files of ten rows": (data.made(work / "files", write_files), 30_000),
        "Parquet of 200 × 3,000": (
            data.made(work / "wide.parquet", _table(200, 3000).to_parquet),
            200,
        ),
    }
    for what, (path, rows) in inputs.items():
        ours, copy = race(
            work,
            rounds,
            ours=mapmath("kmeans", path, options="-k 2 --no-report"),
            copy=peer("spark_copy", path, OUT),
        ).values()
        assert ours["rows"] == rows
        yield Versus(
            f"k-means, {what}, process", ours["process"], "Spark, copying", copy["process"]
        )


CASES = dense_top, sparse_top, tokens, words, few_clusters, many_clusters
CASES += transform, reading, odd_shapes
