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
    asks(["0,1", *["3,1", "0,2"] * 5], "the column names that pandas writes")
    assert len(read(["0,1", *["0,2"] * 5, *["3,1"] * 5]).check().values) == 11
    assert len(read([",0,1", "0,1.5,2.5", ",0,1", "0,3.5,4.5"]).check().values) == 2
    assert len(read(["0,1", "1,1", "0,1"], header=True).check().values) == 2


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
    "one more word among sorted": [WORDS + 1],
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


def test_periods_are_no_keys(matmul, tmp_path):
    months = pd.period_range("2024-01", periods=2, freq="M")
    pd.DataFrame({"user": "a", "k": months, "n": 1}).to_parquet(path := tmp_path / "t.parquet")
    assert "write them as text" in matmul(path, ["k,tag,w", "2024-01,t,1"], KEYED, status=2).stderr


def test_a_column_that_starts_empty_says_so():
    asks(["a,b", "1,", "2,"], "line 4: column 'b' is empty in the first rows", tail="3,4\n")


RATINGS = pd.DataFrame({"user": [1, 1, 2], "item": [10, 20, 10], "rating": [5, 3, 4]})
EDGES = pd.DataFrame({"source": [0, 1, 2], "target": [1, 2, 0]})


@pytest.mark.parametrize(
    "save",
    [
        lambda path: RATINGS.to_parquet(path, partition_cols=["user"]),
        lambda path: RATINGS.set_index(["user", "item"]).to_parquet(path),
        lambda path: RATINGS[["item", "rating", "user"]].to_csv(path, index=False),
        lambda path: EDGES.to_csv(path, index_label="id"),
        lambda path: EDGES.assign(timestamp=1_700_000_000).to_csv(path, index=False),
    ],
)
def test_cells_go_by_position_only_where_nothing_speaks_against_it(matmul, tmp_path, save):
    save(path := tmp_path / "t")
    done = matmul(path, path, "--format cells", status=2)
    assert "in that order. Name those with --left-columns" in done.stderr


def test_keys_in_an_index_or_a_partition_could_be_cells(matmul, tmp_path):
    RATINGS.set_index(["user", "item"]).to_parquet(indexed := tmp_path / "a")
    RATINGS.astype({"item": str}).to_parquet(parted := tmp_path / "b", partition_cols=["user"])
    for path in indexed, parted:
        assert "could be cells or dense rows" in matmul(path, path, status=2).stderr
        columns = "--left-columns user,item,rating --right-columns user,item,rating"
        assert matmul(path, path, f"{columns} --transpose-left --to cells").cells[10, 10] == 41


def test_a_header_in_another_order_is_no_bad_row():
    asks(["name,a,b", "p,1,20", "q,2,30", "name,b,a", "r,40,3"], "line 4: .* is another header")


def test_a_log_s_milliseconds():
    asks(
        ["2024-01-01 10:00:05,572,7.5", "2024-01-01 10:00:06,013,8"], "'2' could be dates or times"
    )


def test_an_id_that_begins_with_the_mark_of_a_comment(matmul):
    orders = ["user,k,n", "#1001,1,5", "1002,1,4", "1003,1,1"]
    done = matmul(orders, ["k,tag,w", "1,t,1"], KEYED, status=2)
    assert "line 2: '#1001,1,5' could be a comment, or a row" in done.stderr
    asks(["id,x", "1,5", "2,6", "#3,7", "#4,8", "#5,9"], "line 4: .* could be a comment")
    assert read(["id,x", "1,5", "2,6", "#3,7"]).check().values == [[5], [6]]


def test_a_shuffled_column_of_ids_against_an_array(matmul, tmp_path):
    np.save(weights := tmp_path / "w.npy", [[1, 10, 100]])
    table = ["id,w", "2,3", "0,1", "1,2"]
    asked = matmul(weights, table, "--right-format rows", status=2)
    assert "could number the positions" in asked.stderr
    assert matmul(weights, table, "--right-format rows --align positions --to rows").lines() == [
        "213"
    ]
    table = ["id,w", "0,1", "1,2", "2,3"]
    assert matmul(weights, table, "--right-format rows --to rows").lines() == ["321"]


def test_names_meet_whatever_stands_between_their_words(matmul):
    left, right = ["size (cm),a x 2", "1,10"], ["name,w", "a_x_2,2", "size..cm.,3"]
    assert matmul(left, right, "--format rows").lines() == ["23"]


@pytest.mark.parametrize(
    "value",
    [
        "12 minutes",
        "800 sq ft",
        "4.2 KiB/s",
        "4.2元",
        "4.2 ± 0.3",
        "Decimal('4.20')",
        "(4.2+0j)",
        "12 (40%)",
        "{'a': 4.2}",
        "[1]",
    ],
)
def test_more_ways_to_hold_a_number(value):
    asks(["x,y", f"1,{value}", f"2,{value}"], "'y'")


def test_a_count_of_ids_is_a_feature():
    names = ["count(order_id)", "Count of order_id"]
    assert read([",".join(["user_id", *names]), "7,1,2"]).names == names


