"""What a job takes the cluster to offer."""

import json
import os
import subprocess
import sys

import pytest

from mapmath.spark.resources import machine_memory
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
