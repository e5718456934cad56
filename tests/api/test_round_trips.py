"""A Matrix keeps its names and its numbering on the way through other libraries."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from mapmath import InputError, Matrix

pytestmark = pytest.mark.slow


def test_a_table_with_keys_leaves_an_array_its_numbering(spark, matmul, tmp_path):
    users = pd.DataFrame([[1, 0], [0, 1]], ["ann", "bob"], ["f0", "f1"])
    items = np.array([[1, 2], [9, 3], [4, 8]])
    best = Matrix.from_pandas(spark, users).multiply(Matrix.from_numpy(spark, items).T, top=1)
    assert {it[:2] for it in best.to_dataframe().collect()} == {("ann", 1), ("bob", 2)}
    np.save(path := tmp_path / "items.npy", items)
    options = "--left-key 1 --transpose-right --top 1 --index-base 0"
    assert [*matmul(users.to_csv().splitlines(), path, options).cells] == [("ann", 1), ("bob", 2)]


def test_a_header_s_names_go_through_a_dataframe(spark, matmul, write, tmp_path):
    cells = Matrix.read(spark, write("t", ["pear,fig", "1,10"]), format="rows").to_dataframe()
    prices = Matrix.from_pandas(spark, pd.Series({"fig": 2, "pear": 3}))
    assert (Matrix.from_dataframe(cells) @ prices).sum() == 23
    cells.write.parquet(path := str(tmp_path / "cells"))
    done = matmul(path, ["k,w", "fig,2", "pear,3"], "--right-format rows --to cells")
    assert done.cells == {(1, 1): 23}


def test_ids_go_through_a_dataframe(spark):
    stores = Matrix.from_pandas(spark, pd.DataFrame({"x": [1, 2]}, [30, 10]))
    assert Matrix.from_dataframe(stores.to_dataframe()).row_keys().tolist() == [10, 30]


def test_a_base_goes_through_a_dataframe(spark):
    cells = Matrix.from_scipy(spark, sp.csr_array(np.diag([0, 5, 7]))).to_dataframe()
    assert Matrix.from_dataframe(cells).to_numpy().tolist() == np.diag([0, 5, 7]).tolist()


def test_rows_whose_names_a_dataframe_has_lost(spark, write):
    cells = Matrix.read(spark, write("t", ["store,x", "n,1", "e,2"]), format="rows").to_dataframe()
    weights = Matrix.from_pandas(spark, pd.Series({"e": 10, "n": 1}))
    with pytest.raises(InputError, match="does not hold those names"):
        (Matrix.from_dataframe(cells).T @ weights).sum()


def test_a_path_from_node_0_times_itself(spark):
    path = Matrix.from_dataframe(
        spark.createDataFrame([(0, 1), (1, 2)], ["src", "dst"]), "src", "dst"
    )
    assert [tuple(it) for it in (path @ path).to_dataframe().collect()] == [(0, 2, 1)]


def test_a_crosstab_s_margins(spark):
    table = pd.crosstab(pd.Series([*"aab"]), pd.Series([*"xyx"]), margins=True)
    with pytest.raises(InputError, match="pivot table's margin"):
        Matrix.from_pandas(spark, table)
