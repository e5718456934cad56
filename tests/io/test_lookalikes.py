"""Keys and columns that look like one thing, and may be another."""

import numpy as np
import pandas as pd
import pytest

from parsing import asks, read


def rng(seed=0):
    return np.random.default_rng(seed)


def test_times_that_differ_by_a_nanosecond_are_two_keys(matmul, tmp_path):
    times = pd.to_datetime([1_700_000_000_000_000_001, 1_700_000_000_000_000_020, -1, 0])
    pd.DataFrame({"user": "a", "k": times, "n": [1, 2, 3, 4]}).to_parquet(left := tmp_path / "a")
    weights = pd.DataFrame({"k": times, "tag": "t", "w": [1, 10, 100, 1000]})
    weights.to_csv(right := tmp_path / "b", index=False)
    columns = "--left-columns user,k,n --right-columns k,tag,w --to cells"
    assert matmul(left, right, columns).cells == {("a", "t"): 4321}


def test_labels_keep_nanoseconds(kmeans, tmp_path):
    fine, whole = pd.to_datetime([1_700_000_000_000_000_001, 0]), pd.to_datetime([5000, 0])
    pd.DataFrame({"fine": fine, "whole": whole, "x": [1, 2]}).to_parquet(path := tmp_path / "a")
    labels = pd.read_parquet(kmeans(path, "-k 1").out / "labels")
    assert [*map(pd.Timestamp, labels.fine)] == [*fine]
    assert [*labels.whole] == [*whole]


def test_a_named_range_index_in_several_files(matmul, tmp_path):
    x = pd.DataFrame(rng(1).random((6, 2)), pd.RangeIndex(101, 107, name="user"), ["a", "b"])
    (folder := tmp_path / "x").mkdir()
    x[3:].to_parquet(folder / "a + 5% more")
    x[:3].to_parquet(folder / "b")
    x.iloc[[4, 0, 1, 5, 2, 3]].to_parquet(shuffled := tmp_path / "y")
    done = matmul(folder, shuffled, "--transpose-left --to npy")
    np.testing.assert_allclose(np.load(done.out / "product.npy"), x.T @ x)


@pytest.mark.parametrize(("counted", "how"), [("order_id", "mean"), ("product_id", "sum")])
def test_a_count_under_the_name_of_an_id_is_a_question(counted, how):
    customers = (rng(2).random(2000) ** 2 * 200).astype(int)
    orders = pd.DataFrame({"customer_id": customers, "amount": rng(3).random(2000) * 50})
    orders[counted] = range(2000) if how == "mean" else rng(4).integers(30, size=2000)
    sums = orders.groupby("customer_id").agg({counted: "count", "amount": how})
    asks(sums.to_csv(), f"'{counted}' is named like an identifier, and could be a count")
    assert read(orders.to_csv(index=False)).check().names == ["amount"]


def test_a_counter_beside_integers_asks_and_a_grid_does_not():
    scores = pd.DataFrame(rng(5).integers(100, size=(20, 2)))
    asks(scores.to_csv(header=False), "'1' could number the rows")
    for short in scores[:5], scores[[0]]:
        asks(short.to_csv(header=False), "'1' could number the rows")
    assert len(read([f"{i},{i % 7},{i // 5}" for i in range(20)]).check().names) == 3


def test_codes_bands_and_phone_numbers_are_text():
    lines = ["seat,age,phone,x", "10D1,18-24,555.123.4567,1.5D+02", "12D3,65+,555.765.4321,2.5d0"]
    assert read(lines).check().values == [[150], [2.5]]


def measured(rows=40):
    return pd.DataFrame(rng(6).random((rows, 2)).round(3), columns=["a", "b"])


def test_ids_that_a_join_has_renamed():
    orders = measured().assign(id=rng(7).permutation(40), customer=[*"pq"] * 20)
    joined = orders.merge(pd.DataFrame({"customer": [*"pq"], "id": [7, 9]}), on="customer")
    assert read(joined.to_csv(index=False)).check().names == ["a", "b"]


@pytest.mark.parametrize(
    "name", ["id_1", "order_id.1", "ID_CLIENTE", "InvoiceNo", "zip", "EmployeeNumber", "GEOID"]
)
def test_a_name_that_mentions_an_id_is_a_question(name):
    asks(measured().assign(**{name: [7, 9] * 20}).to_csv(index=False), "could be an identifier")


