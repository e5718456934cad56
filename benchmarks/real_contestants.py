"""The contestants of real_work.py: `real_contestants.py NAME ARGUMENT...` prints JSON."""

from __future__ import annotations

import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from contestants import facts, mllib_session, timed

ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1"}


def _note_blas() -> None:
    from threadpoolctl import threadpool_info

    facts["blas"] = sorted({it["architecture"] for it in threadpool_info() if "architecture" in it})


def import_faiss() -> Any:
    """Its wheel's OpenBLAS does not know newer processors, and would take its slowest kernel."""
    if "avx512f" in Path("/proc/cpuinfo").read_text():
        os.environ["OPENBLAS_CORETYPE"] = "SkylakeX"
    import faiss

    _note_blas()
    return faiss


def _save_centers(out: str, centers: Any) -> None:
    import numpy as np

    np.save(path := f"{out}.npy", centers)
    facts["centers"] = path


def faiss_kmeans(path: str, k: str, out: str) -> None:
    faiss = import_faiss()
    from data import read_vectors

    points = read_vectors(path)
    with timed("fit"):
        (model := faiss.Kmeans(points.shape[1], int(k), seed=0)).train(points)
    _save_centers(out, model.centroids)


def super_kmeans(path: str, k: str, iterations: str, out: str) -> None:
    """Flat, on all the rows."""
    from superkmeans import SuperKMeans

    from data import read_vectors

    points = read_vectors(path).copy()
    options = {"hierarchical": False, "iters": int(iterations), "sampling_fraction": 1.0}
    with timed("fit"):
        centers = SuperKMeans(int(k), points.shape[1], **options).train(points)
    _note_blas()
    _save_centers(out, centers)


def faiss_top(left: str, right: str) -> None:
    faiss = import_faiss()
    from data import read_vectors

    a, b = (read_vectors(path).copy() for path in (left, right))
    with timed("multiply"):
        faiss.normalize_L2(a)
        faiss.normalize_L2(b)
        faiss.knn(a, b, 10, faiss.METRIC_INNER_PRODUCT)


def rust_top(path: str, threshold: str, threads: str) -> None:
    import scipy.sparse as sp
    from sp_matmul_rs import sp_matmul_topn

    from data import read_vectors

    a = sp.csr_matrix(read_vectors(path), dtype="float32")
    b, count = a.T.tocsr(), int(threads) if int(threads) > 1 else None
    with timed("multiply"):
        sp_matmul_topn(a, b, 10, float(threshold) or None, sort=True, n_threads=count)


def kernel_top(path: str, threshold: str) -> None:
    """mapmath's kernel with no Spark, its index included."""
    os.environ.update(ONE_THREAD)
    from data import read_vectors
    from mapmath.data.tile import Tile
    from mapmath.kernels.pruned_product import PrunedProduct
    from mapmath.kernels.pruning import Pruning

    pruning = Pruning(False, float(threshold) or None, 10, rounding=1e-12, cosines=True)
    kernel, rows = PrunedProduct(pruning, True, 32 << 20), read_vectors(path)
    for tile in (
        Tile.from_array(rows[:100], 0, 0),
        Tile.from_array(rows, 0, 0),
    ):  # the first loads it
        right = kernel.prepare(tile.T)
        with timed("multiply"):
            for (strip,) in kernel.multiply(tile, right):
                pruning(strip)


def _warm(name: str, action: Callable[[], object], clock: Callable[[], float]) -> None:
    """The median of three runs after a first."""
    seconds = []
    for _ in range(4):
        started = clock()
        action()
        seconds.append(clock() - started)
    facts[name] = statistics.median(seconds[1:])


def transform(rows: str, d: str, k: str) -> None:
    """Both libraries on one cached DataFrame, in MLlib's session."""
    import numpy as np
    from pyspark.ml import clustering
    from pyspark.ml.functions import array_to_vector

    import mapmath

    with mllib_session({}) as spark:
        values = f"transform(sequence(1, {d}), j -> xxhash64(id, j) / 1e19d) as v"
        arrays = spark.range(int(rows), numPartitions=os.cpu_count()).selectExpr(values)
        frame = arrays.select(array_to_vector("v").alias("features")).cache()
        theirs = clustering.KMeans(k=int(k), maxIter=1).fit(frame.limit(2000))
        centers = np.array(theirs.clusterCenters())
        ours = mapmath.KMeans(initialCenters=centers, maxIter=0).fit(frame.limit(2000))
        totals = set()
        for name, model in ("mllib", theirs), ("ours", ours):

            def total(model: Any = model) -> None:
                totals.add(model.transform(frame).groupBy().sum("prediction").first()[0])

            _warm(name, total, time.perf_counter)
        assert len(totals) == 1


def warm_fits(path: str, k: str) -> None:
    """From a cached DataFrame, or from an array, after a small fit."""
    from pyspark.ml import clustering
    from pyspark.ml.functions import array_to_vector
    from sklearn import cluster

    import mapmath
    from data import read_vectors

    points = read_vectors(path)
    with timed("scikit-learn"):
        facts["scikit-learn inertia"] = cluster.KMeans(int(k), random_state=0).fit(points).inertia_
    with mllib_session({}) as spark:
        vectors = spark.read.parquet(path).select(array_to_vector("embedding").alias("features"))
        (frame := vectors.repartition(os.cpu_count()).cache()).count()
        for name, kmeans in (
            ("MLlib", clustering.KMeans(solver="block")),
            ("ours", mapmath.KMeans()),
        ):
            kmeans.setK(int(k)).setSeed(0).fit(frame.sample(0.05))
            with timed(name):
                facts[f"{name} inertia"] = kmeans.fit(frame).summary.trainingCost


def _cpu_seconds() -> float:
    import psutil

    me = psutil.Process()
    return sum(sum(it.cpu_times()[:4]) for it in [me, *me.children(recursive=True)])


def reading(path: str, what: str, out: str) -> None:
    """CPU seconds of mapmath, and of a mapInArrow that drops its batches, in one warm session."""
    from mapmath.io.matrix.operand import OperandOptions
    from mapmath.pipelines.common import Files
    from mapmath.pipelines.matmul import MatmulCommand, OperandArgument, explain_matmul, run_matmul
    from mapmath.progress import Progress
    from mapmath.spark.session import spark_session

    def drop(batches: Any) -> Any:
        yield from (batch for batch in batches if False)

    options = OperandOptions(columns=("id", "embedding") if what == "vectors" else ())
    sides = OperandArgument(path, options, transpose=True), OperandArgument(path, options)
    command = MatmulCommand(*sides, Files(out, overwrite=True), to="npy")
    run = explain_matmul if what == "vectors" else run_matmul
    with spark_session("mapmath") as spark:
        _warm(
            "bare",
            lambda: spark.read.parquet(path).mapInArrow(drop, "x int").collect(),
            _cpu_seconds,
        )
        _warm("ours", lambda: run(spark, command, Progress()), _cpu_seconds)


def spark_copy(path: str, out: str) -> None:
    from contestants import PEER_SETTINGS, session

    with session(PEER_SETTINGS) as spark:
        if path.endswith(".parquet"):
            spark.read.parquet(path).write.parquet(out)
        else:
            spark.read.csv(path, header=True, inferSchema=True).write.csv(out, header=True)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
    print(json.dumps(facts))
