"""The one place that starts and stops Spark. The library never comes here."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mapmath.runtime.cluster import is_local, machine_memory
from mapmath.runtime.errors import InputError, SetupError, explain
from mapmath.runtime.scoped import private_session

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_DEFAULTS = {"spark.ui.showConsoleProgress": "false"}
_LOCAL_DEFAULTS = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.driver.maxResultSize": "4g",
    # Nothing crosses a network, and blocks of floats hardly compress.
    "spark.shuffle.compress": "false",
    "spark.broadcast.compress": "false",
    # A third of the latency of TCP for each task. Spark before 4.1 ignores both.
    "spark.python.unix.domain.socket.enabled": "true",
    "spark.python.unix.domain.socket.dir": "/tmp",
}
_GET_JAVA = (
    "Install it (apt install openjdk-17-jre-headless, or brew install openjdk@17) "
    "or point JAVA_HOME at it."
)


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

    if SparkContext._active_spark_context:
        yield from _borrowed(SparkSession.builder.getOrCreate(), master, conf or {})
        return
    chosen = {**(conf or {}), **({"spark.master": master} if master else {})}
    submitted = "PYSPARK_GATEWAY_PORT" in os.environ
    gateway = None if submitted else _launch(chosen, verbose)
    try:
        SparkContext._ensure_initialized(gateway=gateway)
        settings = SparkConf().setAll(list(chosen.items()))
        local = is_local(settings.get("spark.master", "local[*]"))
        defaults = {**_DEFAULTS, **(_LOCAL_DEFAULTS if local else {})}
        if verbose or not (_conf_folder() / "log4j2.properties").exists():
            defaults["spark.log.level"] = "INFO" if verbose else "OFF"
        for key, value in defaults.items():
            settings.setIfMissing(key, value)
        if settings.get("spark.app.name", "").endswith((".py", "pyspark-shell")):
            settings.setAppName(name)
        if python := settings.get("spark.pyspark.python"):
            os.environ["PYSPARK_PYTHON"] = python
        elif local:
            os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        try:
            spark = SparkSession(SparkContext(conf=settings))
        except Exception as error:
            fault = (
                InputError if re.search("Master URL|IllegalArg|Format", str(error)) else SetupError
            )
            raise fault(str(explain(str(error)))) from None
        try:
            yield spark
        finally:
            with suppress(Exception):  # a signal to spark-submit ends the JVM first
                spark.stop()
    finally:
        if gateway:
            gateway.proc.stdin.close()  # the JVM's cue to clean up and exit
            gateway.proc.wait()
            SparkContext._gateway = SparkContext._jvm = None


def _borrowed(
    spark: SparkSession, master: str | None, conf: Mapping[str, str]
) -> Iterator[SparkSession]:
    """A platform that runs scripts inside its own session keeps that session as it is."""
    if master not in (None, spark.sparkContext.master):
        raise InputError(f"Spark is already running on {spark.sparkContext.master}. Drop --master.")
    copy = private_session(spark, {})
    for key, value in conf.items():
        copy.conf.set(key, value)
    yield copy


def _launch(chosen: dict[str, str], verbose: bool) -> Any:
    """Start the JVM, with the settings that cannot be changed once it runs."""
    from pyspark import SparkConf
    from pyspark.java_gateway import launch_gateway

    home = os.environ.get("JAVA_HOME")
    java = shutil.which("java", path=os.path.join(home, "bin") if home else None)
    if java is None:
        raise SetupError(f"Java 17 or newer is needed, and none was found. {_GET_JAVA}")
    given = {**_spark_defaults(), **chosen}
    early = SparkConf(loadDefaults=False).setAll(list(chosen.items()))
    master = given.get("spark.master", os.environ.get("MASTER", "local[*]"))
    if is_local(master) and "--master" not in os.environ.get("PYSPARK_SUBMIT_ARGS", ""):
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        if "spark.driver.memory" not in given and "SPARK_DRIVER_MEMORY" not in os.environ:
            early.set("spark.driver.memory", f"{max(1024, machine_memory() >> 22)}m")  # a quarter
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        sink = sys.__stderr__ if verbose else log
        try:
            # In a session of its own, so that Ctrl-C reaches us alone and we end things in order.
            return launch_gateway(
                early, {"stdout": sink, "stderr": sink, "start_new_session": True}
            )
        except Exception:
            log.seek(0)
            raise _launch_failure(java, log.read()) from None


def _launch_failure(java: str, log: str) -> SetupError:
    banner = subprocess.run([java, "-version"], capture_output=True, text=True).stderr
    version = re.search(r'version "(\d+)', banner)
    if not version or int(version[1]) < 17:
        return SetupError(f"Java 17 or newer is needed, and {java} is not. {_GET_JAVA}")
    return SetupError(f"Spark did not start: {' '.join(log.strip().splitlines()[:4])}")


def _conf_folder() -> Path:
    from pyspark.find_spark_home import _find_spark_home

    return Path(os.environ.get("SPARK_CONF_DIR") or Path(_find_spark_home(), "conf"))


def _spark_defaults() -> dict[str, str]:
    file = _conf_folder() / "spark-defaults.conf"
    text = file.read_text(encoding="utf-8") if file.exists() else ""
    return dict(re.findall(r"^[ \t]*(spark[\w.]+)[ \t=:]+(\S+)", text, re.MULTILINE))
