import itertools
import shlex

import pytest
from hypothesis import HealthCheck, settings
from typer.testing import CliRunner

from mapmath.cli.app import app
from mapmath.spark.session import spark_session
from mapmath.spark.shipping import ship_package
from support import Result

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def spark():
    with spark_session("tests", "local[2]", {"spark.driver.memory": "3g"}) as session:
        ship_package(session)
        session.range(1).rdd.map(str).count()  # so that no test counts the jobs of the start
        yield session


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write a file under the test's folder. A list becomes lines."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str | bytes):
            content = "".join(f"{line}\n" for line in content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def mapmath(spark, tmp_path):
    """Run a command line in the shared session. OUTPUT is a new folder unless `out` names one."""
    numbers = itertools.count()

    def run(command, *paths, options="", out=None, status=0):
        out = out or tmp_path / f"out{next(numbers)}"
        arguments = [command, *map(str, paths), str(out), *shlex.split(options)]
        done = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert done.exit_code == status, done.output
        assert "\x02" not in done.output  # the mark of an option in a message
        return Result(out, done.stdout, done.stderr)

    return run


@pytest.fixture
def kmeans(mapmath, write):
    """Cluster a path, or lines, without the report."""

    def run(data, options, **more):
        path = write("points.txt", data) if isinstance(data, list | bytes) else data
        return mapmath("kmeans", path, options=f"--no-report {options}", **more)

    return run


@pytest.fixture
def matmul(mapmath, write):
    """Multiply paths, or lines."""

    def run(left, right, options="", **more):
        sides = zip(("left", "right"), (left, right), strict=True)
        paths = [write(name, it) if isinstance(it, list) else it for name, it in sides]
        return mapmath("matmul", *paths, options=options, **more)

    return run
