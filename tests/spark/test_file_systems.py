import pytest

from mapmath.errors import InputError, MapmathError
from mapmath.spark.failures import explain
from support import Result, table


def test_everything_goes_through_a_scheme_other_than_file(spark, mapmath, write, tmp_path):
    mount = "fs.viewfs.mounttable.tests.link./data"
    spark.sparkContext._jsc.hadoopConfiguration().set(mount, tmp_path.as_uri())
    data = "viewfs://tests/data"
    write("in/part-0", [0, 1])
    write("in/part-1", [10, 11])
    write("m", table([[0.5, 2], [3, 4]]))

    mapmath("kmeans", f"{data}/in", options="-k 5", out=f"{data}/out", status=2)
    mapmath("kmeans", f"{data}/in", options="-k 1", out=f"{data}/out")
    mapmath("kmeans", f"{data}/in", options="-k 2 --overwrite", out=f"{data}/out")
    assert Result(tmp_path / "out").summary["seconds"]["checkpoints"] > 0
    assert not (tmp_path / "out" / "_mapmath").exists()
    mapmath("predict", f"{data}/out", f"{data}/in/*-1", out=f"{data}/labelled")
    assert Result(tmp_path / "labelled").summary["sizes"] == [0, 2]
    for to in "mtx", "npy", "parquet", "rows":
        mapmath(
            "matmul", f"{data}/m", f"{data}/m", options=f"--to {to} --overwrite", out=f"{data}/out"
        )
    assert (tmp_path / "out" / "part-00000").read_text() == "6.25\t9\n13.5\t22\n"


@pytest.mark.parametrize(
    ("failure", "kind", "message"),
    [
        (
            "x\nCaused by: java.io.IOException: No space left on device\n\tat y",
            MapmathError,
            "A disk is full",
        ),
        ('Error: mapmath-input-error "a \\"b\\""\n\tat y', InputError, 'a "b"'),
        (
            ": org.A.BException: outer\n\tat y\nCaused by: java.io.IOException: inner\n",
            MapmathError,
            "Spark failed: inner",
        ),
    ],
)
def test_a_trace_becomes_its_cause(failure, kind, message):
    error = explain(failure)
    assert (type(error), str(error)[: len(message)]) == (kind, message)
