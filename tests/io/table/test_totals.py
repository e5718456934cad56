"""Rows that sum up the others are no points."""

import json

import numpy as np
import pandas as pd
import pytest

from mapmath import InputError, Matrix
from parsing import asks, read

SHOPS = ["N,A,120,11", "N,B,340,25", "S,C,90,7", "S,D,250,17"]


def test_a_total_under_any_name_is_a_question():
    lines = ["store,a,b", "p,0.5,1.5", "q,2.5,3.5", "r,4.5,5.5", "Totaal,7.5,10.5"]
    asks(lines, "line 5: it could be a row, or the total")
    asks(lines, "line 5: it could be a row", columns=["a", "b"])
    assert len(read(lines, all_rows=True).check().values) == 4


def test_totals_in_parquet_and_in_a_column(kmeans, tmp_path):
    path = tmp_path / "t.parquet"
    pd.DataFrame({"store": [*"pqr", "Total"], "a": [10, 30, 70, 110]}).to_parquet(path)
    assert "row 4: it could be a row, or the total" in kmeans(path, "-k 1", status=2).stderr
    asks(["store,a,b,All", "p,1,2,3"], "'All' could be a pivot table's totals")
    asks(["store,a,b,Total", "p,1,2,3"], "'Total' could be a pivot table's totals")
    assert read(["store,n,price,Total", "p,3,2,6"]).check().names == ["n", "price", "Total"]


def test_a_margin_of_means_in_parquet(kmeans, tmp_path):
    sales = pd.DataFrame({"store": [*"ppqr"], "a": [1, 2, 30, 70]})
    sales.pivot_table(index="store", margins=True).to_parquet(path := tmp_path / "t.parquet")
    assert (
        "row 4: it could be a row, or the total or a statistic"
        in kmeans(path, "-k 1", status=2).stderr
    )
    assert kmeans(path, "-k 1 --all-rows").summary["rows"] == 4


@pytest.mark.parametrize(
    "below",
    [
        ["N,,460,36", "S,,340,24", ",,800,60"],  # a rollup
        [",,800,15"],
        [",,801,61"],
        ["Total,,800,60", "Average,,200,15"],
        ["N Total,,460,36", "S Total,,340,24"],
        ["Total,,200,15"],
    ],
)
def test_totals_of_any_layout(below):
    asks(
        ["region,shop,sales,visits", *SHOPS, *below],
        "could be a row, or the total",
    )


def test_totals_above_a_footnote_and_in_a_list(kmeans, matmul):
    lines = ["region,shop,sales,visits", *SHOPS, "Total,,800,60", "Source: finance,,,"]
    assert "line 6: it could be a row" in kmeans(lines, "-k 1 --missing mean", status=2).stderr
    stacked = ["user,k,n", "a,x,5", "a,All,5", "b,x,4", "b,All,4", "All,x,9", "All,All,9"]
    assert (
        "or the total"
        in matmul(
            stacked,
            ["k,tag,w", "x,t,1"],
            "--left-columns user,k,n --right-columns k,tag,w",
            status=2,
        ).stderr
    )


def test_rows_without_a_name_are_no_totals():
    rows = [",2020,1", "a,2020,0", ",2020,0", "b,2020,1"]
    assert len(read(["name,year,flag", *rows]).check().values) == 4


@pytest.mark.parametrize("footer", [["sum", "mean", "max"], ["median"], ["min", "max"]])
def test_a_footer_of_statistics(footer):
    table = pd.DataFrame({"a": [1, 20, 300, 55], "b": [4, 5, 6, 90]}, [*"pqrs"])
    asks(pd.concat([table, table.agg(footer)]).to_csv(), "the totals?")
    assert len(read(table.rename({"s": "Max"}).to_csv()).check().values) == 4


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_a_rollup_in_any_order_and_in_parts(spark, kmeans, tmp_path, format):
    shops = spark.range(30).selectExpr("concat('r', id % 3) region", "concat('s', id) shop", "id")
    rollup = shops.rollup("region", "shop").agg({"id": "sum"}).toDF("region", "shop", "sales")
    rollup.repartition(2).write.save(path := str(tmp_path / "t"), format, header=True)
    assert "total" in kmeans(path, "-k 1", status=2).stderr


