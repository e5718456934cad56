"""A Python worker's measured peak stays under the plan's figure."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support import EXAMPLES

pytestmark = pytest.mark.cluster


def worker_peak(cluster):
    """The highest peak resident size of any Python process on the executors, in bytes."""
    executors = map(cluster.executor, ("worker-1", "worker-2"))
    pythons = [child for executor in executors for child in executor.children(recursive=True)]
    statuses = (Path(f"/proc/{it.pid}/status").read_text() for it in pythons)
    return max(int(re.search(r"VmHWM:\s*(\d+)", status)[1]) << 10 for status in statuses)


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="needs Linux's /proc")
def test_a_product_larger_than_a_tasks_memory(spark, cluster, matmul, tmp_path):
    """Each operand takes 122 MiB, and a task has 96."""
    side = 4000
    values = np.random.default_rng(0).random(side * side)
    table = pa.table(
        {"row": np.arange(side), "values": pa.FixedSizeListArray.from_arrays(values, side)}
    )
    pq.write_table(table, path := tmp_path / "a", row_group_size=128, use_dictionary=False)
    matmul(EXAMPLES / "M_1_2", EXAMPLES / "N_2_3", "--to parquet")
    idle = worker_peak(cluster)
    plan = matmul(path, path, "--conf spark.mapmath.taskMemory=96m").summary["plan"]
    assert 8 << 20 < worker_peak(cluster) - idle <= plan["peak_task_bytes"]
