"""Start the JVM, where spark-submit has not."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from mapmath.errors import SetupError
from mapmath.spark import internals
from mapmath.spark.resources import is_local, machine_memory

# A run is short and shares its cores with Python: spend little on collecting garbage in the
# background, and optimise only the code that is really hot.
_LOCAL_JVM = (
    "-XX:+IgnoreUnrecognizedVMOptions -XX:+UseParallelGC -XX:Tier4InvocationThreshold=100000 "
    "-XX:Tier4MinInvocationThreshold=20000 -XX:Tier4CompileThreshold=300000 "
    "-XX:Tier4BackEdgeThreshold=400000 -XX:MetaspaceSize=256m -XX:InitialRAMPercentage=6 "
    "-XX:+UseTransparentHugePages"
)
# glibc would hand every freed tile back to the kernel, which then clears fresh pages for the next.
_MALLOC = {"MALLOC_MMAP_THRESHOLD_": str(64 << 20), "MALLOC_TRIM_THRESHOLD_": str(256 << 20)}
_JAVA_OPTIONS = {"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS", "SPARK_SUBMIT_OPTS"}
_GET_JAVA = (
    "Install it, or point JAVA_HOME at it. On Debian: apt install openjdk-17-jre-headless. "
    "On macOS: brew install openjdk@17, and then "
    'export JAVA_HOME="$(brew --prefix openjdk@17)/libexec/openjdk.jdk/Contents/Home"'
)


def launch(chosen: dict[str, str], verbose: bool) -> Any:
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
    local = is_local(master) and "--master" not in os.environ.get("PYSPARK_SUBMIT_ARGS", "")
    if local:
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        early.setAll(list(local_jvm_settings(given).items()))
        for name, value in _MALLOC.items():
            os.environ.setdefault(name, value)
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        sink = sys.__stderr__ if verbose or not local else log
        try:
            # In a session of its own, so that Ctrl-C reaches us alone and we end things in order.
            # The umask keeps Spark's cache and shuffle files private; OUTPUT gets the user's own.
            process = {"stdout": sink, "stderr": sink, "start_new_session": True, "umask": 0o077}
            return launch_gateway(early, process)
        except Exception:
            log.seek(0)
            raise _launch_failure(java, log.read()) from None


def local_jvm_settings(given: dict[str, str]) -> dict[str, str]:
    """The heap and the Java options, each unless the user has chosen."""
    settings, options = {}, _LOCAL_JVM
    sized = "spark.driver.memory" in given or "SPARK_DRIVER_MEMORY" in os.environ
    if not sized and "driver-memory" not in os.environ.get("PYSPARK_SUBMIT_ARGS", ""):
        heap = max(1024, machine_memory() >> 22)  # a quarter, in MiB
        settings["spark.driver.memory"] = f"{heap}m"
        # A small young generation is used over and over, where a large one touches fresh pages.
        options += f" -Xmn{min(128 * (os.cpu_count() or 1), heap // 3)}m"
    if not any("JavaOptions" in key for key in given) and not _JAVA_OPTIONS & {*os.environ}:
        settings["spark.driver.extraJavaOptions"] = options
    return settings


def _launch_failure(java: str, log: str) -> SetupError:
    banner = subprocess.run([java, "-version"], capture_output=True, text=True).stderr
    version = re.search(r'version "(\d+)', banner)
    if not version or int(version[1]) < 17:
        return SetupError(f"Java 17 or newer is needed, and {java} is not. {_GET_JAVA}")
    return SetupError(
        f"Spark did not start: {' '.join(log.strip().splitlines()[:4]) or 'see above.'}"
    )


def has_log_settings() -> bool:
    """Whether the user has configured Log4j. A YARN container has neither of these variables."""
    home = os.environ.get("SPARK_HOME")
    folder = os.environ.get("SPARK_CONF_DIR") or (home and f"{home}/conf")
    return bool(folder) and Path(f"{folder}/log4j2.properties").exists()


def _spark_defaults() -> dict[str, str]:
    file = Path(
        os.environ.get("SPARK_CONF_DIR") or internals.spark_home() / "conf", "spark-defaults.conf"
    )
    text = file.read_text(encoding="utf-8") if file.exists() else ""
    return dict(re.findall(r"^[ \t]*(spark[\w.]+)[ \t=:]+(\S+)", text, re.MULTILINE))
