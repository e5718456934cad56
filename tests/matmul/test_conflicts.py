"""Operands whose names speak against the way in which they would meet."""

import pandas as pd
import pytest
from pyspark.ml.feature import VectorAssembler

from mapmath import InputError, Matrix
from mapmath.data.spellings import near_miss
from mapmath.matmul.name_patterns import (
    are_alike_in_order,
    are_distinctive,
    are_shuffled_positions,
)

pytestmark = pytest.mark.slow

IRIS = ["sepal_length", "sepal_width", "petal_length", "petal_width"]
PARTS = ["part,material,kg", "1,1,1", "2,1,2", "3,1,3", "3,2,1"]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (IRIS, [f"num__{it}" for it in IRIS]),
        (["Age (yr)", "HeightCm", "Wt"], ["age", "height", "wt"]),
        (["X2020", "X2021", "X2022"], ["2020", "2021", "2022"]),
        (["17", "170"], ["store17", "store170"]),
        (["x", "y"], ["x_velocity", "max_y"]),
    ],
)
def test_names_that_only_add_to_others_are_alike_in_their_order_alone(ours, theirs):
    assert are_alike_in_order(ours, theirs)
    assert not are_alike_in_order(ours, theirs[::-1])


def test_names_that_count_or_repeat_identify_nothing():
    for names in ["V1", "V2", "V3"], ["0", "1"], ["Jan", "Feb", "March"], [*"pqpq"], ["a"]:
        assert not are_distinctive(names)
    for names in ["CA", "NY"], ["2020", "2021"], ["01/02/2024", "02/01/2024"]:
        assert are_distinctive(names)


def test_case_that_matters_does_not_excuse_zeros():
    assert near_miss(["a", "X", "x", "02134"], ["a", "2134"]) == ("02134", "2134")
    assert near_miss(["False", "True"], [0, 1]) == ("False", "0")
    assert near_miss(["Zoe\u0308"], ["Zoë"])


def test_which_names_are_shuffled_positions():
    assert are_shuffled_positions(["x1", "x10", "x2"], 10)
    assert are_shuffled_positions(["2", "0", "1"], 3)
    assert are_shuffled_positions(["sales_feb", "sales_jan", "sales_march"], 3)
    for names in ["x1", "x2", "x3"], ["3", "0", "1"], ["b2", "a1", "a3"], ["2", "1", "2"], ["a"]:
        assert not are_shuffled_positions(names, 3)


@pytest.mark.parametrize(
    ("left", "right", "options", "message"),
    [
        (["a,b", "1,10"], ["n,w", "num__b,2", "num__a,3"], "--format rows", "no name in common"),
        (["CA,NY", "1,10"], ["n,w", "New York,2", "California,3"], "--format rows", "such as 'CA'"),
        (["1 2 {}", "2 1 {}"], PARTS, "--format cells", "not plainly a row"),
        (
            ["zip_id,a", "02134,1", "10001,2"],
            ["zip_id,b", "2134,1", "10001,2"],
            "--transpose-left --format rows",
            "If those are one name, write them alike",
        ),
        (["a,b", "1,10"], [",w", "1,2", "0,3"], "--format rows", "could number the positions"),
        (["b,a", "1,10"], ["a,b", "0.5,2", "1.5,3"], "--format rows", "in another order"),
        (
            ["product,part_3,part_1,part_2", "bike,100,1,10"],
            PARTS,
            "--left-key product --right-columns part,material,kg",
            "could number the positions",
        ),
        (
            ["material,part,n", "1,1,2"],
            ["product,part_id,n", "1,1,2"],
            "--format cells",
            "both have",
        ),
        (
            ["t_1,t_2,t_3", "1,0,2"],
            ["t,p", "3,9.5", "1,1.5", "2,4.5"],
            "--format rows",
            "could be column 't'",
        ),
        (["column,row,n", "1,2,5"], ["i,j,n", "1,2,5"], "--format cells", "in that order"),
        (["target,source", "1,2"], ["target,source", "2,1"], "--format cells", "in that order"),
        (["0 0:1 1:10 2:100"], PARTS, "--right-format cells", "--index-base 0,1"),
    ],
)
def test_a_question(matmul, left, right, options, message):
    assert message in matmul(left, right, options, status=2).stderr


def test_names_that_are_alike_in_order_meet(matmul):
    right = ["name,w", "num__age,3", "num__income,2"]
    assert matmul(["age,income", "1,10"], right, "--format rows").lines() == ["23"]


def test_libsvm_from_0_and_a_list_from_1(matmul):
    done = matmul(["0 0:1 1:10 2:100"], PARTS, "--right-format cells --index-base 0,1")
    assert done.cells == {(1, 1): 321, (1, 2): 100}


def test_a_first_column_that_both_tables_have(matmul):
    x, y = ["plant,a", "17,1", "42,10", "23,100"], ["plant,y", "42,2", "23,3", "17,1"]
    options = "--transpose-left --format rows"
    assert "could be column 'plant'" in matmul(x, y, options, status=2).stderr
    keyed = matmul(x, y, f"{options} --left-key plant --right-key plant --to cells")
    assert keyed.cells == {("a", "y"): 321}


def test_a_first_column_that_holds_the_other_header(matmul):
    left, right = ["user,1,2,3", "ann,1,10,100"], ["bolt,price", "3,3", "1,1", "2,2"]
    options = "--left-key user --left-header --to cells"
    assert (
        "could be column 'bolt'"
        in matmul(left, right, f"{options} --right-format rows", status=2).stderr
    )
    assert matmul(left, right, f"{options} --right-key bolt").cells == {("ann", "price"): 321}


