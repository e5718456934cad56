import pytest
from compose import Cluster

from mapmath.spark.session import spark_session


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    try:
        cluster.start()
        yield cluster
    finally:
        cluster.stop()


@pytest.fixture(scope="module")
def spark(cluster):
    """A session on the cluster, whose executors have half a gigabyte each."""
    conf = {"spark.executor.memory": "512m", "spark.mapmath.taskMemory": "256m"}
    with pytest.MonkeyPatch.context() as patch:
        for key, value in {**cluster.environment("submit"), "PYSPARK_PYTHON": "python3"}.items():
            patch.setenv(key, value)
        with spark_session("tests", cluster.url, conf) as session:
            yield session
