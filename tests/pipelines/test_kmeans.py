"""The options of kmeans, predict, and resuming."""

import json
import shutil

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse as sp
from chispa import assert_df_equality
from pyspark.ml.linalg import Vectors
from sklearn.cluster import KMeans
from sklearn.datasets import load_svmlight_file
from sklearn.metrics import pairwise_distances

from mapmath.kmeans.settings import Settings
from mapmath.pipelines.common import Files
from mapmath.pipelines.kmeans import KMeansCommand, run_kmeans
from mapmath.progress import Progress
from support import ROOT, blobs, squared_distances, table

PEOPLE = [
    "user_id,name,age,citric acid,w",
    '1,"Ann, A",20,1,1',
    "2,Bob,22,1,3",
    "3,Cy,60,5,1",
    "4,Di,62,5,1",
]


def test_columns_ignore_weight_and_keep(kmeans):
    done = kmeans(PEOPLE, "-k 2 --weight w --ignore 4 --keep name,1")
    assert done.summary["features"] == ["age"]
    assert done.centers.ravel().tolist() == [21.5, 61]
    assert done.summary["inertia"] == 5
    assert done.lines("labels")[:2] == ["name,user_id,cluster,distance", '"Ann, A",1,0,1.5']
    assert kmeans(PEOPLE, "-k 2 --no-labels").summary["features"] == ["age", "citric acid", "w"]
    chosen = kmeans(PEOPLE, "-k 2 --no-labels --columns w,user_id")
    assert chosen.summary["features"] == ["w", "user_id"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-k 2 --columns height", "no column 'height'"),
        ("-k 2 --columns name", "'Ann, A' in column 'name' is not a number"),
        ("-k 0", "-k takes"),
        ("-k 5..2", "-k takes"),
        ("", "-k"),
        ("-k 2 --max-bad-rows lots", "--max-bad-rows takes"),
        ("-k 9000000", "their product may be"),
    ],
)
def test_wrong_options_are_explained(kmeans, options, message):
    assert message in kmeans(PEOPLE, options, status=2).stderr


def test_a_negative_weight_is_a_bad_row(kmeans):
    done = kmeans(["x,w", "1,1", "2,-1"], "-k 1 --weight w", status=2)
    assert "line 3: its weight -1" in done.stderr


def test_standardize_writes_centres_in_the_datas_units(kmeans, write):
    points = np.column_stack([blobs(400, 3, 2) * [1, 1000], np.full(400, 0.1)])
    scale = np.append(points[:, :2].std(axis=0), 1)
    start = write("centers", table(points[:3]))
    done = kmeans(table(points), f"--centers {start} --standardize --tol 0")
    oracle = KMeans(3, init=points[:3] / scale, n_init=1, tol=0).fit(points / scale)
    np.testing.assert_allclose(done.centers, oracle.cluster_centers_ * scale, rtol=1e-9)
    assert done.summary["inertia"] == pytest.approx(oracle.inertia_)


def test_cosine_clusters_directions(kmeans):
    rows = ["1 0", "100 10", "0 0", "0 3", "5 50"]
    assert "line 3: it is a zero vector" in kmeans(rows, "-k 2 --metric cosine", status=2).stderr
    done = kmeans(rows, "-k 2 --metric cosine --max-bad-rows 1")
    half = np.arctan(0.1) / 2
    np.testing.assert_allclose(
        done.centers, [[np.sin(half), np.cos(half)], [np.cos(half), np.sin(half)]]
    )
    np.testing.assert_allclose(done.labels, [[c, 1 - np.cos(half)] for c in (1, 1, 0, 0)])
    assert done.summary["inertia"] == pytest.approx(4 * (1 - np.cos(half)))


def test_sample_fits_some_and_measures_all(kmeans, write):
    points = blobs(5000, 3, 2, seed=1)
    path = write("all.tsv", table(points))
    one, seven = (kmeans(path, f"-k 3 --sample 300 --partitions {n}") for n in (1, 7))
    np.testing.assert_allclose(one.centers, seven.centers, rtol=1e-12)
    assert len(one.labels) == sum(one.summary["sizes"]) == 5000
    assert one.summary["history"][0] < 0.1 * one.summary["inertia"]
    assert one.summary["inertia"] == pytest.approx(
        squared_distances(points, one.centers).min(axis=1).sum()
    )


def test_predict_matches_columns_by_name_and_shows_drift(kmeans, mapmath, write):
    model = kmeans(["a,b", "0,0", "0,0", "100,2", "100,2"], "-k 2 --standardize --columns a,b")
    done = mapmath("predict", model.out, write("new.csv", ["b;note;a", "2;x;150"]))
    assert done.lines("labels") == ["b;note;a;cluster;distance", "2;x;150;1;1"]
    assert [done.summary[key] for key in ("rows", "sizes", "inertia")] == [1, [0, 1], 1]
    lacking = mapmath("predict", model.out, write("less.csv", ["a,c", "1,2"]), status=2)
    assert "no column 'b'" in lacking.stderr
    narrow = mapmath("predict", model.out, write("bare.csv", ["1,2,3"]), status=2)
    assert "The model has 2 features" in narrow.stderr


