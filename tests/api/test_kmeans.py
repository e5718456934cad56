import numpy as np
import pytest
from chispa import assert_df_equality
from pyspark.ml import Pipeline, PipelineModel, clustering
from pyspark.ml.evaluation import ClusteringEvaluator
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.linalg import Vectors
from pyspark.ml.tuning import CrossValidator, CrossValidatorModel, ParamGridBuilder
from pyspark.sql import functions

from mapmath import InputError, KMeans, KMeansModel
from support import EXAMPLES, blobs, counting_jobs, squared_distances

ROWS = [("a", 0.0, 0.0, 1), ("b", 0.0, 2.0, 3), ("c", 10.0, 0.0, 1), ("d", 10.0, 2.0, 1)]
SCHEMA = "name string, x double, y double, w int"


@pytest.fixture
def plain(spark):
    return spark.createDataFrame(ROWS, SCHEMA)


@pytest.fixture
def assembled(plain):
    return VectorAssembler(inputCols=["x", "y"], outputCol="features").transform(plain)


def test_it_takes_the_place_of_mllibs(assembled):
    ours, theirs = (
        kind(k=2, seed=1, weightCol="w").fit(assembled) for kind in (KMeans, clustering.KMeans)
    )
    assert np.array(ours.clusterCenters()).tolist() == [[0, 1.5], [10, 1]]
    assert ours.summary.trainingCost == pytest.approx(theirs.summary.trainingCost)
    assert (ours.summary.clusterSizes, ours.summary.k, ours.summary.numIter) == ([2, 2], 2, 1)
    assert ours.predict(Vectors.sparse(2, {0: 9.0})) == 1
    assert [row.prediction for row in ours.summary.cluster.collect()] == [0, 0, 1, 1]
    scores = (
        ClusteringEvaluator().evaluate(model.transform(assembled)) for model in (ours, theirs)
    )
    assert next(scores) == pytest.approx(next(scores))


def test_params_have_getters_setters_and_our_defaults():
    kmeans = KMeans()
    assert (kmeans.getK(), kmeans.getMaxIter(), kmeans.getTol(), kmeans.getSeed()) == (
        2,
        300,
        1e-4,
        0,
    )
    kmeans.setK(5).setTol(0).setMaxIter(7).setSeed(3).setWeightCol("w").setDistanceMeasure("cosine")
    assert (kmeans.getK(), kmeans.getWeightCol(), kmeans.getDistanceMeasure()) == (5, "w", "cosine")
    assert kmeans.setInitialCenters([Vectors.dense(1, 2)]).getInitialCenters() == [[1, 2]]
    assert kmeans.copy({kmeans.k: 9}).getK() == 9


def test_transform_is_lazy_and_keeps_every_column(spark, plain):
    model = KMeans(featuresCols=["x", "y"], predictionCol="c").fit(plain)
    extra = (
        "*",
        "map('k', w) as `a.b`",
        "timestamp'2024-03-31 01:30:00' as t",
        "struct(name, array(w)) as s",
    )
    wide = plain.selectExpr(*extra).withMetadata("x", {"unit": "m"})
    with counting_jobs(spark) as jobs:
        labelled = model.transform(wide)
    assert jobs == [0]
    expected = wide.selectExpr("*", "int(x / 10) as c")
    assert_df_equality(labelled, expected, ignore_nullable=True, ignore_metadata=True)
    assert labelled.schema["x"].metadata == {"unit": "m"}


@pytest.mark.skipif(not hasattr(functions, "arrow_udf"), reason="needs Spark 4.1")
def test_filters_and_column_pruning_reach_the_scan(spark, plain, tmp_path, capsys):
    model = KMeans(featuresCols=["x"]).fit(plain)
    plain.write.parquet(str(tmp_path / "in"))
    frame = spark.read.parquet(str(tmp_path / "in"))
    chosen = model.transform(frame).where(frame["w"] > 1).select("prediction")
    chosen.explain("formatted")
    plan = capsys.readouterr().out
    assert ("GreaterThan(w,1)" in plan, "struct<x:double,w:int>" in plan) == (True, True)
    assert [row.prediction for row in chosen.collect()] == [0]


def test_vectors_straight_from_parquet_and_a_name_in_another_case(spark, assembled, tmp_path):
    assembled.coalesce(1).write.parquet(str(tmp_path / "in"))
    frame = spark.read.parquet(str(tmp_path / "in"))
    for model in KMeans().fit(frame), KMeans(featuresCols=["x"]).fit(frame):
        assert [row.prediction for row in model.transform(frame).collect()] == [0, 0, 1, 1]
        assert model.transform(frame).groupBy("prediction").count().first()["count"] == 2
    with pytest.raises(InputError, match="already a column 'NAME'"):
        model.setDistanceCol("NAME").transform(frame)


