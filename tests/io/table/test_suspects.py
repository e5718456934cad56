"""Columns whose way of writing leaves open whether they are features."""

import duckdb
import numpy as np
import pandas as pd
import pytest

from parsing import asks, read


def measured(rows=30):
    return pd.DataFrame(np.random.default_rng(0).random((rows, 2)).round(3), columns=["a", "b"])


def with_column(name, values):
    return measured(len(values)).assign(**{name: values}).to_csv(index=False)


@pytest.mark.parametrize("name", ["Kundennummer", "código", "o_custkey", "store_sk", "顧客番号"])
def test_ids_in_other_languages_and_in_warehouses(name):
    asks(with_column(name, [7, 9] * 15), "could be an identifier")


def test_a_first_column_that_stands_apart():
    codes = np.random.default_rng(1).choice(np.arange(10_000, 99_999), 30, replace=False)
    table = measured().set_axis(codes)
    asks(table.rename_axis("kunde").to_csv(), "'kunde' could number the rows")
    asks(table.to_csv(header=False), "'1' could number the rows")
    sampled = table.assign(name="p", age=[30, 41] * 15).set_axis(codes % 997)[["name", "age", "a"]]
    asks(sampled.to_csv(header=False), "'1' could number the rows")
    asks(sampled.rename_axis("nr_kl").to_csv(), "'nr_kl' could number the rows")
    asks(with_column("Account", codes), "'Account' could number the rows")
    assert len(read(table.rename_axis("income").to_csv()).check().names) == 3


def test_months_as_numbers():
    asks(with_column("periode", [202401, 202402, 202403] * 10), "could be dates or times")


def test_durations_are_not_dropped_as_text():
    asks(with_column("handled", ["00:01:35", "00:12:07", "00:03:00"]), "could be durations")
    assert read(with_column("opens", ["08:30", "09:00", "07:45"])).check().names == ["a", "b"]


def test_duckdb_s_intervals(kmeans, tmp_path):
    duckdb.sql("select 1.5 x, interval '1 month 300 days 3 minutes' took").write_parquet(
        path := str(tmp_path / "t")
    )
    assert "'took' could be durations" in kmeans(path, "-k 1", status=2).stderr
    labels = kmeans(path, "-k 1 --ignore took").out / "labels" / "*.parquet"
    same = f"select a.took::interval = b.took from '{labels}' a, read_parquet('{path}') b"
    assert duckdb.sql(same).fetchall() == [(True,)]


def test_a_key_before_hadoop_s_tab():
    asks([f"{i % 3}\t{i}.5 2.5 7" for i in range(6)], "'1' could be a key")


def test_r_s_factor_of_digits():
    lines = ['"car","wt","cyl"', '"a,b",2.6,"6"', '"c,d",2.3,"4"', '"e,f",2.1,NA']
    asks(lines, "'cyl' could be codes", gaps=True)
    assert read(['"wt","cyl"', '"2.6","6"', '"2.3","4"']).check().names == ["wt", "cyl"]


@pytest.mark.parametrize(
    "value",
    [
        "%12,5",
        "▲4.57",
        "120 грн.",
        "5'11",
        "Rp432,000",
        "1h 59m",
        "PT4M13S",
        "0 days 05:14:45",
        "120/80",
    ],
)
def test_numbers_with_a_sign_of_their_own(value):
    asks(with_column("c", [value] * 3), "'c' could be text, or hold numbers")


def test_a_trailing_minus_and_a_dot_for_a_gap():
    assert read(["a;b", "1,5-;2", "3,25;4,00-"]).check().values == [[-1.5, 2], [3.25, -4]]
    asks(["a,b", "6,2", "7-,3", "8,1"], "could be a grade, or the number -7")
    values = read(["a,b", "1,.", "2,.", "3,4.5"], gaps=True).check().values
    np.testing.assert_equal(values, [[1, np.nan], [2, np.nan], [3, 4.5]])


def test_what_pandas_prints_or_writes_by_column(kmeans):
    assert "orient='records'" in kmeans([measured().to_json()], "-k 1", status=2).stderr
    assert "Save it as CSV" in kmeans([repr(measured(99))], "-k 1", status=2).stderr


def test_amounts_behind_a_letter():
    asks(with_column("sales", ["R25318", "R1532"]), "'sales' could be codes, or amounts")
    assert read(with_column("route", ["R25318", "R1532"])).check().names == ["a", "b"]


def test_long_codes_that_a_gap_has_made_floats():
    codes = [np.nan, *np.random.default_rng(2).integers(4e12, 5e12, 29)]
    asks(with_column("article", codes), "'article' could be an identifier", gaps=True)


def test_a_printed_table_that_wraps_is_two_tables():
    asks(["a b c", *["1 2 3"] * 3, "d e f", "4 5 6"], "line 5: 'd e f' is another header")


@pytest.mark.parametrize(
    ("lines", "what"),
    [
        (["INSERT INTO t VALUES('a',1,2,3);"], "is SQL"),
        (["a.csv".ljust(257, "\0") + "ustar  \0x,y", "1,2"], "is a tar archive"),
        (["('a', 1.5, 2, 3)"], "Python's tuples"),
        ([" a = 1", "bc = 2", "", " a = 3", "bc = 4"], "a line for each field"),
    ],
)
def test_what_is_no_table_is_refused_by_name(kmeans, lines, what):
    assert what in kmeans(lines, "-k 1", status=2).stderr


