"""What the cluster offers, and getting this package onto it."""

from __future__ import annotations

import os
import re
import time
import weakref
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from mapmath.runtime.errors import InputError, SetupError

if TYPE_CHECKING:
    from pyspark import RDD, Broadcast, SparkContext
    from pyspark.sql import SparkSession

T = TypeVar("T")

TASK_MEMORY = "spark.mapmath.taskMemory"
_prepared: weakref.WeakSet[SparkContext] = weakref.WeakSet()


@dataclass(frozen=True)
class Resources:
    cores: int
    task_memory: int  # bytes of arrays that one task's Python worker may hold
    driver_memory: int  # bytes that the driver may collect


def is_local(master: str) -> bool:
    return re.fullmatch(r"local(\[.*\])?", master) is not None


def machine_memory() -> int:
    """Bytes of memory, or the container's limit if that is less."""
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    limit = Path("/sys/fs/cgroup/memory.max")
    stated = limit.read_text().strip() if limit.exists() else ""
    return min(physical, int(stated)) if stated.isdigit() else physical


def resources(spark: SparkSession) -> Resources:
    sc = spark.sparkContext
    conf = sc.getConf()
    cores = sc.defaultParallelism
    slots = int(conf.get("spark.executor.cores") or max(1, cores // max(1, len(executors(sc)))))
    heap = _bytes(conf.get("spark.executor.memory", "1g"))
    if stated := spark.conf.get(TASK_MEMORY, None):
        task = _bytes(stated)
    elif is_local(sc.master):
        task = machine_memory() // 3 // cores
    elif python := conf.get("spark.executor.pyspark.memory"):
        task = _bytes(python) // slots // 2  # the rest is for the interpreters
    elif sc.master.startswith(("yarn", "k8s")):  # Python lives in the container's overhead
        overhead = conf.get("spark.executor.memoryOverhead")
        task = (_bytes(overhead) if overhead else max(heap // 10, 384 << 20)) // slots // 2
    else:
        task = heap // slots
    result = _bytes(conf.get("spark.driver.maxResultSize", "1g")) or 1 << 62
    jvm: Any = sc._jvm
    return Resources(cores, task, min(result, jvm.Runtime.getRuntime().maxMemory() // 3))


def executors(sc: SparkContext) -> set[str]:
    """The ids of the live executors; none on a local master."""
    if is_local(sc.master):
        return set()
    return set(sc._jsc.sc().getExecutorIds().mkString(" ").split())


def _bytes(size: str) -> int:
    """A size as Spark writes them: 512m, 2g, or MiB without a unit."""
    found = re.fullmatch(r"(\d+)([kmgt]?)(b?)", size.strip().lower())
    if not found:
        raise InputError(f"{size!r} is not a size. Write it like 512m or 2g.")
    return (
        int(found[1]) << {"": 0 if found[3] else 20, "k": 10, "m": 20, "g": 30, "t": 40}[found[2]]
    )


def prepare(spark: SparkSession) -> None:
    """Ship mapmath to the executors, once for each SparkContext."""
    if type(spark).__module__.startswith("pyspark.sql.connect"):
        raise SetupError(
            "mapmath needs RDDs, which Spark Connect does not have. Use a classic session "
            "(spark-submit, or SparkSession.builder.master(...))."
        )
    sc = spark.sparkContext
    if sc in _prepared:
        return
    installed = sc.parallelize([0], 1).map(lambda _: find_spec("mapmath") is not None)
    if not (is_local(sc.master) and installed.collect()[0]):
        package = Path(__file__).parents[1]
        archive = Path(sc._temp_dir, "mapmath-package.zip")  # Spark removes that folder
        if package.is_dir():  # else it came as a zip, through --py-files
            with zipfile.ZipFile(archive, "w", strict_timestamps=False) as zipped:
                for file in package.rglob("*.py"):
                    zipped.write(file, file.relative_to(package.parent))
            sc.addPyFile(str(archive))
    _prepared.add(sc)


def private_session(spark: SparkSession, settings: dict[str, Any]) -> SparkSession:
    """A copy of the session with other SQL settings, so that the caller's stay as they are."""
    copy = type(spark)(spark.sparkContext, spark._jsparkSession.cloneSession())
    given = spark.sparkContext.getConf()
    for key, value in settings.items():
        if not given.contains(key):
            copy.conf.set(key, str(value))
    return copy


@contextmanager
def broadcast(sc: SparkContext, value: T) -> Iterator[Broadcast[T]]:
    """A global variable for the tasks of one step."""
    variable = sc.broadcast(value)
    try:
        yield variable
    finally:
        with suppress(Exception):  # the JVM may be gone, and then the first error is the news
            variable.destroy()


def persisted(rdd: RDD[T], scope: ExitStack) -> RDD[T]:
    """Cached until the scope ends. After that it is computed from its lineage again."""
    from pyspark import StorageLevel

    def release() -> None:
        with suppress(Exception):
            rdd.unpersist(blocking=True)

    scope.callback(release)
    return rdd.persist(StorageLevel.MEMORY_AND_DISK)


@contextmanager
def own_jobs(sc: SparkContext) -> Iterator[None]:
    """If the block fails, end its tasks, so that none writes on while we tidy up."""
    try:
        yield
    except BaseException:
        with suppress(Exception):
            sc.cancelAllJobs()
            tracker, deadline = sc._jsc.sc().statusTracker(), time.monotonic() + 5
            while time.monotonic() < deadline and any(
                executor.numRunningTasks() for executor in tracker.getExecutorInfos()
            ):
                time.sleep(0.05)
        raise
