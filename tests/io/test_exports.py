"""What pandas, R and SQL tools write, where it could pass for something else."""

import numpy as np
import pandas as pd
import pytest

from parsing import asks, read

ROWS = ["p,0.5,1.5", "q,2.5,3.5", "r,4.5,5.5"]
KEYED = "--left-columns user,k,n --right-columns k,tag,w --to cells"


def test_a_header_of_two_lines_is_a_question():
    lines = [",sales,sales", ",2023,2024", *ROWS]
    asks(lines, "line 2: .* go on with the header.* --skip 1")
    assert read(lines, header=True, skip=1).check().names == ["2023", "2024"]


def test_a_header_of_numbers_that_comes_again_is_no_row():
    asks(["2023,2024", "1.5,2.5", "2023,2024"], "line 3: .* the header again", header=True)
    asks(["0,1", "1.5,2.5", "0,1", "3.5,4.5"], "the column names that pandas writes")
    assert len(read([",0,1", "0,1.5,2.5", ",0,1", "0,3.5,4.5"]).check().values) == 2
    assert len(read(["0,1", "1,1", "0,1"], header=True).check().values) == 2


@pytest.mark.parametrize("name", ["", "Gesamtergebnis"])
def test_a_total_under_any_name_is_a_question(name):
    lines = ["store,a,b", *ROWS, f"{name},7.5,10.5"]
    asks(lines, "line 5 could be a row, or the total")
    assert len(read(lines, columns=["a", "b"]).check().values) == 4


def test_totals_in_parquet_and_in_a_column(kmeans, tmp_path):
    path = tmp_path / "t.parquet"
    pd.DataFrame({"store": [*"pqr", "Total"], "a": [10, 30, 70, 110]}).to_parquet(path)
    assert "row 4 could be a row, or the total" in kmeans(path, "-k 1", status=2).stderr
    asks(["store,a,b,All", "p,1,2,3"], "'All' could be a pivot table's totals")


def test_one_quoted_column_with_decimal_commas():
    assert read(['"x"', "1,5", "3,25"], decimal=",").check().values == [[1.5], [3.25]]


def test_several_flat_arrays_are_refused(kmeans, tmp_path):
    (folder := tmp_path / "arrays").mkdir()
    for name in "ab":
        np.save(folder / name, [1.0, 2, 3])
    assert "could be a row or a part of a column" in kmeans(folder, "-k 1", status=2).stderr


@pytest.mark.parametrize(
    ("keys", "partitioned"),
    [
        (["Zürich", "Bern"], True),
        (pd.to_datetime(["2024-01-01 10:00:00.500", "2024-01-02 00:00:00.000"], utc=True), False),
        ([True, False], False),
    ],
)
def test_keys_in_parquet_meet_those_in_its_csv(matmul, tmp_path, keys, partitioned):
    left, right = tmp_path / "left.parquet", tmp_path / "right.csv"
    by = ["k"] if partitioned else None
    pd.DataFrame({"user": "ann", "k": keys, "n": [2, 3]}).to_parquet(left, partition_cols=by)
    pd.DataFrame({"k": keys, "tag": "t", "w": [10, 100]}).to_csv(right, index=False)
    assert matmul(left, right, KEYED).cells == {("ann", "t"): 320}


def test_binary_keys(matmul, tmp_path):
    path = tmp_path / "t.parquet"
    pd.DataFrame({"user": [b"\xff\x01", b"ann"], "k": 1, "n": [2, 3]}).to_parquet(path)
    assert matmul(path, ["k,tag,w", "1,t,10"], KEYED).cells == {("ff01", "t"): 20, ("ann", "t"): 30}


def test_codes_that_differ_only_as_numbers_do_not_merge(matmul):
    left = ["user,k,n", "a,250,1", "b,250.0,1", "c,V10,1"]
    assert "could be one key or two" in matmul(left, ["k,tag,w", "V10,t,1"], KEYED, status=2).stderr


MEASURED = pd.DataFrame(np.random.default_rng(0).random((12, 4)).round(2), columns=[*"abcd"])
WORDS = pd.DataFrame(np.eye(12, 5, dtype=int), columns=["hat", "ice", "id", "ink", "jam"])
SUSPECTS = {
    "could number the rows": [
        MEASURED.reset_index(names="sample"),
        MEASURED[["a"]].reset_index(names="Sr. No.").iloc[:4],
        MEASURED[["a"]].reset_index(names="X").iloc[::-1],
    ],
    "could be dates": [MEASURED.assign(order_date=45_000), MEASURED.assign(Date=20240131)],
    "is mostly zeros like": [WORDS, WORDS.astype(bool).add_prefix("state_")],
}


@pytest.mark.parametrize(
    ("message", "frame"), [(message, it) for message, its in SUSPECTS.items() for it in its]
)
def test_a_column_that_may_be_no_feature_asks_in_any_format(kmeans, tmp_path, message, frame):
    asks(frame.to_csv(index=False), message)
    frame.to_parquet(tmp_path / "t.parquet", index=False)
    assert message in kmeans(tmp_path / "t.parquet", "-k 1", status=2).stderr


def test_an_index_without_a_header_asks_and_a_coordinate_does_not():
    asks(MEASURED.to_csv(header=False), "'1' could number the rows.* --ignore 1")
    assert read(MEASURED.to_csv(header=False), ignore=[1]).values == MEASURED.to_numpy().tolist()
    curve = MEASURED[["a"]].reset_index(names="X").rename(columns={"a": "Y"})
    assert read(curve.to_csv(index=False)).check().names == ["X", "Y"]


def test_a_margin_of_means_in_parquet(kmeans, tmp_path):
    sales = pd.DataFrame({"store": [*"ppqr"], "a": [1, 2, 30, 70]})
    sales.pivot_table(index="store", margins=True).to_parquet(path := tmp_path / "t.parquet")
    assert "row 4 is called All" in kmeans(path, "-k 1", status=2).stderr
    assert kmeans(path, "-k 1 --columns a").summary["rows"] == 4


def test_periods_are_no_keys(matmul, tmp_path):
    months = pd.period_range("2024-01", periods=2, freq="M")
    pd.DataFrame({"user": "a", "k": months, "n": 1}).to_parquet(path := tmp_path / "t.parquet")
    assert "write them as text" in matmul(path, ["k,tag,w", "2024-01,t,1"], KEYED, status=2).stderr


def test_a_column_that_starts_empty_says_so():
    asks(["a,b", "1,", "2,"], "line 4: column 'b' is empty in the first rows", tail="3,4\n")
