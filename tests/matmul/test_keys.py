"""What is a key and what a value, and which keys are equal."""

import pandas as pd
import pyarrow as pa
import pytest
from pyspark.ml.feature import VectorAssembler

from mapmath import InputError, Matrix
from mapmath.data.spellings import in_one_spelling
from mapmath.io.table.names import are_ends_of_edges

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("a", "b", "c", "keyed"),
    [
        ("5%", "10%", "25%", ""),
        ("400.5", "450.5", "500.0", "--left-key name"),
        ("-1", "0", "1", ""),
    ],
)
def test_a_first_column_that_holds_the_numbers_of_the_other_header(matmul, a, b, c, keyed):
    left, right = (
        [f"name,{a},{b},{c}", "p,1,10,100"],
        ["at,u,v", f"{b},2,0", f"{c},3,0", f"{a},1,0"],
    )
    options = f"--header --format rows --to cells {keyed}"
    assert "could be column 'at'" in matmul(left, right, options, status=2).stderr
    assert max(matmul(left, right, f"{options} --right-key at").cells.values()) == 321


def test_a_word_that_passes_for_an_identifier(matmul):
    left, right = ["doc,cat,id", "p,1,10"], ["word,w", "id,2", "cat,3"]
    options = "--left-key doc --right-key word --to cells"
    asked = matmul(left, right, f"{options} --align names", status=2)
    assert "'id' could be an identifier, or meet" in asked.stderr
    assert matmul(left, right, f"{options} --left-features cat,id").cells == {("p", "w"): 23}


def test_times_in_any_zone_have_one_spelling():
    spellings = [
        "2024-03-01 00:30:00+01:00",
        "2024-03-01T00:30:00.000000000+0100",
        "2024-02-29 18:30-05",
        "2024-03-01 05:00:00 +05:30",
        "2024-02-29T23:30:00.000Z",
    ]
    others = ["2024-13-01 00:30+01", "2024-01-01 09:00-17:00", "x", None]
    spelt = in_one_spelling(pa.array(spellings + others)).to_pylist()
    assert spelt == ["2024-02-29 23:30:00"] * 5 + others


def test_times_meet_across_zones_and_those_with_none_ask(matmul):
    left = ["m,t,n", "a,2024-03-31 00:00:00+00:00,1", "a,2024-03-31 02:00:00+01:00,10"]
    right = ["t,c,w", "2024-03-31T00:00:00Z,c,2", "2024-03-31T01:00:00Z,c,3"]
    options = "--left-columns m,t,n --right-columns t,c,w"
    assert matmul(left, right, options).cells == {("a", "c"): 32}
    bare = [it.replace("Z", "") for it in right]
    assert "could be in UTC" in matmul(left, bare, options, status=2).stderr
    assert matmul(left, bare, f"{options} --align names").cells == {("a", "c"): 32}


def test_a_vector_in_another_form_is_no_key(matmul, tmp_path):
    options = "--left-columns id,v --right-columns id,v --transpose-right --to cells"
    for lines in ['{"id": 7, "v": {"x": 1, "y": 2}}'], ["id,v", '7,"1.5,2,3"']:
        assert "not as vectors" in matmul(lines, lines, options, status=2).stderr
    pd.DataFrame({"id": [7], "v": ["[1, 2]"]}).to_parquet(path := tmp_path / "t")
    assert matmul(path, path, options).cells == {(7, 7): 5}


def test_vectors_keep_the_names_of_their_columns(spark):
    a = Matrix.from_pandas(spark, pd.DataFrame({"z": [1], "x": [10]}, ["u"]))
    b = Matrix.from_pandas(spark, pd.DataFrame({"q": [2, 3]}, ["x", "z"]))
    back = Matrix.from_dataframe(a.to_dataframe(vectors=True), row="row", col="values")
    assert (back @ b).to_pandas().to_numpy().tolist() == [[23]]
    assert (back - a).nnz == 0
    assert [*back.to_pandas()] == ["z", "x"]


def test_r_s_names_for_a_long_table_are_no_edges():
    assert not are_ends_of_edges("Var1", "Var2")
    assert are_ends_of_edges("node1", "node2")


