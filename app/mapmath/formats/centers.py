"""--centers: a small table that the driver may hold."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from mapmath.blocks.points import Block, dense
from mapmath.formats.dialect import TextOptions
from mapmath.formats.features import choose_features, features_at
from mapmath.formats.points import PointReader, open_table, read_points
from mapmath.runtime import limits
from mapmath.runtime.errors import InputError, LimitError
from mapmath.runtime.inputs import Input

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


def read_centers(
    spark: SparkSession, source: Input, options: TextOptions, names: Sequence[str] | None
) -> np.ndarray:
    """(k, d), in the file's order. If its header has any of the `names`, they say which."""
    try:  # the options are meant for the data; they only settle what this file leaves open
        table = open_table(spark, source, TextOptions())
    except InputError:
        table = open_table(spark, source, options)
    if names and any(map(table.has, names)):
        features = features_at(table, [table.find(name, "--centers") for name in names], None)
    else:
        features = choose_features(table)
    with read_points(PointReader(table, features), allowance=None) as (points, _):
        if points.count * points.dimensions > limits.CENTER_VALUES:
            raise LimitError(
                f"{source} has {points.count:,} centres of {points.dimensions:,} features, and "
                f"k × features may be {limits.CENTER_VALUES:,} at most."
            )

        def fetch(blocks: Iterable[Block]) -> list[Block]:
            return list(blocks)

        blocks = [block for block in points.map_reduce(fetch, operator.add) if len(block)]
        blocks.sort(key=lambda block: points.places.of(block)[0])
    return np.concatenate([dense(block.values) for block in blocks])
