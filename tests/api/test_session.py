"""The library is a guest in its caller's session."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from mapmath import InputError, KMeans, Matrix, SetupError
from support import EXAMPLES


def state(spark):
    sc = spark.sparkContext
    folder = sc.parallelize([0], 1).map(lambda _: os.environ["SPARK_LOCAL_DIRS"]).first()
    return {
        "cached": set(sc._jsc.getPersistentRDDs()),
        "blocks": set(Path(folder).glob("mapmath*")),
        "broadcasts": set(Path(sc._temp_dir).iterdir()),
        "settings": sorted(map(tuple, spark.sql("set").collect())),
        "active": type(spark).active()._jsparkSession.equals(spark._jsparkSession),
        "group": sc.getLocalProperty("spark.jobGroup.id"),
    }


def test_nothing_is_left_behind(spark, tmp_path):
    frame = spark.createDataFrame([(0.0,), (1.0,), (5.0,)], ["x"])
    before = state(spark)
    KMeans(featuresCols=["x"]).fit(frame).transform(frame).collect()
    with pytest.raises(InputError):
        KMeans(featuresCols=["x"], k=4).fit(frame)
    a = Matrix.read(spark, EXAMPLES / "N_2_3")
    (a @ a.T @ a).write(tmp_path / "out")
    after = state(spark)
    assert after.pop("broadcasts") <= before.pop("broadcasts")  # earlier ones may be garbage now
    assert after == before
    lazy = (a.T @ a @ a.T).to_dataframe()  # which holds its broadcast operand
    assert lazy.first() is not None
    assert state(spark).items() >= before.items()
    assert lazy.count() == 6


def test_spark_connect_is_told_apart():
    """A stand-in for the class of a Connect session, whose client needs gRPC and a server."""
    session = type("SparkSession", (), {"__module__": "pyspark.sql.connect.session"})()
    with pytest.raises(SetupError, match="needs RDDs"):
        Matrix.from_numpy(session, [[1]])


def test_what_executors_import_stays_light():
    code = (
        "import sys, mapmath.pipelines.kmeans, mapmath.pipelines.matmul;"
        "heavy = {'pandas', 'numba', 'matplotlib', 'typer', 'rich', 'jinja2', 'pyspark.ml'};"
        "print(*heavy & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