def test_keys_that_are_all_padded(matmul):
    options = "--left-columns 1,2,3 --right-columns 1,2,3"
    assert "one key or two" in matmul(["a,JAM,1"], ["jam,c,1"], options, status=2).stderr


def test_a_nameless_column_of_the_other_operand_s_keys(matmul):
    left, right = ["s,k,n", "p,1,1", "p,2,10"], ["2,0.5,1.5", "1,2.5,3.5"]
    options = "--left-columns s,k,n --right-format rows"
    assert "could be column '1'" in matmul(left, right, options, status=2).stderr
    assert matmul(left, right, f"{options} --right-key 1").cells == {("p", 1): 7.5, ("p", 2): 18.5}


def test_r_s_header_above_integer_row_names(matmul):
    left, right = ["c\ta\tb", "101\t1\t10\t100", "105\t0\t0\t1"], ["k,w", "a,2", "b,3", "c,1"]
    assert "no name for the first" in matmul(left, right, "--format rows", status=2).stderr
    assert matmul(left, right, "--format rows --left-header").lines() == ["321", "3"]


def test_an_array_that_names_the_coefficients(matmul, tmp_path):
    pd.DataFrame({"names": [["b", "a"]], "w": [[2, 1]]}).to_parquet(path := tmp_path / "w")
    assert matmul(["a,b", "1,10"], path, "--left-format rows --transpose-right").lines() == ["21"]


def test_keys_that_are_off_by_one(matmul):
    left, right = ["r,pos,n", "a,0,1", "a,1,10"], ["dim,c,w", "1,x,2", "2,x,3"]
    options = "--left-columns r,pos,n --right-columns dim,c,w"
    assert "--index-base 0,1" in matmul(left, right, options, status=2).stderr
    assert matmul(left, right, f"{options} --index-base 0,1").cells == {("a", "x"): 32}
    assert matmul(left, right, f"{options} --index-base 0").cells == {("a", "x"): 20}


def test_a_stated_base_settles_a_stored_result(matmul):
    edges, vector = ["src,dst", "0,1", "1,2", "2,1"], ["1", "10", "100"]
    stored = matmul(edges, edges, "--left-columns src,dst --right-columns src,dst").out
    assert "--index-base 0,1" in matmul(stored, vector, status=2).stderr
    assert matmul(stored, vector, "--index-base 0,1 --to rows").lines() == ["100", "10", "100"]


def test_a_partition_s_name_makes_no_header(matmul, write):
    folder = write("a/store=s/part-0.csv", ["jam,1", "tea,10"]).parent.parent
    options = "--left-columns store,1,2 --right-columns k,c,w"
    assert matmul(folder, ["k,c,w", "jam,x,2", "tea,x,3"], options).cells == {("s", "x"): 32}


def test_vectors_whose_names_vary(spark, kmeans, tmp_path):
    frame, path = spark.createDataFrame([(1.0, 2.0)], ["a", "b"]), tmp_path / "t"
    for order in "ab", "ba":
        assembled = VectorAssembler(inputCols=[*order], outputCol="features").transform(frame)
        assembled.coalesce(1).write.parquet(str(path), mode="append")
    assert "Assemble them alike" in kmeans(path, "-k 1", status=2).stderr
    pd.DataFrame({"names": [[7, 9], [9, 7]], "v": [[1, 2]] * 2}).to_parquet(path := tmp_path / "u")
    assert "differs from row to row" in kmeans(path, "-k 1 --columns v", status=2).stderr


def test_ids_in_a_table_with_a_header(matmul):
    left, right = ["s,k,n", "p,a,1", "q,a,10"], ["k,year,w", "a,2025,3", "a,2023,2"]
    options = "--left-columns s,k,n --right-columns k,year,w --to rows"
    assert matmul(left, right, options).lines() == ["s\t2023\t2025", "p\t2\t3", "q\t20\t30"]
    turned = "--left-columns year,k,w --right-columns k,s,n --to rows"
    assert matmul(right, left, turned).lines() == ["year\tp\tq", "2023\t2\t20", "2025\t3\t30"]
    numbered = matmul(["s,k,n", "2,a,1"], ["k,year,w", "a,3,7"], options)
    assert numbered.lines() == ["0\t0\t0", "0\t0\t7"]
    assert "Ids are positions" in numbered.stdout


