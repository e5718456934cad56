"""predict finds the model's own features, or says why not."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from pyspark.ml.feature import VectorAssembler
from pyspark.sql import Row

from mapmath import InputError, KMeans, KMeansModel

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("training", "new", "message"),
    [
        (["x,y", "1,2"], ["y,box", '2,"[1, 2]"'], "no column 'x'"),
        (["v", '"[1, 2]"', '"[1, 2]"'], ["age,n", "1,2"], "no column 'v'"),
        (["1.5,2"], ["id,x", "1,2"], "The model has 2 features"),
        (["x\ty", "1.050\t2,5", "950\t1,5"], ["x\ty", "15.400\t12"], "--decimal ,"),
        (["x,y", "$1.5,2"], ["x,y", "€1.5,2"], "had '$' in training and has '€'"),
        (["x,y", "1,2.5"], ["x,y", "1,2.7%"], "had no unit in training and has '%'"),
        (["x,y", "1,4", "3,6"], ["4,1", "6,3"] * 2, "in the order of 'x', 'y'"),
        (["x,y", "48774.5,1"], ["x,y", "48.774,1", "51.178,1"], "or thousands, as its mean"),
        (["1.5,2,0"], ["7 1:5 2:3"], "--index-base 0"),
    ],
)
def test_no_other_column_or_reading_is_guessed(kmeans, mapmath, write, training, new, message):
    model = kmeans(training, "-k 1").out
    assert message in mapmath("predict", model, write("new", new), status=2).stderr


def test_percents_and_money_against_plain_numbers(kmeans, mapmath, write):
    model, new = kmeans(["x,y", "$3,25%"], "-k 1").out, write("new", ["x,y", "3,0.25"])
    assert mapmath("predict", model, new, options="--no-report").summary["inertia"] == 0


def test_a_fill_value_that_training_did_not_have(kmeans, mapmath, write):
    ages = ["age,n", *(f"{20 + it % 7},{it % 3}" for it in range(12))]
    model, new = kmeans(ages, "-k 1").out, write("new", [*ages, "-9999,1"])
    assert "holds -9999" in mapmath("predict", model, new, status=2).stderr
    kept = mapmath("predict", model, new, options="--all-rows --no-report")
    assert kept.summary["drift"]["drifted"] == ["age"]


def test_no_vector_stands_in_that_training_left_out(kmeans, mapmath, write):
    model = kmeans(['{"body": [1, 2], "title": [3, 4]}'], "-k 1 --columns body").out
    new = write("new", ['{"title": [3, 4]}'])
    assert "no column 'body'" in mapmath("predict", model, new, status=2).stderr


def test_earlier_labels_stay_where_they_are_in_use(kmeans):
    first = kmeans(["x", "0", "2"], "-k 1").out
    again = kmeans(first / "labels", "-k 1 --columns distance")
    assert again.lines("labels")[:2] == ["x,cluster,distance,cluster_2,distance_2", "0,0,1,0,0"]
    assert kmeans(kmeans(["0", "2"], "-k 1").out / "examples", "-k 1").centers.tolist() == [[1]]


def test_a_question_about_centres_offers_no_option_of_the_input(kmeans, write):
    centres = write("centres", ["0,1", "1.1,2.2", "8.1,9.2"])
    asked = kmeans(["1.5,2.5", "8.5,9.5"], f"--centers {centres}", status=2).stderr
    assert "pandas writes. Save the centres as bare numbers" in asked


@pytest.mark.parametrize(("name", "rows"), [("Spend", 1), ("usd", 5), ("usd", 1001)])
def test_a_feature_that_changes_its_name_is_not_filled_in(kmeans, mapmath, write, name, rows):
    old, new = '{"spend": 1, "n": 2}', f'{{"{name}": 9, "n": 2}}'
    model, path = kmeans([old], "-k 1 --missing mean").out, write("new", [old] * rows + [new] * 5)
    assert "the name alike" in mapmath("predict", model, path, status=2).stderr


def test_a_distance_of_ours_is_not_the_model_s(kmeans, mapmath):
    model, labels = kmeans(["x,distance", "1,2"], "-k 1").out, kmeans(["x", "1"], "-k 1").out
    assert "only as a label" in mapmath("predict", model, labels / "labels", status=2).stderr


def test_centres_with_names_and_points_with_a_mask(spark):
    frame = spark.createDataFrame([(0.0, 9.0), (9.0, 0.0)], ["a", "b"])
    centres = frame.select("b", "a").collect()
    model = KMeans(featuresCols=["a", "b"], initialCenters=centres).fit(frame)
    assert np.array(model.clusterCenters()).tolist() == [[0, 9], [9, 0]]
    with pytest.raises(InputError, match="finite numbers"):
        model.predict(np.ma.masked_values([-9999, 1], -9999))


def test_libsvm_that_counts_from_0(kmeans, mapmath, write):
    model, new = kmeans(["0,5,3"], "-k 1").out, write("new", ["7 1:5 2:3"])
    assert mapmath("predict", model, new, options="--index-base 0").summary["inertia"] == 0


@settings(max_examples=4)
@given(
    seed=st.integers(0, 99),
    missing=st.sampled_from(["mean", "median"]),
    more=st.sets(st.sampled_from(["--standardize", "--log x", "--categories plan"]), min_size=1),
)
def test_predict_repeats_the_labels_of_the_fit(kmeans, mapmath, write, seed, missing, more):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(0, 30, (60, 2)).round(), columns=["x", "y"])
    table = table.mask(rng.random((60, 2)) < 0.1).assign(plan=rng.choice([*"abc"], 60))
    path = write("members.csv", table.to_csv(index=False))
    fitted = kmeans(path, f"-k 4 --missing {missing} {' '.join(sorted(more))}")
    predicted = mapmath("predict", fitted.out, path, options="--no-report")
    assert predicted.lines("labels") == fitted.lines("labels")


def test_nameless_columns_against_features_that_were_reordered(kmeans, mapmath, write):
    model = kmeans(["id,a,b", "1,2,300"], "-k 1 --columns b,a").out
    assert "another order" in mapmath("predict", model, write("new", ["2,300"]), status=2).stderr


def test_what_a_first_run_should_be_told(kmeans, mapmath, write):
    rows = ["cm,grams", "1,3000", "2,4000", ",5000"]
    fitted = kmeans(rows, "-k 2 --missing mean")
    assert "grams has over 99% of the variance" in fitted.stdout
    assert "variance" not in kmeans(rows, "-k 2 --missing mean --standardize").stdout
    told = mapmath("predict", fitted.out, write("new", rows), options="--no-report").stdout
    assert "Filled as in training: 1 in cm" in told
    assert "So few rows" in told


def test_a_category_that_has_changed_its_spelling(kmeans, mapmath, write):
    model = kmeans(["x,area", "1,01", "2,02", "3,03x"], "-k 1 --categories area").out
    for new in "2", "3":
        path = write(f"new{new}", ["x,area", "1,01", f"2,{new}"])
        done = mapmath("predict", model, path, options="--no-report", status=2 * (new == "2"))
        assert ("or the model's '02'" in done.stderr) == (new == "2")


def test_categories_that_have_all_been_renamed(kmeans, mapmath, write):
    model = kmeans(["x,sex", "1,F", "2,M"], "-k 1 --categories sex").out
    path = write("new", ["x,sex", "1,female", "2,male"])
    assert "or the model's 'F'" in mapmath("predict", model, path, status=2).stderr


def test_an_assembled_vector_goes_by_its_names(spark, kmeans, mapmath, tmp_path):
    frame = spark.createDataFrame([(0.0, 9.0), (9.0, 0.0), (9.0, 1.0)], ["a", "b"])
    for order in "ab", "ba":
        assembled = VectorAssembler(inputCols=[*order], outputCol="features").transform(frame)
        assembled.select("features").coalesce(1).write.parquet(str(tmp_path / order))
    trained = kmeans(tmp_path / "ab", "-k 2")
    assert mapmath("predict", trained.out, tmp_path / "ba").summary["sizes"] == [1, 2]
    labelled = KMeansModel.load(str(trained.out)).transform(assembled)
    assert [it.prediction for it in labelled.collect()] == [0, 1, 1]
    near = mapmath("nearest", tmp_path / "ab", options=f"--in {tmp_path / 'ba'} -n 1")
    assert [*pd.read_parquet(near.out).eval("key == neighbor")] == [True] * 3


def test_predict_takes_pandas_and_rows_by_name(kmeans):
    model = KMeansModel.load(str(kmeans(["a,b", "0,9", "9,0"], "-k 2").out))
    swapped = pd.DataFrame({"b": [9, 0], "note": "x", "a": [0, 9]})
    assert model.predict(swapped).tolist() == [0, 1]
    assert model.predict(swapped.iloc[0]) == model.predict(Row(b=9, a=0)) == 0
    for table in (
        pa.table(swapped[["b", "a"]]),
        pl.from_pandas(swapped[["b", "a"]]),
        (Row(b=9, a=0), {"a": 9, "b": 0}),
        [{"b": 9, "a": 0}, {"a": 9, "b": 0}],
        {"b": [9, 0], "a": [0, 9]},
        pl.from_pandas(swapped[["b", "a"]]).to_struct(),
        sp.csr_array([[0, 9], [9, 0]]),
    ):
        assert model.predict(table).tolist() == [0, 1]
    assert model.predict({"a": [0, 0], "b": [9, 9]}).tolist() == [0, 0]
    assert model.predict(swapped.to_records()).tolist() == [0, 1]
    with pytest.raises(InputError, match="features are"):
        model.predict(swapped[["b", "note"]])


def test_transform_fails_on_a_category_in_another_spelling(spark, kmeans):
    model = KMeansModel.load(
        str(kmeans(["x,vip", "1,True", "2,False"], "-k 1 --categories vip").out)
    )
    with pytest.raises(Exception, match="or the model's 'true'"):
        model.transform(spark.createDataFrame([(1.0, 1)], ["x", "vip"])).collect()


def test_a_repartitioned_frame_reads_alike_in_every_pass(spark, tmp_path):
    frame = spark.range(30, numPartitions=1).selectExpr("hex(hash(id)) name", "id * id x")
    model = KMeans(k=3, featuresCols=["x"], balanced=True).fit(frame.repartition(3))
    assert {it[1] for it in model.summary.predictions.groupBy("prediction").count().collect()} == {
        10
    }
    model.report(str(tmp_path / "report.html"))


def test_a_model_s_own_names_decide_the_order(spark, kmeans):
    trained = kmeans(["a,b", "0,9", "9,0", "9,1"], "-k 2").out
    again = kmeans(["b,a", "9,0", "0,9"], f"--centers {trained / 'centers.tsv'} --max-iter 0")
    assert again.centers.tolist() == [[9, 0], [0.5, 9]]
    model = KMeansModel.load(str(trained)).setFeaturesCols(["b", "a"])
    assert model.transform(spark.createDataFrame([(0.0, 9.0)], ["a", "b"])).first().prediction == 0


def test_durations_in_two_units(kmeans, mapmath, tmp_path):
    (folder := tmp_path / "t").mkdir()
    for unit in "ns", "us":
        pq.write_table(pa.table({"wait": pa.array([5], pa.duration(unit))}), folder / unit)
    assert "with one type" in kmeans(folder, "-k 1 --columns wait", status=2).stderr
    model = kmeans(folder / "ns", "-k 1 --columns wait").out
    assert "another unit" in mapmath("predict", model, folder / "us", status=2).stderr


def test_categories_do_not_displace_a_vector(spark):
    frame = spark.createDataFrame([([1.0, 2.0], "a")], ["features", "plan"])
    with pytest.raises(InputError, match="cannot be added to the vectors"):
        KMeans(k=1, categoryCols=["plan"]).fit(frame)
