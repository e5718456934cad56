"""One contestant in a process of its own: `contestants.py NAME ARGUMENT...` prints JSON.

The Spark peers get mapmath's session, with the same memory and sockets, and keep their data in
the JVM. MLlib uses the system's libblas.so.3, which should be OpenBLAS.
"""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from mapmath.runtime.session import spark_session

SHUFFLE = {"spark.sql.shuffle.partitions": "16"}  # the default, 200, is slower on a few cores
facts: dict[str, Any] = {}


@contextmanager
def timed(name: str) -> Iterator[None]:
    started = time.perf_counter()
    yield
    facts[name] = time.perf_counter() - started


def bare() -> None:
    """Spark's start with its own defaults, and a first Python job."""
    from pyspark.sql import SparkSession

    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    with SparkSession.builder.master("local[*]").getOrCreate() as spark:
        spark.sparkContext.parallelize(range(2)).map(lambda x: x).collect()


def mllib_kmeans(path: str, k: str, start: str = "") -> None:
    """With `start`, 30 iterations from random points: the block solver takes no given centres."""
    from pyspark.ml.clustering import KMeans
    from pyspark.ml.feature import VectorAssembler
    from pyspark.ml.functions import array_to_vector

    with spark_session("mllib") as spark:
        if path.endswith(".parquet"):
            frame = spark.read.parquet(path).select(array_to_vector("embedding").alias("features"))
        else:
            names = [f"x{i}" for i in range(32)]
            frame = spark.read.csv(path, ", ".join(f"{name} double" for name in names), sep="\t")
            frame = (
                VectorAssembler(inputCols=names, outputCol="features")
                .transform(frame)
                .select("features")
            )
        frame.cache().count()
        fixed: Any = {"initMode": "random", "maxIter": 30, "tol": 0} if start else {}
        with timed("fit"):
            model = KMeans(k=int(k), solver="block", seed=0, **fixed).fit(frame)
        jvm: Any = spark.sparkContext._jvm
        facts["blas"] = jvm.dev.ludovic.netlib.blas.BLAS.getInstance().getClass().getSimpleName()
        facts["iterations"] = model.summary.numIter
        facts["centers"] = [center.tolist() for center in model.clusterCenters()]


def sklearn_kmeans(path: str, k: str, start: str = "") -> None:
    import numpy as np
    import pandas as pd
    from sklearn.cluster import KMeans

    points = np.ascontiguousarray(pd.read_csv(path, sep="\t", header=None, engine="pyarrow"))
    fixed = {"init": np.loadtxt(start), "n_init": 1, "max_iter": 30, "tol": 0} if start else {}
    with timed("fit"):
        model = KMeans(int(k), random_state=0, **fixed).fit(points)
    facts.update(centers=model.cluster_centers_.tolist(), iterations=model.n_iter_)


def faiss_kmeans(path: str, k: str) -> None:
    import faiss
    import pyarrow.parquet as pq

    column = pq.read_table(path)["embedding"].combine_chunks()
    points = column.flatten().to_numpy().reshape(len(column), -1)
    with timed("fit"):
        (model := faiss.Kmeans(points.shape[1], int(k), seed=0)).train(points)
    facts["centers"] = model.centroids.tolist()


def mllib_text_product(left: str, right: str, out: str, side: str) -> None:
    from pyspark.mllib.linalg.distributed import CoordinateMatrix
    from pyspark.sql import DataFrame
    from pyspark.sql import functions as F

    with spark_session("mllib") as spark:
        jvm: Any = spark.sparkContext._jvm
        helper = jvm.org.apache.spark.mllib.api.python.PythonMLLibAPI()

        def blocks(path: str) -> Any:
            fields = spark.read.text(path).select(
                F.split(F.translate("value", ",", "\t"), "\t").alias("f")
            )
            cells = fields.selectExpr("bigint(f[0]) - 1", "bigint(f[1]) - 1", "double(f[2])")
            return CoordinateMatrix(
                helper.createCoordinateMatrix(cells._jdf, int(side), int(side))
            ).toBlockMatrix()

        product = blocks(left).multiply(blocks(right)).toCoordinateMatrix()
        entries = helper.getMatrixEntries(product._java_matrix_wrapper._java_model)
        lines = DataFrame(entries, spark).selectExpr("concat(i + 1, ',', j + 1, '\\t', value)")
        lines.write.text(out)


def mllib_cached_product(side: str) -> None:
    """Random rows are made in the JVM: handing the operands over from Python takes minutes."""
    from pyspark.mllib.linalg.distributed import IndexedRowMatrix

    with spark_session("mllib") as spark:
        jvm: Any = spark.sparkContext._jvm
        helper, n = jvm.org.apache.spark.mllib.api.python.PythonMLLibAPI(), int(side)

        def blocks(seed: int) -> Any:
            from pyspark.ml.functions import array_to_vector
            from pyspark.mllib.util import MLUtils

            values = f"transform(sequence(1, {n}), j -> xxhash64(id, j, {seed}) / 1e19d) as v"
            rows = (
                spark.range(n, numPartitions=4)
                .selectExpr("id", values)
                .select("id", array_to_vector("v").alias("v"))
            )
            rows = MLUtils.convertVectorColumnsFromML(rows)
            matrix = IndexedRowMatrix(helper.createIndexedRowMatrix(rows._jdf, n, n)).toBlockMatrix(
                n // 2, n // 2
            )
            matrix.cache()._java_matrix_wrapper._java_model.blocks().count()
            return matrix

        a, b = blocks(0), blocks(1)
        with timed("multiply"):
            a.multiply(b)._java_matrix_wrapper._java_model.blocks().count()


def mapmath_cached_product(side: str) -> None:
    from dataclasses import replace

    from data import dense_values
    from mapmath.formats.rows import from_array
    from mapmath.matmul.product import Options, Product
    from mapmath.runtime.cluster import resources
    from mapmath.runtime.counters import Counters
    from mapmath.runtime.scoped import persisted

    arrays = [dense_values(int(side), seed) for seed in (0, 1)]
    with spark_session("mapmath") as spark, ExitStack() as scope:
        operands = [from_array(spark, array, base=0) for array in arrays]
        operands = [
            replace(it, tiles=persisted(it.tiles.map(lambda t: t), scope)) for it in operands
        ]
        operands = [replace(it, known=it.census) for it in operands]
        with timed("multiply"):
            product = Product(*operands, Options(), resources(spark))
            tiles = product.run(Counters(spark.sparkContext), scope).tiles
            total = tiles.map(lambda tile: float(tile.values.sum())).sum()
    facts["error"] = abs(total / (arrays[0].sum(axis=0) @ arrays[1].sum(axis=1)) - 1)


def numpy_product(side: str) -> None:
    from data import dense_values

    a, b = (dense_values(int(side), seed) for seed in (0, 1))
    with timed("multiply"):
        a @ b


def sql_product(left: str, right: str, out: str) -> None:
    with spark_session("sql", conf=SHUFFLE) as spark:
        query = (
            "select a.row, b.col, sum(a.value * b.value) as value "
            "from {a} a join {b} b on a.col = b.row group by a.row, b.col"
        )
        spark.sql(query, a=spark.read.parquet(left), b=spark.read.parquet(right)).write.parquet(out)


if __name__ == "__main__":
    if sys.argv[1].startswith("mllib"):  # each task has a core; more threads only contend
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
        sys.unraisablehook = lambda _: None  # its wrappers outlive the JVM, and complain
    globals()[sys.argv[1]](*sys.argv[2:])
    print(json.dumps(facts))
