"""The contract of each private call into Spark. CI runs these on the oldest and newest PySpark.

Starting and stopping are covered by every test's session, and by tests/cli/test_process.py.
"""

import os
import re

from mapmath.spark import internals
from support import ROOT


def test_no_other_module_makes_such_a_call():
    private = re.compile(r"\._(jsc|jdf|jrdd|jsparkSession|gateway|bypass)|(sc|ontext)\._[a-z]")
    sources = (ROOT / "app").rglob("*.py")
    callers = [path.name for path in sources if private.search(path.read_text(encoding="utf-8"))]
    assert callers == ["internals.py"]


def test_what_the_cluster_offers(spark):
    sc = spark.sparkContext
    assert internals.task_slots(sc) == 2
    assert 2.5 * 2**30 < internals.heap_bytes(sc) <= 3 * 2**30
    assert 0 <= internals.running_tasks(sc) <= 2
    assert internals.is_running()
    assert (internals.spark_home() / "bin" / "spark-submit").exists()
    assert os.access(internals.temp_folder(sc), os.W_OK)


def test_a_cloned_session_has_the_settings_and_keeps_its_own(spark):
    first = internals.clone_session(spark)
    first.conf.set("spark.sql.files.maxPartitionBytes", "3k")
    first.conf.set("fs.example", "set")
    second = internals.clone_session(first)
    assert internals.split_bytes(second) == 3072 != internals.split_bytes(spark)
    assert internals.hadoop_conf(second).get("fs.example") == "set"


def test_the_shuffle_delivers_to_the_partition_that_is_named(spark):
    addressed = spark.sparkContext.parallelize([(2, {"a"}), (0, b"b"), (2, None)], 2)
    shuffled = internals.shuffle_unbuffered(addressed, 3).glom().collect()
    assert [sorted(map(repr, part)) for part in shuffled] == [["b'b'"], [], ["None", "{'a'}"]]


def test_computing_in_the_jvm_runs_the_map_side_once(spark):
    calls = spark.sparkContext.accumulator(0)
    addressed = spark.sparkContext.parallelize([7], 1).map(lambda it: calls.add(1) or (0, it))
    internals.compute_in_jvm(kept := internals.shuffle_unbuffered(addressed, 1))
    assert calls.value == 1
    assert (kept.collect(), calls.value) == ([7], 1)


def test_a_repartition_shows_in_the_plan(spark):
    frame = spark.range(9).selectExpr("id Repartition")
    assert not internals.repartitions(frame.coalesce(1))
    assert internals.repartitions(frame.repartition(3).where("Repartition > 2"))
    assert internals.repartitions(frame.hint("rebalance"))
