"""Sessions, broadcast variables and job groups that are released whatever happens."""

from __future__ import annotations

import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakKeyDictionary

from mapmath.spark import internals

if TYPE_CHECKING:
    from pyspark import Broadcast, SparkContext
    from pyspark.sql import SparkSession

T = TypeVar("T")

_JOB_GROUP = "spark.jobGroup.id"
_SETTINGS: WeakKeyDictionary[SparkContext, dict[str, str]] = WeakKeyDictionary()


def quietly(action: Callable[[], object]) -> None:
    """Run a clean-up step and ignore its errors, which would hide the one that ended the job."""
    with suppress(Exception):
        action()


def context_settings(sc: SparkContext) -> Mapping[str, str]:
    """The settings that the context started with. To fetch them takes hundreds of JVM calls."""
    if sc not in _SETTINGS:
        _SETTINGS[sc] = dict(sc.getConf().getAll())
    return _SETTINGS[sc]


def private_session(
    spark: SparkSession, required: dict[str, Any], tuning: dict[str, Any] | None = None
) -> SparkSession:
    """A copy of the session with other SQL settings, so that the caller's stay as they are.

    Results depend on the `required` settings, so those win over the cluster's. `tuning` does not.
    """
    copy = internals.clone_session(spark)
    tune(copy, tuning or {})
    for key, value in required.items():
        copy.conf.set(key, str(value))
    return copy


def tune(private: SparkSession, settings: dict[str, Any]) -> None:
    """Apply each setting, unless spark-submit or the cluster has set it."""
    given = context_settings(private.sparkContext)
    for key, value in settings.items():
        if key not in given:
            private.conf.set(key, str(value))


@contextmanager
def broadcast(sc: SparkContext, value: T) -> Iterator[Broadcast[T]]:
    """A broadcast variable for the tasks of one step."""
    variable = sc.broadcast(value)
    try:
        yield variable
    finally:
        quietly(variable.destroy)


@contextmanager
def cancel_on_error(sc: SparkContext) -> Iterator[None]:
    """If the block fails, cancel its Spark jobs, so that no task writes during the clean-up."""
    group, before = uuid.uuid4().hex, sc.getLocalProperty(_JOB_GROUP)
    sc.setLocalProperty(_JOB_GROUP, group)
    try:
        yield
    except BaseException:
        with suppress(Exception):
            sc.cancelJobGroup(group)
            deadline = time.monotonic() + 5
            while time.monotonic() < deadline and internals.running_tasks(sc):
                time.sleep(0.05)
        raise
    finally:
        with suppress(Exception):
            sc.setLocalProperty(_JOB_GROUP, before)  # type: ignore[arg-type]  # None clears it
