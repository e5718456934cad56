"""What every call of the Python API does first: check its arguments, and start a job."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from mapmath.errors import InputError
from mapmath.spark.failures import explained
from mapmath.spark.job import Job
from mapmath.spark.shipping import ship_package

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


@contextmanager
def library_job(spark: SparkSession, lasting: bool = False) -> Iterator[Job]:
    """A job that leaves nothing behind, and whose failures are MapmathErrors."""
    if not type(spark).__name__.endswith("SparkSession") and not hasattr(spark, "sparkContext"):
        raise InputError(f"The first argument is a SparkSession, not {type(spark).__name__}.")
    with explained(), Job(spark, lasting) as job:
        ship_package(spark)
        yield job


def require_dataframe(given: object) -> None:
    if not hasattr(type(given), "mapInArrow"):
        kind = f"{type(given).__module__.partition('.')[0]}.{type(given).__name__}"
        raise InputError(
            f"This takes a Spark DataFrame, not {kind}. spark.createDataFrame makes one."
        )


def as_names(names: Any) -> tuple[str | int, ...]:
    """Column names or positions from 1, given as a sequence or as one string with commas."""
    listed = names.split(",") if isinstance(names, str) else [] if names is None else names
    listed = np.atleast_1d(np.array(listed, object)).tolist()
    if not all(isinstance(it, str | int | np.integer) for it in listed):
        raise InputError(f"Columns go by name, or by position from 1, and {names!r} is neither.")
    return tuple(it if isinstance(it, str) else int(it) for it in listed)


def names_of(value: Any) -> list[Any]:
    """Of a table of pandas, Arrow or Polars, or of a Series, a Row or a named tuple."""
    if hasattr(value, "axes"):
        return [*value.axes[-1]]
    if isinstance(fields := getattr(getattr(value, "dtype", None), "fields", None), list):
        return [it.name for it in fields]  # of Polars' structs
    kinds = "column_names", "columns", "__fields__", "_fields"
    return next(([*getattr(value, it)] for it in kinds if hasattr(value, it)), [])
