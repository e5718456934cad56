"""Matrix: a distributed matrix with `@`, `.T`, and the ways in and out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import scipy.sparse as sp

from mapmath.api.session import as_names, library_job, require_dataframe
from mapmath.data.matrix import TiledMatrix
from mapmath.errors import InputError, listing
from mapmath.io.formats import read_matrix, write_matrix
from mapmath.io.listing import find_input, matches
from mapmath.io.matrix import arrays
from mapmath.io.matrix.encode import to_frame
from mapmath.io.matrix.operand import OperandOptions
from mapmath.io.matrix.read import read_table
from mapmath.io.matrix.write import WriteOptions
from mapmath.io.options import ReadOptions
from mapmath.io.output import open_output
from mapmath.io.table.frame import FrameTable
from mapmath.kernels.pruning import Pruning
from mapmath.matmul.expression import Evaluation, Leaf, Node, Times, Transposed
from mapmath.matmul.product import ProductOptions
from mapmath.spark.failures import explained
from mapmath.spark.paths import Path
from mapmath.spark.shuffle import materialize

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession


class Matrix:
    """Reading checks the data at once. Products are lazy, and nothing stays cached."""

    __module__ = "mapmath"
    __array_ufunc__ = None  # so that `array @ matrix` is a TypeError, not an array of objects

    def __init__(
        self, spark: SparkSession, node: Node, writing: WriteOptions, inputs: Sequence[Path] = ()
    ) -> None:
        """Not for users: see `read`, `from_dataframe`, `from_numpy` and `from_scipy`."""
        self._spark, self._node, self._writing, self._inputs = spark, node, writing, inputs

    @classmethod
    def read(
        cls,
        spark: SparkSession,
        path: str | PathLike[str],
        *,
        format: str | None = None,
        columns: Sequence[str | int] = (),
        features: Sequence[str | int] = (),
        ignore: Sequence[str | int] = (),
        key: str | int | None = None,
        shape: tuple[int, int] | None = None,
        index_base: int | None = None,
        tag: str | None = None,
        duplicates: str | None = None,
        dtype: Literal["float64", None] = None,
        sep: str | None = None,
        decimal: str | None = None,
        header: bool | None = None,
        encoding: str = "utf-8",
        skip: int | None = None,
        quotes: str | None = None,
    ) -> Matrix:
        """Any operand of `mapmath matmul`. The keywords are that command's options."""
        options = OperandOptions(
            ReadOptions(sep, decimal, header, encoding, skip, quotes),
            format,
            columns=as_names(columns),
            features=as_names(features),
            ignore=as_names(ignore),
            key=key,
            shape=_as_shape(shape),
            base=index_base,
            tag=tag,
            duplicates=duplicates,
            floats=ProductOptions(dtype=dtype).dtype == "float64",
        )
        with library_job(spark) as job:
            source = find_input(spark, str(path))
            operand = read_matrix(job, source, options)
            leaf = Leaf(_detached(operand.matrix))
            source.check_unchanged()
            writing = WriteOptions(operand.format, vectors=operand.vectors)
            return cls(spark, leaf, writing, matches(spark, str(path)))

    @classmethod
    def from_dataframe(
        cls,
        df: DataFrame,
        row: str = "row",
        col: str = "col",
        value: str | Literal[1] | None = None,
        *,
        shape: tuple[int, int] | None = None,
        index_base: int | None = None,
        duplicates: str | None = None,
        dtype: Literal["float64", None] = None,
    ) -> Matrix:
        """Cells with string or integer keys; or, if `col` is an array or vector column, rows.

        `value` defaults to a column of that name. `value=1` makes every cell 1, as does a
        DataFrame that has only the keys.
        """
        require_dataframe(df)
        if not (isinstance(row, str) and isinstance(col, str)):
            raise InputError(f"row= and col= take the names of columns, not {row!r} and {col!r}.")
        if not (isinstance(value, str) or value in (None, 1)):
            raise InputError(f"value= takes the name of a column, or 1, not {value!r}.")
        with library_job(df.sparkSession) as job:
            table = FrameTable(df)
            keys = table.find(row, "row="), table.find(col, "col=")
            vectors = table.columns[keys[1]].kind == "vector"
            others = [name for i, name in enumerate(table.names) if i not in keys]
            if value is None and not vectors:
                value = next((it for it in others if it.lower() == "value"), None)
            if value is None and others and not vectors:
                raise InputError(
                    f"Say which of {listing(others)} holds the values, with value=. "
                    "value=1 makes every cell 1."
                )
            if isinstance(value, str):
                table.find(value, "value=")
            options = OperandOptions(
                columns=(row, col, value) if isinstance(value, str) else (row, col),
                shape=_as_shape(shape),
                base=index_base,
                duplicates=duplicates,
                floats=ProductOptions(dtype=dtype).dtype == "float64",
            )
            leaf = Leaf(_detached(read_table(job, table, options).matrix))
            return cls(df.sparkSession, leaf, WriteOptions("parquet", vectors=vectors))

    @classmethod
    def from_numpy(cls, spark: SparkSession, array: Any) -> Matrix:
        """Its keys are its indices, from 0."""
        if np.ma.is_masked(array):
            raise InputError("The array has masked values. Fill them in, as with .filled(0).")
        labels = getattr(array, "axes", ())  # of a pandas DataFrame
        array = array if sp.issparse(array) else np.asarray(array)
        with library_job(spark) as job:
            tiled = arrays.from_array(job, arrays.checked(array, "The array"), base=0)
            tiled = arrays.with_labels(tiled, *labels) if labels else tiled
        return cls(spark, Leaf(tiled), WriteOptions("parquet"))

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
        writing = replace(self._writing, ranked=False)
        return Matrix(self._spark, Transposed(self._node), writing, self._inputs)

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
        align: str | None = None,
    ) -> Matrix:
        """The product. The keywords are the options of `mapmath matmul`."""
        if not isinstance(other, Matrix):
            raise InputError(f"multiply takes a Matrix, not {type(other).__name__}.")
        options = ProductOptions(
            strategy, dtype, normalize, Pruning(no_diagonal, threshold, top), align
        )
        writing = replace(self._writing, ranked=top is not None)
        node = Times(self._node, other._node, options)
        return Matrix(self._spark, node, writing, [*self._inputs, *other._inputs])

    def __matmul__(self, other: Matrix) -> Matrix:
        return self.multiply(other) if isinstance(other, Matrix) else NotImplemented

    def __repr__(self) -> str:
        return "<Matrix {} × {} of {}>".format(*self.shape, self.dtype)

    def to_dataframe(self) -> DataFrame:
        """`row`, `col` and `value`, with the keys that came in. The last product is lazy."""
        with library_job(self._spark) as job:
            return to_frame(self._spark, Evaluation(job, lasting=True).evaluate(self._node).matrix)

    def to_numpy(self) -> np.ndarray:
        with library_job(self._spark) as job:
            return arrays.to_numpy(Evaluation(job).evaluate(self._node).matrix)

    def to_scipy(self) -> sp.csr_array:
        with library_job(self._spark) as job:
            return arrays.to_scipy(Evaluation(job).evaluate(self._node).matrix.cached(job))

    def write(
        self,
        path: str | PathLike[str],
        format: str | None = None,
        *,
        keep_zeros: bool = False,
        overwrite: bool = False,
    ) -> None:
        """As `mapmath matmul` writes OUTPUT. Default: the leftmost operand's format, or Parquet."""
        writing = replace(
            self._writing, format=format or self._writing.format, keep_zeros=keep_zeros
        )
        folder = Path.of(self._spark, str(path))
        with (
            explained(),
            open_output(folder, overwrite=overwrite, inputs=self._inputs) as output,
            library_job(self._spark) as job,
        ):
            result = Evaluation(job).evaluate(self._node)
            writing.check(result.matrix.rows, result.matrix.cols, result.entries)
            summary = write_matrix(job, result.matrix, writing, output)
            summary["notes"] = result.product.notes(summary["nonzeros"]) if result.product else []
            output.commit({**summary, "plan": result.product and result.product.describe()})


def _detached(matrix: TiledMatrix) -> TiledMatrix:
    """The matrix with its tiles in Spark's shuffle files, so that no later use reads its source."""
    return replace(matrix, tiles=materialize(matrix.tiles))


def _as_shape(shape: Any) -> tuple[int, int] | None:
    if shape is None:
        return None
    sizes = np.atleast_1d(shape)
    if sizes.shape != (2,) or sizes.dtype.kind not in "iu" or sizes.min() < 0:
        raise InputError(f"shape= takes the numbers of rows and of columns, not {shape!r}.")
    return int(sizes[0]), int(sizes[1])
