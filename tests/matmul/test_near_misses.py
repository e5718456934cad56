"""Keys that are written differently, outside the inner axis: in masks, on the diagonal, in sums."""

import pandas as pd
import pyarrow as pa
import pytest

from mapmath import InputError, Matrix
from mapmath.data.spellings import common_spelling

pytestmark = pytest.mark.slow

LISTS = "--left-columns 1,2,3 --right-columns 1,2,3"
EQUAL = [("2024-01-01 00:00:00", "2024-01-01"), ("True", "true"), ("0.10", "0.1")]
IN_DOUBT = [("north", "North"), ("001", "1"), ("2024-01-01 09:00+01:00", "2024-01-01 09:00")]


def test_versions_are_no_numbers():
    ours, theirs = pa.array(["3.10", "3.11"]), pa.array(["3.1", "3.9"])
    assert common_spelling(ours, theirs)(ours).equals(ours)


def masked(matmul, write, ours, theirs, **more):
    mask = write("mask", ["i,j,n", f"{theirs},c,5"])
    options = f"{LISTS} --header --exclude {mask} --mask-columns i,j"
    return matmul(["i,k,n", f"{ours},k,2", "7,k,3"], ["k,j,n", "k,c,1"], options, **more)


@pytest.mark.parametrize(("ours", "theirs"), EQUAL)
def test_a_mask_meets_equal_keys(matmul, write, ours, theirs):
    assert masked(matmul, write, ours, theirs).cells == {(7, "c"): 3}


@pytest.mark.parametrize(("ours", "theirs"), IN_DOUBT)
def test_a_mask_asks_about_keys_that_may_be_equal(matmul, write, ours, theirs):
    assert "Write them alike" in masked(matmul, write, ours, theirs, status=2).stderr


@pytest.mark.parametrize(("ours", "theirs"), [EQUAL[0], IN_DOUBT[1]])
def test_keys_that_come_back_must_be_written_alike(spark, matmul, ours, theirs):
    left, right = ["i,k,n", f"{ours},k,2"], ["k,j,n", f"k,{theirs},1"]
    assert "one key or two" in matmul(left, right, f"{LISTS} --no-diagonal", status=2).stderr
    a, b = (Matrix.from_pandas(spark, pd.DataFrame({"x": [1]}, [it])) for it in (ours, theirs))
    with pytest.raises(InputError, match="one key or two"):
        (a - b).sum()


def test_a_pivot_table_as_a_mask(matmul, write):
    mask = write("mask", ["user,2,5,33", "1,0,1,0", "4,1,0,0", "9,0,0,0"])
    left, right = ["u,k,n", "1,k,1", "4,k,10"], ["k,i,n", "k,2,2", "k,5,3"]
    asked = matmul(left, right, f"{LISTS} --header --exclude {mask}", status=2).stderr
    assert "--mask-key" in asked
    assert "--mask-ignore" not in asked
    done = matmul(left, right, f"{LISTS} --exclude {mask} --mask-key user")
    assert done.cells == {(1, 2): 2, (4, 5): 30}