def test_rows_that_only_resemble_totals(matmul):
    likes = ["user,k,n", "a,Up,1", "b,Up,1", "c,Up,1", "d,Total Recall,1", "e,sum,1"]
    options = "--left-columns user,k,n --right-columns k,tag,w"
    assert len(matmul(likes, ["k,tag,w", "Up,t,1", "sum,t,1"], options).cells) == 4
    refunds = ["name,city,age,refund", "a,x,30,50", "b,x,41,0", "c,y,25,0", "d,,38,50"]
    assert len(read(refunds).check().values) == 4
    rollup = ["region,shop,sales,visits", *SHOPS, ",,800,60"]
    assert len(read(rollup, all_rows=True).check().values) == 5


def stores(count, first=0):
    return [f"s{i},{101 + i * 37 % 800},{1 + i % 9}" for i in range(first, first + count)]


def total(label, rows, units=None):
    sales, own = (sum(int(it.split(",")[at]) for it in rows) for at in (1, 2))
    return f"{label},{sales},{units or own}"


def test_a_total_in_any_language_or_without_labels():
    lines = ["store,sales,units", *stores(60), total("Итого", stores(60), units=5)]
    asks(lines, "line 62: it could be a row")
    asks([it.partition(",")[2] for it in lines], "line 62: it could be a row")


def test_a_total_beside_rows_that_are_skipped(kmeans):
    lines = ["store,sales,units", "a,,3", "b,200,", *stores(9)]
    lines.append(total("Total", ["a,0,3", "b,200,0", *stores(9)]))
    assert "or the total" in kmeans(lines, "-k 1 --max-bad-rows 2", status=2).stderr


def test_subtotals_of_a_long_table():
    halves = stores(600), stores(600, 600)
    lines = [line for it in halves for line in (*it, total("Region Total", it))]
    asks(["store,sales,units", *lines], "could be a row, or the total", chunk=100)


@pytest.mark.parametrize("label", ["Total", ""])
def test_a_mean_of_the_rows_behind_the_table(label):
    asks(["store,sales,units", *stores(60), f"{label},480.5,4.8"], "line 62: it could be a row")


@pytest.mark.parametrize("label", ["avg", "Avg."])
def test_a_footer_with_a_short_name(label):
    asks(["store,sales,units", *stores(9), f"{label},7,2"], "line 11: it could be a row")


def test_a_margin_of_means_in_json_lines():
    sales = pd.DataFrame({"store": [*"ppqr"], "a": [1, 2, 30, 70]})
    means = sales.pivot_table(index="store", margins=True).reset_index()
    asks(means.to_json(orient="records", lines=True), "line 4: it could be a row")


def test_a_nameless_row_of_means_anywhere():
    lines = ["store,sales,units", *stores(30), ",480.5,4.8", *stores(30, 30)]
    asks(lines, "line 32: it could be a row")
    assert len(read([*lines, ",900,1"]).check().values) == 62


def test_a_footnote_is_not_filled_in():
    asks(["store,sales,units", *stores(5), "Filters: none,,"], "line 7: it could be", gaps=True)


def test_a_file_that_joins_the_others(kmeans, write):
    for name, rows in ("jan", stores(15)), ("feb", stores(9, 15)), ("all", stores(24)):
        folder = write(f"in/{name}.csv", ["store,sales,units", *rows]).parent
    assert "all.csv could be more rows" in kmeans(folder, "-k 1", status=2).stderr


def test_a_row_of_means_under_any_label():
    means = np.array([it.split(",")[1:] for it in stores(50)], float).mean(axis=0).round(2)
    asks(["store,sales,units", *stores(50), "Moyenne,{},{}".format(*means)], "line 52: it could")
    asks(["store,sales,units", *stores(50), "National average,490,5"], "line 52: it could")


def test_a_title_amid_the_rows_is_not_filled_in():
    lines = ["region,shop,sales,visits", *SHOPS[:2], "Second half,,,", *SHOPS[2:]]
    asks(lines, "line 4: it could be a row", gaps=True)
    lines[3] = "N,E,,"
    assert len(read(lines, gaps=True).check().values) == 5


def test_subtotals_above_their_rows_under_any_label():
    groups = {"North": stores(4), "South": stores(3, 4)}
    lines = [line for name, rows in groups.items() for line in (total(name, rows), *rows)]
    asks(["store,sales,units", *lines], "line 2: it could be a row")


