"""One contestant in a process of its own: `contestants.py NAME ARGUMENT...` prints JSON.

The Spark peers keep their data in the JVM. MLlib uses the system's libblas.so.3, which should be
OpenBLAS.
"""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mapmath.spark.resources import machine_memory

# mapmath's own settings suit few, large records, and would slow the peers down.
PEER_SETTINGS = {
    "spark.driver.memory": f"{machine_memory() >> 21}m",  # half
    "spark.driver.extraJavaOptions": "-XX:+UseParallelGC -XX:+UseTransparentHugePages -Xmn512m",
    "spark.ui.enabled": "false",
    "spark.sql.shuffle.partitions": "16",  # the default, 200, is slower on a few cores
}
KRYO = {
    "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
    "spark.kryoserializer.buffer.max": "1g",
    "spark.kryo.referenceTracking": "false",
}
facts: dict[str, Any] = {}


@contextmanager
def timed(name: str) -> Iterator[None]:
    started = time.perf_counter()
    yield
    facts[name] = time.perf_counter() - started


def session(settings: dict[str, str]) -> Any:
    from pyspark.sql import SparkSession

    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # each task has a core; more threads only contend
    return SparkSession.builder.master("local[*]").config(map=settings).getOrCreate()


def mllib_session(settings: dict[str, str]) -> Any:
    spark = session(PEER_SETTINGS | settings)
    blas = spark.sparkContext._jvm.dev.ludovic.netlib.blas.BLAS.getInstance()
    assert blas.getClass().getSimpleName() == "JNIBLAS", "install libopenblas0"
    return spark


def bare() -> None:
    """Spark's start with its own defaults, and a first Python job."""
    with session({}) as spark:
        spark.sparkContext.parallelize(range(2)).map(lambda x: x).collect()


def mllib_kmeans(path: str, k: str, start: str = "") -> None:
    """With `start`, 30 iterations from random points: the block solver takes no given centres."""
    from pyspark.ml.clustering import KMeans
    from pyspark.ml.feature import VectorAssembler
    from pyspark.ml.linalg import VectorUDT
    from pyspark.sql.types import StructType

    with mllib_session({}) as spark:
        if path.endswith(".parquet"):  # of sparse vectors
            vectors = spark.read.schema(StructType().add("embedding", VectorUDT())).parquet(path)
            frame = vectors.toDF("features")
        else:
            names = [f"x{i}" for i in range(32)]
            table = spark.read.csv(path, ", ".join(f"{name} double" for name in names), sep="\t")
            assembler = VectorAssembler(inputCols=names, outputCol="features")
            frame = assembler.transform(table).select("features")
        frame.cache().count()
        fixed: Any = {"initMode": "random", "maxIter": 30, "tol": 0} if start else {}
        solver = "row" if path.endswith(".parquet") else "block"  # its default, for sparse rows
        with timed("fit"):
            model = KMeans(k=int(k), solver=solver, seed=0, **fixed).fit(frame)
        facts["iterations"] = model.summary.numIter
        facts["centers"] = [center.tolist() for center in model.clusterCenters()]


def sklearn_kmeans(path: str, k: str, start: str = "") -> None:
    import numpy as np
    import pandas as pd
    from sklearn.cluster import KMeans

    from data import read_vectors

    if path.endswith(".parquet"):
        points = read_vectors(path)
    else:
        points = np.ascontiguousarray(pd.read_csv(path, sep="\t", header=None, engine="pyarrow"))
    fixed = {"init": np.loadtxt(start), "n_init": 1, "max_iter": 30, "tol": 0} if start else {}
    with timed("fit"):
        model = KMeans(int(k), random_state=0, **fixed).fit(points)
    facts.update(centers=model.cluster_centers_.tolist(), iterations=model.n_iter_)


def _jvm_helper(spark: Any) -> Any:
    """Builds MLlib's matrices from DataFrames, with no detour through Python."""
    sys.unraisablehook = lambda _: None  # their wrappers outlive the JVM, and complain
    return spark.sparkContext._jvm.org.apache.spark.mllib.api.python.PythonMLLibAPI()