def test_arrays_initial_centres_and_cosine(plain):
    arrays = plain.selectExpr("array(float(x + 1), float(y)) as features")
    model = KMeans(initialCenters=[[11, 1], [1, 1]], maxIter=1).fit(arrays)
    assert np.array(model.clusterCenters()).tolist() == [[11, 1], [1, 1]]
    spherical = KMeans(distanceMeasure="cosine").fit(arrays)
    assert spherical.summary.clusterSizes == [1, 3]


def test_wide_sparse_vectors_stay_exact(spark):
    rng = np.random.default_rng(0)
    points = np.zeros((60, 3000))
    for i, row in enumerate(points):
        row[rng.choice(12, 6, replace=False) + 1000 * (i % 3)] = rng.random(6) + 1
    frame = spark.createDataFrame(
        [(Vectors.sparse(3000, np.flatnonzero(p), p[p > 0]),) for p in points], ["features"]
    )
    model = KMeans(k=3, tol=0).fit(frame)
    squared = squared_distances(points, np.array(model.clusterCenters()))
    predicted = [row.prediction for row in model.transform(frame).collect()]
    assert predicted == squared.argmin(axis=1).tolist()
    assert model.summary.clusterSizes == [20, 20, 20]
    assert model.summary.trainingCost == pytest.approx(squared.min(axis=1).sum())


def test_a_repartitioned_frame_gives_the_same_centres(spark):
    frame = spark.createDataFrame(blobs(600, 9, 2, spread=3).tolist(), ["x", "y"])
    fits = (KMeans(k=7, featuresCols=["x", "y"]).fit(frame.repartition(n)) for n in (1, 7))
    np.testing.assert_allclose(next(fits).clusterCenters(), next(fits).clusterCenters(), rtol=1e-12)


def test_a_pipeline_is_saved_and_loaded(plain, tmp_path):
    stages = [
        VectorAssembler(inputCols=["x", "y"], outputCol="v"),
        KMeans(featuresCol="v", predictionCol="c"),
    ]
    Pipeline(stages=stages).save(str(tmp_path / "unfitted"))
    fitted = Pipeline.load(str(tmp_path / "unfitted")).fit(plain)
    fitted.save(str(tmp_path / "fitted"))
    loaded = PipelineModel.load(str(tmp_path / "fitted"))
    assert loaded.stages[1].uid == fitted.stages[1].uid
    assert_df_equality(loaded.transform(plain), fitted.transform(plain))


def test_cross_validation_picks_k(spark, tmp_path):
    points = np.repeat([[0.0, 0], [50, 0], [0, 50]], 20, axis=0) + blobs(60, 1, 2)
    frame, kmeans = (
        spark.createDataFrame([(Vectors.dense(p),) for p in points], ["features"]),
        KMeans(),
    )
    grid = ParamGridBuilder().addGrid(kmeans.k, [2, 3]).build()
    validator = CrossValidator(
        estimator=kmeans,
        estimatorParamMaps=grid,
        evaluator=ClusteringEvaluator(),
        numFolds=2,
        parallelism=2,
    )
    validator.fit(frame).save(str(tmp_path / "best"))
    assert CrossValidatorModel.load(str(tmp_path / "best")).bestModel.getK() == 3


def test_python_and_the_command_line_share_one_format(
    plain, assembled, kmeans, mapmath, write, tmp_path
):
    KMeans().fit(assembled).save(str(tmp_path / "model"))
    done = mapmath("predict", tmp_path / "model", write("new.csv", ["x,y", "10,4"]))
    assert done.lines("labels")[1] == "10,4,1,3"
    loaded = KMeansModel.load(str(kmeans(["y,x", "0,0", "0,1", "1,10"], "-k 2 --standardize").out))
    assert [row.prediction for row in loaded.transform(plain).collect()] == [0, 1, 0, 1]
    assert loaded.summary.clusterSizes == [2, 1]


def test_overwrite_spares_what_is_not_ours(assembled, write, tmp_path):
    model = KMeans().fit(assembled)
    model.save(str(tmp_path / "model"))
    with pytest.raises(InputError, match="not empty"):
        model.save(str(tmp_path / "model"))
    model.write().overwrite().save(str(tmp_path / "model"))
    notes = write("model/notes.txt", "mine")
    with pytest.raises(InputError, match=r"notes\.txt"):
        model.write().overwrite().save(str(tmp_path / "model"))
    assert notes.read_text() == "mine"


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({}, "no column 'features'"),
        ({"featuresCols": ["name"]}, "is string, where a number"),
        ({"featuresCols": ["x"], "k": 3}, "2 distinct points"),
        ({"featuresCols": ["x"], "k": 2, "kRange": (1, 2)}, "in place of k"),
        ({"featuresCols": ["x"], "maxIter": -1}, "^maxIter must"),
        ({"featuresCols": ["x"], "handleInvalid": "keep"}, "'error' or 'skip'"),
        ({"featuresCols": ["x"], "k": 0}, "at least 1"),
        ({"featuresCols": ["x"], "distanceMeasure": "cosine"}, "row 1: it is a zero vector"),
        ({"featuresCols": ["x"], "initialCenters": [[1, 2]]}, "have 2 features"),
    ],
)
def test_errors_are_our_own(plain, params, message):
    with pytest.raises(InputError, match=message):
        KMeans(**params).fit(plain)


