"""Sums and products cell by cell. Integers stay exact, and overflow is an error."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from mapmath.data.arrays import magnitude
from mapmath.data.keys import union_keys
from mapmath.data.tile import Tile
from mapmath.errors import TaskInputError

_OVERFLOW = "A result overflows 64-bit integers. Multiply an operand by 1.0 for a rounded one."
_NOT_FINITE = "A result is not finite: it overflows float64."


def checked(operation: Callable[..., Any], operands: list[Any], integer: bool) -> Any:
    """The operation on arrays, dense or sparse, in int64 or else in float64."""
    with np.errstate(over="ignore", invalid="ignore"):
        rough = operation(*(it.astype(np.float64) for it in operands))
        if not np.isfinite(_data(rough)).all():
            raise TaskInputError(_NOT_FINITE)
        if not integer:
            return rough
        exact = operation(*(it.astype(np.int64) for it in operands))
    # A wrap is off by a multiple of 2⁶⁴; the rough result is off by far less.
    if magnitude(_data(rough - exact.astype(np.float64))) > 2.0**62:
        raise TaskInputError(_OVERFLOW)
    return exact


def combine(operation: Callable[[Any, Any], Any], a: Tile, b: Tile, integer: bool) -> Tile:
    """Two tiles cell by cell, over the keys of either. The result is sparse where it can be."""
    listed = [it for it in (a, b) if it.data.size]
    rows, cols = (union_keys([getattr(it, side) for it in listed])[0] for side in ("rows", "cols"))
    values = checked(operation, [_over(it, rows, cols) for it in (a, b)], integer)
    if sp.issparse(values):
        (values := sp.csr_array(values)).eliminate_zeros()
    return Tile(rows, cols, values)


def _over(tile: Tile, rows: np.ndarray, cols: np.ndarray) -> Any:
    if tile.values.shape == (len(rows), len(cols)):
        return tile.values
    if not tile.data.size:
        return sp.csr_array((len(rows), len(cols)), dtype=np.int64)
    i, j, data = tile.codes()
    i, j = rows.searchsorted(tile.rows)[i], cols.searchsorted(tile.cols)[j]
    return Tile.in_row_order(rows, cols, i, j, data).values


def _data(values: Any) -> np.ndarray:
    return values.data if sp.issparse(values) else values
