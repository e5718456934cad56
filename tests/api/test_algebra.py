"""Expressions on Matrix equal NumPy's."""

import gc
import operator
import time

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from pyspark.mllib.linalg import distributed
from pyspark.sql import Row

from mapmath import InputError, Matrix
from tiles import random_matrix, seeds

N = 5
KEYS = {"names": np.array([*"abcde"], object), "ids": np.array([3, 70, 2**40, 2**50, 2**62])}


def cells(spark, rows, names=("user", "item", "n")):
    return Matrix.from_dataframe(spark.createDataFrame(rows, [*names]), *names)


def leaf(spark, rng, kind):
    """Keyed leaves list a random few of the keys, or are tables with theirs in any order."""
    x = (
        random_matrix(rng, (N, N), rng.choice([0.3, 1])) / 1
        if rng.random() < 0.3
        else random_matrix(rng, (N, N), 0.4)
    )
    x[0, 0] = 1
    if kind == "positions":
        return Matrix.from_numpy(spark, sp.csr_array(x) if rng.random() < 0.5 else x), x
    keys, (i, j) = KEYS[kind], np.nonzero(x)
    if rng.random() < 0.3:
        table = pd.DataFrame(x, keys, keys).iloc[rng.permutation(N), rng.permutation(N)]
        return Matrix.from_pandas(spark, table), x
    return cells(
        spark, [*zip(keys[i].tolist(), keys[j].tolist(), x[i, j].tolist(), strict=True)]
    ), x


def expression(rng, leaves, depth):
    if not depth:
        return leaves[rng.integers(len(leaves))]
    (a, x), (b, y) = (expression(rng, leaves, rng.integers(depth)) for _ in range(2))
    choices = [
        lambda: (a @ b, x @ y),
        lambda: (a @ b.T @ a, x @ y.T @ x),
        lambda: (a + b.T, x + y.T),
        lambda: (a - 2 * b, x - 2 * y),
        lambda: (a * b / 4, x * y / 4),
        lambda: (a**3, x @ x @ x),
        lambda: (a.multiply(a.T, only=b), (x @ x.T) * (y != 0)),
        lambda: (a.multiply(b, exclude=a), (x @ y) * (x == 0)),
    ]
    return choices[rng.integers(len(choices))]()


@pytest.mark.parametrize(
    "kind", ["positions", *(pytest.param(it, marks=pytest.mark.slow) for it in ("names", "ids"))]
)
@settings(max_examples=5)
@given(seeds)
def test_random_expressions(spark, kind, seed):
    rng = np.random.default_rng(seed)
    matrix, expected = expression(rng, [leaf(spark, rng, kind) for _ in range(2)], 3)
    keys = KEYS.get(kind, range(N))
    found = matrix.to_pandas().reindex(index=keys, columns=keys, fill_value=0)
    assert matrix.dtype == expected.dtype
    np.testing.assert_allclose(found, expected, rtol=1e-12)


def test_arrays_go_by_the_order_of_the_keys(spark):
    a = cells(spark, [(30, "tea", 1), (10, "tea", 2), (10, "jam", 3)])
    assert (a.row_keys().tolist(), a.col_keys().tolist()) == ([10, 30], ["jam", "tea"])
    assert (repr(a), a.to_numpy().shape, a.nnz) == ("<Matrix 2 × 2 of int64>", (30, 2), 3)
    assert (a @ np.array([1, 10])).tolist() == [23, 10]
    assert (a @ pd.Series({"tea": 10, "jam": 1})).tolist() == [23, 10]
    assert (np.array([[1, 10], [0, 1]]) @ a).tolist() == [[3, 12], [0, 1]]
    assert (a.sum(), a.sum(0).tolist(), a.sum(axis=1).tolist()) == (6, [3, 3], [5, 1])
    assert np.asarray(a.scale(rows=1 / a.sum(1), cols=[1, 5])).tolist() == [
        [0.6000000000000001, 2],
        [0, 5],
    ]
    with pytest.raises(InputError, match=r"3 values, and col_keys\(\) has 2"):
        a @ np.ones(3)


def test_an_edge_list_is_square(spark):
    edges = cells(spark, [(5, 9, 1), (9, 70, 2)], ("src", "dst", "w"))
    assert edges.row_keys().tolist() == edges.col_keys().tolist() == [5, 9, 70]
    assert np.asarray(edges**2 + edges.T).tolist() == [[0, 0, 2], [1, 0, 0], [0, 2, 0]]


