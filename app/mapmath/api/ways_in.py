"""What the constructors of `Matrix` do with DataFrames, pandas and MLlib."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from mapmath.errors import InputError, listing
from mapmath.io.matrix.operand import OperandOptions
from mapmath.io.table.frame import FrameTable
from mapmath.io.table.names import is_margin

if TYPE_CHECKING:
    import pandas as pd
    from pyspark.sql import DataFrame


def with_columns(
    options: OperandOptions,
    table: FrameTable,
    row: str,
    col: str | Sequence[str],
    value: str | Literal[1] | None,
) -> OperandOptions:
    """The options with the columns of cells, of vectors, or of a wide table."""
    if not (isinstance(row, str) and isinstance(col, str | list | tuple) and col):
        raise InputError(f"row= and col= take the names of columns, not {row!r} and {col!r}.")
    if not (isinstance(value, str) or value in (None, 1)):
        raise InputError(f"value= takes the name of a column, or 1, not {value!r}.")
    keys = [
        table.find(row, "row="),
        *table.find_all([col] if isinstance(col, str) else col, "col="),
    ]
    if not isinstance(col, str):
        if value is not None:
            raise InputError(
                "With a list for col=, those columns hold the values. Leave out value=."
            )
        return replace(options, key=row, features=tuple(col))
    others = [name for i, name in enumerate(table.names) if i not in keys]
    if value is None and others and table.columns[keys[1]].kind != "vector":
        value = next((it for it in others if it.lower() == "value"), None)
        if value is None:
            raise InputError(
                f"Say which of {listing(others)} holds the values, with value=. "
                "value=1 makes every cell 1."
            )
    if isinstance(value, str):
        table.find(value, "value=")
    return replace(options, columns=(row, col, value) if isinstance(value, str) else (row, col))


def check_margins(frame: pd.DataFrame | pd.Series) -> None:
    """Ask about the last row or column of a pivot table, if it is called `All` or the like."""
    for side, labels in zip(("row", "column"), frame.axes, strict=False):
        if len(labels) > 2 and is_margin(last := str(labels[-1])):
            raise InputError(
                f"The last {side}, {last!r}, could be a pivot table's margin. Drop it; or, if it "
                "is data, rename it."
            )


def mllib_as_frame(matrix: Any) -> tuple[DataFrame, tuple[int, int]]:
    """One of MLlib's distributed matrices as cells or as rows of vectors, and its shape."""
    from pyspark.ml.linalg import VectorUDT
    from pyspark.mllib.linalg import distributed
    from pyspark.sql.types import StructType

    if not isinstance(matrix, distributed.DistributedMatrix):
        raise InputError(f"from_mllib takes a distributed matrix, not {type(matrix).__name__}.")
    shape = int(matrix.numRows()), int(matrix.numCols())
    if isinstance(matrix, distributed.CoordinateMatrix):
        cells = matrix.entries.map(lambda it: (it.i, it.j, it.value))
        return cells.toDF("row long, col long, value double"), shape
    if isinstance(matrix, distributed.RowMatrix):
        rows = matrix.rows.zipWithIndex().map(lambda it: (it[1], it[0].asML()))
    else:
        indexed: Any = (
            matrix.toIndexedRowMatrix() if isinstance(matrix, distributed.BlockMatrix) else matrix
        )
        rows = indexed.rows.map(lambda it: (it.index, it.vector.asML()))
    return rows.toDF(StructType().add("row", "long").add("col", VectorUDT())), shape


def as_shape(shape: Any) -> tuple[int, int] | None:
    if shape is None:
        return None
    sizes = np.atleast_1d(shape)
    if sizes.shape != (2,) or sizes.dtype.kind not in "iu" or sizes.min() < 0:
        raise InputError(f"shape= takes the numbers of rows and of columns, not {shape!r}.")
    return int(sizes[0]), int(sizes[1])
