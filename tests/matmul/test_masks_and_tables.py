"""--exclude, --only, and tables with keys, through the command."""

import numpy as np
import pandas as pd
import pytest

from mapmath import Matrix

RATINGS = ["user,item,stars", "10,tea,5", "10,jam,0", "20,jam,4"]
SIMILAR = ["item,other,cos", "tea,tea,9", "tea,jam,8", "tea,oil,1", "jam,tea,2", "jam,jam,9"]
KEYED = "--left-columns user,item,stars --right-columns item,other,cos"
TABLE = ["id,height,age", "bob,3,4", '"a,nn",1,2']
WEIGHTS = [",pc2,pc10", "age,1,0", "height,0,10"]


def test_an_operand_as_the_mask_and_a_rating_of_0(matmul, write):
    ratings = write("ratings.csv", [*RATINGS, "30,oil,1"])
    done = matmul(ratings, SIMILAR, f"{KEYED} --exclude {ratings} --top 1")
    assert done.cells == {(10, "oil"): 5, (20, "tea"): 8}
    assert done.stdout.startswith("3 × 3 times 3 × 3 is 3 × 3")


def test_masks_with_keys_of_another_type(matmul, write):
    only = write(
        "only.csv", ["who,what,when", "10,jam,1", "10,oil,1", "20.0,tea,1", "x,tea,1", "10,jam,2"]
    )
    exclude = write("exclude.csv", ["who,what", "10,oil"])
    options = f"{KEYED} --only {only} --exclude {exclude} --mask-columns who,what"
    assert matmul(RATINGS, SIMILAR, options).cells == {(10, "jam"): 40, (20, "tea"): 8}


def test_a_mask_that_counts_from_0_on_a_result_that_counts_from_1(matmul, write):
    mask = write("mask", ["0,1\t1"])
    done = matmul(["1.5 2", "3 4"], ["1 0", "0 1"], f"--format rows --only {mask} --to cells")
    assert done.cells == {(1, 2): 2}


@pytest.mark.parametrize("format", ["rows", "parquet", "cells"])
def test_keys_and_names_come_back_and_read_back(spark, matmul, format):
    done = matmul(TABLE, WEIGHTS, f"--left-key id --right-format rows --to {format}")
    expected = pd.DataFrame({"pc2": [2, 4], "pc10": [10, 30]}, pd.Index(["a,nn", "bob"], name="id"))
    again = Matrix.read(spark, done.out).to_pandas()
    if format == "cells":
        assert again.to_dict() == expected.to_dict()
        return
    pd.testing.assert_frame_equal(again, expected)
    parts = sorted(done.out.glob("part-*"))
    table = pd.read_parquet(parts) if format == "parquet" else pd.read_csv(parts[0], sep="\t")
    pd.testing.assert_frame_equal(table.set_index("id"), expected)


def test_a_keyed_table_meets_an_array_by_position(spark, matmul, tmp_path):
    np.save(path := tmp_path / "w.npy", [[1], [0]])
    done = matmul(TABLE, path, "--left-key id")
    assert done.lines() == ["id\t1", '"a,nn"\t1', "bob\t3"]
    assert Matrix.read(spark, done.out).to_numpy().tolist() == [[1], [3]]


def test_keys_that_overlap_in_part_or_repeat_are_questions(matmul):
    options = "--transpose-left --left-key id --right-key id"
    y = ["id,y", "bob,10", "eve,1"]
    assert "overlap only in part" in matmul(TABLE, y, options, status=2).stderr
    assert matmul(TABLE, y, f"{options} --align names --to rows").lines() == [
        "row\ty",
        "age\t40",
        "height\t30",
    ]
    assert "'bob' is twice" in matmul(TABLE, [*y, "bob,1"], options, status=2).stderr
