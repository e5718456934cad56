"""The ways in and out of a `Matrix`."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import numpy as np
import scipy.sparse as sp

from mapmath.api.cached import cached_leaves
from mapmath.api.session import as_names, library_job, names_of, require_dataframe
from mapmath.api.ways_in import as_shape, check_margins, mllib_as_frame, with_columns
from mapmath.data.matrix import with_whole_rows
from mapmath.data.ordered import keyed_by_header
from mapmath.errors import InputError
from mapmath.io.formats import read_matrix, write_matrix
from mapmath.io.listing import find_input, matches
from mapmath.io.matrix import arrays
from mapmath.io.matrix.encode import to_frame, to_vector_frame
from mapmath.io.matrix.operand import Operand, OperandOptions
from mapmath.io.matrix.read import read_table
from mapmath.io.matrix.write import WriteOptions
from mapmath.io.options import ReadOptions
from mapmath.io.output import open_output
from mapmath.io.table.frame import FrameTable
from mapmath.kernels.pruning import Pruning
from mapmath.matmul.conflicts import check_ids_shown
from mapmath.matmul.evaluation import Evaluated, Evaluation
from mapmath.matmul.expression import Leaf, Node, with_square_axes
from mapmath.matmul.product import ProductOptions
from mapmath.spark.failures import explained
from mapmath.spark.job import Job
from mapmath.spark.paths import Path
from mapmath.spark.shuffle import materialize

if TYPE_CHECKING:
    import pandas as pd
    from pyspark.sql import DataFrame, SparkSession

M = TypeVar("M", bound="MatrixIO")


class MatrixIO:
    def __init__(
        self, spark: SparkSession, node: Node, writing: WriteOptions, inputs: Sequence[Path] = ()
    ) -> None:
        """Not for users: see `read` and the `from_` methods."""
        self._spark, self._node, self._writing, self._inputs = spark, node, writing, inputs

    @classmethod
    def _of_operand(
        cls: type[M], spark: SparkSession, operand: Operand, inputs: Sequence[Path] = ()
    ) -> M:
        """Its tiles go into Spark's shuffle files, so that no later use reads its source."""
        leaf = Leaf(replace(operand.matrix, tiles=materialize(operand.matrix.tiles)))
        writing = WriteOptions(operand.format, vectors=operand.vectors, wide=operand.wide)
        return cls(spark, with_square_axes(leaf) if operand.edges else leaf, writing, inputs)

    @classmethod
    def read(
        cls: type[M],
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
        all_rows: bool = False,
    ) -> M:
        """Any operand of `mapmath matmul`. The keywords are that command's options."""
        options = OperandOptions(
            ReadOptions(sep, decimal, header, encoding, skip, quotes, all_rows=all_rows),
            format,
            columns=as_names(columns),
            features=as_names(features),
            ignore=as_names(ignore),
            key=key,
            shape=as_shape(shape),
            base=index_base,
            tag=tag,
            duplicates=duplicates,
            floats=ProductOptions(dtype=dtype).dtype == "float64",
        )
        with library_job(spark) as job:
            source = find_input(spark, str(path))
            operand = read_matrix(job, source, options)
            matrix = cls._of_operand(spark, operand, matches(spark, str(path)))
            source.check_unchanged()
            return matrix

    @classmethod
    def from_dataframe(
        cls: type[M],
        df: DataFrame,
        row: str = "row",
        col: str | Sequence[str] = "col",
        value: str | Literal[1] | None = None,
        *,
        shape: tuple[int, int] | None = None,
        index_base: int | None = None,
        duplicates: str | None = None,
        dtype: Literal["float64", None] = None,
    ) -> M:
        """Cells with string or integer keys; or rows, if `col` holds vectors or lists columns.

        `value` defaults to a column of that name. `value=1` makes every cell 1, as does a
        DataFrame that has only the keys.
        """
        require_dataframe(df)
        floats = ProductOptions(dtype=dtype).dtype == "float64"
        options = OperandOptions(
            shape=as_shape(shape), base=index_base, duplicates=duplicates, floats=floats
        )
        with library_job(df.sparkSession) as job:
            table = FrameTable(df)
            operand = read_table(job, table, with_columns(options, table, row, col, value))
            return cls._of_operand(df.sparkSession, operand)

    @classmethod
    def from_numpy(cls: type[M], spark: SparkSession, array: Any) -> M:
        """Its keys are its indices, from 0. An array of one dimension is a column."""
        with library_job(spark) as job:
            tiled = arrays.from_array(job, arrays.as_matrix(array), base=0)
            if labels := getattr(array, "axes", ()):  # of pandas
                tiled = arrays.with_labels(
                    tiled, labels[0], labels[1] if labels[1:] else [array.name or 0]
                )
            elif len(names := names_of(array)) == tiled.cols.size:  # of Polars or Arrow
                tiled = arrays.with_labels(tiled, range(tiled.rows.size), names)
        return cls(spark, Leaf(tiled), WriteOptions("parquet"))

    @classmethod
    def from_scipy(cls: type[M], spark: SparkSession, array: Any) -> M:
        """From any SciPy sparse array or matrix. Its keys are its indices, from 0."""
        return cls.from_numpy(spark, array)

    @classmethod
    def from_pandas(cls: type[M], spark: SparkSession, frame: pd.DataFrame | pd.Series) -> M:
        """Its index and its columns are the keys, and keep their order."""
        if not hasattr(frame, "axes"):
            raise InputError(
                f"from_pandas takes a DataFrame or a Series, not {type(frame).__name__}."
            )
        check_margins(frame)
        labelled = cls.from_numpy(spark, frame)._node
        assert isinstance(labelled, Leaf)
        with library_job(spark):
            keyed = keyed_by_header(labelled.matrix.T, labelled.matrix.rows.labels[0]).T
            keyed = keyed_by_header(keyed).measured()
        return cls(spark, Leaf(keyed), WriteOptions("parquet", wide=True))

    @classmethod
    def from_mllib(cls: type[M], matrix: Any) -> M:
        """From a RowMatrix, IndexedRowMatrix, CoordinateMatrix or BlockMatrix."""
        with explained():
            frame, shape = mllib_as_frame(matrix)
        return cls.from_dataframe(frame, shape=shape, index_base=0, duplicates="sum")

    @contextmanager
    def _evaluated(self, lasting: bool = False) -> Iterator[tuple[Job, Evaluated]]:
        with library_job(self._spark, lasting) as job:
            result = (evaluation := Evaluation(job, self._node)).evaluate()
            if any(product.is_unmet for *_, product in evaluation.products):
                warnings.warn("No inner key of a product matches, so it is empty.", stacklevel=4)
            yield job, result

    def _check_ids_shown(self, format: str) -> None:
        with explained():
            check_ids_shown(self._node.outline.rows, self._node.outline.cols, format)

    def row_keys(self) -> np.ndarray:
        """The keys of the rows: sorted, unless a header or pandas gave them an order."""
        with explained():
            return arrays.keys_of(self._node.outline.rows)

    def col_keys(self) -> np.ndarray:
        with explained():
            return arrays.keys_of(self._node.outline.cols)

    def to_dataframe(
        self,
        row: str = "row",
        col: str = "col",
        value: str | None = None,
        rank: str | None = None,
        vectors: bool = False,
    ) -> DataFrame:
        """The cells under those names, with each one's `rank` in its row if that has a name.

        With `vectors`, a row for each key, and its values as an ML vector in the order of
        `col_keys()`. The last step is lazy.
        """
        names = [row, value or "values"] if vectors else [row, col, value or "value"]
        names += [] if rank is None else [rank]
        if (
            not all(isinstance(it, str) for it in names)
            or len(set(names)) < len(names)
            or (vectors and rank)
        ):
            raise InputError(f"The columns need distinct names, and vectors no rank; not {names}.")
        self._check_ids_shown("pandas" if vectors else "cells")
        for leaf in cached_leaves(self._node):
            leaf.detach_finalizer()
        with self._evaluated(lasting=True) as (job, (matrix, product, _)):
            if vectors:
                arrays.keys_of(matrix.cols)
                return to_vector_frame(self._spark, with_whole_rows(job, matrix), names)
            if rank and not (product and product.pruning.top):
                by_value = Pruning(top=2**31, zeros=matrix.lists_zeros)
                matrix = with_whole_rows(job, matrix)
                matrix = replace(matrix, tiles=matrix.tiles.map(by_value))
            return to_frame(self._spark, matrix, names)

    def to_numpy(self) -> np.ndarray:
        """An integer key is a position here, so each id that is not in use gives zeros."""
        with self._evaluated() as (_, result):
            return arrays.to_numpy(result.matrix)

    def to_scipy(self) -> sp.csr_array:
        with self._evaluated() as (job, result):
            return arrays.to_scipy(result.matrix.cached(job))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        """In the order of `row_keys()` and `col_keys()`."""
        caller = sys._getframe(1)  # pandas gives us no turn at `frame @ matrix`, and ignores keys
        if caller.f_code.co_name == "dot" and caller.f_globals["__name__"].startswith("pandas."):
            raise InputError(
                "pandas would multiply by position. Use Matrix.from_pandas for a DataFrame, and "
                "matrix.T @ series for a Series."
            )
        with self._evaluated() as (_, result):
            return np.asarray(arrays.to_numpy(result.matrix, gaps=False), dtype)

    def to_pandas(self) -> pd.DataFrame:
        """A dense table, labelled with the keys, or with the names of a header."""
        import pandas as pd

        self._check_ids_shown("pandas")
        values, outline = np.asarray(self), self._node.outline
        index, columns = (
            pd.Index(
                it.listed_names.header if it.listed_names else arrays.keys_of(it),
                name=it.column or None,
            )
            for it in (outline.rows, outline.cols)
        )
        return pd.DataFrame(values, index, columns)

    def write(
        self,
        path: str | PathLike[str],
        format: str | None = None,
        *,
        keep_zeros: bool = False,
        overwrite: bool = False,
    ) -> None:
        """As `mapmath matmul` writes OUTPUT. Default: the leftmost operand's format, or Parquet."""
        writing = self._writing.for_result(format, keep_zeros, self._node.outline.full)
        self._check_ids_shown(writing.format)
        folder = Path.of(self._spark, str(path))
        with (
            explained(),
            open_output(folder, overwrite=overwrite, inputs=self._inputs) as output,
            self._evaluated() as (job, result),
        ):
            writing.check(result.matrix.rows, result.matrix.cols, result.entries)
            summary = write_matrix(job, result.matrix, writing, output)
            summary["notes"] = result.product.notes(summary["nonzeros"]) if result.product else []
            output.commit({**summary, "plan": result.product and result.product.describe()})
