"""Arrays that go with an axis of a matrix: one value, or one row, for each of its keys."""

from __future__ import annotations

import operator
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from mapmath.data.axis import Axis
from mapmath.data.tile import Tile
from mapmath.errors import InputError, quoted
from mapmath.io.matrix import arrays
from mapmath.matmul.algebra import Operation, scaled
from mapmath.matmul.expression import Leaf, Mapped, Node
from mapmath.spark.job import Job


def by_sorted_keys(axis: Axis, given: Any, side: str) -> tuple[np.ndarray, np.ndarray]:
    """The axis's sorted keys, and a row of the array for each. `side` is "row" or "col"."""
    keys = arrays.keys_of(axis)
    values = arrays.as_matrix(given.toarray() if sp.issparse(given) else given)
    index = getattr(given, "axes", [None])[0]
    if index is not None and not arrays.only_counts(index):
        at = dict(zip(map(str, arrays.pandas_keys(index)), range(len(index)), strict=True))
        labels = axis.header.header if axis.header else keys
        if missing := [it for it in map(str, labels) if it not in at][:1]:  # type: ignore[arg-type]
            raise InputError(
                f"The index lacks the key {quoted(missing[0])}, or its values by position."
            )
        values = values[[at[it] for it in map(str, labels)]]  # type: ignore[arg-type]
    elif len(values) == axis.size != len(keys):  # by position, as `to_numpy` has them
        values = values[keys - axis.first]
    elif len(values) != len(keys):
        raise InputError(
            f"The array has {len(values):,} values, and {side}_keys() has {len(keys):,}."
        )
    order = np.argsort(keys, kind="stable")
    return keys[order], values[order]


def right_operand(job: Job, inner: Axis, given: Any, side: str) -> Leaf:
    """The array as a matrix whose rows meet that axis."""
    keys, values = by_sorted_keys(inner, given, side)
    matrix = arrays.from_array(job, values, base=0, row_keys=keys)
    return Leaf(replace(matrix, rows=replace(inner, labels=())))


def by_number(node: Node, operation: Operation, number: Any) -> Node:
    factor = arrays.as_matrix([number])[0, 0]
    if operation is operator.truediv and not factor:
        raise InputError("A matrix cannot be divided by 0.")
    integer = node.outline.integer and factor.dtype.kind != "f" and operation is operator.mul
    return Mapped(node, lambda it: scaled(it, operation, lambda _: np.asarray(factor), integer))


def by_factors(node: Node, given: Any, side: str) -> Node:
    """Each row, or each column, times its own factor."""
    keys, values = by_sorted_keys(
        node.outline.rows if side == "row" else node.outline.cols, given, side
    )
    if values.shape[1] != 1:
        raise InputError(
            f"scale takes one factor for each of {side}_keys(), not {values.shape[1]}."
        )

    def factors(tile: Tile) -> np.ndarray:
        own = values[keys.searchsorted(tile.rows if side == "row" else tile.cols)]
        if tile.is_dense:
            return own if side == "row" else own.T
        return own[tile.codes()[side == "col"], 0]

    integer = node.outline.integer and values.dtype.kind != "f"
    return Mapped(node, lambda it: scaled(it, operator.mul, factors, integer))
