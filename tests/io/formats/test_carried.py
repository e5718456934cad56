"""Parquet columns that are no features come back in labels/ with their values."""

import pandas as pd
import pytest

pytestmark = pytest.mark.slow


def test_long_ids_do_not_become_floats(kmeans, tmp_path):
    (folder := tmp_path / "t").mkdir()
    pd.DataFrame({"id": [None, 2], "x": 1.5}).to_parquet(folder / "a")
    pd.DataFrame({"id": [2**53], "x": 1.5}).to_parquet(folder / "b")
    assert pd.read_parquet(kmeans(folder, "-k 1").out / "labels")["id"].max() == 2**53
    pd.DataFrame({"id": [2**53 + 1], "x": 1.5}).to_parquet(folder / "b")
    assert "cannot hold the long integers" in kmeans(folder, "-k 1", status=2).stderr


def test_an_index_that_is_a_slice(kmeans, tmp_path):
    pd.DataFrame({"x": [1.5] * 5})[3:].to_parquet(path := tmp_path / "t")
    labels = pd.read_parquet(kmeans(path, "-k 1").out / "labels")
    assert labels["__index_level_0__"].tolist() == [3, 4]


def test_an_interval_of_months(spark, kmeans, tmp_path):
    term = "interval '1-2' year to month"
    frame = spark.sql(f"select 1.5d x, {term} term, array({term}) terms")
    frame.write.parquet(path := str(tmp_path / "t"))
    labels = pd.read_parquet(kmeans(path, "-k 1 --columns x").out / "labels")
    assert [labels.term[0], *labels.terms[0]] == [term.upper()] * 2


def test_a_column_with_the_name_of_spark_s_hidden_one(kmeans, tmp_path):
    pd.DataFrame({"x": [1.5] * 2, "_metadata": "crm"})[1:].to_parquet(path := tmp_path / "t")
    assert pd.read_parquet(kmeans(path, "-k 1").out / "labels")["_metadata"].tolist() == ["crm"]


def test_a_partition_whose_value_is_empty(kmeans, tmp_path):
    frame = pd.DataFrame({"x": [1.5, 2.5], "region": ["north", ""]})
    frame.to_parquet(path := tmp_path / "t", partition_cols=["region"])
    labels = pd.read_parquet(kmeans(path, "-k 1").out / "labels").sort_values("x")
    assert labels.region.fillna("").tolist() == ["north", ""]
