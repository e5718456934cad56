"""What every call of the Python API does first: check its arguments, and start a job."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from mapmath.errors import InputError
from mapmath.spark.failures import explained
from mapmath.spark.job import Job
from mapmath.spark.shipping import ship_package

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


@contextmanager
def library_job(spark: SparkSession) -> Iterator[Job]:
    """A job that leaves nothing behind, and whose failures are MapmathErrors."""
    if not type(spark).__name__.endswith("SparkSession") and not hasattr(spark, "sparkContext"):
        raise InputError(f"The first argument is a SparkSession, not {type(spark).__name__}.")
    with explained(), Job(spark) as job:
        ship_package(spark)
        yield job


def require_dataframe(given: object) -> None:
    if not hasattr(type(given), "mapInArrow"):
        kind = f"{type(given).__module__.partition('.')[0]}.{type(given).__name__}"
        raise InputError(
            f"This takes a Spark DataFrame, not {kind}. spark.createDataFrame makes one."
        )
