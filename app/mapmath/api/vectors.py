"""Arrays that go with an axis of a matrix: one value, or one row, for each of its keys."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from mapmath.api.session import names_of
from mapmath.data.axis import Axis, Rank
from mapmath.data.tile import Tile
from mapmath.errors import InputError, quoted
from mapmath.io.matrix import arrays
from mapmath.matmul.algebra import Operation, scaled
from mapmath.matmul.expression import Leaf, Mapped, Node
from mapmath.spark.job import Job


class Indexed(NamedTuple):
    """A user's array, with a row for each key."""

    values: np.ndarray
    names: Any  # of those rows, or None
    is_flat: bool  # it came with one dimension

    @classmethod
    def of(cls, given: Any, transposed: bool = False) -> Indexed:
        """From an array, a dict, a Row, or a table of pandas, Polars or Arrow."""
        names = names_of(given)
        if isinstance(given, Mapping):
            rows = [*given.values()]
            return cls(arrays.as_matrix(rows), [*given], np.ndim(rows) == 1)
        if sp.issparse(given):
            arrays.check_fits_driver(8 * math.prod(given.shape), "The sparse array, made dense,")
            given = given.toarray()
        values, is_flat = arrays.as_matrix(given), np.ndim(given) == 1
        if is_flat or transposed:
            return cls(values if is_flat else values.T, names or None, is_flat)
        return cls(values, given.axes[0] if hasattr(given, "axes") else None, is_flat)


def by_sorted_keys(axis: Axis, given: Indexed, side: str) -> tuple[np.ndarray, np.ndarray]:
    """The axis's sorted keys, and a row of the array for each. `side` is "row" or "col"."""
    keys, values = arrays.keys_of(axis), given.values
    if given.names is not None and (at := _by_index(given.names, axis, keys)) is not None:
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
    if (lost := axis.lost_labels) and not arrays.only_counts(index):
        raise InputError(
            f"The matrix is a result that goes by position along {lost.title}, and does not hold "
            "those names. Compute it with key=, or pass a plain array to go by position."
        )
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


def right_operand(job: Job, inner: Axis, given: Indexed, side: str) -> Leaf:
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
        node.outline.rows if side == "row" else node.outline.cols, Indexed.of(given), side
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
