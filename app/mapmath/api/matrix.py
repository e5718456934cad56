"""Matrix: a distributed matrix with `@`, `.T`, and the ways in and out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp

from mapmath.api.expression import Evaluation, Leaf, Node, Times, Transposed
from mapmath.blocks.matrix import Tiled
from mapmath.formats import dense
from mapmath.formats.dialect import TextOptions
from mapmath.formats.encode import to_frame
from mapmath.formats.frames import FrameTable
from mapmath.formats.matrices import read_matrix, read_table
from mapmath.formats.operand import Spec
from mapmath.formats.results import Target, write_matrix
from mapmath.formats.rows import checked, from_array
from mapmath.matmul.product import Options
from mapmath.matmul.prune import Pruning
from mapmath.runtime.errors import InputError, explained
from mapmath.runtime.inputs import find_input, matches
from mapmath.runtime.output import open_output
from mapmath.runtime.paths import Path
from mapmath.runtime.shipping import prepare

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession


class Matrix:
    """Reading checks the data at once. Products are lazy, and nothing stays cached."""

    __module__ = "mapmath"
    __array_ufunc__ = None  # so that `array @ matrix` is a TypeError, not an array of objects

    def __init__(
        self, spark: SparkSession, node: Node, target: Target, inputs: Sequence[Path] = ()
    ) -> None:
        """Not for users: see `read`, `from_dataframe`, `from_numpy` and `from_scipy`."""
        self._spark, self._node, self._target, self._inputs = spark, node, target, inputs

    @classmethod
    def read(
        cls,
        spark: SparkSession,
        path: str | PathLike[str],
        *,
        format: str | None = None,
        columns: Sequence[str] = (),
        shape: tuple[int, int] | None = None,
        index_base: int | None = None,
        tag: str | None = None,
        duplicates: str | None = None,
        sep: str | None = None,
        decimal: str | None = None,
        header: bool | None = None,
        encoding: str = "utf-8",
    ) -> Matrix:
        """Any operand of `mapmath matmul`. The keywords are that command's options."""
        text = TextOptions(sep, decimal, header, encoding)
        spec = Spec(format, (*columns,), shape, index_base, tag, duplicates, text=text)
        with explained(), ExitStack() as scope:
            prepare(spark)
            operand = read_matrix(spark, find_input(spark, str(path)), spec, scope)
            target = Target(operand.format, vectors=operand.vectors)
            return cls(spark, Leaf(operand.matrix), target, matches(spark, str(path)))

    @classmethod
    def from_dataframe(
        cls,
        df: DataFrame,
        row: str = "row",
        col: str = "col",
        value: str | None = None,
        *,
        shape: tuple[int, int] | None = None,
        index_base: int | None = None,
        duplicates: str | None = None,
    ) -> Matrix:
        """Cells with string or integer keys; or, if `col` is an array or vector column, rows.

        `value` defaults to a column of that name; without one, every cell is 1.
        """
        with explained(), ExitStack() as scope:
            prepare(df.sparkSession)
            table = FrameTable(df)
            vectors = table.columns[table.find(col, "col")].kind == "vector"
            others = [name for name in df.columns if name.lower() not in ("row", "col")]
            if value is None and not vectors:
                value = next((name for name in others if name.lower() == "value"), None)
                if value is None and others and (row, col) == ("row", "col"):
                    raise InputError(f"Say which of {others} holds the values, with value=.")
            columns = (row, col, value) if value else (row, col)
            operand = read_table(
                table, Spec(None, columns, shape, index_base, None, duplicates), scope
            )
            return cls(df.sparkSession, Leaf(operand.matrix), Target("parquet", vectors=vectors))

    @classmethod
    def from_numpy(cls, spark: SparkSession, array: Any) -> Matrix:
        """Its keys are its indices, from 0."""
        array = array if sp.issparse(array) else np.asarray(array)
        with explained():
            prepare(spark)
            tiled = from_array(spark, checked(array, "The array"), base=0)
        return cls(spark, Leaf(tiled), Target("parquet"))

    @classmethod
    def from_scipy(cls, spark: SparkSession, array: Any) -> Matrix:
        """From any SciPy sparse array or matrix. Its keys are its indices, from 0."""
        return cls.from_numpy(spark, array)

    @property
    def shape(self) -> tuple[int, int]:
        return self._node.outline.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.int64 if self._node.outline.integer else np.float64)

    @property
    def T(self) -> Matrix:
        target = replace(self._target, ranked=False)
        return Matrix(self._spark, Transposed(self._node), target, self._inputs)

    def multiply(
        self,
        other: Matrix,
        *,
        top: int | None = None,
        threshold: float | None = None,
        no_diagonal: bool = False,
        normalize: bool = False,
        dtype: str | None = None,
        strategy: str = "auto",
    ) -> Matrix:
        """The product. The keywords are the options of `mapmath matmul`."""
        if not isinstance(other, Matrix):
            raise InputError(f"multiply takes a Matrix, not {type(other).__name__}.")
        options = Options(strategy, dtype, normalize, Pruning(no_diagonal, threshold, top))
        target = replace(self._target, ranked=top is not None)
        node = Times(self._node, other._node, options)
        return Matrix(self._spark, node, target, [*self._inputs, *other._inputs])

    def __matmul__(self, other: Matrix) -> Matrix:
        return self.multiply(other) if isinstance(other, Matrix) else NotImplemented

    def __repr__(self) -> str:
        return "<Matrix {} × {} of {}>".format(*self.shape, self.dtype)

    @contextmanager
    def _evaluated(self, lasting: bool = False) -> Iterator[tuple[Tiled, Evaluation]]:
        with explained(), ExitStack() as scope:
            evaluation = Evaluation(self._spark, scope, lasting)
            yield evaluation.tiles(self._node), evaluation

    def to_dataframe(self) -> DataFrame:
        """`row`, `col` and `value`, with the keys that came in. The last product is lazy."""
        with self._evaluated(lasting=True) as (tiled, _):
            return to_frame(self._spark, tiled, zeros=tiled.full)

    def to_numpy(self) -> np.ndarray:
        with self._evaluated() as (tiled, _):
            return dense.to_numpy(tiled)

    def to_scipy(self) -> sp.csr_array:
        with self._evaluated() as (tiled, evaluation):
            return dense.to_scipy(evaluation.cached(tiled))

    def write(
        self,
        path: str | PathLike[str],
        format: str | None = None,
        *,
        keep_zeros: bool = False,
        overwrite: bool = False,
    ) -> None:
        """As `mapmath matmul` writes OUTPUT. Default: the leftmost operand's format, or Parquet."""
        target = replace(self._target, format=format or self._target.format, keep_zeros=keep_zeros)
        with explained():
            folder = Path.of(self._spark, str(path))
            with (
                open_output(folder, overwrite=overwrite, inputs=self._inputs) as output,
                self._evaluated() as (tiled, evaluation),
            ):
                product = evaluation.last_product
                target.check(
                    tiled.rows, tiled.cols, product.entries if product else tiled.census.entries
                )
                summary = write_matrix(self._spark, tiled, target, output, evaluation.counters)
                output.commit({**summary, "plan": product and product.describe()})
