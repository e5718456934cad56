"""table:NAME, and a script that a platform runs inside its own session."""

import sys
import threading

import pandas as pd
import pytest

from support import ROOT, Result


@pytest.fixture
def table(spark, tmp_path):
    rows = spark.createDataFrame([(1, 0.0, "a"), (2, 1.0, "a"), (3, 9.0, "b")], ["id", "x", "shop"])
    rows.coalesce(1).write.option("path", str(tmp_path / "stored")).saveAsTable("sales")
    yield "table:default.sales"
    spark.sql("drop table sales")


def test_every_job_reads_a_table(mapmath, kmeans, matmul, table, tmp_path):
    done = kmeans(table, "-k 2")
    assert pd.read_parquet(done.out / "labels").cluster.tolist() == [0, 0, 1]
    options = "--left-columns shop,id,x --right-columns id,shop,x --to cells"
    assert matmul(table, table, options).cells == {("a", "a"): 1, ("b", "b"): 81}
    near = mapmath("nearest", table, options="-n 1 --metric euclidean")
    assert pd.read_parquet(near.out).neighbor.tolist() == [2, 1, 2]
    assert (
        "lies in the input" in kmeans(table, "-k 2", out=tmp_path / "stored" / "o", status=2).stderr
    )
    assert "does not give table:none" in kmeans("table:none", "-k 2", status=2).stderr


def test_a_script_in_a_platforms_thread_returns(table, tmp_path, monkeypatch):
    script, ended = ROOT / "jobs" / "kmeans.py", []
    monkeypatch.setattr(sys, "argv", ["-", table, str(tmp_path / "out"), "-k", "2", "--no-report"])

    def run():
        ended.append(exec(script.read_text(), {"__name__": "__main__"}))

    (thread := threading.Thread(target=run)).start()
    thread.join()
    assert (ended, Result(tmp_path / "out").summary["sizes"]) == ([None], [2, 1])


def test_output_beside_the_one_file_of_a_view(spark, kmeans, write):
    spark.read.csv(str(write("x.csv", [1, 3])), "x int").createOrReplaceTempView("one_file")
    assert kmeans("table:one_file", "-k 1").centers.tolist() == [[2]]


def test_a_view_that_repartitions(spark, kmeans):
    frame = spark.range(30, numPartitions=1).selectExpr("hex(hash(id)) name", "id * id / 7 x")
    frame.repartition(3).createOrReplaceTempView("dealt")
    labels = pd.read_parquet(kmeans("table:dealt", "-k 2").out / "labels")
    assert sorted(labels.x) == [it * it / 7 for it in range(30)]