def test_row_numbers_from_0_and_from_1_meet_by_position(matmul):
    x, y = [",a", "0,1", "1,10"], ['"","y"', '"1",2', '"2",3']
    assert matmul(x, y, "--transpose-left --format rows").lines() == ["32"]


@pytest.mark.parametrize(("ours", "theirs"), [("02134", "2134"), ("na", "NA")])
def test_keys_of_two_lists_that_nearly_meet(matmul, ours, theirs):
    left, right = ["r,k,n", f"a,{ours},3", "a,7,4"], ["k,c,w", f"{theirs},c,10", "7,c,1"]
    options = "--left-columns r,k,n --right-columns k,c,w"
    assert "could be one key or two" in matmul(left, right, options, status=2).stderr
    assert matmul(left, right, f"{options} --align names").cells == {("a", "c"): 4}
    assert matmul([*left, f"a,{theirs},5"], right, options).cells == {("a", "c"): 54}


def test_an_assembled_vector_meets_by_its_names(spark, matmul, tmp_path):
    frame = spark.createDataFrame([("ann", 1.0, 10.0)], "user string, b double, a double")
    assembled = VectorAssembler(inputCols=["b", "a"], outputCol="features").transform(frame)
    assembled.select("user", "features").write.parquet(path := str(tmp_path / "x"))
    weights, options = ["term,w", "a,2", "b,3"], "--right-format rows --to cells"
    assert matmul(path, weights, options).cells == {(1, 1): 23}
    keyed = matmul(path, weights, f"{options} --left-columns user,features --right-key term")
    assert keyed.cells == {("ann", "w"): 23}


def test_a_wide_mask_meets_the_result_by_its_ids(matmul, write):
    ratings, identity = (
        ["user,item,n", "1,1,5", "2,1,3", "2,2,4", "1,2,7"],
        ["item,k,n", "1,1,1", "2,2,1", "2,3,1"],
    )
    mask = write("mask.csv", ["user_id,1,2,3", "2,1,0,1", "1,0,1,1"])
    options = f"--left-columns user,item,n --right-columns item,k,n --header --exclude {mask}"
    assert matmul(ratings, identity, options).cells == {(1, 1): 5, (2, 2): 4}


def test_a_period_among_the_values(matmul):
    panel = [(firm, year) for firm in "pq" for year in range(2021, 2025)]
    x = ["firm,year,a,b", *(f"{firm},{year},0.5,1.5" for firm, year in panel)]
    y = ["firm,year,c,d", *(f"{firm},{4045 - year},2.5,{year}.5" for firm, year in panel)]
    assert (
        "could be column 'year'" in matmul(x, y, "--transpose-left --format rows", status=2).stderr
    )
    months = ["Jan,Feb,Mar,Apr,May", "1,2,3,4,5"]
    weights = ["month,w", *(f"{month},0.5" for month in (3, 1, 5, 2, 4))]
    assert "pass --right-key" in matmul(months, weights, "--format rows", status=2).stderr
    asked = matmul(months, weights, "--format rows --right-ignore month", status=2)
    assert "could number the positions" in asked.stderr


def test_numbered_names_are_no_keys(matmul):
    table = ["V1,V2,V3,V4", "7,2,3,4"]
    assert matmul(table, table, "--transpose-right").lines() == ["78"]


def test_a_mask_with_a_flag_is_a_question(matmul, write):
    mask = write("mask.csv", ["a,b,seen", "1,1,True", "2,1,False"])
    options = f"--format cells --exclude {mask} --mask-columns a,b"
    assert "where 'seen' is set" in matmul(PARTS, PARTS, options, status=2).stderr


def test_naming_the_key_does_not_settle_a_header_of_two_lines(matmul):
    table = ["store,sales,sales", ",2023,2024", "p,1.5,2.5", "q,3.5,4.5"]
    asked = matmul(table, table, "--left-key store --right-key store --transpose-right", status=2)
    assert "go on with the header" in asked.stderr


def test_files_that_are_named_by_month(matmul, write):
    write("x/sales_jan.csv", ["k,a", "p,1"])
    folder = write("x/sales_feb.csv", ["k,a", "q,10"]).parent
    asked = matmul(folder, ["w", "2"], "--format rows", status=2)
    assert "by name, or after them, by month" in asked.stderr
    keyed = matmul(folder, ["w", "2"], "--left-key k --right-format rows --to cells")
    assert keyed.cells == {("p", "w"): 2, ("q", "w"): 20}


def test_a_sum_of_tables_whose_names_differ(spark):
    a, b = (Matrix.from_numpy(spark, pd.DataFrame([[1, 2]], columns=[*it])) for it in ("pq", "rs"))
    with pytest.raises(InputError, match="names that differ"):
        (a + b).to_numpy()


def test_ids_in_a_header_come_back_in_a_list_of_cells(matmul):
    right = ["k,731,105", "p,1.5,2.5", "q,3.5,4.5"]
    done = matmul(
        ["user,k,n", "ann,q,2"], right, "--left-columns user,k,n --header --right-format rows"
    )
    assert done.cells == {("ann", 731): 7, ("ann", 105): 9}


def test_positions_never_stand_in_for_ids_beside_keys(matmul):
    right = ["item_id,p,q", "731,1.5,2.5", "105,3.5,4.5"]
    options = "--left-columns user,k,n --right-format rows --transpose-right"
    assert "--right-key" in matmul(["user,k,n", "ann,q,2"], right, options, status=2).stderr
