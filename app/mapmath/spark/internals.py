"""The calls into PySpark's private API, and into the JVM behind it.

tests/spark/test_internals.py holds each to its contract, on the oldest and the newest PySpark.
docs/architecture.md says what each is for, and what it gains.
"""

from __future__ import annotations

import pickle
import re
import struct
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from pyspark import RDD, SparkContext
    from pyspark.sql import DataFrame, SparkSession

T = TypeVar("T")


# What the cluster offers


def task_slots(sc: SparkContext) -> int:
    """How many tasks the registered executors can run at once."""
    context = sc._jsc.sc()
    return context.maxNumConcurrentTasks(context.resourceProfileManager().defaultResourceProfile())


def executor_ids(sc: SparkContext) -> set[str]:
    """The ids of a cluster's live executors. A local master cannot be asked."""
    return set(sc._jsc.sc().getExecutorIds().mkString(" ").split())


def running_tasks(sc: SparkContext) -> int:
    return sum(it.numRunningTasks() for it in sc._jsc.sc().statusTracker().getExecutorInfos())


def heap_bytes(sc: SparkContext) -> int:
    """The most that the driver's JVM may allocate."""
    return jvm(sc).Runtime.getRuntime().maxMemory()


# Sessions and files


def jvm(sc: SparkContext) -> Any:
    """Py4J's view of the JVM, through which `paths.py` reaches Hadoop's public classes."""
    return sc._jvm


def hadoop_conf(spark: SparkSession) -> Any:
    """A copy of the Hadoop configuration, with the session's own settings in it."""
    return spark._jsparkSession.sessionState().newHadoopConf()


def clone_session(spark: SparkSession) -> SparkSession:
    """A session with the same settings and views. `newSession` would drop both."""
    return type(spark)(spark.sparkContext, spark._jsparkSession.cloneSession())


def rdd_frame(spark: SparkSession, records: RDD[Any], schema: str) -> DataFrame:
    """`createDataFrame`, which would leave a private session as the caller's active one."""
    active = spark.getActiveSession()
    try:
        return spark.createDataFrame(records, schema, verifySchema=False)
    finally:
        if active is not None:
            type(spark)._activeSession = active
            sessions = jvm(spark.sparkContext).org.apache.spark.sql.SparkSession
            sessions.setActiveSession(active._jsparkSession)


def split_bytes(spark: SparkSession) -> int:
    """spark.sql.files.maxPartitionBytes as a number, in whatever unit it was set."""
    return spark._jsparkSession.sessionState().conf().filesMaxPartitionBytes()


def estimated_bytes(frame: DataFrame) -> int:
    """The optimizer's estimate, which is vast where it has none."""
    return int(str(frame._jdf.queryExecution().optimizedPlan().stats().sizeInBytes()))


def repartitions(frame: DataFrame) -> bool:
    """Whether its plan has a `repartition`, or a hint that stands for one."""
    plan = frame._jdf.queryExecution().optimizedPlan().toString()
    return bool(re.search(r"(?m)^[ :+-]*(Repartition \d+, true|RepartitionByExpr|Rebalance)", plan))


def temp_folder(sc: SparkContext) -> Path:
    """A folder on the driver that Spark deletes when the context stops."""
    return Path(sc._temp_dir)


def mllib_kmeans_model(uid: str, centers: Any, measure: str) -> Any:
    """The JVM's side of a pyspark.ml KMeansModel, which has no public constructor."""
    from pyspark import SparkContext
    from pyspark.mllib.common import _py2java
    from pyspark.mllib.linalg import DenseVector

    sc: Any = SparkContext.getOrCreate()
    spark = jvm(sc).org.apache.spark
    vectors = sc._gateway.new_array(spark.mllib.linalg.Vector, len(centers))
    for at, center in enumerate(centers):
        vectors[at] = _py2java(sc, DenseVector(center))
    return spark.ml.clustering.KMeansModel(
        uid, spark.mllib.clustering.KMeansModel(vectors, measure, 0.0, -1)
    )


# Large records


def shuffle_unbuffered(addressed: RDD[tuple[int, T]], partitions: int) -> RDD[T]:
    """`addressed.partitionBy(partitions, int).values()`, with no buffer in Python.

    PySpark's buffer counts records, not bytes, and so can hold a thousand tiles at once.
    """
    from pyspark import RDD
    from pyspark.serializers import CPickleSerializer

    def frames(records: Iterable[tuple[int, T]]) -> Iterator[bytes]:
        for partition, value in records:
            yield struct.pack("!q", partition)
            yield pickle.dumps(value, protocol=5)

    java = jvm(addressed.context)
    framed: Any = addressed.mapPartitions(frames)
    framed._bypass_serializer = True  # the frames are bytes already
    pairs = java.PairwiseRDD(framed._jrdd.rdd()).asJavaPairRDD()
    moved = pairs.partitionBy(java.PythonPartitioner(partitions, id(frames)))
    return RDD(java.PythonRDD.valueOfPair(moved), addressed.context, CPickleSerializer())


def compute_in_jvm(rdd: RDD[Any]) -> None:
    """Run the RDD's stages, without sending its records to Python as `count` would."""
    rdd._jrdd.count()


# Starting and stopping, for the command line alone


def is_running() -> bool:
    """Whether this process already has a SparkContext."""
    from pyspark import SparkContext

    return SparkContext._active_spark_context is not None


def spark_home() -> Path:
    from pyspark.find_spark_home import _find_spark_home

    return Path(_find_spark_home())


def connect(gateway: Any) -> Any:
    """Attach PySpark to a JVM that we launched or, given None, to spark-submit's. Returns it."""
    from pyspark import SparkContext

    SparkContext._ensure_initialized(gateway=gateway)
    return SparkContext._jvm


def jvm_temp_folder(java: Any, parent: str) -> str:
    """A new folder in `parent`, which the JVM deletes as it exits."""
    return java.org.apache.spark.util.Utils.createTempDir(parent, "spark").getPath()


def stop(spark: SparkSession) -> None:
    """`spark.stop()`, without the second that it waits for its accumulator server."""
    sc: Any = spark.sparkContext
    server, sc._accumulatorServer = sc._accumulatorServer, None

    def shut_down() -> None:
        with suppress(Exception):
            server.shutdown()

    with suppress(Exception):  # a signal to spark-submit ends the JVM first
        spark.stop()
    if server:
        server.handle_error = lambda *_: None  # the JVM hangs up on it
        threading.Thread(target=shut_down).start()


def disconnect(gateway: Any) -> None:
    """End a JVM that we launched, and wait until it has cleaned up."""
    from pyspark import SparkContext

    gateway._gateway_client.is_connected = False  # else Py4J's finalizer logs a traceback
    gateway.proc.stdin.close()  # the JVM's cue to exit
    gateway.proc.wait()
    SparkContext._gateway = SparkContext._jvm = None
