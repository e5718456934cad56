"""The product of two tiles, a strip of rows at a time.

Method: the left tile's column keys are looked up among the right one's row keys. A side that lists
a sixth of its cells or more is made dense, for BLAS. Two sparse sides go to SciPy, which uses
Gustavson's row-by-row method (1978). Integers are multiplied as digits; see `integers.py`.
Under a mask of the only cells, just those are computed; see `sampled.py`.

Workspace: the right tile, and one strip of `strip_bytes`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np
import scipy.sparse as sp

from mapmath.data.arrays import slices_by_cost
from mapmath.data.bands import as_slice
from mapmath.data.keys import locate
from mapmath.data.tile import Tile
from mapmath.errors import TaskInputError
from mapmath.kernels.integers import Digits
from mapmath.kernels.masks import masked_cells, without

DENSE_FROM = 1 / 6  # of the cells listed: from here, BLAS on all of them is faster

PartialProduct = list[Tile]  # a strip of the product: one tile, or the planes of integers.py


NOT_FINITE = "An entry of the product is not finite: it overflows float64."


class Kernel(Protocol):
    """What a strategy needs: `TileProduct`, or `PrunedProduct`."""

    @property
    def swapped(self) -> Kernel: ...

    def prepare(self, right: Tile) -> Any: ...

    def multiply(
        self, left: Tile, right: Any, mask: Tile | None = None
    ) -> Iterator[PartialProduct]: ...


@dataclass(frozen=True)
class RightOperand:
    """The right-hand tile, made ready once for any number of left-hand ones."""

    rows: np.ndarray
    cols: np.ndarray
    digits: list[Any]

    @cached_property
    def by_columns(self) -> list[Any]:
        return [
            it.T.tocsr() if sp.issparse(it) else np.ascontiguousarray(it.T) for it in self.digits
        ]


@dataclass(frozen=True)
class TileProduct:
    integer: bool
    digits: Digits
    strip_bytes: int
    only: bool = False  # a mask lists the only cells, not those to leave out

    @property
    def swapped(self) -> TileProduct:
        """The kernel of the transposed product."""
        digits = Digits(self.digits.right, self.digits.left, self.digits.bits)
        return TileProduct(self.integer, digits, self.strip_bytes, self.only)

    def prepare(self, right: Tile) -> RightOperand:
        digits = map(right.with_data, self.digits.split(right.data, self.digits.right))
        return RightOperand(
            right.rows, right.cols, [_dense_if_worth_it(digit.values) for digit in digits]
        )

    def multiply(
        self, left: Tile, right: RightOperand, mask: Tile | None = None
    ) -> Iterator[PartialProduct]:
        if mask is not None and self.only:
            yield from self._multiply_only(left, right, mask)
            return
        values, factors = _meet(left, right)

        def times(digit: Any, factor: Any) -> Any:
            return (digit if sp.issparse(factors[0]) else _dense_if_worth_it(digit)) @ factor

        for rows in slices_by_cost(_row_costs(values, factors[0]), self._plane_bytes):
            strip = Tile(left.rows[rows], right.rows, values[rows])
            planes = [
                Tile(strip.rows, right.cols, it) for it in self._planes(strip, factors, times)
            ]
            cells = mask and masked_cells(mask, strip.rows, right.cols)
            yield [without(plane, *cells) for plane in planes] if cells else planes

    def _multiply_only(
        self, left: Tile, right: RightOperand, mask: Tile
    ) -> Iterator[PartialProduct]:
        from mapmath.kernels.sampled import sampled_product  # which imports Numba

        values = over_inner_keys(left, right.rows)
        all_i, all_j = masked_cells(mask, left.rows, right.cols)
        costs = 12 * (left.row_counts() + np.bincount(all_i, minlength=len(left.rows)))
        for rows in slices_by_cost(costs, self._plane_bytes):
            strip = Tile(left.rows[rows], right.rows, values[rows])
            cells = slice(*all_i.searchsorted([rows.start, rows.stop]))
            i, j = all_i[cells] - np.int32(rows.start), all_j[cells]
            planes = self._planes(strip, right.by_columns, partial(sampled_product, i=i, j=j))
            yield [Tile.in_row_order(strip.rows, right.cols, i, j, plane) for plane in planes]

    @property
    def _plane_bytes(self) -> float:
        return self.strip_bytes / self.digits.planes

    def _planes(
        self, strip: Tile, factors: list[Any], times: Callable[[Any, Any], Any]
    ) -> list[Any]:
        """The sums of the digits' products, for each power of the radix."""
        planes: dict[int, Any] = {}
        with np.errstate(over="ignore", invalid="ignore"):  # `finish` reports these
            for i, data in enumerate(self.digits.split(strip.data, self.digits.left)):
                for j, factor in enumerate(factors):
                    product = times(strip.with_data(data).values, factor)
                    planes[i + j] = planes[i + j] + product if i + j in planes else product
        return [*planes.values()]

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