@pytest.mark.parametrize(
    "change",
    [
        lambda a: a + a,
        lambda a: a * a,
        lambda a: a * 2,
        lambda a: a - -a,
        lambda a: a.scale(cols=[1, 2]),
        lambda a: a * 1e300,
    ],
)
def test_overflow_is_an_error(spark, change):
    with pytest.raises(InputError, match="overflows"):
        change(Matrix.from_numpy(spark, [[2**62, 2**62]])).to_numpy()


def test_sums_are_exact_or_an_error(spark):
    a = Matrix.from_numpy(spark, [[2**62, 2**62, -(2**62) + 1], [-(2**62), -(2**62), 0]])
    assert a.sum(1).tolist() == [2**62 + 1, -(2**63)]
    with pytest.raises(InputError, match="overflows"):
        Matrix.from_numpy(spark, [[2**62, 2**62]]).sum()


@pytest.mark.parametrize(
    "operation", [operator.add, operator.mul, lambda a, b: a.multiply(a, only=b)]
)
def test_shapes_that_differ(spark, operation):
    a, b = (Matrix.from_numpy(spark, np.ones((n, n))) for n in (2, 3))
    with pytest.raises(InputError, match="2 × 2 and 3 × 3, and their rows differ in number"):
        operation(a, b).to_numpy()


def test_a_chain_takes_the_cheapest_order(spark, capsys):
    x, y = np.random.default_rng(0).integers(-5, 5, (2, 300_000, 2))
    a, b = Matrix.from_numpy(spark, x), Matrix.from_numpy(spark, y)
    assert np.array_equal((a @ b.T @ a).to_numpy(), x @ (y.T @ x))
    (a @ b.T @ a).explain()
    shown = capsys.readouterr().out
    assert shown.index("P1 = M2.T @ M1") < shown.index("P2 = M1 @ P1") < shown.index("result is P2")


def test_no_new_order_overflows(spark):
    x, y = np.zeros((3000, 1), int), np.full((3000, 1), 2**40)
    x[0] = 1
    a, b = Matrix.from_numpy(spark, x), Matrix.from_numpy(spark, y)
    signs = Matrix.from_numpy(spark, y * (-1) ** np.arange(3000)[:, None])
    assert not (a * 0 @ b.T @ b).to_numpy().any()
    assert not (a @ signs.T @ b).to_numpy().any()


def test_a_loop_grows_neither_lineage_nor_the_cache(spark):
    def kept():
        return len(spark.sparkContext._jsc.getPersistentRDDs())

    before, step = kept(), Matrix.from_numpy(spark, [[0.5, 0.5], [0.25, 0.75]])
    state, expected, lineage = step, step.to_numpy(), []
    for _ in range(6):
        state = (state @ step).cache()
        lineage.append(len(state._node.matrix.tiles.toDebugString().splitlines()))
    np.testing.assert_allclose(state.unpersist().to_numpy(), np.linalg.matrix_power(expected, 7))
    assert len(set(lineage)) == 1
    once = (step @ step).cache()
    np.testing.assert_allclose(once.unpersist().to_numpy(), expected @ expected)
    del state
    gc.collect()
    deadline = time.monotonic() + 10
    while kept() > before and time.monotonic() < deadline:
        time.sleep(0.05)
    assert kept() == before


def test_a_wide_table_keeps_its_keys_and_the_order_of_its_names(spark):
    table = spark.createDataFrame(
        [(7, 1, 2, "x"), (3, 3, 4, "y")], "id int, b int, a int, t string"
    )
    x = Matrix.from_dataframe(table, row="id", col=["b", "a"])
    w = Matrix.from_pandas(spark, pd.DataFrame({"z": [1, 0], "y": [0, 10]}, index=["a", "b"]))
    expected = pd.DataFrame({"z": [4, 2], "y": [30, 10]}, pd.Index([3, 7], name="id"))
    pd.testing.assert_frame_equal((x @ w).to_pandas(), expected)
    assert (x @ Matrix.from_numpy(spark, [1, 0])).to_numpy().tolist() == [[3], [1]]
    vectors = x.to_dataframe(row="id", value="features", vectors=True).collect()
    assert sorted((it.id, [*it.features]) for it in vectors) == [(3, [3, 4]), (7, [1, 2])]
    ranked = x.to_dataframe("id", "name", "v", rank="place").where("place = 1").collect()
    assert sorted(map(tuple, ranked)) == [(3, "a", 4, 1), (7, "a", 2, 1)]


