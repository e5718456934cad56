"""Adds a model's labels to a DataFrame."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from pyspark.sql import functions as F

from mapmath.io.points.labels import Label, labelled_frame
from mapmath.io.points.read import PointSource
from mapmath.io.table.columnar import escaped
from mapmath.io.table.frame import FrameTable
from mapmath.io.table.rows import Rows

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

Check = Callable[[Rows], None]  # raises for the bad rows that may not be dropped


def with_labels(
    dataset: DataFrame,
    source: PointSource,
    label: Label,
    check: Check,
    names: list[str],
    drops: bool,
) -> DataFrame:
    """The DataFrame with each row's cluster and, if `names` has two, its distance.

    From Spark 4.1 that is a scalar UDF. Only the features then enter Python, and filters and
    column pruning reach the scan. Earlier versions have no such UDF without pandas.
    """
    table = source.table
    assert isinstance(table, FrameTable)
    if not hasattr(F, "arrow_udf"):
        everything = [*range(len(table.columns))]
        return labelled_frame(
            table, source.reader(everything).then(check), label, everything, names
        )

    requests = source.features.requests()
    convert, to_points = table.converter(requests), source.to_points()
    with_distance = len(names) > 1

    def labels(*columns: pa.Array) -> pa.Array:
        rows = Rows((0, 0), 0, len(columns[0]))
        convert(rows, lambda _: [*columns])
        to_points(rows)
        check(rows)
        found = [*map(pa.array, label(rows.values[0], with_distance))]
        labelled = (
            pa.StructArray.from_arrays(found, ["cluster", "distance"])
            if with_distance
            else found[0]
        )
        places = np.full(rows.count, -1)
        places[rows.at] = np.arange(len(rows))
        return labelled.take(pa.array(places, mask=places < 0)) if rows.rejects else labelled

    result = "struct<cluster: int, distance: double>" if with_distance else "int"
    udf = F.arrow_udf(labels, result)  # type: ignore[call-overload]
    labelled = udf(*table.own_columns(requests[0]))
    added = [labelled["cluster"], labelled["distance"]] if with_distance else [labelled]
    frame = _read_by_rows(dataset).withColumns(dict(zip(names, added, strict=True)))
    return frame.where(labelled.isNotNull()) if drops else frame


def _read_by_rows(dataset: DataFrame) -> DataFrame:
    """The same rows. Spark 4.3 fails on a UDT where a columnar scan feeds an Arrow UDF directly,
    so a filter that is always true, and that the optimizer cannot remove, goes between them."""
    udts = [field.name for field in dataset.schema if '"udt"' in field.dataType.json()]
    if not udts or dataset.columns.count(udts[0]) > 1:
        return dataset
    return dataset.where(F.expr(f"hash(isnull({escaped(udts[0])})) != 0"))
