"""nearest and dedup on DataFrames, under each plan."""

import datetime

import numpy as np
import pandas as pd
import pytest
from chispa import assert_df_equality
from pyspark.ml.linalg import Vectors

import brute_force
import mapmath
from mapmath.matmul.planner.plan import Plan
from mapmath.neighbors import join

PLANS = {
    "right": Plan("broadcast", a=3, side="right", repartitions=True),
    "left": Plan("broadcast", b=3, side="left", repartitions=True),
    "grid": Plan("grid", a=2, b=3),
}


@pytest.fixture(params=PLANS)
def any_plan(request, monkeypatch):
    """The plans that large tables get."""
    monkeypatch.setattr(join, "choose_plan", lambda *_: PLANS[request.param])


def frame(spark, x, **columns):
    return spark.createDataFrame(pd.DataFrame({"id": range(len(x)), "v": x.tolist(), **columns}))


def triples(found):
    return [(it.key, it.neighbor, it.score) for it in found.collect()]


def test_two_tables_within_groups(spark, any_plan):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(60, 3)) + 1e8, rng.normal(size=(90, 3)) + 1e8
    ours, theirs = rng.choice(4, 60), rng.choice(3, 90, p=[0.9, 0.05, 0.05])
    tables = frame(spark, x, g=ours), frame(spark, y, g=theirs.astype(float))
    found = mapmath.nearest(*tables, n=4, metric="euclidean", within="g")
    expected = brute_force.nearest(x, y, "euclidean", 4, ours[:, None] == theirs)
    brute_force.assert_same(triples(found), expected)


def test_dedup_of_text(spark, any_plan):
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(["Zoë", "ZOË", "tea", "teas", "李明", "x"], 3)) for _ in range(80)]
    quality = rng.integers(0, 4, 80)
    table = spark.createDataFrame(pd.DataFrame({"id": range(80), "t": texts, "q": quality}))
    marked = mapmath.dedup(table, 0.8, text="t", prefer="q").collect()
    x, ranks = brute_force.tfidf(texts).toarray(), np.argsort(np.argsort(-quality, kind="stable"))
    expected = brute_force.nearest(x, x, "cosine", 1, ranks < ranks[:, None], ranks, 0.8)
    assert [it.t for it in marked] == texts
    found = [(it.id, it.duplicate_of, it.score) for it in marked if it.score is not None]
    brute_force.assert_same(found, expected)


def test_keys_and_columns_keep_their_types(spark):
    day = datetime.date(2024, 1, 1)
    rows = [
        (day, Vectors.sparse(9, {0: 1}), {"a": 1}),
        (day.replace(day=2), Vectors.sparse(9, {0: 2}), None),
        (day.replace(day=3), Vectors.sparse(9, {5: 1}), {}),
        (day.replace(day=4), Vectors.sparse(9, {}), {}),
    ]
    table = spark.createDataFrame(rows, ["day", "v", "score"])
    found = mapmath.nearest(table, key="day", columns="v", n=99)
    expected = [(rows[0][0], rows[1][0], 1, 1.0), (rows[1][0], rows[0][0], 1, 1.0)]
    assert_df_equality(
        found, spark.createDataFrame(expected, "key date, neighbor date, rank int, score double")
    )
    marked = mapmath.dedup(table, 1, key="day", columns="v")
    assert_df_equality(marked.select(table.columns), table)
    assert [it[3:] for it in marked.collect()] == [
        (None, None),
        (day, 1.0),
        (None, None),
        (None, None),
    ]
    assert marked.columns[3:] == ["duplicate_of", "score_2"]


def test_an_empty_table_gives_an_empty_result(spark):
    table = spark.createDataFrame([(1, "a")], "id int, t string")
    assert mapmath.nearest(table, table.limit(0), text="t").count() == 0
    assert mapmath.dedup(table.limit(0), 0.5, text="t").count() == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n": 0}, "n takes a whole number"),
        ({"threshold": 80}, "threshold is a cosine"),
        ({"recall": 90}, "recall takes a share"),
        ({"metric": "l1"}, "cosine, euclidean or dot"),
        ({"text": "t", "columns": "x"}, "text= takes the place of columns="),
        ({}, "To compare text, name its column with text="),
    ],
)
def test_bad_arguments(spark, options, message):
    with pytest.raises(mapmath.InputError, match=message):
        mapmath.nearest(spark.createDataFrame([(1, "a")], "id int, t string"), **options)