def mllib_text_product(left: str, right: str, out: str, side: str) -> None:
    from pyspark.mllib.linalg.distributed import CoordinateMatrix
    from pyspark.sql import DataFrame

    with mllib_session(KRYO) as spark:
        helper, n = _jvm_helper(spark), int(side)

        def blocks(path: str) -> Any:
            fields = spark.read.text(path).selectExpr("split(replace(value, '\\t', ','), ',') f")
            cells = fields.selectExpr("bigint(f[0]) - 1", "bigint(f[1]) - 1", "double(f[2])")
            entries = CoordinateMatrix(helper.createCoordinateMatrix(cells._jdf, n, n))
            return entries.toBlockMatrix().cache()

        product = blocks(left).multiply(blocks(right)).toCoordinateMatrix()
        entries = helper.getMatrixEntries(product._java_matrix_wrapper._java_model)
        lines = DataFrame(entries, spark).selectExpr("concat(i + 1, ',', j + 1, '\\t', value)")
        lines.write.text(out)


def mllib_cached_product(side: str) -> None:
    """Random rows are made in the JVM: handing the operands over from Python takes minutes."""
    import numpy as np
    from pyspark.ml.functions import array_to_vector
    from pyspark.mllib.linalg.distributed import IndexedRowMatrix
    from pyspark.mllib.util import MLUtils

    with mllib_session(KRYO) as spark:
        helper, n = _jvm_helper(spark), int(side)

        def computed(matrix: Any) -> Any:
            matrix._java_matrix_wrapper._java_model.blocks().count()
            return matrix

        def blocks(seed: int) -> Any:
            values = f"transform(sequence(1, {n}), j -> 1 + xxhash64(id, j, {seed}) / 1e19d) v"
            arrays = spark.range(n, numPartitions=4).selectExpr("id", values)
            vectors = arrays.select("id", array_to_vector("v").alias("v"))
            rows = MLUtils.convertVectorColumnsFromML(vectors)._jdf
            matrix = IndexedRowMatrix(helper.createIndexedRowMatrix(rows, n, n))
            return computed(matrix.toBlockMatrix(n // 2, n // 2).cache())

        def column_sums(matrix: Any) -> np.ndarray:
            rows = matrix.toIndexedRowMatrix().toRowMatrix()
            return n * rows.computeColumnSummaryStatistics().mean()

        a, b = blocks(0), blocks(1)
        with timed("multiply"):
            product = computed(a.multiply(b))
        expected = column_sums(a) @ column_sums(b.transpose())
        np.testing.assert_allclose(column_sums(product).sum(), expected, rtol=1e-12)


def mapmath_cached_product(side: str) -> None:
    from dataclasses import replace

    import numpy as np

    from data import dense_values
    from mapmath.data.matrix import band_count, repartition_by_range
    from mapmath.data.stats import matrix_stats
    from mapmath.io.matrix.arrays import from_array
    from mapmath.matmul.product import Product, ProductOptions
    from mapmath.spark.job import Job
    from mapmath.spark.session import spark_session

    a, b = (dense_values(int(side), seed) for seed in (0, 1))
    u, v = np.random.default_rng(2).random((2, int(side)))
    with spark_session("mapmath") as spark, Job(spark) as job:

        def cached(array: Any) -> Any:
            """As a reader leaves it: in bands of rows, counted, and cut off from the array."""
            matrix = from_array(job, array, base=0)
            bounds = matrix.stats.rows.bounds(band_count(array.nbytes, job.resources))
            tiles = job.persist(repartition_by_range(matrix.tiles, bounds))
            return replace(matrix, tiles=tiles, known=matrix_stats(tiles))

        left, right = cached(a), cached(b)
        with timed("multiply"):
            product = Product(job, left, right, ProductOptions())
            tiles = product.run().tiles
            total = tiles.map(lambda tile: u[tile.rows] @ tile.values @ v[tile.cols]).sum()
    np.testing.assert_allclose(total, (u @ a) @ (b @ v), rtol=1e-12)


def numpy_product(side: str) -> None:
    from data import dense_values

    a, b = (dense_values(int(side), seed) for seed in (0, 1))
    with timed("multiply"):
        a @ b


def sql_product(left: str, right: str, out: str, hinted: str = "") -> None:
    """`hinted` follows mapmath's plan: whole rows of one side, and the other broadcast."""
    with session(PEER_SETTINGS | {"spark.shuffle.compress": "false"}) as spark:
        a, b = spark.read.parquet(left), spark.read.parquet(right)
        if hinted:
            a, b = a.repartition(64, "row"), b.hint("broadcast")
        query = (
            "select a.row, b.col, sum(a.value * b.value) as value "
            "from {a} a join {b} b on a.col = b.row group by a.row, b.col"
        )
        spark.sql(query, a=a, b=b).write.parquet(out, compression="none")  # as mapmath does


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
    print(json.dumps(facts))
