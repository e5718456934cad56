"""What a job takes the cluster to offer."""

import json
import os
import subprocess
import sys

import pytest

from mapmath.spark.resources import expected_cores, machine_memory, task_memory
from support import EXAMPLES


def test_too_little_task_memory_is_refused_at_once(matmul):
    done = matmul(["1,1\t2"], ["1,1\t2"], "--conf spark.mapmath.taskMemory=64k", status=2)
    assert "64.0 KiB of memory" in done.stderr


@pytest.mark.slow
def test_memory_is_shared_among_the_cores_whatever_the_parallelism(tmp_path):
    operands, out = [EXAMPLES / "M_1_2", EXAMPLES / "N_2_3"], tmp_path / "out"
    options = ["--master", "local[2]", "--conf", "spark.default.parallelism=200"]
    environment = {key: value for key, value in os.environ.items() if "SPARK" not in key}
    command = [sys.executable, "-m", "mapmath", "matmul", *operands, out, *options]
    subprocess.run(command, env=environment, check=True)
    plan = json.loads((out / "_summary.json").read_text())["plan"]
    assert plan["task_memory"] == machine_memory() // 3 // 2


@pytest.mark.parametrize(
    ("settings", "cores"),
    [
        ({}, 0),
        ({"executor.instances": 10, "executor.cores": 4, "task.cpus": 2}, 20),
        ({"dynamicAllocation.enabled": "true", "dynamicAllocation.maxExecutors": 8}, 8),
        ({"dynamicAllocation.enabled": "true", "cores.max": 12}, 12),
    ],
)
def test_the_cores_that_can_come(settings, cores):
    assert expected_cores({f"spark.{key}": str(it) for key, it in settings.items()}) == cores


@pytest.mark.parametrize(
    ("master", "settings", "mib"),
    [
        ("yarn", {"memory": "10Gi"}, 256),
        ("yarn", {"memory": "10g", "memoryOverheadFactor": "0.5"}, 1280),
        ("yarn", {"memoryOverhead": "2GiB", "memoryOverheadFactor": "0.5"}, 512),
        ("k8s://host", {"memory": "10240"}, 1024),
        ("spark://host", {"memory": "1gb"}, 512),
    ],
)
def test_a_tasks_memory(master, settings, mib):
    conf = {"spark.master": master, **{f"spark.executor.{key}": it for key, it in settings.items()}}
    assert task_memory(conf, slots=2) == mib << 20