def test_transform_takes_no_other_column_for_a_missing_one(plain, assembled):
    model = KMeans(featuresCols=["x", "w"]).fit(plain)
    with pytest.raises(InputError, match="no column 'x'"):
        model.transform(assembled.drop("x", "w"))


def test_set_params_replaces_and_clears():
    kmeans = KMeans(featuresCols=["x"], weightCol="w").setParams(featuresCol="v", weightCol=None)
    assert not kmeans.isSet(kmeans.featuresCols)
    assert not kmeans.isSet(kmeans.weightCol)


def test_python_gives_what_the_command_gives(spark, kmeans, tmp_path):
    done = kmeans(EXAMPLES / "customers.csv", "-k 2..5 --standardize")
    frame = spark.read.csv(
        str(EXAMPLES / "customers.csv"), header=True, inferSchema=True, comment="#"
    )
    params = {"kRange": (2, 5), "standardize": True, "distanceCol": "far"}
    KMeans(featuresCols=done.summary["features"], **params).fit(frame).save(str(tmp_path / "m"))
    model = KMeansModel.load(str(tmp_path / "m"))
    np.testing.assert_allclose(model.clusterCenters(), done.centers, rtol=1e-12)
    scores = {it["k"]: it["silhouette"] for it in done.summary["scores"]}
    assert (model.getK(), model.summary.silhouettes) == (4, pytest.approx(scores))
    labels = [line.split(",")[-2:] for line in done.lines("labels")[1:]]
    ours = model.transform(frame).select("prediction", "far").collect()
    np.testing.assert_allclose(ours, np.array(labels, float), rtol=1e-9)


def test_invalid_rows_may_be_skipped_and_the_report_says_so(spark, tmp_path):
    frame = spark.createDataFrame([(0.0,), (None,), (2.0,), (float("nan"),)], ["<x>"])
    model = KMeans(k=1, featuresCols=["<x>"], handleInvalid="skip").fit(frame)
    assert model.clusterCenters()[0].tolist() == [1]
    assert [*map(tuple, model.transform(frame).collect())] == [(0, 0), (2, 0)]
    model.report(path := tmp_path / "report.html")
    page = path.read_text(encoding="utf-8")
    assert ("Skipped 2 unreadable rows" in page, "&lt;x&gt;" in page) == (True, True)
    assert "_rejected" not in page
    with pytest.raises(InputError, match="overwrite=True"):
        model.report(path)


def test_an_assembled_vector_meets_columns_by_name(plain, kmeans, mapmath, write, tmp_path):
    swapped = VectorAssembler(inputCols=["y", "x"], outputCol="features").transform(plain)
    KMeans().fit(swapped).save(str(tmp_path / "model"))
    done = mapmath("predict", tmp_path / "model", write("new.csv", ["x,y", "10,1"]))
    assert done.summary["inertia"] == 0
    loaded = KMeansModel.load(str(kmeans(["x,y", "0,1", "10,1"], "-k 2").out))
    labels = loaded.transform(swapped.select("features")).collect()
    assert [row.prediction for row in labels] == [0, 0, 1, 1]


def test_most_vectors_decide_the_size_of_all(spark):
    frame = spark.createDataFrame([([1.0],), ([1.0, 2.0],), ([3.0, 4.0],)], ["features"])
    assert KMeans(k=1, handleInvalid="skip").fit(frame).clusterCenters()[0].tolist() == [2, 3]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *{
            "Balanced": True,
            "CategoryCols": ["plan"],
            "FeaturesCols": ["x"],
            "HandleInvalid": "skip",
            "LogCols": ["x"],
            "MaxSize": 7,
            "MinSize": 3,
            "Missing": "median",
            "Standardize": True,
        }.items()
    ],
)
def test_a_setter_reaches_its_param_and_its_getter(spark, name, value):
    estimator = getattr(KMeans(), f"set{name}")(value)
    assert estimator.getOrDefault(name[0].lower() + name[1:]) == value
    assert getattr(estimator, f"get{name}")() == value
