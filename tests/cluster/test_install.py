"""`mapmath` runs from an installation, outside the checkout and with nothing activated."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pyspark
import pytest

from support import EXAMPLES, ROOT, Result, python_with

pytestmark = pytest.mark.cluster


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *map(str, arguments)], check=True)


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_mapmath_runs(tmp_path, origin):
    python = python_with(tmp_path / "env")
    (site,) = (tmp_path / "env").glob("lib/python*/site-packages")
    source = f"git+{ROOT.as_uri()}"
    if origin == "wheel":
        pip("wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
        (source,) = tmp_path.glob("mapmath-*.whl")
    pip("--python", python, "install", "--no-deps", source)
    # The dependencies are ours, to save fetching Spark again. The checkout is not among them.
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    assert (site / "mapmath" / "py.typed").exists()
    bare = {"PATH": f"{os.path.dirname(shutil.which('java'))}:/usr/bin:/bin"}
    command = [python.parent / "mapmath", "kmeans", EXAMPLES / "points.tsv", "out", "-k", "3"]
    subprocess.run(command, cwd=tmp_path, env=bare, check=True)
    assert Result(tmp_path / "out").summary["sizes"] == [4, 3, 3]
    assert "<h1" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    if origin == "git":
        return

    # A driver as in a YARN container: no SPARK_HOME, and PySpark from its zips.
    home = Path(pyspark.__file__).parent
    zips = ":".join(map(str, (home / "python" / "lib").glob("*.zip")))
    (driver := tmp_path / "driver").write_text(
        f'#!/bin/sh\nunset SPARK_HOME SPARK_CONF_DIR\nPYTHONPATH={zips} exec {python} "$@"\n'
    )
    driver.chmod(0o700)
    pythons = f"spark.pyspark.driver.python={driver}", f"spark.pyspark.python={python}"
    script = tmp_path / "env" / "share" / "mapmath" / "jobs" / "matmul.py"
    command = [home / "bin" / "spark-submit", "--conf", pythons[0], "--conf", pythons[1], script]
    operands = EXAMPLES / "M_1_2", EXAMPLES / "N_2_3", "product"
    environment = bare | {"SPARK_HOME": str(home), "SPARK_LOCAL_IP": "127.0.0.1"}
    subprocess.run([*command, *operands], cwd=tmp_path, env=environment, check=True)
    assert Result(tmp_path / "product").cells == {(1, 1): 1, (1, 2): 6, (1, 3): 11}
