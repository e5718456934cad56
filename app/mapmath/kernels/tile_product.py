"""The product of two tiles, a strip of rows at a time.

Method: the left tile's column keys are looked up among the right one's row keys. A side that lists
a sixth of its cells or more is made dense, for BLAS. Two sparse sides go to SciPy, which uses
Gustavson's row-by-row method (1978). Integers are multiplied as digits; see `integers.py`.

Workspace: the right tile, and one strip of `strip_bytes`.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import scipy.sparse as sp

from mapmath.data.arrays import slices_by_cost
from mapmath.data.bands import as_slice
from mapmath.data.keys import locate
from mapmath.data.tile import Tile
from mapmath.errors import TaskInputError
from mapmath.kernels.integers import Digits

DENSE_FROM = 1 / 6  # of the cells listed: from here, BLAS on all of them is faster

PartialProduct = list[Tile]  # a strip of the product: one tile, or the planes of integers.py


NOT_FINITE = "An entry of the product is not finite: it overflows float64."


class Kernel(Protocol):
    """What a strategy needs: `TileProduct`, or `PrunedProduct`."""

    @property
    def swapped(self) -> Kernel: ...

    def prepare(self, right: Tile) -> Any: ...

    def multiply(self, left: Tile, right: Any) -> Iterator[PartialProduct]: ...


@dataclass(frozen=True)
class RightOperand:
    """The right-hand tile, made ready once for any number of left-hand ones."""

    rows: np.ndarray
    cols: np.ndarray
    digits: list[Any]


@dataclass(frozen=True)
class TileProduct:
    integer: bool
    digits: Digits
    strip_bytes: int

    @property
    def swapped(self) -> TileProduct:
        """The kernel of the transposed product."""
        digits = Digits(self.digits.right, self.digits.left, self.digits.bits)
        return TileProduct(self.integer, digits, self.strip_bytes)

    def prepare(self, right: Tile) -> RightOperand:
        digits = map(right.with_data, self.digits.split(right.data, self.digits.right))
        return RightOperand(
            right.rows, right.cols, [_dense_if_worth_it(digit.values) for digit in digits]
        )

    def multiply(self, left: Tile, right: RightOperand) -> Iterator[PartialProduct]:
        values, factors = _meet(left, right)
        for rows in slices_by_cost(
            _row_costs(values, factors[0]), self.strip_bytes / self.digits.planes
        ):
            strip = Tile(left.rows[rows], right.rows, values[rows])
            planes: dict[int, Any] = {}
            with np.errstate(over="ignore", invalid="ignore"):  # `finish` reports these
                for i, data in enumerate(self.digits.split(strip.data, self.digits.left)):
                    digit = strip.with_data(data).values
                    digit = digit if sp.issparse(factors[0]) else _dense_if_worth_it(digit)
                    for j, factor in enumerate(factors):
                        product = digit @ factor
                        planes[i + j] = planes[i + j] + product if i + j in planes else product
            yield [Tile(strip.rows, right.cols, plane) for plane in planes.values()]

    def finish(self, sums: PartialProduct) -> Tile:
        """The strip's entries. Call it only once no other task has anything to add to them."""
        first = sums[0]
        if self.integer:
            return Tile(first.rows, first.cols, self.digits.join([plane.values for plane in sums]))
        if not np.isfinite(first.data).all():
            raise TaskInputError(NOT_FINITE)
        return first


def is_worth_blas(values: Any) -> bool:
    return not sp.issparse(values) or values.nnz >= DENSE_FROM * values.shape[0] * values.shape[1]


def _dense_if_worth_it(values: Any) -> Any:
    return values.toarray() if sp.issparse(values) and is_worth_blas(values) else values


def over_inner_keys(left: Tile, keys: np.ndarray) -> Any:
    """The tile's values with a column for each of those keys, and for no other."""
    if np.array_equal(left.cols, keys):
        return left.values
    i, j, data = left.codes()
    j = locate(left.cols, keys).astype(np.int32)[j]
    if len(j) and j.min() < 0:
        i, j, data = i[j >= 0], j[j >= 0], data[j >= 0]
    return Tile.in_row_order(left.rows, keys, i, j, data).values


def _meet(left: Tile, right: RightOperand) -> tuple[Any, list[Any]]:
    """Both sides' values, over the same inner indices."""
    if not left.is_dense:
        return over_inner_keys(left, right.rows), right.digits
    at = locate(left.cols, right.rows)
    own, theirs = as_slice(np.flatnonzero(at >= 0)), as_slice(at[at >= 0])
    whole = (at >= 0).sum() == len(right.rows)
    return left.values[:, own], right.digits if whole else [d[theirs] for d in right.digits]


def _row_costs(left: Any, right: Any) -> np.ndarray:
    """A bound on the bytes of each row of the product, and of its row of `left`."""
    width = right.shape[1]
    if not sp.issparse(left):
        return np.full(left.shape[0], 8 * max(width, left.shape[1]))
    listed = np.diff(left.indptr).astype(np.int64)
    if not sp.issparse(right):
        return 8 * np.maximum(width, (listed / DENSE_FROM).astype(np.int64))
    terms = np.concatenate([[0], np.cumsum(np.diff(right.indptr)[left.indices], dtype=np.int64)])
    return 12 * (np.minimum(np.diff(terms[left.indptr]), width) + listed + 1)
