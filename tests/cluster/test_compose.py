"""Jobs submitted to the Compose file's cluster, whose workers do not have mapmath."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
from compose import SERVICES
from sklearn.cluster import KMeans

from support import EXAMPLES, ROOT, Result, as_cells, blobs, cell_lines, python_with, table

pytestmark = pytest.mark.cluster


def test_only_web_uis_are_published_and_only_on_loopback():
    ports = [port for service in SERVICES.values() for port in service.get("ports", [])]
    assert len(ports) == 3
    assert all(re.fullmatch(r"127\.0\.0\.1:\d+:808[01]", port) for port in ports)
    assert (ROOT / "Dockerfile").read_text().splitlines()[-1] == "USER spark"


def test_the_master_listens_on_no_rest_port(cluster):
    connections = cluster.processes["master"].net_connections()
    listening = {it.laddr.port for it in connections if it.status == psutil.CONN_LISTEN}
    assert listening == {cluster.master_port, cluster.ui_ports["master"]}


def test_the_commands_of_make_cluster_demo(cluster):
    assert subprocess.run(
        [cluster.worker_python, "-c", "import mapmath"], capture_output=True
    ).returncode
    shutil.copytree(EXAMPLES, cluster.data, dirs_exist_ok=True)
    commands = re.findall(r"docker compose run --rm submit (.*)", (ROOT / "Makefile").read_text())
    for command in [*commands, "jobs/predict.py /data/kmeans /data/points.tsv /data/predicted"]:
        done = cluster.submit(command)
        assert done.returncode == 0, done.stdout
        assert not re.search(r"INFO|WARN |ERROR|Traceback", done.stdout)
    np.testing.assert_allclose(Result(cluster.data / "kmeans").centers[0], [0.3, 0.2, 0.4])
    assert Result(cluster.data / "matmul").cells == {(1, 1): 1, (1, 2): 6, (1, 3): 11}
    assert Result(cluster.data / "predicted").summary["sizes"] == [4, 3, 3]


SPECULATION = (
    "speculation=true speculation.interval=50ms speculation.quantile=0.3 speculation.multiplier=1 "
    "speculation.efficiency.enabled=false locality.wait=0"
)


@pytest.mark.parametrize(
    ("flaky", "settings"), [("fail", ""), ("straggle", SPECULATION)], ids=["retries", "speculation"]
)
def test_repeated_tasks_change_no_result_and_no_counter(cluster, write, tmp_path, flaky, settings):
    settings += " python.daemon.module=flaky_daemon"
    variables = {"PYTHONPATH": Path(__file__).parent, "FLAKY": flaky, "FLAKY_LOG": tmp_path / "log"}
    flags = [f"--conf spark.{it}" for it in settings.split()]
    flags += [f"--conf spark.executorEnv.{key}={value}" for key, value in variables.items()]

    def run(job, arguments):
        done = cluster.submit(
            f"{' '.join(flags)} jobs/{job}.py {arguments} {tmp_path / job} --partitions 3"
        )
        assert done.returncode == 0, done.stdout
        return Result(tmp_path / job)

    points = blobs(3000, 4, 2, spread=4)
    data, start = write("points", [*table(points), "oops"]), write("start", table(points[:4]))
    ours = run(
        "kmeans", f"{data} --centers {start} --tol 0 --max-iter 6 --max-bad-rows 1 --no-report"
    )
    oracle = KMeans(4, init=points[:4], n_init=1, tol=0, max_iter=6).fit(points)
    np.testing.assert_allclose(ours.centers, oracle.cluster_centers_, atol=1e-12)
    assert ours.labels[:, 0].tolist() == oracle.labels_.tolist()
    assert (ours.summary["rows"], ours.summary["counters"]["bad_rows"]) == (3000, 1)

    a = np.arange(1, 37).reshape(6, 6)
    matrix = write("a", cell_lines(a))
    product = run("matmul", f"{matrix} {matrix} --strategy cells")
    counters = product.summary["counters"]
    assert (product.cells, product.summary["nonzeros"]) == (as_cells(a @ a), 36)
    assert (counters["map_output_records"], counters["reduce_input_groups"]) == (432, 36)
    assert len((tmp_path / "log").read_text().split()) > 20


def refusal(cluster, python, tmp_path):
    done = cluster.submit(
        f"--conf spark.pyspark.python={python} --conf spark.pyspark.driver.python={sys.executable} "
        f"jobs/matmul.py examples/M_1_2 examples/N_2_3 {tmp_path / 'out'}"
    )
    assert done.returncode == 1
    assert "Traceback" not in done.stdout
    return done.stdout


def test_an_executor_that_lacks_a_library(cluster, tmp_path):
    python = python_with(tmp_path / "python", "numpy", "pyarrow")
    assert "An executor's Python has no scipy" in refusal(cluster, python, tmp_path)


def other_pythons():
    """One of each minor version, from the PATH and from beside our own installation."""
    beside = Path(sys.base_prefix).parent.glob("*/bin/python3.1[0-9]")
    candidates = [
        *beside,
        *filter(None, (shutil.which(f"python3.{minor}") for minor in range(10, 16))),
    ]
    working = [
        it
        for it in map(Path, candidates)
        if not subprocess.run([it, "-V"], capture_output=True).returncode
    ]
    return {it.name: it for it in working if it.name != f"python3.{sys.version_info.minor}"}


def test_an_executor_with_another_python(cluster, tmp_path):
    if not (others := other_pythons()):
        pytest.skip("this machine has one Python")
    for name in {min(others), max(others)}:
        assert "a Python of the driver's version" in refusal(cluster, others[name], tmp_path)