@pytest.mark.parametrize("below", [[",0,0"] * 5, ["Count,12,12"]])
def test_a_formula_filled_down_and_a_count(below):
    asks(["store,sales,units", *stores(12), *below], "line 14: it could be a row")


@pytest.mark.parametrize(
    "footer", [["mean", "std", "sem", "var", "skew"], ["std"], ["sem"], ["min"], ["max"]]
)
def test_a_lab_s_footer_under_any_labels(footer):
    table = pd.DataFrame(np.random.default_rng(0).random((20, 3)) * 50).add_prefix("x")
    both = pd.concat([table.rename("s{}".format), table.agg(footer).rename(lambda it: f"_{it}_")])
    asks(both.round(3).to_csv(), "line 22: it could be a row")


def test_a_trailer_that_counts_the_rows_is_not_filled_in():
    asks(["store,sales,units", *stores(12), "EOF,12,"], "line 14: it could be a row", gaps=True)


def test_a_rollup_of_means_in_a_longer_parquet_table(kmeans, tmp_path):
    shops = pd.DataFrame({"shop": map(str, range(1500)), "a": np.arange(1500) * 7 % 90 + 0.5})
    shops.loc[1500] = None, shops.a.mean()
    shops.assign(shop="s" + shops.shop).to_parquet(path := tmp_path / "t")
    assert "row 1501: it could be a row" in kmeans(path, "-k 1", status=2).stderr


def test_python_keeps_a_total_if_it_is_told_to(spark, write):
    path = write("t.csv", ["store,a,b", "p,1.5,2", "q,2.5,3", "r,4,5", "Total,8,10"])
    with pytest.raises(InputError, match="all_rows=True"):
        Matrix.read(spark, path, format="rows").to_numpy()
    assert Matrix.read(spark, path, format="rows", all_rows=True).shape == (4, 2)


@pytest.mark.parametrize("label", ["Gesamtergebnis", "Общий итог", "总计", "Mittelwert", "平均"])
def test_a_footer_in_another_language_that_adds_nothing_up(label):
    asks(["store,sales,units", *stores(8), f"{label},777,3"], "line 10: it could be a row")


def test_a_last_column_that_sums_its_row_under_any_name():
    rows = [f"{it},{sum(map(int, it.split(',')[1:]))}" for it in stores(8)]
    asks(["store,a,b,Yhteensa", *rows], "'Yhteensa' could be a pivot table's totals")


@pytest.mark.parametrize("below", ["Weighted Average,7,2", "N,12,12", "Target,500,5"])
def test_a_last_row_that_is_no_shop(below):
    asks(["store,sales,units", *stores(12), below], "line 14: it could be a row")


def test_a_yardstick_at_the_top_and_a_margin_of_means():
    asks(["store,sales,units", "    Points Possible,999,10", *stores(12)], "line 2: it could be")
    rows = [f"{it},{sum(map(int, it.split(',')[1:])) / 2}" for it in stores(8)]
    asks(["store,a,b,Average", *rows], "'Average' could be a pivot table's totals")


def test_a_rollup_of_means_with_no_grand_total():
    rows = [f"{'NS'[at % 2]},{it}" for at, it in enumerate(stores(12))]
    lines = ["region,store,sales,units", *rows[:4], "N,,280.5,4", *rows[4:]]
    assert len(read(lines).check().values) == 13
    asks([*lines[:9], "S,,311.5,5", *lines[9:]], "line 6: it could be a row")


@pytest.mark.parametrize("label", ["ALL", None])
def test_a_rollup_of_means_as_spark_writes_json(label):
    rows = [("NS"[at % 2], f"s{at}", 101 + at * 37 % 80) for at in range(8)]
    rows[3:3] = ("N", label, 130.5), ("S", label, 141.5)
    records = (dict(zip(("region", "store", "sales"), it, strict=True)) for it in rows)
    lines = [json.dumps({key: it for key, it in record.items() if it}) for record in records]
    asks(lines, "line 4: it could be a row")


def test_a_rollup_of_other_aggregates():
    lines = ["store,sales,units", *stores(9), ",2000,9", *stores(9, 9)]
    asks(lines, "line 11: it could be a row")


def test_columns_that_are_merely_close_are_no_margin():
    pressures = pd.DataFrame(1013 + np.random.default_rng(0).random((30, 3))).add_prefix("p")
    assert len(read(pressures.to_csv(index=False)).check().names) == 3
