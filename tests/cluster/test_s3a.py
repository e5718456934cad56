"""Every job with its input and OUTPUT on an object store."""

import io
import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from store import BUCKET, Store, s3a_jars

from support import Result, as_cells, blobs, cell_lines, table

pytestmark = pytest.mark.cluster


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = Store(s3a_jars(tmp_path_factory.mktemp("jars")))
    yield store
    store.stop()


@pytest.fixture
def job(cluster, store, write, tmp_path):
    """Submit a job whose OUTPUT is a folder of the bucket, and fetch that folder."""

    def run(name, arguments, out, denied=None):
        store.copies, store.denied = [], denied
        script = f"jobs/{name}.py {arguments.replace('OUTPUT', f's3a://{BUCKET}/{out}')}"
        done = cluster.submit(f"{store.flags} {script}")
        assert done.returncode == (1 if denied else 0), done.stdout
        assert "Traceback" not in done.stdout
        for file, content in store.files(out).items():
            write(f"{out}/{file}", content)
        return Result(tmp_path / out, done.stdout)

    return run


def test_kmeans_resumes_and_its_model_predicts(store, job):
    points = blobs(3000, 4, 2, spread=4)
    data, start = store.put("points", table(points)), store.put("start", table(points[:4]))
    fit = f"{data} OUTPUT --centers {start} --tol 0 --max-iter 6 --partitions 3"
    job("kmeans", fit, "model", denied="/_temporary/")
    (checkpoint,) = store.files("model")
    assert checkpoint.startswith("_mapmath/checkpoints/")

    ours = job("kmeans", fit, "model")
    oracle = KMeans(4, init=points[:4], n_init=1, tol=0, max_iter=6).fit(points)
    assert "Iteration 1:" not in ours.stdout
    np.testing.assert_allclose(ours.centers, oracle.cluster_centers_, atol=1e-12)
    assert ours.labels[:, 0].tolist() == oracle.labels_.tolist()
    assert set(store.files("model")) == set(ours.summary["files"])

    predicted = job("predict", f"s3a://{BUCKET}/model {data} OUTPUT --no-report", "predicted")
    assert predicted.lines("labels") == ours.lines("labels")


def test_an_overwrite_copies_each_part_once_and_a_failed_one_loses_nothing(store, job):
    a = np.random.default_rng(0).integers(1, 9, (200, 200))
    matrix = store.put("a", cell_lines(a))
    square = f"{matrix} {matrix} OUTPUT --strategy grid --overwrite"
    assert job("matmul", square, "product").cells == as_cells(a @ a)
    earlier = store.files("product")
    committed = Counter(key for key in store.copies if "/_mapmath/" not in key)
    assert committed == {f"product/{name}": 1 for name in earlier}
    parts = [name for name in earlier if name.startswith("part-")]
    assert len(store.copies) - len(committed) == len(parts) > 1  # each task's own commit

    job("matmul", f"{square} --to parquet", "product", denied=r"^product/part-.*parquet")
    assert store.files("product") == earlier

    job("matmul", f"{square} --to parquet", "product")
    files = store.files("product")
    assert set(files) == set(json.loads(files["_summary.json"])["files"])
    assert not set(files) & set(parts)

    cube = job("matmul", f"s3a://{BUCKET}/product {matrix} OUTPUT --to cells", "cube")
    assert cube.cells == as_cells(a @ a @ a)


def test_nearest_and_dedup(store, job):
    rows = store.put("rows/part-0.csv", ["id,x,y", "1,1,0", "2,0,1", "3,2,0.1", "4,0.5,3"])
    nearest = job("nearest", f"{rows} OUTPUT -n 1", "nearest")
    found = pd.read_csv(io.StringIO("\n".join(nearest.lines())))
    assert dict(zip(found["key"], found["neighbor"], strict=True)) == {1: 3, 2: 4, 3: 1, 4: 2}
    dedup = job("dedup", f"s3a://{BUCKET}/rows OUTPUT --threshold 0.99 --drop", "dedup")
    assert dedup.lines("kept") == ["id,x,y", "1,1,0", "2,0,1", "4,0.5,3"]