@pytest.mark.parametrize(
    ("at", "values"),
    [
        (0, np.cumsum(rng(8).integers(1, 900, 40))),  # filtered
        (2, np.arange(15001, 15041)),
        (1, rng(9).permutation(40)),
    ],
)
def test_numbers_that_differ_in_every_row_by_no_accident(at, values):
    (table := measured()).insert(at, "plant", values)
    asks(table.to_csv(index=False), "'plant' could number the rows")
    table["plant"] = rng(10).choice(10**6, 40, replace=False)
    assert len(read(table.to_csv(index=False)).check().names) == 3


def test_one_question_names_every_column_in_doubt():
    table = measured().assign(
        **{"seen at": 1_700_000_000 + rng(11).integers(10**7, size=40), "id_1": 3}
    )
    text = table.assign(c=0.5).to_csv(index=False)
    asks(text, "dates or times.*an identifier.* --ignore 'c,seen at,id_1' ", ignore=["c"])
    assert read(text, ignore=["c", "seen at", "id_1"]).check().names == ["a", "b"]


def test_a_count_of_users_for_each_sorted_key():
    users = measured(900).assign(country=rng(12).choice([*"ABCDEFGHIJKL"], 900), user_id=range(900))
    means = users.groupby("country").agg({"user_id": "count", "a": "mean"})
    asks(means.to_csv(), "could be a count")
    assert read(users.to_csv(index=False)).check().names == ["a", "b"]


def test_an_accountant_s_negatives_and_a_header_with_a_mark():
    parsed = read(["# of units|net", "1|(954.96)", "2|(1,200.50)", "3|7.25"]).check()
    assert parsed.names == ["# of units", "net"]
    assert parsed.values == [[1, -954.96], [2, -1200.5], [3, 7.25]]


@pytest.mark.parametrize(
    "names", ["product,count,mean,std,25%,50%", "p,400nm,410nm,420nm,430nm,440nm"]
)
def test_plain_headers_with_digits_in_them(names):
    assert len(read([names, *["p,0.125,0.250,0.375,0.500,0.625"] * 2]).check().values) == 2


def test_row_names_under_a_header_of_quoted_numbers():
    assert read(['"1" "2"', '"ann" 5 3', '"bob" 4 0'], header=True).check().names == ["1", "2"]


def test_a_printed_tensor_is_a_question():
    asks(
        ["n,v", '1,"tensor([ 1.1, -0.6,\n 0.2])"', '2,"tensor([ 0.1, 0.6,\n 0.3])"'],
        "'v' could be text",
    )


@pytest.mark.parametrize("name", ["a (1).csv", "a - Copy.csv", "Copy of a.csv"])
def test_a_copy_beside_its_file(kmeans, write, name):
    folder = write("in/a.csv", [1, 2]).parent
    write(f"in/{name}", [1, 2])
    assert "a copy of the file beside it" in kmeans(folder, "-k 1", status=2).stderr


def test_a_header_of_levels_is_never_filled_in():
    lines = [",temp,temp", "month,5,6", "day,,", "1,67.0,78.0", "2,,74.0"]
    asks(lines, "line 3: it ends a header of several lines.* --skip 3 and --no-header", gaps=True)
    assert len(read(["shop,price,price", "a,1.5,2", "b,2.5,3"]).check().values) == 2


def test_a_coordinate_does_not_displace_the_number_columns():
    asks(["price,qty,place", '1.5,2,"[42.0, -1.0]"'], "Either could be the features")


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("1,2,3,4,5,6", rng(13).integers(100, size=(30, 6))),
        ("t,0,0.5,1,2", rng(14).random((30, 4)).round(3) * 4),
        ("t,0731,0105,0420", rng(15).integers(100, 999, size=(12, 3))),
        ("site,101,205,33,47", rng().integers(90, size=(6, 4)) + 0.5),
        ("store,731,105,420", rng(16).integers(90, size=(3, 3))),
    ],
)
def test_more_headers_of_numbers(header, values):
    table = pd.DataFrame(values).rename("r{}".format)
    rows = table.to_csv(header=False, index=not header[0].isdigit(), float_format="%.3f")
    asks(f"{header}\n{rows}", "line 1: .* could be data, or a header")
    assert len(read(rows).check().values) == len(values)


def test_r_s_quoted_numbers_are_a_header():
    assert read(['"","3","4"', '"a",1,8', '"b",2,4']).check().names == ["3", "4"]


