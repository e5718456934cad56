"""Gaps, categories and logs live in the model, and the output explains the clusters."""

import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mapmath import KMeans, KMeansModel
from mapmath.report.sentences import sentence

OPTIONS = "-k 3 --missing median --categories plan,shop --log spend --standardize"


@pytest.fixture
def export():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "id": range(300),
            "age": rng.normal(40, 10, 300).round(),
            "spend": rng.lognormal(5, 1, 300) * rng.choice([1, 1, -1], 300),
            "plan": rng.choice(["<i>free", "pro", None], 300),
            "shop": rng.integers(2, size=300),
            "region": rng.choice(["north", "south"], 300),
        }
    )
    return table.assign(age=table.age.mask(rng.random(300) < 0.2))


def by_hand(table, trained):
    numbers = table[["age", "spend"]].fillna(trained[["age", "spend"]].median())
    shops = pd.get_dummies(pd.Categorical(table.shop, [0, 1]))
    plans = pd.get_dummies(pd.Categorical(table.plan.fillna(""), ["", "<i>free", "pro"]))
    return np.column_stack([numbers, plans, shops]).astype(float)


def read(folder):
    return pd.concat(map(pd.read_csv, sorted(folder.glob("part-*"))), ignore_index=True)


def test_the_model_prepares_as_one_would_by_hand(spark, mapmath, export, tmp_path):
    export.to_csv(path := tmp_path / "a.csv", index=False)
    done = mapmath("kmeans", path, options=OPTIONS)
    x, centers, labels = by_hand(export, export), done.centers, read(done.out / "labels")
    for values in x, centers:
        values[:, 1] = np.sign(values[:, 1]) * np.log1p(np.abs(values[:, 1]))
    scale = np.append(x[:, :2].std(axis=0), [1] * 5)
    distances = np.linalg.norm((x[:, None] - centers) / scale, axis=2)
    assert labels.cluster.tolist() == distances.argmin(axis=1).tolist()
    np.testing.assert_allclose(labels.distance, distances.min(axis=1))
    assert done.summary["format_version"] == 2
    nearest = labels.sort_values(["cluster", "distance"], kind="stable").groupby("cluster").head()
    pd.testing.assert_frame_equal(read(done.out / "examples"), nearest.reset_index(drop=True))
    page = (done.out / "report.html").read_text(encoding="utf-8")
    assert ("&lt;i&gt;free" in page, "<i>free" in page, "north" in page) == (True, False, True)

    export.assign(shop=export.shop * 1.0).iloc[:, ::-1].to_parquet(path := tmp_path / "a.parquet")
    again = mapmath("predict", done.out, path)
    assert pd.read_parquet(again.out / "labels").cluster.tolist() == labels.cluster.tolist()
    assert "No drift." in again.stdout
    loaded = KMeansModel.load(str(done.out)).transform(spark.read.parquet(str(path)))
    assert [it.prediction for it in loaded.collect()] == labels.cluster.tolist()


def test_python_finds_the_same_and_predict_counts_what_is_new(spark, mapmath, export, tmp_path):
    export.to_parquet(path := tmp_path / "a.parquet")
    done = mapmath("kmeans", path, options=f"{OPTIONS} --keep id")
    assert pd.read_parquet(done.out / "examples").columns.tolist() == ["id", "cluster", "distance"]
    options = {"categoryCols": ["plan", "shop"], "logCols": ["spend"], "missing": "median"}
    estimator = KMeans(k=3, featuresCols=["age", "spend"], standardize=True, **options)
    model = estimator.fit(spark.read.parquet(str(path)))
    np.testing.assert_allclose(model.clusterCenters(), done.centers)
    expected = pd.read_parquet(done.out / "labels").cluster.tolist()
    assert pickle.loads(pickle.dumps(model)).predict(by_hand(export, export)).tolist() == expected
    model.report(tmp_path / "page.html")
    assert "Who is in each" in (tmp_path / "page.html").read_text(encoding="utf-8")

    export.assign(age=export.age * 1.3, plan=export.plan.replace("pro", "max")).to_parquet(path)
    later = mapmath("predict", done.out, path)
    assert later.summary["drift"]["drifted"] == ["age", "plan"]
    assert f"not seen in training: {(export.plan == 'pro').sum()} in plan" in later.stdout
    assert "Drift in" in (later.out / "report.html").read_text(encoding="utf-8")