def test_a_square_table_whose_transpose_is_missing(matmul):
    right = ["pc,a,b", "PC1,0.5,1.5", "PC2,2.5,3.5"]
    assert "Transpose that" in matmul(["a,b", "1,10"], right, "--format rows", status=2).stderr


def test_a_header_that_counts_from_0_comes_back(matmul):
    left, right = ["s,k,n", "p,a,2"], ["k,c,w", "a,0,3", "a,1,4"]
    stored = matmul(left, right, "--left-columns s,k,n --right-columns k,c,w --to rows")
    again = matmul(["x,s,n", "u,p,1"], stored.out, "--left-columns x,s,n")
    assert again.cells == {("u", 0): 6, ("u", 1): 8}


def test_decimal_keys_meet_by_their_value(matmul):
    options = "--left-columns s,k,n --right-columns k,c,w"
    left, right = (
        ["s,k,n", "p,0E-10,1", "p,0.10,10", "p,0.15,100"],
        ["k,c,w", "0,x,1", "0.1,x,2", "0.15,x,3"],
    )
    assert matmul(left, right, options).cells == {("p", "x"): 321}
    assert matmul([*left, "p,0.1,1000"], right, options).cells == {("p", "x"): 2301}
    assert "one key or two" in matmul([*left, "p,0.9,5"], right, options, status=2).stderr


def test_a_scaled_vector_has_the_names_of_its_input(spark, matmul, tmp_path):
    frame = spark.createDataFrame([("u", 1.0, 10.0, [2.0, 20.0])], ["id", "b", "a", "scaled"])
    assembled = VectorAssembler(inputCols=["b", "a"], outputCol="features").transform(frame)
    assembled.write.parquet(path := str(tmp_path / "t"))
    options = "--left-columns id,scaled --right-key term --to cells"
    assert matmul(path, ["term,w", "a,2", "b,3"], options).cells == {("u", "w"): 46}


@pytest.mark.parametrize("nodes", [[1, 3, 2], range(10, 40, 10)])
def test_an_adjacency_table_never_has_ids_on_one_axis_alone(spark, matmul, tmp_path, nodes):
    pd.DataFrame(1.5, nodes, nodes).to_parquet(path := tmp_path / "t")
    assert "could pass for the ids" in matmul(path, path, status=2).stderr
    table = Matrix.read(spark, path)
    for way_out in table.to_pandas, table.to_dataframe, lambda: table.write(tmp_path / "out"):
        with pytest.raises(InputError, match="could pass for the ids"):
            way_out()


def test_prices_are_no_keys(matmul):
    prices = ["part,acme", "a,1.91", "b,12.14"]
    assert "not plainly" in matmul(["p,part,n", "x,a,1"], prices, "--format cells", status=2).stderr


@pytest.mark.parametrize("header", ["10\t30\t20", "0\t1\t2"])
def test_a_header_of_integers_comes_back_beside_keys(matmul, header):
    left, right = ["s,k,n", "p,a,2"], [f"k\t{header}", "a\t1\t2\t3"]
    options = "--left-columns s,k,n --header --right-format rows --to rows"
    assert matmul(left, right, options).lines() == [f"s\t{header}", "p\t2\t4\t6"]


def test_a_series_does_not_take_lost_ids_for_positions(spark, matmul):
    stored = matmul(["id,a", "2,1.5", "1,2.5"], ["k,w", "a,2"], "--format rows")
    with pytest.raises(InputError, match="does not hold those names"):
        Matrix.read(spark, stored.out).T @ pd.Series({1: 1, 2: 10})


def test_a_null_key_is_not_offered_a_value(matmul):
    lines = ['{"row": "a", "col": "b", "value": 1}', '{"row": "a", "col": null, "value": 1}']
    asked = matmul(lines, lines, status=2).stderr
    assert "the key in column 'col' is missing" in asked
    assert "write 0" not in asked


