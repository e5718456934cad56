"""Nobody gets to read more of the rows than the user allows."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from mapmath.io.points.read import PointSource, read_points
from mapmath.io.table.features import FeatureChoice, choose_features
from mapmath.io.table.frame import FrameTable
from mapmath.spark.job import Job


def modes(folder):
    return {path.stat().st_mode & 0o777 for path in [folder, *folder.rglob("*")]}


@pytest.mark.parametrize(("umask", "expected"), [(0o077, {0o700, 0o600}), (0o002, {0o775, 0o664})])
def test_output_follows_the_umask(kmeans, matmul, umask, expected):
    before = os.umask(umask)
    try:
        outputs = kmeans([1, 2], "-k 1").out, matmul(["1,1\t2"], ["1,1\t2"], "--to parquet").out
    finally:
        os.umask(before)
    assert [*map(modes, outputs)] == [expected] * 2


def test_cached_rows_are_the_owners_alone(spark):
    sc, table = spark.sparkContext, FrameTable(spark.range(9).toDF("x"))
    local = Path(sc.parallelize([0], 1).map(lambda _: os.environ["SPARK_LOCAL_DIRS"]).first())
    with Job(spark) as job:
        read_points(job, PointSource(table, choose_features(table, FeatureChoice())))
        assert {path.stat().st_mode & 0o777 for path in local.glob("mapmath-*")} == {0o600}


WATCHED = """
import pathlib, struct, sys
from mapmath.kmeans.settings import Settings
from mapmath.matmul.product import ProductOptions
from mapmath.pipelines.common import Files
from mapmath.pipelines.kmeans import KMeansCommand, run_kmeans
from mapmath.pipelines.matmul import MatmulCommand, OperandArgument, run_matmul
from mapmath.progress import Progress
from mapmath.spark.session import spark_session

home = pathlib.Path(sys.argv[1])
secret = struct.pack("d", 1234.5678)

class Watcher(Progress):
    def timings(self, *names):  # asked for when all is written, and nothing is released yet
        files = [path for path in (home / "local").rglob("*") if path.is_file()]
        print(sum(secret in path.read_bytes() for path in files))
        return super().timings(*names)

conf = {"spark.io.encryption.enabled": sys.argv[2], "spark.local.dir": str(home / "local")}
with spark_session("test", "local[2]", conf) as spark:
    path, files = str(home / "in"), [Files(str(home / name)) for name in "km"]
    run_kmeans(spark, KMeansCommand(path, files[0], Settings(range(2, 3))), Watcher())
    sides = OperandArgument(path), OperandArgument(path, transpose=True)
    run_matmul(spark, MatmulCommand(*sides, files[1], ProductOptions("grid")), Watcher())
"""


@pytest.mark.slow
@pytest.mark.parametrize("encrypted", [False, True])
def test_under_encryption_no_row_lies_on_disk_in_the_clear(write, tmp_path, encrypted):
    write("in", [f"{i}.5 1234.5678" for i in range(50)])
    environment = {key: value for key, value in os.environ.items() if "SPARK" not in key}
    command = [sys.executable, "-c", WATCHED, str(tmp_path), str(encrypted)]
    counts = subprocess.check_output(command, env=environment, text=True).split()
    assert [count == "0" for count in counts] == [encrypted] * 2
