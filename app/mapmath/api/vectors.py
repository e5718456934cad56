"""Arrays that go with an axis of a matrix: one value, or one row, for each of its keys."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from mapmath.data.axis import Axis, Rank
from mapmath.data.tile import Tile
from mapmath.errors import InputError, quoted
from mapmath.io.matrix import arrays
from mapmath.matmul.algebra import Operation, scaled
from mapmath.matmul.expression import Leaf, Mapped, Node
from mapmath.spark.job import Job


def by_sorted_keys(axis: Axis, given: Any, side: str) -> tuple[np.ndarray, np.ndarray]:
    """The axis's sorted keys, and a row of the array for each. `side` is "row" or "col"."""
    keys = arrays.keys_of(axis)
    if sp.issparse(given):
        arrays.check_fits_driver(8 * math.prod(given.shape), "The sparse array, made dense,")
        given = given.toarray()
    values = arrays.as_matrix(given)
    if hasattr(given, "axes") and (at := _by_index(given.axes[0], axis, keys)) is not None:
        values = values[at]
    elif len(values) == axis.size != len(keys):  # by position, as `to_numpy` has them
        values = values[keys - axis.first]
    elif len(values) != len(keys):
        raise InputError(
            f"The array has {len(values):,} values, and {side}_keys() has {len(keys):,}."
        )
    order = np.argsort(keys, kind="stable")
    return keys[order], values[order]


def _namings(axis: Axis, keys: np.ndarray) -> Iterator[list[str]]:
    """Each list of names that the axis has, the likeliest first."""
    for labels in axis.labels:
        if labels.load and labels.rank <= Rank.INDEX:
            arrays.check_fits_driver(64 * axis.size, f"The {axis.size:,} names")
            runs = sorted(labels.load().collect(), key=lambda run: run[0])
            yield [str(name) for _, names in runs for name in names.to_pylist()]
    if not axis.header:
        yield [*map(str, keys)]


def _by_index(index: Any, axis: Axis, keys: np.ndarray) -> list[int] | None:
    """Each key's place in a pandas index. None if that only counts, and is not those keys."""
    labels = [*map(str, arrays.pandas_keys(index))]
    places = {label: at for at, label in enumerate(labels)}
    if repeated := [it for at, it in enumerate(labels) if places[it] != at]:
        raise InputError(f"The index has {quoted(repeated[0])} twice.")
    missing: list[str] = []
    for names in _namings(axis, keys):
        if (lacked := next((it for it in names if it not in places), None)) is None:
            return [places[it] for it in names]
        missing.append(lacked)
    if arrays.only_counts(index):
        return None
    raise InputError(
        f"The index has no key {quoted(missing[0])}. Add it, or pass .to_numpy() to go by position."
    )


def right_operand(job: Job, inner: Axis, given: Any, side: str) -> Leaf:
    """The array as a matrix whose rows meet that axis."""
    keys, values = by_sorted_keys(inner, given, side)
    matrix = arrays.from_array(job, values, base=0, row_keys=keys)
    return Leaf(replace(matrix, rows=inner))


def by_number(node: Node, operation: Operation, number: Any) -> Node:
    factor = arrays.as_matrix([number])[0, 0]
    if operation is operator.truediv and not factor:
        raise InputError("A matrix cannot be divided by 0.")
    spelt = f"({{}} {'*' if operation is operator.mul else '/'} {factor:g})"
    integer = node.outline.integer and factor.dtype.kind != "f" and operation is operator.mul
    return Mapped(
        node, lambda it: scaled(it, operation, lambda _: np.asarray(factor), integer), spelt
    )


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
    return Mapped(
        node, lambda it: scaled(it, operator.mul, factors, integer), f"{{}}.scale({side}s=…)"
    )
