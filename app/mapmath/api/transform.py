"""Adds a model's labels to a DataFrame, by a scalar UDF.

Only the features enter Python. So the other columns stay as they are, and filters and column
pruning reach the scan.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from pyspark.sql import functions as F

from mapmath.data.arrays import Values
from mapmath.io.points.categories import refuse_respelt
from mapmath.io.points.labels import refuse_other_size
from mapmath.io.points.read import PointSource
from mapmath.io.table.columnar import escaped
from mapmath.io.table.frame import FrameTable
from mapmath.io.table.rows import Rows
from mapmath.kmeans.model import Model

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

Label = Callable[[Values, bool], tuple[np.ndarray, ...]]  # as Model.label


def with_labels(
    dataset: DataFrame,
    source: PointSource,
    label: Label,
    names: list[str],
    model: Model,
    skips: bool,
) -> DataFrame:
    """The DataFrame with each row's cluster and, if `names` has two, its distance."""
    table, requests = source.table, source.features.requests()
    assert isinstance(table, FrameTable)
    convert, to_points, with_distance = (
        table.converter(requests),
        source.to_points(notes=True),
        len(names) > 1,
    )
    known = dict(zip(source.features.categories, model.encoding.categories.items(), strict=True))

    def labels(*columns: pa.Array) -> pa.Array:
        """Null for a row that cannot be labelled."""
        rows, waiting = Rows((0, 0), 0, len(columns[0])), iter(columns)
        convert(rows, lambda some: [next(waiting) for _ in some])
        to_points(rows)
        for at, (name, trained) in known.items() if len(rows) else ():
            refuse_respelt(name, rows.findings["categories", at].times.values, trained)
        if skips:
            refuse_other_size(rows)
        found = [*map(pa.array, label(rows.values[0], with_distance))]
        labelled = (
            pa.StructArray.from_arrays(found, ["cluster", "distance"])
            if with_distance
            else found[0]
        )
        places = np.full(rows.count, -1)
        places[rows.at] = np.arange(len(rows))
        return labelled.take(pa.array(places, mask=places < 0)) if rows.rejects else labelled

    udf = _as_udf(labels, "struct<cluster: int, distance: double>" if with_distance else "int")
    result = udf(*(column for it in requests for column in table.own_columns(it)))
    added = [result["cluster"], result["distance"]] if with_distance else [result]
    frame = _read_by_rows(dataset).where(added[0].isNotNull()) if skips else _read_by_rows(dataset)
    # The error is raised in the JVM, and so only for a row whose label is really needed.
    failure = F.raise_error(
        f"A row cannot be labelled: a feature is null, NaN or infinite, there are not "
        f"{source.features.dimensions} of them, or a cosine meets zeros. "
        "handleInvalid='skip' drops such rows."
    )
    added = added if skips else [F.coalesce(it, failure) for it in added]
    nominal = {"ml_attr": {"type": "nominal", "num_vals": model.k}}
    return frame.select(
        "*", added[0].alias(names[0], metadata=nominal), *(it.alias(names[1]) for it in added[1:])
    )


def _as_udf(labels: Callable[..., pa.Array], result: str) -> Any:
    """Before Spark 4.1 there is no Arrow UDF, so the arrays go through pandas."""
    if hasattr(F, "arrow_udf"):
        return F.arrow_udf(labels, result)  # type: ignore[call-overload]

    def through_pandas(*columns):  # type: ignore[no-untyped-def]  # Spark would act on annotations
        found = labels(*map(_from_pandas, columns))
        return (
            pa.table(found.flatten(), ["cluster", "distance"]).to_pandas()
            if "<" in result
            else found.to_pandas()
        )

    return F.pandas_udf(through_pandas, result)  # type: ignore[call-overload]


def _from_pandas(column: Any) -> pa.Array:
    if column.ndim == 1:
        return pa.array(column, from_pandas=True)
    types = pa.int8(), pa.int32(), pa.list_(pa.int32()), pa.list_(pa.float64())  # of an ML vector
    parts = [
        pa.array(column[name], type, from_pandas=True)
        for name, type in zip(column, types, strict=True)
    ]
    return pa.StructArray.from_arrays(parts, [*column], mask=parts[0].is_null())


def _read_by_rows(dataset: DataFrame) -> DataFrame:
    """The same rows. Spark 4.3 fails on a UDT where a columnar scan feeds an Arrow UDF directly,
    so a filter that is always true, and that the optimizer cannot remove, goes between them."""
    udts = [field.name for field in dataset.schema if '"udt"' in field.dataType.json()]
    if not (udts := [name for name in udts if dataset.columns.count(name) == 1]):
        return dataset
    return dataset.where(F.expr(f"hash(isnull({escaped(udts[0])})) != 0"))
