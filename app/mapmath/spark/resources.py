"""What the cluster offers."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from mapmath import limits
from mapmath.errors import InputError, LimitError
from mapmath.spark import internals
from mapmath.spark.scoped import context_settings

if TYPE_CHECKING:
    from pyspark import SparkContext
    from pyspark.sql import SparkSession


TASK_MEMORY = "spark.mapmath.taskMemory"
_MOST_TO_COME = 256  # cores, under dynamic allocation; the size of the data decides beyond that
_CGROUP_LIMITS = (
    Path("/sys/fs/cgroup/memory.max"),
    Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"),
)


@dataclass(frozen=True)
class Resources:
    cores: int
    task_memory: int  # bytes of arrays that one task's Python worker may hold
    driver_memory: int  # bytes that the driver may collect
    encrypted: bool = False  # nothing may lie on an executor's disk in the clear


def is_local(master: str) -> bool:
    return re.fullmatch(r"local(\[.*\])?", master) is not None


def is_encrypted(sc: SparkContext) -> bool:
    return (
        context_settings(sc).get("spark.io.encryption.enabled", "false").strip().lower() == "true"
    )


def machine_memory() -> int:
    """Bytes of memory, or the container's limit if that is less."""
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    stated = (it.read_text().strip() for it in _CGROUP_LIMITS if it.exists())
    return min([physical, *(int(it) for it in stated if it.isdigit())])


def running_cores(sc: SparkContext) -> int:
    """How many tasks can run at once now. `spark.default.parallelism` says nothing of that."""
    return internals.task_slots(sc) or 2  # no executor has registered yet


def core_count(sc: SparkContext) -> int:
    """The same, with the executors that can still come."""
    return max(
        running_cores(sc),
        0 if is_local(str(sc.master)) else expected_cores(context_settings(sc)),
    )


def expected_cores(conf: Mapping[str, str]) -> int:
    """The task slots that a cluster's configuration asks for, or 0 if it does not say."""
    each, a_task = int(conf.get("spark.executor.cores", 1)), int(conf.get("spark.task.cpus", 1))
    cores = int(conf.get("spark.executor.instances", 0)) * each
    if conf.get("spark.dynamicAllocation.enabled", "").strip().lower() == "true":
        most = int(conf.get("spark.dynamicAllocation.maxExecutors", _MOST_TO_COME))
        cores = min(most * each, _MOST_TO_COME)
    return (
        min(cores or 2**31, int(conf["spark.cores.max"])) if "spark.cores.max" in conf else cores
    ) // a_task


def task_memory(conf: Mapping[str, str], slots: int) -> int:
    """The bytes for a task's arrays, on a cluster's executor that runs `slots` tasks at once."""
    heap, master = _bytes(conf.get("spark.executor.memory", "1g")), conf["spark.master"]
    if python := conf.get("spark.executor.pyspark.memory"):
        return _bytes(python) // slots // 2  # the rest is for the interpreters
    if not master.startswith(("yarn", "k8s")):
        return heap // slots
    # Python lives in the container's overhead.
    usual = (
        conf.get("spark.kubernetes.memoryOverheadFactor", 0.4) if master.startswith("k8s") else 0.1
    )
    factor = float(conf.get("spark.executor.memoryOverheadFactor", usual))
    least = _bytes(conf.get("spark.executor.minMemoryOverhead", "384m"))
    stated = conf.get("spark.executor.memoryOverhead")
    return (_bytes(stated) if stated else max(int(heap * factor), least)) // slots // 2


def resources(spark: SparkSession) -> Resources:
    """The cores and memory that a job can count on, from the configuration."""
    sc = spark.sparkContext
    conf, cores = context_settings(sc), core_count(sc)
    if stated := spark.conf.get(TASK_MEMORY, None):
        task = _bytes(stated)
    elif is_local(str(sc.master)):
        task = machine_memory() // 3 // cores
    else:
        slots = internals.task_slots(sc) // max(1, len(executors(sc)))
        slots = slots or int(conf.get("spark.executor.cores", 1)) // int(
            conf.get("spark.task.cpus", 1)
        )
        task = task_memory(conf, max(slots, 1))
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
    """A size as Spark writes them: 512m, 2g, 4Gi, or MiB without a unit."""
    found = re.fullmatch(r"(\d+)(?:([kmgtp])i?)?(b?)", size.strip().lower())
    if not found:
        raise InputError(f"{size!r} is not a size. Write it like 512m or 2g.")
    shifts = {"": 0 if found[3] else 20, "k": 10, "m": 20, "g": 30, "t": 40, "p": 50}
    return int(found[1]) << shifts[found[2] or ""]
