"""`mapmath` runs from an installation, outside the checkout and with nothing activated."""

import os
import shutil
import subprocess
import sys
import sysconfig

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