def test_labels_and_outputs_are_inputs_again(kmeans, mapmath, write):
    first = kmeans(["x,distance", "0,1", "1,1", "10,1"], "-k 2")
    assert first.lines("labels")[0] == "x,distance,cluster,distance_2"
    again = mapmath("predict", first.out, first.out / "labels")
    assert again.lines("labels") == first.lines("labels")
    swapped = kmeans(["distance,x", "1,0", "1,10"], f"--centers {first.out} --max-iter 0")
    assert swapped.centers.tolist() == [[1, 0.5], [1, 10]]


def test_a_model_of_format_1_opens(mapmath, write):
    model = ROOT / "tests" / "stored" / "model-1"
    done = mapmath("predict", model, write("new.csv", ["y,x", "2,150"]))
    assert done.lines("labels")[1] == "2,150,1,2"  # two deviations from the centre (50, 2)


def test_a_newer_or_damaged_model_is_refused(mapmath, write, tmp_path):
    model = shutil.copytree(ROOT / "tests" / "stored" / "model-1", tmp_path / "model")
    points = write("new.csv", ["y,x", "0,100"])
    write("model/centers.tsv", ["1\t2"])
    assert "damaged" in mapmath("predict", model, points, status=2).stderr
    write("model/_summary.json", json.dumps({"format_version": 99}))
    assert "format version 99" in mapmath("predict", model, points, status=2).stderr


def test_parquet_labels_keep_every_column(kmeans, spark, tmp_path):
    rows = [(1, "a", 0.0, {"k": 1}), (2, None, 1.0, {}), (3, "c", 10.0, None), (4, "d", None, {})]
    schema = "id int, `a.b` string, x double, tags map<string, int>"
    spark.createDataFrame(rows, schema).coalesce(1).write.parquet(str(tmp_path / "in"))
    assert (
        "row 4: column 'x' is null"
        in kmeans(tmp_path / "in", "-k 2 --ignore tags", status=2).stderr
    )
    done = kmeans(tmp_path / "in", "-k 2 --ignore tags --max-bad-rows 1")
    labelled = [(*rows[0], 0, 0.5), (*rows[1], 0, 0.5), (*rows[2], 1, 0.0)]
    expected = spark.createDataFrame(labelled, f"{schema}, cluster int, distance double")
    assert_df_equality(spark.read.parquet(str(done.out / "labels")), expected)


def test_parquet_from_pandas_keeps_its_timestamps(kmeans, tmp_path):
    days = pd.to_datetime(["2024-01-05 10:00:00.25", "2024-02-01 00:00:00.00"]).as_unit("ns")
    frame = pd.DataFrame({"day": days, "x": [1.0, 5.0]}, index=[7, 3])
    frame.to_parquet(tmp_path / "in.parquet")
    done = kmeans(tmp_path / "in.parquet", "-k 2")
    assert done.summary["features"] == ["x"]
    assert pd.read_parquet(done.out / "labels")["day"].tolist() == days.tolist()


@pytest.mark.parametrize("kind", ["float32 array", "dense vector", "sparse vector", "wide sparse"])
def test_vector_columns(kmeans, spark, tmp_path, kind):
    points = np.zeros((4, 5000 if kind == "wide sparse" else 3))
    points[:, [0, -1]] = [[1, 0], [3, 0], [0, 10], [0, 12]]
    if kind == "float32 array":
        lists = pa.array(points.tolist(), pa.list_(pa.float32()))
        pq.write_table(pa.table({"label": [5, 6, 7, 8], "features": lists}), tmp_path / "in")
    else:
        sparse = [Vectors.sparse(len(p), np.flatnonzero(p), p[p != 0]) for p in points]
        vectors = (
            map(Vectors.dense, points)
            if kind == "dense vector"
            else [*sparse[:3], Vectors.dense(points[3])]
        )
        spark.createDataFrame(enumerate(vectors, 5), ["label", "features"]).write.parquet(
            str(tmp_path / "in")
        )
    done = kmeans(tmp_path / "in", "-k 2")
    assert done.centers[:, [0, -1]].tolist() == [[0, 11], [2, 0]]
    labels = spark.read.parquet(str(done.out / "labels")).orderBy("label")
    assert [(row.cluster, row.distance) for row in labels.collect()] == [
        (1, 1),
        (1, 1),
        (0, 1),
        (0, 1),
    ]


def test_an_array_of_another_length_is_a_bad_row(kmeans, tmp_path):
    pq.write_table(pa.table({"v": [[1.0, 2], [1.0], [2.0, None], None]}), tmp_path / "in")
    done = kmeans(tmp_path / "in", "-k 1", status=2)
    assert "row 2: column 'v' has 1 value, not 2" in done.stderr
    assert "3 of 4 rows" in done.stderr