def test_refusals_name_the_way_out(kmeans):
    gaps = ["x,y", "1,2", ",3", "5,4"]
    assert "--missing mean or --missing median" in kmeans(gaps, "-k 1", status=2).stderr
    assert kmeans(gaps, "-k 1 --missing mean").centers.tolist() == [[3, 3]]
    assert "'oops'" in kmeans([*gaps, "oops,1"], "-k 1 --missing mean", status=2).stderr
    many = ["x,sku", *(f"1,s{i}" for i in range(2500))]
    assert "has 2,500 distinct values" in kmeans(many, "-k 1 --categories sku", status=2).stderr


def test_outliers_and_telling_columns_on_the_terminal(kmeans):
    x = np.random.default_rng(0).random((200, 6))
    x[:2, 5] = 1e4
    lines = ["a,b,c,d,e,income", *(",".join(map(str, row)) for row in x)]
    shown = kmeans(lines, "-k 2").stdout
    assert "1 cluster holds only 2 rows, far out in income. --log income" in shown
    assert "income" in next(line for line in shown.splitlines() if "share" in line)


def test_categories_that_only_look_alike_stay_apart(kmeans):
    found = kmeans(["x;size", "1,5;1", "2,5;1.000"], "-k 1 --categories size").summary
    assert found["categories"] == {"size": ["1", "1.000"]}
    codes = ["x,code", "1,250", "2,250.0", "3,V10"]
    assert "one key or two" in kmeans(codes, "-k 1 --categories code", status=2).stderr
    choices = ["x,code", "1,1", '2,"1,0"', "3,2"]
    assert "one key or two" in kmeans(choices, "-k 1 --categories code", status=2).stderr


def test_shares_of_categories_are_never_starting_centres(kmeans):
    rows = ["tier,a", "1,5", "2,6"]
    earlier = kmeans(rows, "-k 1 --categories tier").out
    assert "has categories" in kmeans(rows, f"--centers {earlier}", status=2).stderr


def test_a_logged_column_of_mostly_zeros_is_telling(kmeans):
    x = np.random.default_rng(0).random((200, 6))
    x[:, 5] = 1e4 * (np.arange(200) < 6)
    shown = kmeans(["a,b,c,d,e,spend", *(",".join(map(str, it)) for it in x)], "-k 2 --log spend")
    assert "spend" in next(line for line in shown.stdout.splitlines() if "share" in line)


def test_a_cluster_that_lacks_the_usual_category_says_so():
    facts = {"features": ["plan"], "named": True, "categories": {"plan": ["a", "b", "c"]}}
    shares = np.array([0, 0.5, 0.5]), np.array([0.8, 0.1, 0.1]), np.zeros(3)
    assert sentence(facts | {"metric": "euclidean"}, *shares) == "Less often a for plan (0%)."
    assert sentence(facts | {"metric": "cosine"}, *shares) == "Less often a for plan."


def test_categories_meet_in_every_format(mapmath, tmp_path):
    table = pd.DataFrame({"x": [0.5, 1.5, 2.5, 3.5], "tier": [1, 2.5, 1e-5, np.nan]})
    table.to_csv(tmp_path / "dot.csv", index=False)
    table.to_csv(tmp_path / "comma.csv", index=False, sep=";", decimal=",")
    pq.write_table(pa.table({it: table[it].to_numpy() for it in table}), tmp_path / "nan.parquet")
    for name in "dot.csv", "comma.csv", "nan.parquet":
        done = mapmath("kmeans", tmp_path / name, options="-k 1 --categories tier --no-report")
        assert done.summary["categories"] == {"tier": ["", "0.00001", "1", "2.5"]}


def test_predict_speaks_of_gaps_and_empty_lines(kmeans, mapmath, write):
    model = kmeans(["x,y", *(f"{it},1" for it in range(100))], "-k 1 --missing mean").out
    later = write("later.csv", ["x,y", *(f"{it}," for it in range(100)), ",", ","])
    shown = mapmath("predict", model, later).stdout
    assert "Drift in y: missing in 100.0% of the rows, against 0.0%" in shown
    assert "Passed over 2 empty lines" in shown


def test_a_parquet_column_of_nothing_but_nulls_is_filled(kmeans, mapmath, tmp_path):
    model = kmeans(["x,y", "0,1", "0,3"], "-k 1 --missing mean").out
    pq.write_table(pa.table({"x": [3.0], "y": [None]}), path := tmp_path / "nulls.parquet")
    assert mapmath("predict", model, path).summary["inertia"] == pytest.approx(9)