def test_mllib_s_matrices(spark):
    entries = spark.sparkContext.parallelize([(0, 1, 2.0), (2, 0, 3.0)], 1)
    coordinates, expected = distributed.CoordinateMatrix(entries, 4, 3), np.zeros((4, 3))
    expected[0, 1], expected[2, 0] = 2, 3
    rows = distributed.RowMatrix(spark.sparkContext.parallelize(expected.tolist(), 2))
    for matrix in coordinates, coordinates.toBlockMatrix(2, 2), rows:
        assert np.array_equal(Matrix.from_mllib(matrix).to_numpy(), expected)
    sparse = Matrix.from_mllib(coordinates).to_dataframe(vectors=True).collect()
    assert {it.row: it.values.toArray().tolist() for it in sparse} == {0: [0, 2, 0], 2: [3, 0, 0]}


def test_pandas_labels_are_never_ignored(spark):
    x = Matrix.from_pandas(spark, pd.DataFrame({"Jan": [1, 2, 3]}, index=[2, 0, 1]))
    assert (x.T @ pd.Series([10, 20, 30])).tolist() == [110]
    in_order = Matrix.from_pandas(spark, pd.DataFrame({"Jan": [2, 3, 1]}))
    assert (x - in_order).nnz == 0
    with pytest.raises(InputError, match="from_pandas"):
        pd.DataFrame([[1, 2, 3]]) @ x
    with pytest.raises(InputError, match="'0' twice"):
        x.scale(rows=pd.Series([1, 2, 3, 4], [0, 1, 2, 0]))
    with pytest.raises(InputError, match="one key or two"):
        (x * Matrix.from_pandas(spark, pd.DataFrame({"jan": [1, 2, 3]}))).sum()


def test_a_mask_means_the_same_once_it_is_cached_or_has_strings(spark):
    big = 1234567890123456789
    a = cells(spark, [(big, 1, 1), (big, 2, 1), (5, 3, 1)])
    assert (
        a.multiply(a.T, exclude=cells(spark, [(str(big), str(big), 1), ("x", "5", 1)])).sum() == 1
    )
    ones, eye = (Matrix.from_numpy(spark, it) for it in (np.ones((2, 2)), sp.eye_array(2)))
    assert ones.multiply(ones, exclude=(eye @ eye).cache()).nnz == 2


def test_the_nodes_of_a_named_edge_list_are_ids_in_any_reading(spark, write):
    edges = Matrix.read(
        spark, write("e", ["# FromNodeId\tToNodeId", "10\t20", "20\t30"]), format="cells"
    )
    assert edges.row_keys().tolist() == [10, 20, 30]


def test_an_array_follows_the_keys_even_if_the_header_is_shuffled_numbers(spark, write):
    table = Matrix.read(spark, write("t.csv", ["id,2,0,1", "a,3,1,2"]), header=True, ignore="id")
    assert table @ pd.Series([1, 10, 100]) == [321]


def test_a_series_meets_a_table_s_row_names_or_is_refused(spark, write):
    x = Matrix.read(spark, write("x.csv", ["name,a", "jam,1", "tea,10"]), format="rows")
    weights = pd.Series({"tea": 2, "jam": 3})
    assert (x.T @ weights).tolist() == [23]
    with pytest.raises(ValueError, match=r"matrix.T @ series"):
        weights @ x


def test_a_sum_keeps_the_header_of_either_term(spark, write):
    named = Matrix.read(spark, write("x.csv", ["a,b", "1,10"]), format="rows")
    weights = Matrix.read(spark, write("w.csv", ["name,w", "b,2", "a,3"]), format="rows")
    total = Matrix.from_numpy(spark, [[0, 0]]) + named
    assert (total @ weights).to_numpy().tolist() == [[23]]


def test_names_count_whichever_library_has_them(spark):
    prices = Matrix.from_pandas(spark, pd.Series({"pear": 2, "apple": 3}))
    basket = {"apple": [1], "pear": [10]}
    assert (Matrix.from_numpy(spark, pa.table(basket)) @ prices).sum() == 23
    assert (pl.DataFrame(basket) @ prices).tolist() == [[23]]
    assert (prices.T @ Row(apple=1, pear=10)).tolist() == [23]
    assert (basket @ prices).tolist() == [[23]]
    assert prices.scale(rows={"apple": 1, "pear": 10}).sum() == 23
    assert (sp.csr_array([[10, 1]]) @ prices).tolist() == [[23]]