def test_line_numbers_do_not_pass_for_the_nodes_of_an_edge_list(matmul):
    table, edges = [",2,1", "2,0,5", "1,0,7"], ["source,target,weight", "1,1,1", "2,2,1"]
    options = "--left-header --left-format rows --right-format cells --to cells"
    assert "could pass for the ids" in matmul(table, edges, options, status=2).stderr


@pytest.mark.parametrize("options", ["--left-columns u,k,a", "--left-key u --left-features a"])
def test_ids_are_still_ids_in_a_stored_result(spark, matmul, options):
    left, right = ["u,k,a", "10,a,1", f"{2**40},a,2"], ["k,i,n", "a,7,3"]
    stored = matmul(left, right, f"{options} --right-columns k,i,n --to cells")
    assert Matrix.read(spark, stored.out).to_pandas().to_dict() == {7: {10: 3, 2**40: 6}}


def test_ids_come_back_through_vectors(spark):
    frame = pd.DataFrame([[1.0, 2.0, 3.0]], ["u"], [3, 1, 2])
    vectors = Matrix.from_pandas(spark, frame).to_dataframe(vectors=True)
    back = Matrix.from_dataframe(vectors, row="row", col="values")
    assert back.to_pandas().to_dict() == frame.to_dict()


def test_letters_that_name_three_rows_are_no_tags(matmul):
    left, right = [",q,a,k", "z,1,2,3", "b,4,5,6", "m,7,8,9"], [",w", "k,1", "q,10", "a,100"]
    assert matmul(left, right, "--right-format rows").lines() == ["213", "546", "879"]


@pytest.mark.parametrize(
    ("to", "part", "options"),
    [
        ("parquet", "", "--left-columns row,col,value"),
        ("rows", "", "--left-features 2,1"),
        ("rows", "part-*", ""),
        ("npy", "product.npy", ""),
    ],
)
def test_a_stored_result_has_its_names_however_it_is_named(matmul, to, part, options):
    stored = matmul(["a", "1"], ["k,kg,eur", "a,5,70"], f"--format rows --to {to}")
    prices, options = ["m,w", "eur,1", "kg,0"], f"{options} --right-format rows --to rows"
    assert matmul(stored.out / part, prices, options).lines() == ["70"]


def test_pandas_gets_no_positions_for_ids(spark, write):
    with pytest.raises(InputError, match="could pass for the ids"):
        Matrix.read(spark, write("t", ["id,x", "2,1.5", "1,2.5"]), format="rows").to_pandas()


def test_a_square_table_has_one_order_for_both_axes(spark, write):
    table = Matrix.read(spark, write("t", ["page,z,a", "z,1,2", "a,3,4"]), key="page")
    assert (table @ table).to_numpy().tolist() == [[7, 10], [15, 22]]
    assert (table @ [1, 10]).tolist() == [21, 43]


def test_lost_ids_do_not_meet_keys_cell_by_cell(spark, matmul, write):
    stored = matmul(["id,a", "2,1.5", "1,2.5"], ["2"], "--format rows")
    keyed = Matrix.read(spark, write("t", ["i,j,n", "1,1,5", "2,1,3"]), columns="i,j,n")
    with pytest.raises(InputError, match="lacks those names"):
        (Matrix.read(spark, stored.out) - keyed).sum()


def test_inner_keys_that_cannot_meet(spark, matmul):
    options = "--left-columns s,k,n --right-columns k,c,w"
    asked = matmul(["s,k,n", "p,1,1"], ["k,c,w", "bolt,x,2"], options, status=2)
    assert "none can meet" in asked.stderr
    cells = Matrix.from_dataframe(spark.createDataFrame([("a", "b")], ["row", "col"]))
    with pytest.warns(UserWarning, match="No inner key"):
        assert (cells @ cells).nnz == 0


@pytest.mark.parametrize("to", ["npy", "mtx", "rows"])
def test_nodes_from_0_keep_their_numbers_through_an_array(matmul, to):
    edges = ["0,1\t2", "1,0\t3", "1,1\t1"]
    stored = matmul(edges, edges, f"--to {to}")
    cube = matmul(stored.out, edges, "--to cells").cells
    assert cube == {(0, 0): 6, (0, 1): 14, (1, 0): 21, (1, 1): 13}