def test_a_number_that_is_both_a_name_and_a_position():
    lines = ["name,0,1,2", "p,5,6,7"]
    asks(lines, r"Write 1\.\.1 for the position, or 3\.\.3", columns=["1", "2"], header=True)
    for columns in ["3..4"], [3, 4]:
        assert read(lines, columns=columns, header=True).values == [[6, 7]]
    assert read(lines, columns=["0", "1"], header=True).values == [[5, 6]]


def test_spark_s_increasing_ids_and_hashes():
    asks(with_column("m", [(i % 3 << 33) + i // 3 for i in range(30)]), "could number the rows")
    hashes = np.random.default_rng(3).integers(2**60, 2**64, 30, np.uint64)
    for values in hashes, hashes.astype(np.int32):
        asks(with_column("h", values), "'h' could be an identifier")


def test_a_column_that_was_renamed_and_numbers_as_bytes(kmeans, tmp_path):
    (folder := tmp_path / "t").mkdir()
    measured().to_parquet(folder / "1")
    measured().rename(columns={"b": "c"}).to_parquet(folder / "2")
    for options in "", "--columns a,b":
        asked = kmeans(folder, f"-k 1 --missing mean {options}", status=2).stderr
        assert "'b' and 'c' could be one column or two" in asked
    assert kmeans(folder, "-k 1 --missing mean --columns b,c").summary["dimensions"] == 2
    measured().assign(c=b"1.5", d=b"\xff\x00").to_parquet(folder / "1")
    assert "'c' could be text, or hold" in kmeans(folder / "1", "-k 1", status=2).stderr


def test_most_rows_are_not_offered_up():
    assert "--max-bad-rows" not in asks(["a,b", *["1,2", "3,4", "5,"] * 4], "4 of 12 rows")


@pytest.mark.parametrize(("name", "size"), [("region_vec", 2), ("by_hour", 168)])
def test_a_list_does_not_displace_the_numbers(name, size):
    asks(with_column(name, [[1] * size] * 3), "Either could be the features")


def test_spark_s_json_for_an_ml_vector():
    dense = '{"features": {"type": 1, "values": [1.5, 2.0, 3.0]}}'
    sparse = '{"features": {"type": 0, "size": 3, "indices": [1], "values": [7.0]}}'
    assert read([dense, sparse]).check().values == [[1.5, 2, 3], [0, 7, 0]]
    asks([dense, dense, sparse.replace("[1]", "[3]")], "line 3")


def test_a_printed_table_s_rule_is_no_mere_bad_row():
    asks(
        ["city      a  b", "--------  -  -", "Oslo      1  2", "Rome      3  4", "Bern      3  5"],
        "Save",
    )


def test_a_null_partition_and_an_infinite_date(kmeans, mapmath, write, tmp_path):
    folder = write("t/shop=__HIVE_DEFAULT_PARTITION__/a.json", ['{"x": 1}']).parent.parent
    (part,) = (kmeans(folder, "-k 1").out / "labels").glob("part-*")
    assert '"shop": null' in part.read_text()
    duckdb.sql("select 1.5 x, 'infinity'::date until").write_parquet(path := str(tmp_path / "u"))
    assert (
        "out of range" in (mapmath("kmeans", path, options="-k 1").out / "report.html").read_text()
    )


def test_a_connector_s_columns_and_counts_of_ids():
    asks(with_column("_commit_version", [7, 9] * 15), "could be an identifier")
    for name in "_c2", "cnt_user_id":
        assert name in read(with_column(name, [7, 9] * 15)).check().names
    groups = [
        f"{a},{b},{3 + i * j % 5},{i}.5" for i, a in enumerate("dbca") for j, b in enumerate("yxz")
    ]
    asks(["country,plan,user_id,spend", *groups], "could be a count")


def test_gaps_in_a_single_column():
    asks(["x", "1.5", '""', "2.5"], "line 3: .* missing value")
    np.testing.assert_equal(
        read(["x", "1.5", '""', "2.5", ""], gaps=True).check().values, [[1.5], [np.nan], [2.5]]
    )
    asks(["x", "1.5", "", "2.5"], "line 3: it could be an empty line, or a missing", gaps=True)


def test_labels_that_have_been_saved_again():
    asks(["cluster,distance,x,segment", "0,0.5,3,low"], "'distance' could be left from an earlier")
    asks(["x,cluster_2,distance", "0.5,1,0.5"], "--ignore cluster_2,distance")
    asks(["x,prediction", "0.5,1"], "'prediction' could be left from an earlier")


def test_a_measurement_in_a_pandas_index(kmeans, tmp_path):
    ages = np.random.default_rng(0).integers(20, 30, 40)
    pd.DataFrame({"age": ages, "x": 1.5}).set_index("age").to_parquet(path := tmp_path / "t")
    assert "'age' is an index, but repeats" in kmeans(path, "-k 1", status=2).stderr
