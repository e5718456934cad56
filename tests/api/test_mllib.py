"""Programs for MLlib's KMeans, each run against its class and against ours."""

import pickle

import numpy as np
import pytest
from pyspark.ml import clustering
from pyspark.ml.linalg import Vectors
from pyspark.sql import functions as F

import mapmath


@pytest.fixture(params=[clustering, mapmath], ids=["mllib", "mapmath"])
def library(request):
    return request.param


@pytest.fixture(scope="module")
def frame(spark):
    rows = [(i, Vectors.dense(x, 1), {"m": [i]}) for i, x in enumerate([0, 1, 8, 9.0])]
    return spark.createDataFrame(rows, ["id", "features", "extra"]).coalesce(1)


def together(labelled):
    clusters = [it.prediction for it in labelled.orderBy("id").collect()]
    return [it == clusters[0] for it in clusters]


def test_params_and_param_maps(library, frame):
    kmeans = library.KMeans(
        initMode="random", initSteps=3, solver="row", maxBlockSizeInMB=1.0, maxIter=3
    )
    assert kmeans.setInitMode("k-means||").getInitMode() == "k-means||"
    model = kmeans.fit(frame, {kmeans.seed: 7})
    assert (model.uid, model.getSeed(), model.getInitSteps()) == (kmeans.uid, 7, 3)
    assert model.transform(frame, {kmeans.predictionCol: "c"}).columns[-1] == "c"
    assert isinstance(model.summary, library.KMeansSummary)
    assert (model.summary.clusterSizes, model.summary.trainingCost) == ([2, 2], pytest.approx(1))


@pytest.mark.parametrize(
    ("name", "value"),
    [("InitSteps", 5), ("Solver", "block"), ("MaxBlockSizeInMB", 2.0), ("Tol", 0.5), ("K", 3)],
)
def test_setters_and_getters(spark, library, name, value):
    kmeans = getattr(library.KMeans(), f"set{name}")(value)
    assert getattr(kmeans, f"get{name}")() == value


def test_transform_keeps_the_frame_and_spares_filtered_rows(spark, library, frame):
    model = library.KMeans(maxIter=3).fit(frame)
    labelled = model.transform(frame.alias("t"))
    assert labelled.select(frame["id"], "t.extra").first() == (0, {"m": [0]})
    assert labelled.schema["prediction"].metadata["ml_attr"]["num_vals"] == 2
    gaps = frame.unionByName(spark.createDataFrame([(9, None, None)], frame.schema))
    usable = F.col("features").isNotNull() & (F.col("prediction") >= 0)
    assert together(model.transform(gaps).where(usable)) == [True, True, False, False]
    with pytest.raises(Exception, match=r"cannot be labelled|UDF|Null"):
        model.transform(gaps).collect()


def test_the_summary_is_of_the_fit(library, frame):
    model = library.KMeans(maxIter=3).fit(frame)
    model.setFeaturesCol("other").setPredictionCol("c")
    assert together(model.summary.predictions) == [True, True, False, False]
    assert model.summary.cluster.columns == [model.summary.predictionCol] == ["prediction"]
    assert str(model).endswith("k=2, distanceMeasure=euclidean, numFeatures=2")


def test_a_job_goes_on_with_what_it_saved_under_mllib(library, frame, tmp_path):
    estimator, path, pmml = (str(tmp_path / name) for name in ("estimator", "model", "pmml"))
    (earlier := clustering.KMeans(k=3, maxIter=2)).save(estimator)
    earlier.fit(frame, {earlier.k: 2}).save(path)
    model = library.KMeans.load(estimator).fit(frame)
    model.write().overwrite().save(path)
    assert len(library.KMeansModel.load(path).clusterCenters()) == 3
    model.write().format("pmml").save(pmml)
    assert "ClusteringModel" in next((tmp_path / "pmml").glob("part-*")).read_text()


def test_repeated_columns_from_parquet(spark, library, frame, tmp_path):
    frame.write.parquet(path := str(tmp_path / "rows"))
    rows = spark.read.parquet(path).selectExpr("features v", "features v", "features", "id")
    assert together(library.KMeans().fit(frame).transform(rows)) == [True, True, False, False]


def test_models_go_both_ways(frame, tmp_path):
    theirs = clustering.KMeans(maxIter=3, predictionCol="c", distanceMeasure="cosine").fit(frame)
    theirs.save(str(tmp_path / "theirs"))
    ours = pickle.loads(pickle.dumps(mapmath.KMeansModel.load(str(tmp_path / "theirs"))))
    ours.save(str(tmp_path / "ours"))
    back = mapmath.KMeansModel.load(str(tmp_path / "ours")).to_mllib()
    np.testing.assert_array_equal(back.clusterCenters(), theirs.clusterCenters())
    expected = theirs.transform(frame).select("c").collect()
    assert all(it.transform(frame).select("c").collect() == expected for it in (ours, back))


def test_predict_claims_no_drift_verdict_for_mllib_s_model(frame, tmp_path, request):
    clustering.KMeans(maxIter=1).fit(frame).save(str(tmp_path / "theirs"))
    mapmath.KMeansModel.load(str(tmp_path / "theirs")).save(str(tmp_path / "ours"))
    frame.select("features").write.parquet(str(tmp_path / "rows"))
    done = request.getfixturevalue("mapmath")("predict", tmp_path / "ours", tmp_path / "rows")
    assert done.summary["drift"] is None
    assert "drift is not measured" in done.stdout
