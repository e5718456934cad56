"""Executors and their files go missing while a job runs."""

import threading
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse as sp
from compose import wait_for
from scipy.spatial import KDTree

from mapmath.io.options import ReadOptions
from mapmath.io.points.read import PointSource, read_points
from mapmath.io.table.features import FeatureChoice, choose_features
from mapmath.io.table.frame import FrameTable
from mapmath.kmeans.settings import Settings
from mapmath.pipelines.common import Files
from mapmath.pipelines.kmeans import KMeansCommand, run_kmeans
from mapmath.progress import Progress
from mapmath.spark.job import Job
from mapmath.spark.resources import executors
from support import table

pytestmark = pytest.mark.cluster
WORKERS = "worker-1", "worker-2"


class At(Progress):
    """Calls a function after the iteration of that number."""

    def __init__(self, actions):
        super().__init__()
        self.actions = actions

    def advance(self, message, done):
        self.actions.pop(int(message.split()[1].rstrip(":")), lambda: None)()


@pytest.fixture(scope="module")
def lloyd(spark, tmp_path_factory):
    """300 iterations, which points along a line need if all centres start at one end."""
    home = tmp_path_factory.mktemp("lloyd")
    points = np.random.default_rng(0).random((60_000, 2)) * [1, 1e-3]
    (home / "points").write_text("\n".join(table(points)))
    (home / "start").write_text("\n".join(table(points[:60] / 100)))

    def run(actions):
        files = Files(str(home / "out"), overwrite=True, read=ReadOptions(partitions=4))
        job = KMeansCommand(
            str(home / "points"),
            files,
            Settings(range(0), tol=0),
            str(home / "start"),
            report=False,
        )
        summary = run_kmeans(spark, job, At(actions))
        assert not actions
        return summary

    return run


@pytest.fixture(scope="module")
def undisturbed(lloyd):
    return lloyd({})


def assert_same(summary, undisturbed):
    np.testing.assert_allclose(summary["centers"], undisturbed["centers"], rtol=1e-12)
    assert all(summary[key] == undisturbed[key] for key in ("sizes", "counters", "iterations"))


def test_300_iterations_leak_nothing(spark, cluster, lloyd, undisturbed):
    readings = []

    def read():
        pythons = [p for w in WORKERS for p in cluster.executor(w).children(recursive=True)]
        readings.append(
            {
                "files": sum(len(cluster.blocks(worker)) for worker in WORKERS),
                "broadcasts": len(list(Path(spark.sparkContext._temp_dir).iterdir())),
                "cached": len(spark.sparkContext._jsc.getPersistentRDDs()),
                "descriptors": max(python.num_fds() for python in pythons),
                "memory": max(python.memory_info().rss for python in pythons),
            }
        )

    assert_same(lloyd({30: read, 300: read}), undisturbed)
    early, late = readings
    assert late.pop("memory") < early.pop("memory") + 10e6
    assert late == early
    assert not any(map(cluster.blocks, WORKERS))


def test_a_deleted_file_is_read_again(cluster, lloyd, undisturbed):
    def delete():
        for file in cluster.blocks("worker-1")[:2]:
            file.unlink()

    assert_same(lloyd({5: delete}), undisturbed)


def test_an_executor_is_killed_and_its_successor_gets_a_share(spark, cluster, lloyd, undisturbed):
    before, shares = executors(spark.sparkContext), []
    actions = {
        5: lambda: cluster.executor("worker-2").kill(),
        7: lambda: wait_for(lambda: executors(spark.sparkContext) - before),
        300: lambda: shares.extend(len(cluster.blocks(worker)) for worker in WORKERS),
    }
    assert_same(lloyd(actions), undisturbed)
    assert all(shares)


def test_an_executor_is_killed_during_a_search(spark, cluster, mapmath, tmp_path):
    """Neither side fits a task, and the workers compile the kernel from the shipped zip."""
    x = np.random.default_rng(0).random((120_000, 8))
    np.save(path := tmp_path / "x.npy", x)
    wait_for(lambda: len(executors(spark.sparkContext)) == 2)
    before, out = executors(spark.sparkContext), tmp_path / "out"

    def kill():  # once the last job has begun
        wait_for(lambda: any(out.glob("_mapmath/*/*/_temporary")))
        time.sleep(3)
        cluster.executor("worker-2").kill()

    (killer := threading.Thread(target=kill)).start()
    options = "-n 2 --metric euclidean --conf spark.mapmath.taskMemory=48m"
    done = mapmath("nearest", path, options=options, out=out)
    killer.join()
    assert before - executors(spark.sparkContext)
    assert (done.summary["plan"]["strategy"], done.summary["pairs"]) == ("grid", 240_000)
    found = pq.read_table(out)["neighbor"].to_numpy().reshape(-1, 2) - 1
    assert np.array_equal(found, KDTree(x).query(x, 3)[1][:, 1:])


def test_an_executor_is_killed_during_a_products_shuffle(spark, cluster, matmul, tmp_path):
    a = sp.random_array((100_000, 100_000), density=1e-4, rng=0).ceil().astype(np.int64)
    pq.write_table(
        pa.table({"row": a.row, "col": a.col, "value": a.data}),
        path := tmp_path / "a",
        row_group_size=10**5,
    )
    before, out = executors(spark.sparkContext), tmp_path / "out"

    def kill():  # once tasks are writing, and so reading the shuffle
        wait_for(lambda: any(out.glob("_mapmath/*/*/_temporary/0/_temporary")))
        cluster.executor("worker-1").kill()

    (killer := threading.Thread(target=kill)).start()
    done = matmul(path, path, "--strategy grid", out=out)
    killer.join()
    assert before - executors(spark.sparkContext)
    cells = pq.read_table(out).to_pandas()
    assert len(cells) == done.summary["nonzeros"] == (a @ a).nnz
    assert not (sp.coo_array((cells.value, (cells.row, cells.col)), a.shape) - a @ a).nnz
    assert done.summary["counters"]["map_input_records"] == a.nnz


def test_more_data_than_the_executors_have_memory(spark, kmeans, matmul, tmp_path):
    """1.3 GB of points, on two executors of 0.5 GB."""
    columns = [f"double(id % 2 * 100 + {i}) as x{i}" for i in range(40)]
    spark.range(4_000_000, numPartitions=4).selectExpr(*columns).write.parquet(
        str(path := tmp_path / "big")
    )
    done = kmeans(path, "-k 2 --no-labels")
    assert (done.summary["sizes"], done.summary["inertia"]) == ([2_000_000] * 2, 0)
    gram = np.load(matmul(path, path, "--transpose-left --to npy").out / "product.npy")
    assert gram.tolist() == (2_000_000 * done.centers.T @ done.centers).tolist()


def test_a_busy_executors_files_are_deleted_once_it_is_free(spark, cluster, tmp_path):
    started, released = tmp_path / "started", tmp_path / "released"

    def occupy(_):
        started.touch()
        while not released.exists():
            time.sleep(0.05)

    def left():
        return [file for worker in WORKERS for file in cluster.blocks(worker)]

    other = threading.Thread(target=spark.sparkContext.parallelize([0], 1).foreach, args=[occupy])
    table = FrameTable(spark.range(400_000, numPartitions=8).toDF("x"))
    try:
        with Job(spark) as job:
            read_points(job, PointSource(table, choose_features(table, FeatureChoice())))
            other.start()
            wait_for(started.exists)
        assert left()
    finally:
        released.touch()
    other.join()
    wait_for(lambda: not left())