def test_first_lines_that_are_no_rows(kmeans):
    asks([",7,3,5", "ann,1,2,3", "bob,4,5,6"], "line 1: .* a header of numbers")
    asks(["4 4 3", "1 2 2", "2 3 3", "4 2 6"], "count the 3 rows below")
    asks(["3 4", "1 2", "2 3", "3 1", "1 3"], "count the 4 rows below")
    asks(["movie,7,9", "user,,", "1,5,3", "2,4,0"], "ends a header of", header=True, ignore=[1])
    asks(["Income, EUR", "1200,5", "3400,05"], "one with a decimal comma")
    document = RATINGS.to_json(orient="split")
    assert "one JSON document" in kmeans([document], "-k 1", status=2).stderr


def test_a_backup_beside_its_file(kmeans, write):
    folder = write("in/a.csv", [1, 2]).parent
    write("in/a.csv~", [1, 2])
    assert "a copy of the file beside it" in kmeans(folder, "-k 1", status=2).stderr


@pytest.mark.parametrize("price", ["$1.230", "1,300 $", "432.000 ₫", "R$ 432.000"])
def test_a_currency_does_not_settle_three_digits(price):
    asks(["p|n", f"{price}|1", f"{price}|2"], "could mark decimals or thousands")


def test_more_currencies():
    assert read(["p|n", "₱1,230.50|1", "₱7|2"]).check().values == [[1230.5, 1], [7, 2]]
    asks(["p|n", "Rp432,000|1", "Rp5,000|2"], "could be text, or hold numbers")


def test_a_file_is_not_read_against_the_mark_of_its_neighbour(kmeans, write):
    write("in/jan.csv", ["sales,n", "1.205.003,1", "35.014,2"])
    folder = write("in/feb.csv", ["sales,n", "5.003,1", "14.014,2"]).parent
    assert "feb.csv, line 2: the point" in kmeans(folder, "-k 1", status=2).stderr


def test_names_and_values_that_only_resemble_others():
    lines = ["lifetime_views,year_to_date,size", "1200000000,30311,2XL", "1209876543,30622,S"]
    assert read(lines).check().names == ["lifetime_views", "year_to_date"]


def test_a_header_of_shuffled_positions_against_an_array(matmul, tmp_path):
    np.save(weights := tmp_path / "w.npy", [[1], [10], [100]])
    pd.DataFrame({"user": ["ann"], "2": 3, "0": 1, "1": 2}).to_parquet(path := tmp_path / "t")
    for options in "--left-key user", "--left-format rows":
        asked = matmul(path, weights, options, status=2)
        assert "could number the positions" in asked.stderr


def test_the_inner_key_is_not_multiplied_as_a_value(matmul):
    ratings, factors = ["user,item,n", "a,1,5", "a,2,3"], ["item,f,g", "2,0.5,1.5", "1,2.0,4.5"]
    columns = "--left-columns user,item,n"
    assert "could be column 'item'" in matmul(ratings, factors, columns, status=2).stderr
    keyed = matmul(ratings, factors, f"{columns} --right-key item --to cells")
    assert keyed.cells == {("a", "f"): 11.5, ("a", "g"): 27}


def test_an_index_that_runs_on_through_the_files_of_a_folder(matmul, tmp_path):
    (folder := tmp_path / "x").mkdir()
    MEASURED[:5].to_parquet(folder / "a")
    MEASURED[5:].to_parquet(folder / "b")
    MEASURED.sample(frac=1, random_state=1).to_parquet(shuffled := tmp_path / "y")
    done = matmul(folder, shuffled, "--transpose-left --to npy")
    np.testing.assert_allclose(np.load(done.out / "product.npy"), MEASURED.T @ MEASURED)


def test_headers_from_numpy_and_from_a_spectrometer():
    assert read(["# a, b", "1.5 2.5"]).names == ["a", "b"]
    spectra = pd.concat([MEASURED] * 2).set_axis([400.5, 410.5, 420.5, 430.5], axis=1)
    asks(spectra.to_csv(index=False), "a header of numbers")


@pytest.mark.parametrize(
    "header", ["2023,2021,2024", "10,4,13", "0.5,0.9,0.95", "25%,50%,75%", "$5,$10,$20", "2024"]
)
def test_numbers_that_name_a_pivot_s_columns_in_any_order(header):
    amounts = (MEASURED * 100 + 50.5).iloc[:, : header.count(",") + 1].rename("shop {}".format)
    rows = amounts.to_csv(header=False, float_format="%.2f")
    asks(f"shop,{header}\n{rows}", "line 1: .* could be data, or a header")
    assert len(read(rows).check().values) == 12


@pytest.mark.parametrize("name", ["createtime", "orderdate"])
def test_unix_times_under_a_name_of_one_word(name):
    asks([f"x,{name}", "1,1700000001", "2,1700000502"], "could be dates or times")


def test_a_header_of_numbers_above_row_names_that_repeat():
    asks([",1,5", "ann,2,3", "ann,4,1"], "line 1: .* a header of numbers")
