"""Runs the commands of docker-compose.yml as processes on loopback.

Only what a container would isolate is changed: host names, ports and paths.
"""

import os
import re
import shlex
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pyspark
import yaml

from support import ROOT, python_with

SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Cluster:
    def __init__(self, home):
        self.home, self.data, self.processes = home, home / "data", {}
        self.data.mkdir()
        self.master_port = free_port()
        self.url = f"spark://127.0.0.1:{self.master_port}"
        self.ui_ports = {name: free_port() for name in SERVICES}
        self.worker_python = python_with(
            home / "python", "numpy", "scipy", "pyarrow", "numba", "llvmlite"
        )

    def localized(self, name, word):
        word = word.replace("spark://master:7077", self.url).replace("localhost", "127.0.0.1")
        word = re.sub(r"(^|:)808[01]\b", rf"\g<1>{self.ui_ports[name]}", word)
        word = re.sub(
            r"^/data",
            str(self.data),
            re.sub(r"^/tmp/spark-work", str(self.home / name / "work"), word),
        )
        return {"master": "127.0.0.1", "7077": str(self.master_port)}.get(word, word)

    def environment(self, name):
        mounts = {v.split(":")[1]: str(ROOT / v.split(":")[0]) for v in SERVICES[name]["volumes"]}
        python = Path(sys.executable if name == "submit" else self.worker_python).parent
        spark = Path(pyspark.__file__).parent
        (self.home / name).mkdir(exist_ok=True)
        inherited = {key: value for key, value in os.environ.items() if "SPARK" not in key}
        return inherited | {
            **{
                key: mounts.get(value, value)
                for key, value in SERVICES[name]["environment"].items()
            },
            "PATH": os.pathsep.join(map(str, [python, spark / "bin", os.environ["PATH"]])),
            "SPARK_HOME": str(spark),
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOCAL_DIRS": str(self.home / name),
        }

    def start(self):
        for name in "master", "worker-1", "worker-2":
            command = [
                self.localized(name, word) for word in shlex.split(SERVICES[name]["command"])
            ]
            with open(self.home / f"{name}.log", "w") as log:
                self.processes[name] = psutil.Popen(
                    command, env=self.environment(name), stdout=log, stderr=log
                )
            check = [
                self.localized(name, word) for word in SERVICES[name]["healthcheck"]["test"][1:]
            ]
            wait_for(lambda check=check: subprocess.run(check, capture_output=True).returncode == 0)

    def stop(self):
        family = [
            p for top in self.processes.values() for p in (top, *top.children(recursive=True))
        ]
        for process in self.processes.values():
            process.terminate()
        for process in psutil.wait_procs(family, timeout=20)[1]:
            process.kill()

    def submit(self, arguments, **environment):
        """What `docker compose run submit ARGUMENTS` does."""
        words = shlex.split(f"{SERVICES['submit']['entrypoint']} {arguments}")
        command = [self.localized("submit", word) for word in words]
        environment = self.environment("submit") | environment
        return subprocess.run(
            command,
            env=environment,
            cwd=ROOT,
            text=True,
            timeout=400,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )

    def executor(self, worker):
        """The worker's executor JVM."""
        return next(child for child in self.processes[worker].children() if child.name() == "java")

    def blocks(self, worker):
        """mapmath's files on that worker's disk, in the folder of its newest executor."""
        folders = sorted(
            (self.home / worker).glob("spark-*/executor-*/blockmgr-*"), key=os.path.getmtime
        )
        return sorted(folders[-1].glob("mapmath-*")) if folders else []


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return result
