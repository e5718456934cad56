"""Names, keys and columns that look like one thing, and may be another."""

import numpy as np
import pandas as pd
import pytest

from mapmath.matmul.by_position import misplaced_twins
from parsing import asks, read

RNG = np.random.default_rng(0)
IRIS = ["sepal_length", "sepal_width", "petal_length", "petal_width"]
DAYS = pd.date_range("2024-01-01", periods=40)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (IRIS, [f"num__{it}" for it in IRIS]),
        (["Age (yr)", "HeightCm", "Wt"], ["age", "height", "mass"]),
        (["X2020", "X2021", "X2022"], ["2020", "2021", "2022"]),
        (["Jan", "Feb", "Mar"], ["January", "February", "March"]),
        (["x1", "x2", "x3"], ["f0", "f1", "f2"]),
        ([*DAYS.strftime("%Y-%m-%d")], [*DAYS.strftime("%m/%d/%Y")]),
    ],
)
def test_names_in_another_spelling_are_twins_where_their_order_differs(ours, theirs):
    assert misplaced_twins(ours, theirs, len(ours)) is None
    assert misplaced_twins(ours, theirs[::-1], len(ours))


def test_unrelated_names_have_no_twins():
    assert misplaced_twins(["tea", "jam", "egg", "oil"], ["r1", "r2", "team", "r4"], 4) is None


def test_twins_at_other_positions_are_a_question(matmul):
    left, options = ["age,income", "1,10"], "--format rows"
    asked = matmul(left, ["name,w", "num__income,2", "num__age,3"], options, status=2)
    assert "'age' could be 'num__age', which is at another position" in asked.stderr
    assert matmul(left, ["name,w", "num__age,3", "num__income,2"], options).lines() == ["23"]


def test_times_that_differ_by_a_nanosecond_are_two_keys(matmul, tmp_path):
    times = pd.to_datetime([1_700_000_000_000_000_001, 1_700_000_000_000_000_020, -1, 0])
    pd.DataFrame({"user": "a", "k": times, "n": [1, 2, 3, 4]}).to_parquet(left := tmp_path / "a")
    weights = pd.DataFrame({"k": times, "tag": "t", "w": [1, 10, 100, 1000]})
    weights.to_csv(right := tmp_path / "b", index=False)
    columns = "--left-columns user,k,n --right-columns k,tag,w --to cells"
    assert matmul(left, right, columns).cells == {("a", "t"): 4321}


def test_a_named_range_index_in_several_files(matmul, tmp_path):
    x = pd.DataFrame(RNG.random((6, 2)), pd.RangeIndex(101, 107, name="user"), ["a", "b"])
    (folder := tmp_path / "x").mkdir()
    x[3:].to_parquet(folder / "a")
    x[:3].to_parquet(folder / "b")
    x.iloc[[4, 0, 1, 5, 2, 3]].to_parquet(shuffled := tmp_path / "y")
    done = matmul(folder, shuffled, "--transpose-left --to npy")
    np.testing.assert_allclose(np.load(done.out / "product.npy"), x.T @ x)


@pytest.mark.parametrize(("counted", "how"), [("order_id", "mean"), ("product_id", "sum")])
def test_a_count_under_the_name_of_an_id_is_a_question(counted, how):
    customers = (RNG.random(2000) ** 2 * 200).astype(int)
    orders = pd.DataFrame({"customer_id": customers, "amount": RNG.random(2000) * 50})
    orders[counted] = range(2000) if how == "mean" else RNG.integers(30, size=2000)
    sums = orders.groupby("customer_id").agg({counted: "count", "amount": how})
    asks(sums.to_csv(), f"'{counted}' is named like an identifier, and could be a count")
    assert read(orders.to_csv(index=False)).check().names == ["amount"]


def test_a_counter_beside_integers_asks_and_a_grid_does_not():
    scores = pd.DataFrame(RNG.integers(100, size=(20, 2)))
    asks(scores.to_csv(header=False), "'1' could number the rows")
    assert len(read([f"{i},{i % 7},{i // 5}" for i in range(20)]).check().names) == 3


def test_codes_bands_and_phone_numbers_are_text():
    lines = ["seat,age,phone,x", "10D1,18-24,555.123.4567,1.5D+02", "12D3,65+,555.765.4321,2.5"]
    assert read(lines).check().values == [[150], [2.5]]
