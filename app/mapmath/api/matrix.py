"""Matrix: a distributed matrix with products, a little algebra, and a cache."""

from __future__ import annotations

import numbers
import operator
from dataclasses import replace
from typing import Any

import numpy as np

from mapmath.api import vectors
from mapmath.api.cached import Cached
from mapmath.api.matrix_io import MatrixIO
from mapmath.api.session import library_job
from mapmath.errors import InputError
from mapmath.kernels.pruning import Pruning
from mapmath.matmul import algebra
from mapmath.matmul.evaluation import Evaluation
from mapmath.matmul.explain import explain
from mapmath.matmul.expression import Cellwise, Node, Times, Transposed, with_square_axes
from mapmath.matmul.product import ProductOptions


class Matrix(MatrixIO):
    """Reading checks the data at once. An operation that returns a Matrix computes no value
    until that is used; one that returns an array or a number runs at once."""

    __module__ = "mapmath"
    __array_ufunc__ = None  # so that NumPy leaves `array @ matrix` to us
    __pandas_priority__ = 5000  # and pandas too
    ndim = 2

    @property
    def shape(self) -> tuple[int, int]:
        return self._node.outline.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.int64 if self._node.outline.integer else np.float64)

    def __repr__(self) -> str:
        return "<Matrix {} × {} of {}>".format(*self._node.outline.counted_shape, self.dtype)

    def _with(self, node: Node, *others: Matrix, ranked: bool = False) -> Matrix:
        inputs = {path.uri: path for it in (self, *others) for path in it._inputs}
        return Matrix(self._spark, node, replace(self._writing, ranked=ranked), [*inputs.values()])

    # Products

    @property
    def T(self) -> Matrix:
        return self._with(Transposed(self._node))

    def multiply(
        self,
        other: Matrix,
        *,
        top: int | None = None,
        threshold: float | None = None,
        no_diagonal: bool = False,
        exclude: Matrix | None = None,
        only: Matrix | None = None,
        normalize: bool = False,
        dtype: str | None = None,
        strategy: str = "auto",
        align: str | None = None,
    ) -> Matrix:
        """The product. The keywords are the options of `mapmath matmul`."""
        masks = [it for it in (exclude, only) if it is not None]
        for given in other, *masks:
            if not isinstance(given, Matrix):
                raise InputError(f"multiply takes a Matrix, not {type(given).__name__}.")
        options = ProductOptions(
            strategy, dtype, normalize, Pruning(no_diagonal, threshold, top), align
        )
        node = Times(
            self._node,
            other._node,
            options,
            *(None if it is None else it._node for it in (exclude, only)),
        )
        return self._with(node, other, *masks, ranked=top is not None)

    def __matmul__(self, other: Any) -> Any:
        """With an array, an array: both in the order of the keys."""
        if isinstance(other, Matrix):
            return self.multiply(other)
        return self._times_array(vectors.Indexed.of(other), "col")

    def __rmatmul__(self, other: Any) -> Any:
        return self.T._times_array(vectors.Indexed.of(other, transposed=True), "row").T

    def _times_array(self, array: vectors.Indexed, side: str) -> np.ndarray:
        with library_job(self._spark) as job:
            right = vectors.right_operand(job, self._node.outline.cols, array, side)
            product = np.asarray(self._with(Times(self._node, right, ProductOptions())))
        return product[:, 0] if array.is_flat else product

    def __pow__(self, n: int) -> Matrix:
        """The n-th power, by squaring."""
        if not isinstance(n, numbers.Integral) or n < 1:
            raise InputError(f"A power takes a whole number from 1, not {n!r}.")
        with library_job(self._spark):
            power = result = (
                self if self._node.outline.full else self._with(with_square_axes(self._node))
            )
        if power.shape[0] != power.shape[1]:
            raise InputError("A power needs a square matrix, not {} × {}.".format(*self.shape))
        for bit in f"{n:b}"[1:]:
            result = result @ result
            result = result @ power if bit == "1" else result
        return result

    # Cell by cell

    def _cellwise(self, operation: algebra.Operation, other: Any) -> Matrix:
        if not isinstance(other, Matrix):
            raise InputError(
                f"Cell by cell, a Matrix goes with a Matrix, not {type(other).__name__}. Use "
                "Matrix.from_pandas or from_numpy; or scale, for a factor for each row or column."
            )
        with library_job(self._spark):
            return self._with(Cellwise(operation, self._node, other._node), other)

    def __add__(self, other: Matrix) -> Matrix:
        return self._cellwise(operator.add, other)

    def __radd__(self, other: Any) -> Matrix:
        """For Python's `sum`, which starts from 0."""
        return self if isinstance(other, int) and not other else self + other

    def __sub__(self, other: Matrix) -> Matrix:
        return self._cellwise(operator.sub, other)

    def __mul__(self, other: Matrix | float) -> Matrix:
        if isinstance(other, numbers.Real):
            return self._with(vectors.by_number(self._node, operator.mul, other))
        return self._cellwise(operator.mul, other)

    __rmul__ = __mul__

    def __neg__(self) -> Matrix:
        return self * -1

    def __truediv__(self, number: float) -> Matrix:
        if not isinstance(number, numbers.Real):
            return NotImplemented
        return self._with(vectors.by_number(self._node, operator.truediv, number))

    def scale(self, rows: Any = None, cols: Any = None) -> Matrix:
        """Each row and column times its factor, given in the order of the keys or as a Series."""
        node = self._node
        with library_job(self._spark):
            for side, factors in ("row", rows), ("col", cols):
                node = node if factors is None else vectors.by_factors(node, factors, side)
        return self._with(node)

    # Figures. Each computes the matrix.

    def sum(self, axis: int | None = None) -> Any:
        """The total; or an array of the sums for `col_keys()` (axis 0) or `row_keys()` (axis 1)."""
        if axis not in (None, 0, 1):
            raise InputError(f"axis is None, 0 or 1, not {axis!r}.")
        keys = np.zeros(1, int) if axis is None else (self.col_keys, self.row_keys)[axis]()
        with self._evaluated() as (_, result):
            listed, found = algebra.row_sums(
                result.matrix.T if axis == 0 else result.matrix, axis is None
            )
        sums, order = np.zeros(len(keys), found.dtype), np.argsort(keys, kind="stable")
        sums[order[keys[order].searchsorted(listed)]] = found
        return sums.item() if axis is None else sums

    @property
    def nnz(self) -> int:
        with self._evaluated() as (_, result):
            return result.matrix.tiles.map(lambda tile: int(np.count_nonzero(tile.data))).sum()

    def explain(self) -> None:
        """Print the order of the products, and the plan of each. All but the last step run."""
        with library_job(self._spark) as job:
            print(explain(Evaluation(job, self._node), self._node))

    def cache(self) -> Matrix:
        """Compute the matrix now, and keep it for as long as it is in use. Returns it."""
        if not isinstance(self._node, Cached):
            with self._evaluated() as (_, result):
                self._node = Cached(result.matrix, self._node)
        return self

    def unpersist(self) -> Matrix:
        """Drop the reference to the cached tiles, unless they came from another cached matrix."""
        if isinstance(self._node, Cached):
            self._node = self._node.source or self._node
        return self
