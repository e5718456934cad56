"""The one place that starts and stops Spark. The library never comes here."""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from mapmath.errors import InputError, SetupError
from mapmath.spark import internals
from mapmath.spark.failures import explain
from mapmath.spark.local.launch import has_log_settings, launch
from mapmath.spark.resources import is_local
from mapmath.spark.scoped import private_session
from mapmath.spark.shipping import DAEMON

if TYPE_CHECKING:
    from pyspark import SparkConf
    from pyspark.sql import SparkSession

_DEFAULTS = {"spark.ui.showConsoleProgress": "false"}
_LOCAL_DEFAULTS = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.driver.maxResultSize": "4g",
    "spark.task.maxDirectResultSize": "100m",  # larger results take a detour through a socket
    # Nothing crosses a network, and blocks of floats hardly compress.
    "spark.shuffle.compress": "false",
    "spark.broadcast.compress": "false",
    # A third of the latency of TCP for each task. Spark before 4.1 ignores it.
    "spark.python.unix.domain.socket.enabled": "true",
}


@contextmanager
def spark_session(
    name: str,
    master: str | None = None,
    conf: Mapping[str, str] | None = None,
    verbose: bool = False,
) -> Iterator[SparkSession]:
    """A session that is gone, with its JVM and temporary files, when the block ends.

    `master` and `conf` win over spark-submit and spark-defaults.conf, and those over our defaults.
    """
    from pyspark import SparkConf, SparkContext
    from pyspark.sql import SparkSession

    if internals.is_running():
        yield from _borrowed(SparkSession.builder.getOrCreate(), master, conf or {})
        return
    chosen = {**(conf or {}), **({"spark.master": master} if master else {})}
    submitted = "PYSPARK_GATEWAY_PORT" in os.environ
    gateway = None if submitted else launch(chosen, verbose)
    try:
        java = internals.connect(gateway)
        settings = SparkConf().setAll(list(chosen.items()))
        local = is_local(settings.get("spark.master", "local[*]"))
        defaults = {**_DEFAULTS, **(_LOCAL_DEFAULTS if local else {})}
        if local:  # a socket's path must be short
            sockets = internals.jvm_temp_folder(java, "/tmp")
            defaults["spark.python.unix.domain.socket.dir"] = sockets
        if verbose or not has_log_settings():  # on a cluster, a warning may say why nothing runs
            defaults["spark.log.level"] = "INFO" if verbose else "OFF" if local else "WARN"
        for key, value in defaults.items():
            settings.setIfMissing(key, value)
        if settings.get("spark.app.name", "").endswith((".py", "pyspark-shell")):
            settings.setAppName(name)
        if python := settings.get("spark.pyspark.python"):
            os.environ["PYSPARK_PYTHON"] = python
        elif local:
            os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
            _preload_workers(settings)
        try:
            spark = SparkSession(SparkContext(conf=settings))
        except Exception as error:
            mistyped = re.search("Master URL|IllegalArg|Format", str(error))
            raise (InputError if mistyped else SetupError)(str(explain(str(error)))) from None
        try:
            yield spark
        finally:
            internals.stop(spark)
    finally:
        if gateway:
            internals.disconnect(gateway)


def _borrowed(
    spark: SparkSession, master: str | None, conf: Mapping[str, str]
) -> Iterator[SparkSession]:
    """A copy of the session of a platform that runs scripts inside its own."""
    if master not in (None, spark.sparkContext.master):
        raise InputError(f"Spark is already running on {spark.sparkContext.master}. Drop --master.")
    copy = private_session(spark, {})
    for key, value in conf.items():
        copy.conf.set(key, value)
    yield copy


def _preload_workers(settings: SparkConf) -> None:
    """Where the workers run this very Python, let them fork from a daemon that has our imports."""
    if sys.platform == "linux" and shutil.which(os.environ["PYSPARK_PYTHON"]) == sys.executable:
        home = Path(__file__).parents[2]
        if home.name == "app":  # a checkout, perhaps not installed
            settings.setIfMissing("spark.executorEnv.PYTHONPATH", str(home))
        on_path = settings.get("spark.executorEnv.PYTHONPATH") == str(home)
        if on_path or home.name == "site-packages":
            settings.setIfMissing("spark.python.daemon.module", DAEMON)
            # Spark starts a daemon for each environment, and SQL's differs from RDDs' in this.
            settings.setIfMissing("spark.executorEnv.SPARK_SIMPLIFIED_TRACEBACK", "1")
