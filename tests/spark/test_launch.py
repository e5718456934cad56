"""The JVM of a local run is tuned only as far as the user has left it open."""

import os
import re

import pytest

from mapmath.spark.local.launch import local_jvm_settings

HEAP, OPTIONS = "spark.driver.memory", "spark.driver.extraJavaOptions"


@pytest.mark.parametrize("cores", [1, 2, 512])
def test_the_young_generation_leaves_most_of_the_heap_for_the_cache(monkeypatch, cores):
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(os, "cpu_count", lambda: cores)
    settings = local_jvm_settings({})
    young = int(re.search(r"-Xmn(\d+)m", settings[OPTIONS])[1])
    assert 128 <= young <= int(settings[HEAP].removesuffix("m")) / 3


@pytest.mark.parametrize(
    ("given", "environment"),
    [
        ({HEAP: "512m"}, {}),
        ({}, {"SPARK_DRIVER_MEMORY": "512m"}),
        ({}, {"PYSPARK_SUBMIT_ARGS": "--driver-memory 512m pyspark-shell"}),
    ],
)
def test_a_heap_that_the_user_sized_is_left_alone(monkeypatch, given, environment):
    monkeypatch.setattr(os, "environ", environment)
    settings = local_jvm_settings(given)
    assert HEAP not in settings
    assert "-Xmn" not in settings[OPTIONS]


def test_the_users_java_options_replace_ours(monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    assert OPTIONS not in local_jvm_settings({OPTIONS: "-XX:+UseG1GC"})
