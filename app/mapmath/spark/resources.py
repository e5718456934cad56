"""What the cluster offers."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from mapmath import limits
from mapmath.errors import InputError, LimitError
from mapmath.spark import internals

if TYPE_CHECKING:
    from pyspark import SparkContext
    from pyspark.sql import SparkSession


TASK_MEMORY = "spark.mapmath.taskMemory"


@dataclass(frozen=True)
class Resources:
    cores: int
    task_memory: int  # bytes of arrays that one task's Python worker may hold
    driver_memory: int  # bytes that the driver may collect
    encrypted: bool = False  # nothing may lie on an executor's disk in the clear


def is_local(master: str) -> bool:
    return re.fullmatch(r"local(\[.*\])?", master) is not None


def is_encrypted(sc: SparkContext) -> bool:
    return sc.getConf().get("spark.io.encryption.enabled", "false").strip().lower() == "true"


def machine_memory() -> int:
    """Bytes of memory, or the container's limit if that is less."""
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    limit = Path("/sys/fs/cgroup/memory.max")
    stated = limit.read_text().strip() if limit.exists() else ""
    return min(physical, int(stated)) if stated.isdigit() else physical


def core_count(sc: SparkContext) -> int:
    """How many tasks can run at once. `spark.default.parallelism` says nothing of that."""
    return internals.task_slots(sc) or 2  # no executor has registered yet


def resources(spark: SparkSession) -> Resources:
    """The cores and memory that a job can count on, from the configuration."""
    sc = spark.sparkContext
    conf = sc.getConf()
    cores = core_count(sc)
    slots = int(conf.get("spark.executor.cores") or max(1, cores // max(1, len(executors(sc)))))
    heap = _bytes(conf.get("spark.executor.memory", "1g"))
    if stated := spark.conf.get(TASK_MEMORY, None):
        task = _bytes(stated)
    elif is_local(str(sc.master)):
        task = machine_memory() // 3 // cores
    elif python := conf.get("spark.executor.pyspark.memory"):
        task = _bytes(python) // slots // 2  # the rest is for the interpreters
    elif str(sc.master).startswith(("yarn", "k8s")):  # Python lives in the container's overhead
        overhead = conf.get("spark.executor.memoryOverhead")
        task = (_bytes(overhead) if overhead else max(heap // 10, 384 << 20)) // slots // 2
    else:
        task = heap // slots
    if task < limits.LEAST_TASK_MEMORY:
        raise LimitError(
            f"A task has {limits.in_bytes(task)} of memory, and needs at least "
            f"{limits.in_bytes(limits.LEAST_TASK_MEMORY)}. Raise {TASK_MEMORY}."
        )
    result = _bytes(conf.get("spark.driver.maxResultSize", "1g")) or 1 << 62
    driver = min(result, internals.heap_bytes(sc) // 3)
    return Resources(cores, task, driver, is_encrypted(sc))


def executors(sc: SparkContext) -> set[str]:
    """The ids of the live executors; none on a local master."""
    if is_local(str(sc.master)):
        return set()
    return internals.executor_ids(sc)


def _bytes(size: str) -> int:
    """A size as Spark writes them: 512m, 2g, or MiB without a unit."""
    found = re.fullmatch(r"(\d+)([kmgt]?)(b?)", size.strip().lower())
    if not found:
        raise InputError(f"{size!r} is not a size. Write it like 512m or 2g.")
    shifts = {"": 0 if found[3] else 20, "k": 10, "m": 20, "g": 30, "t": 40}
    return int(found[1]) << shifts[found[2]]