DAY = 86_400_000


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("dob", rng(17).integers(-7000, 12000, 40) * DAY + 5, "dates or times"),
        ("signup", rng(18).integers(-7000, 12000, 40) * DAY, "dates or times"),
        ("last_login_at", [0, *range(1_700_000_000, 1_700_039_000, 1000)], "dates or times"),
        ("phone", [f"+1415{it}" for it in rng(19).integers(10**6, 10**7, 40)], "an identifier"),
        ("ref", [f"{it:08}" for it in rng(20).integers(10**7, size=40)], "an identifier"),
        ("score", [-9999, *rng(21).random(39)], "holds -9999, which could be a value"),
    ],
)
def test_numbers_that_measure_nothing(name, values, message):
    asks(measured().assign(**{name: values}).to_csv(index=False), f"'{name}' .*{message}")


def test_numbers_in_strings_below_a_thousand_nulls(kmeans, tmp_path):
    measured(1010).assign(c=[None] * 1005 + ["1.5"] * 5).to_parquet(path := tmp_path / "t")
    assert "'c' could be text, or hold numbers" in kmeans(path, "-k 1", status=2).stderr


def test_percents_in_one_part_and_plain_numbers_in_another():
    asks(["p,n", *["6.5%,1"] * 5], "Write the column in one unit", "6.5,1\n" * 5, chunk=3)


def test_a_second_table_below_the_first():
    asks(["n,a", "p,1", "q,2", "", "n,a", "r,3"], "line 5: it could begin another table")
    asks(["n,a", "p,1", "q,2", "", "n,a", "r,3"], "line 5: it could begin another", chunk=1)


def test_words_below_the_header_may_be_the_header():
    lines = ["Station,Oslo", "Unit,mm", "a,b", "1.5,2", "2.5,7", "4,1"]
    asks(lines, "If line 3 is the header, pass --skip 2")
    assert read(lines, skip=2).check().names == ["a", "b"]


def test_a_record_of_metadata_is_not_filled_in():
    rows = ['{"id": 1, "a": 1, "b": 2}', '{"id": 2}', '{"id": 3, "a": 5, "b": 3}']
    asks(['{"schema": "v2"}', *rows], "line 1: it could be a row, or a title", gaps=True)
    assert len(read(rows, gaps=True).check().values) == 3


def test_columns_that_only_resemble_suspects():
    roster = measured(20).assign(
        employee_id=1001 + rng().permutation(20),
        dept_id=[1, 2, 3, 4] * 5,
        has_promo_code=[0, 1] * 10,
        revenue=rng().integers(10**9, 2 * 10**9, 20),
        candidate=rng(1).integers(10**4, 10**5, 20),
    )
    text = roster.set_axis([*"abcdefghijklmnopqrst"]).rename_axis("name").to_csv()
    assert read(text).check().names == ["a", "b", "has_promo_code", "revenue", "candidate"]
    asks(["x,y", *["1,2", "0,3", "-9999,4"] * 4], "'x' holds -9999")


def test_integer_names_of_joined_frames():
    joined = pd.concat([pd.DataFrame(rng().random((9, 3))), pd.Series([0, 1, 2] * 3)], axis=1)
    asks(joined.to_csv(index=False), "line 1: '0,1,2,0' could be data")
    assert len(read("0,0,0,0\n" + joined.to_csv(index=False, header=False)).check().values) == 10


def test_a_name_whose_case_changes_is_not_filled_in():
    asks(['{"age": 1, "x": 2}', '{"Age": 3, "x": 4}'], "could be one column or two", gaps=True)


def test_an_embedding_as_bytes(kmeans, tmp_path):
    measured(2).assign(embedding=[b"abcd"] * 2).to_parquet(path := tmp_path / "t")
    assert "'embedding' could hold the features" in kmeans(path, "-k 1", status=2).stderr


@pytest.mark.parametrize("name", ["level_1", ""])
def test_an_index_that_repeats_in_no_order(name):
    table = measured().assign(**{name: rng().integers(30, size=40)})
    asks(table.to_csv(index=False), "could be an index, but repeats in no order")
    table[name] = [*range(20)] * 2
    assert read(table.to_csv(index=False)).check().names == ["a", "b"]


def test_a_late_key_can_be_named_once_the_top_record_has_it():
    late = '{"a": 3, "c": 7}\n'
    asks(['{"a": 1}', '{"a": 2}'], "give it to the top record", late, gaps=True)
    assert read(['{"a": 1, "c": null}'], late, ["a", "c"], gaps=True).check().values[1] == [3, 7]
