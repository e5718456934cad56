"""Keys meet equal keys, labels beat positions, and no index is shifted on a guess."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from mapmath import InputError, Matrix
from support import Result

ORDERS = [",tea,jam,egg", "ann,1,2,3"]
PRICES = [",price,p,q", "egg,100,1,0", "jam,10,0,1", "tea,1,0,0"]


def test_a_header_meets_row_names(matmul):
    done = matmul(ORDERS, PRICES)
    assert done.lines() == ["321\t3\t2"]
    assert "Matched by name" in done.stdout
    assert matmul(ORDERS, PRICES, "--align positions").lines() == ["123\t1\t2"]


def test_names_that_partly_overlap_are_a_question(matmul):
    others = [line.replace("jam", "oil") for line in PRICES]
    assert "--align names" in matmul(ORDERS, others, status=2).stderr
    assert matmul(ORDERS, others, "--align names").lines() == ["301\t3\t0"]


def test_one_table_with_its_columns_in_two_orders(matmul, write):
    path, options = write("t", ["a,b", "1.5,10"]), "--transpose-right --align names"
    assert matmul(path, path, options).lines() == ["102.25"]
    options += " --left-features a,b --right-features b,a"
    assert matmul(path, path, options).lines() == ["102.25"]


def test_case_counts_only_for_the_names_that_it_tells_apart(matmul):
    assert matmul(
        ["a,A,Bob", "1,2,3"], [",y", "bob,100", "A,10", "a,1"], "--format rows"
    ).lines() == ["321"]


def test_rows_meet_by_id(matmul):
    x, y = ["id,a,b,c", "10,1,0,0", "20,0,1,0", "30,0,0,1"], ["id,y", "30,300", "10,100", "20,200"]
    assert matmul(x, y, "--transpose-left").lines() == ["100", "200", "300"]


@pytest.mark.parametrize(
    "options", ["--left-format cells", "--left-columns order_id,product_id,qty --index-base 1"]
)
def test_a_lists_indices_meet_a_tables_ids(matmul, options):
    orders = ["order_id,product_id,qty", "1,1,2", "1,3,1", "2,2,5"]
    prices = ["product_id,price", "3,100", "1,1", "2,10"]
    assert matmul(orders, prices, f"{options} --right-format rows").cells == {
        (1, 1): 102,
        (2, 1): 50,
    }


@pytest.mark.parametrize(
    ("x", "y", "options"),
    [
        (
            ["shop_id,order_id,a", "1,11,1", "1,12,2"],
            ["shop_id,order_id,y", "1,12,10", "1,11,1"],
            "",
        ),
        (
            ["day,a", "2024-01-01,1", "2024-01-02,2"],
            ["day,y", "2024-01-02T00:00:00.000Z,10", "2024-01-01 00:00:00,1"],
            "",
        ),
        (["id,user_id,a", "1,7,1", "2,8,2"], ["id,client_id,y", "1,8,10", "2,7,1"], ""),
        (["area,user_id,a", "n,7,1", "n,8,2"], ["area,client_id,y", "n,8,10", "n,7,1"], ""),
        (["a,sku", "1,7", "2,8"], ["sku,y", "8,10", "7,1"], "--left-ignore sku --right-ignore sku"),
    ],
)
def test_the_column_that_tells_rows_apart_is_found(matmul, x, y, options):
    assert matmul(x, y, f"--transpose-left --format rows {options}").lines() == ["21"]


@pytest.mark.parametrize(
    ("prices", "options"),
    [
        (["id,sku,price", "1,2,10", "2,1,1"], "--right-features price"),
        ([",sku,price", "0,2,10", "1,1,1"], "--right-features price"),
        (["id,code,price", "1,2,10", "2,1,1"], "--right-key code"),
    ],
)
def test_a_lists_keys_meet_the_column_of_their_name(matmul, prices, options):
    orders, columns = ["who,sku,n", "ann,1,1", "ann,2,2"], "--left-columns who,sku,n"
    name = "price" if "key" in options else 1
    assert matmul(orders, prices, f"{columns} {options}").cells == {("ann", name): 21}


def test_two_columns_that_could_both_be_meant_are_a_question(matmul):
    orders, prices = ["who,item,n", "ann,1,1", "ann,2,2"], ["id,sku_id,price", "1,2,10", "2,1,1"]
    done = matmul(orders, prices, "--left-columns who,item,n --right-format rows", status=2)
    assert "--right-key" in done.stderr


def test_a_pandas_frame_keeps_its_labels_and_may_become_a_dataframe(spark):
    x, beta = pd.DataFrame({"a": [1], "b": [2]}), pd.DataFrame({"y": [10, 1]}, ["b", "a"])
    assert (Matrix.from_numpy(spark, x) @ Matrix.from_numpy(spark, beta)).to_numpy() == [[21]]
    local = spark.sql("values (0, 0, 1), (0, 1, 2), (1, 0, 3), (1, 1, 4) as t(row, col, value)")
    assert Matrix.from_dataframe(local).to_numpy().tolist() == [[1, 2], [3, 4]]


def test_so_are_partitions_and_pandas_default_index(matmul, write, tmp_path):
    write("prices/item=jam/a.csv", ["price", 10])
    write("prices/item=tea/a.csv", ["price", 1])
    assert matmul(["tea,jam", "1,2"], tmp_path / "prices", "--format rows").lines() == ["21"]
    frame = pd.DataFrame({"a": [1, 2], "y": [1, 10]})
    frame[["a"]].to_parquet(x := tmp_path / "x")
    frame[["y"]].iloc[[1, 0]].to_parquet(y := tmp_path / "y", index=True)
    assert matmul(x, y, "--transpose-left --to rows").lines() == ["21"]


def test_ids_of_one_name_with_no_value_in_common_are_a_question(matmul):
    x, y = ["id,a", "1,1", "2,2"], ["id,y", "002,10", "001,1"]
    assert "Write them alike" in matmul(x, y, "--transpose-left --format rows", status=2).stderr


def test_a_cosine_counts_the_names_that_do_not_meet(matmul):
    terms, options = ["term,d", "tea,3", "milk,4"], "--left-columns 1,2,3 --right-format rows"
    assert matmul(["q,tea,1"], terms, f"{options} --normalize").cells == {("q", 1): 0.6}


def test_a_result_keeps_a_headers_names_and_asks_about_lost_ones(matmul):
    first = matmul(
        ["id,tea,jam", "7,1,0", "5,0,1"], [",a,b", "tea,1,2", "jam,3,4"], "--format rows"
    )
    assert "rows go by position, not by column 'id'" in first.stdout
    assert matmul(first.out, ["part,cost", "b,10", "a,1"], "--format rows").lines() == ["21", "43"]
    by_id = matmul(["u,5,1"], first.out, "--left-columns 1,2,3", status=2)
    assert "does not hold those names" in by_id.stderr


def test_no_diagonal_compares_like_with_like(matmul):
    a, b = ["id,x", "1,1.5", "2,2.5"], ["id,x", "2,2.5", "1,1.5"]
    options = "--transpose-right --no-diagonal --to cells"
    assert "same order" in matmul(a, b, f"{options} --format rows", status=2).stderr
    assert matmul(a, a, f"{options} --format rows").cells == {(1, 2): 3.75, (2, 1): 3.75}
    vectors = ["id,v", "1,[1.5]", "2,[2.5]"]
    assert (
        "same order" in matmul(vectors, vectors, f"{options} --left-columns id,v", status=2).stderr
    )


def test_a_user_called_0_does_not_shift_the_items(matmul):
    options = "--left-columns 1,2,3 --right-shape 2x1"
    assert (
        "not among its inner keys"
        in matmul(["0,1,1"], ["1,1\t5", "2,1\t7"], options, status=2).stderr
    )


def test_fractions_are_no_column_keys(matmul):
    done = matmul(["1,1\t2"], ["id,price", "1,9.5"], "--right-columns id,price", status=2)
    assert "--right-key id and --right-features price" in done.stderr


def test_the_first_column_of_a_pivot_table(matmul, write, tmp_path):
    path = write("pivot.csv", ["user,10,20,30", "1,5,3,0", "2,4,0,0", "3,0,1,2"])
    assert "--left-ignore user" in matmul(path, path, "--transpose-right", status=2).stderr
    options = "--transpose-right --left-ignore user --right-ignore user"
    assert matmul(path, path, options).lines()[0] == "34\t20\t3"
    pd.read_csv(path, index_col="user").to_parquet(path := tmp_path / "pivot.parquet")
    assert matmul(path, path, "--transpose-right --to rows").lines()[0] == "34\t20\t3"


def test_a_list_without_a_base_is_not_shifted(matmul):
    assert matmul(["1,1\t5"], ["0,0\t2", "1,1\t3", "2,2\t7"]).cells == {(1, 1): 15}


@pytest.mark.parametrize("format", ["cells", "parquet"])
def test_a_round_trip_does_not_shift_a_result(spark, matmul, tmp_path, format):
    np.save(path := tmp_path / "a.npy", a := np.array([[1, 2], [0, 3]]))
    square = Matrix.read(spark, matmul(path, path, f"--to {format}").out)
    frame = spark.createDataFrame([(0, 0, 1), (1, 1, 10)], ["row", "col", "value"])
    assert (square @ Matrix.from_dataframe(frame)).to_numpy().tolist() == (a @ a * [1, 10]).tolist()


def test_a_stated_shape_that_fits_both_bases_is_a_question(spark):
    frame = spark.createDataFrame([(1, 1, 5), (2, 2, 7)], ["row", "col", "value"])
    with pytest.raises(InputError, match="index_base=0"):
        Matrix.from_dataframe(frame, shape=(3, 3)).to_numpy()
    told = Matrix.from_dataframe(frame, shape=(3, 3), index_base=0)
    assert told.to_numpy().diagonal().tolist() == [0, 5, 7]


def test_equal_keys_of_any_type_meet(spark, matmul):
    columns = "--left-columns 1,2,3 --right-columns 1,2,3"
    assert matmul(["a,1.0,2", "a,2.0,3"], ["1,b,10", "2,b,1"], columns).cells == {("a", "b"): 23}
    left = spark.createDataFrame([(0, 1.0, 2), (0, 2.0, 3)], ["row", "col", "value"])
    right = spark.createDataFrame([(1, 0, 10), (2, 0, 1)], ["row", "col", "value"])
    assert (Matrix.from_dataframe(left) @ Matrix.from_dataframe(right)).to_numpy() == [[23]]


def test_keys_that_never_meet_are_reported(matmul):
    done = matmul(["a,b,1"], ["d,c,1"], "--left-columns 1,2,3 --right-columns 1,2,3")
    assert "No inner key of LEFT matches" in done.stdout


@pytest.mark.parametrize(("type", "key"), [("string", str), ("decimal(38,0)", Decimal)])
def test_numbers_as_keys_are_in_numeric_order(spark, type, key):
    cells = [(key(i), 0, i + 1) for i in range(12)]
    frame = spark.createDataFrame(cells, f"row {type}, col int, value int")
    assert Matrix.from_dataframe(frame).to_numpy().ravel().tolist() == [*range(1, 13)]


def test_a_cosine_of_1_reaches_a_threshold_of_1(spark):
    x = Matrix.from_numpy(spark, [[1, 1], [1, 1]])
    assert x.multiply(x.T, normalize=True, threshold=1).to_numpy() == pytest.approx(np.ones((2, 2)))


@pytest.mark.parametrize("strategy", ["auto", "cells"])
def test_a_cosine_that_cancels_is_no_entry(spark, strategy):
    votes = np.random.default_rng(0).integers(-3, 4, (40, 6))
    x = Matrix.from_scipy(spark, sp.csr_array(votes))
    cosines = x.multiply(x.T, normalize=True, top=40, strategy=strategy).to_numpy()
    assert np.sign(cosines).tolist() == np.sign(votes @ votes.T).tolist()


def test_a_zero_sum_of_full_operands_is_a_value(matmul):
    assert matmul(["1"], ["0 -5 -9"], "--format rows --top 1 --to cells").cells == {(1, 1): 0}


def test_the_size_of_ids_does_not_change_the_plan(spark, tmp_path):
    vectors = [*np.random.default_rng(0).random((2000, 8))]

    def plan(ids):
        frame = spark.createDataFrame(
            [(i, v.tolist()) for i, v in zip(ids, vectors, strict=True)], ["id", "v"]
        )
        x = Matrix.from_dataframe(frame, "id", "v")
        x.multiply(x.T, top=5).write(out := tmp_path / str(ids[0]))
        found = Result(out).summary["plan"]
        return [found[it] for it in ("tasks", "estimated_entries", "peak_task_bytes")]

    assert plan(range(10**12, 10**12 + 2000)) == pytest.approx(plan(range(2000)), rel=0.1)