def test_the_report_names_columns_and_skipped_rows(mapmath, write):
    rows = ["id,<b>x</b>,y", "1,0,0", "2,1,NA", "3,10,1", "4,11,2"]
    done = mapmath("kmeans", write("in.csv", rows), options="-k 2..3 --max-bad-rows 1")
    page = (done.out / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;x&lt;/b&gt;" in page
    assert "_rejected" in page


class Watcher(Progress):
    """Notes the iterations, and may interrupt the run after one."""

    def __init__(self, stop_at=None):
        super().__init__()
        self.stop_at, self.seen = stop_at, []

    def advance(self, message, done):
        self.seen.append(int(message.split()[1].rstrip(":")))
        if self.seen[-1] == self.stop_at:
            raise KeyboardInterrupt


@pytest.mark.slow
@pytest.mark.parametrize("change", [None, "input", "options"])
def test_an_interrupted_run_resumes_unless_something_changed(spark, write, tmp_path, change):
    points = np.random.default_rng(0).random((20_000, 2))
    path, start = write("in.tsv", table(points)), points[:30] / 10

    def run(watcher, max_iter=45):
        files, settings = Files(str(tmp_path / "out")), Settings(range(0), max_iter, tol=0)
        centers = str(write("centers", table(start)))
        job = KMeansCommand(str(path), files, settings, centers, labels=False, report=False)
        return run_kmeans(spark, job, watcher)

    with pytest.raises(KeyboardInterrupt):
        run(Watcher(stop_at=40))
    assert [entry.name for entry in (tmp_path / "out").iterdir()] == ["_mapmath"]
    if change == "input":
        write("in.tsv", table(points[:100]))
    summary = run(watcher := Watcher(), max_iter=2 if change == "options" else 45)
    assert not (tmp_path / "out" / "_mapmath").exists()
    if change:
        assert watcher.seen[0] == 1
    else:
        assert watcher.seen[0] > 1
        assert len(summary["history"]) == 45
        shutil.rmtree(tmp_path / "out")
        np.testing.assert_allclose(summary["centers"], run(Watcher())["centers"], rtol=1e-12)


def test_labels_without_a_header_are_known_by_their_folder(kmeans, mapmath):
    first = kmeans([0, 1, 10], "-k 2")
    assert kmeans(first.out / "labels", "-k 2").summary["features"] == ["1"]
    assert mapmath("predict", first.out, first.out / "labels").lines("labels") == first.lines(
        "labels"
    )


def test_named_centres_are_matched_by_name_in_any_case(kmeans, write):
    rows = ["x,y", "0,100", "10,0"]
    done = kmeans(rows, f"--centers {write('c', ['Y,X', '100,0', '0,10'])} --max-iter 0")
    assert done.summary["inertia"] == 0
    assert (
        "no column 'x'" in kmeans(rows, f"--centers {write('c', ['y,z', '1,2'])}", status=2).stderr
    )


def test_a_tiny_sample_still_has_k_points(kmeans):
    assert kmeans([*range(1000)], "-k 10 --sample 10 --seed 2 --no-labels").summary["k"] == 10


def test_rounding_noise_is_not_standardized_into_a_feature(kmeans):
    rows = ["0 1", "1 0.9999999999999999", "10 1", "11 0.9999999999999999"]
    assert kmeans(rows, "-k 2 --standardize").summary["standardize"]["scale"][1] == 1


def test_counts_choose_the_k_of_the_rows_that_they_stand_for(kmeans):
    rows = ["price,n", "10,1000", "50,1000", "98,300", "100,400", "102,300"]
    scores = kmeans(rows, "-k 2..3 --weight n").summary["scores"]
    assert [it["silhouette"] for it in scores] == pytest.approx([0.784, 0.989], abs=1e-3)


def test_only_the_columns_in_use_count_towards_the_limit(spark, mapmath, tmp_path):
    """HashingTF's 262,144 columns, times k, are past it."""
    size, rng = 1 << 18, np.random.default_rng(0)
    words = [np.sort(rng.choice(300, 3, replace=False)) * 800 for _ in range(400)]
    rows = [(Vectors.sparse(size, it, [1.0, 2.0, 3.0]),) for it in words]
    spark.createDataFrame(rows, ["tf"]).coalesce(1).write.parquet(str(path := tmp_path / "in"))
    done = mapmath("kmeans", path, options="-k 100")
    centers, _ = load_svmlight_file(done.out / "centers.libsvm", n_features=size, zero_based=False)
    points = sp.csr_array(([1.0, 2.0, 3.0] * 400, np.ravel(words), range(0, 1201, 3)), (400, size))
    distances = pairwise_distances(points, centers).min(axis=1)
    assert done.summary["format_version"] == 2
    assert done.summary["inertia"] == pytest.approx((distances**2).sum())

    unseen = [(Vectors.sparse(size, [1, 2, *words[0][1:]], [3.0, 4.0, 2.0, 3.0]),)]
    spark.createDataFrame(unseen, ["tf"]).coalesce(1).write.parquet(str(new := tmp_path / "new"))
    point = sp.csr_array(unseen[0][0].toArray()[None])
    nearest = pairwise_distances(point, centers).min()
    assert mapmath("predict", done.out, new).summary["inertia"] == pytest.approx(nearest**2)
