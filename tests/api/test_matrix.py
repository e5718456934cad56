import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp
from chispa import assert_approx_df_equality, assert_df_equality
from hypothesis import given, settings
from hypothesis import strategies as st
from pyspark.ml.linalg import Vectors

from mapmath import InputError, LimitError, Matrix
from support import EXAMPLES


def test_a_chain_of_dense_and_sparse(spark):
    rng = np.random.default_rng(0)
    x, y, z = (
        rng.integers(-9, 9, (5, 7)),
        sp.random_array((7, 6), density=0.3, rng=0),
        rng.random((4, 6)),
    )
    a, b, c = Matrix.from_numpy(spark, x), Matrix.from_scipy(spark, y), Matrix.from_numpy(spark, z)
    chain = a @ b @ c.T
    assert (chain.shape, chain.dtype) == ((5, 4), np.float64)
    np.testing.assert_allclose(chain.to_numpy(), x @ y @ z.T)
    gram = a @ a.T
    assert (gram @ gram.T).to_scipy().toarray().tolist() == (x @ x.T @ x @ x.T).tolist()


def test_keys_come_back(spark):
    cells = [("ann", "tea", 1), ("ann", "jam", 2), ("bob", "tea", 3)]
    ratings = spark.createDataFrame(cells, "user string, item string, stars int")
    x = Matrix.from_dataframe(ratings, row="user", col="item", value="stars")
    similar = x.T.multiply(x, no_diagonal=True)
    expected = spark.createDataFrame(
        [("jam", "tea", 2), ("tea", "jam", 2)], "row string, col string, value long"
    )
    assert_df_equality(similar.to_dataframe(), expected, ignore_row_order=True)
    assert (x.T @ x).to_numpy().tolist() == [[4, 2], [2, 10]]  # jam, then tea
    assert (x.T @ x @ x.T).to_scipy().toarray().tolist() == [[10, 6], [14, 30]]


def test_rows_of_vectors(spark):
    rows = [
        (70, Vectors.sparse(3, {0: 3.0})),
        (-5, Vectors.dense(3, 4, 0)),
        (9, Vectors.sparse(3, {2: 1.0})),
    ]
    docs = Matrix.from_dataframe(spark.createDataFrame(rows, ["id", "tfidf"]), "id", "tfidf")
    near = docs.multiply(docs.T, normalize=True, no_diagonal=True, threshold=0.5, top=1)
    expected = spark.createDataFrame(
        [(70, -5, 0.6), (-5, 70, 0.6)], "row long, col long, value double"
    )
    found = spark.createDataFrame(near.to_dataframe().collect())  # less the metadata
    assert_approx_df_equality(found, expected, 1e-15, ignore_row_order=True)


def test_files_keep_their_numbering(spark, tmp_path):
    (Matrix.read(spark, EXAMPLES / "M_1_2") @ Matrix.read(spark, EXAMPLES / "N_2_3")).write(
        tmp_path / "out"
    )
    assert (tmp_path / "out" / "part-00000").read_text() == "1,1\t1\n1,2\t6\n1,3\t11\n"
    with pytest.raises(InputError, match="holds the input"):
        Matrix.read(spark, tmp_path / "out").T.write(tmp_path / "out", overwrite=True)


@pytest.mark.slow
@pytest.mark.parametrize("format", ["cells", "rows", "mtx", "parquet", "npy"])
@settings(max_examples=5)
@given(st.integers(0, 2**32), st.integers(1, 6), st.integers(1, 6), st.booleans(), st.booleans())
def test_what_is_written_reads_back_the_same(
    spark, tmp_path_factory, format, seed, m, n, integer, sparse
):
    rng = np.random.default_rng(seed)
    array = (
        rng.integers(-(2**63), 2**63 - 1, (m, n))
        if integer
        else rng.normal(size=(m, n)) * 10.0 ** rng.integers(-300, 300, (m, n))
    )
    array *= rng.random((m, n)) < 0.6
    out = tmp_path_factory.mktemp("written")
    Matrix.from_numpy(spark, sp.csr_array(array) if sparse else array).write(out, format)
    again = Matrix.read(spark, out).to_numpy()
    assert (again.dtype, again.tolist()) == (array.dtype, array.tolist())
    if format == "mtx":
        assert scipy.io.mmread(out / "product.mtx").toarray().tolist() == array.tolist()


def test_errors_are_our_own(spark):
    a = Matrix.from_numpy(spark, [[2**40, 1]])
    with pytest.raises(InputError, match="LEFT is 1 × 2 and RIGHT is 1 × 2"):
        a @ a
    with pytest.raises(InputError, match="overflows"):
        (a @ a.T).to_numpy()
    with pytest.raises(InputError, match=r"NaN at \[0, 1\]"):
        Matrix.from_numpy(spark, [[1, np.nan]])
    with pytest.raises(LimitError, match="on the driver"):
        Matrix.from_scipy(spark, sp.eye_array(10**5)).to_numpy()
    with pytest.raises(InputError, match="row 1: column 'value' is null"):
        Matrix.from_dataframe(spark.createDataFrame([(1, 1, None)], "row int, col int, value int"))


def test_values_are_not_quietly_ones(spark):
    cells = spark.createDataFrame([(0, 0, 5)], ["Row", "Col", "Value"])
    assert Matrix.from_dataframe(cells).to_numpy().tolist() == [[5]]
    ratings = cells.toDF("user", "item", "rating")
    with pytest.raises(InputError, match="value="):
        Matrix.from_dataframe(ratings, "user", "item")
    assert Matrix.from_dataframe(ratings, "user", "item", 1).to_numpy().tolist() == [[1]]


def test_an_empty_dataframe_is_an_empty_matrix(spark):
    empty = Matrix.from_dataframe(spark.createDataFrame([], "row int, col int, value double"))
    assert (empty @ empty.T).to_numpy().shape == (0, 0)


def test_wrong_arguments_are_named_in_pythons_terms(spark):
    with pytest.raises(InputError, match="row= and col= take the names"):
        Matrix.from_dataframe(spark.range(1), row=None)
    with pytest.raises(InputError, match=r"not pandas\.DataFrame"):
        Matrix.from_dataframe(pd.DataFrame())
