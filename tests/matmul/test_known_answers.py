import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support import EXAMPLES, as_cells, cell_lines, table

STRATEGIES = ["cells", "broadcast", "grid"]


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_the_classic_example(matmul, strategy):
    done = matmul(EXAMPLES / "M_1_2", EXAMPLES / "N_2_3", f"--strategy {strategy}")
    assert done.lines() == ["1,1\t1", "1,2\t6", "1,3\t11"]
    summary, counters = done.summary, done.summary["counters"]
    assert [summary[key] for key in ("shape", "dtype", "index_base", "nonzeros")] == [
        [1, 3],
        "int64",
        1,
        3,
    ]
    assert summary["plan"]["strategy"] == strategy
    assert counters["map_input_records"] == 8
    assert list(counters["map_input_records_per_file"].values()) == [2, 6]
    if strategy == "cells":
        assert (counters["map_output_records"], counters["reduce_input_groups"]) == (12, 3)


def test_a_long_inner_dimension_is_shared_among_tasks(matmul, tmp_path):
    np.save(tmp_path / "row.npy", np.ones((1, 10**6), int))
    done = matmul(tmp_path / "row.npy", ["1"] * 10**6, "--to cells")
    assert done.cells == {(1, 1): 10**6}
    assert done.summary["plan"]["grid"][2] > 1


def test_a_tall_gram_matrix_in_little_memory(matmul, write):
    path = write("tall", ["1 1 1 1"] * 10**6)
    done = matmul(path, path, "--transpose-left --conf spark.mapmath.taskMemory=64m")
    assert done.lines() == ["\t".join(["1000000"] * 4)] * 4
    assert done.summary["counters"]["map_input_records"] == 4 * 10**6  # read once


def test_the_same_path_twice(matmul, write):
    path = write("m", table(np.arange(16).reshape(4, 4)))
    assert "--header or --no-header" in matmul(path, path, status=2).stderr
    assert matmul(path, path, "--no-header").lines()[0] == "56\t62\t68\t74"


def test_a_permutation_times_its_transpose(matmul, write):
    path = write(
        "p",
        cell_lines(np.eye(17, dtype=int)[np.random.default_rng(0).permutation(17)], zeros=False),
    )
    done = matmul(path, path, "--transpose-right --strategy grid --partitions 5")
    assert done.cells == as_cells(np.eye(17, dtype=int), zeros=False)


def test_cost_follows_the_entries_not_the_shape(matmul, write):
    ids = np.unique(np.random.default_rng(0).integers(1, 10**12, 10**5))
    np.random.default_rng(1).shuffle(ids)
    path = write("ring", [f"{a} {b}" for a, b in zip(ids, np.roll(ids, -1), strict=True)])
    done = matmul(path, path, "--format cells")
    assert done.cells == dict.fromkeys(zip(ids.tolist(), np.roll(ids, -2).tolist(), strict=True), 1)
    for vast in "--keep-zeros", "--to rows", "--to npy", "--strategy cells":
        assert f"{ids.max():,}" in matmul(path, path, f"--format cells {vast}", status=2).stderr


def test_a_star_squared(matmul, write):
    path = write("star", [f"0 {leaf}\n{leaf} 0" for leaf in range(1, 2001)])
    done = matmul(path, path, "--format cells --to parquet --conf spark.mapmath.taskMemory=64m")
    assert done.summary["nonzeros"] == 4_000_001
    assert pq.read_table(done.out)["value"].to_numpy().sum() == 4_002_000
    assert done.summary["plan"]["estimated_entries"] > 2_000_000


def test_an_empty_result_is_an_operand_again(matmul):
    done = matmul(["1,1\t1"], ["2,1\t1"])
    assert (done.lines(), done.summary["shape"]) == ([], [1, 1])
    assert matmul(done.out, done.out, "--keep-zeros").cells == {(1, 1): 0}


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_integers_are_exact_or_an_error(matmul, strategy):
    def product(left, right, more="", **status):
        return matmul(
            cell_lines(left), cell_lines(right), f"--strategy {strategy} {more}", **status
        )

    assert product([[94906267]], [[94906267]]).cells == {(1, 1): 9007199515875289}
    assert product([[2**62, 2**62]], [[1], [-1]]).cells == {(1, 1): 0}
    assert "--dtype float64" in product([[2**32]], [[2**32]], status=2).stderr


def test_floats_take_what_integers_cannot(matmul):
    vast = [f"1,1\t{10**20}"]
    assert "line 1" in matmul(vast, vast, status=2).stderr
    assert matmul(vast, vast, "--dtype float64").cells == {(1, 1): 1e40}
    assert "not finite" in matmul(["1,1\t1e200"], ["1,1\t1e200"], status=2).stderr
    assert "not whole" in matmul(["1,1\t0.5"], ["1,1\t2"], "--dtype int64", status=2).stderr


def test_shapes_that_do_not_agree(matmul, write):
    ones = cell_lines(np.ones((2, 3), int))
    named = matmul(write("M_2_3", ones[:1]), write("N_2_3", ones[:1]), status=2)
    assert "LEFT is 2 × 3 and RIGHT is 2 × 3" in named.stderr
    assert "LEFT is 2 × 3 and RIGHT is 2 × 3" in matmul(ones, ones, status=2).stderr


@pytest.mark.parametrize("lines", [["1,1\t1", "1,3\t1"], ["0,0\t1", "0,2\t1"]])
def test_an_index_past_the_stated_shape(matmul, write, lines):
    done = matmul(write("M_1_2", lines), EXAMPLES / "N_2_3", status=2)
    assert "M_1_2, line 2" in done.stderr
    assert "outside the shape 1 × 2" in done.stderr


def test_only_a_files_own_name_states_a_shape(matmul, write):
    left = write("run_7_9/M_1_2", ["1,1\t1", "1,2\t2"])
    done = matmul(left, write("sales_2024_12", ["1,1\t5", "2,3\t1"]))
    assert done.summary["shape"] == [1, 3]


def test_full_lists_are_aligned_by_position(matmul):
    a, b = np.arange(6).reshape(2, 3), np.arange(12).reshape(3, 4)
    done = matmul(cell_lines(a, base=0), cell_lines(b, base=1))
    assert done.cells == as_cells(a @ b, base=0)
    assert done.summary["index_base"] == 0


def test_lists_of_unknown_base_meet_index_to_index(matmul):
    assert matmul(["0,2\t3"], ["2,5\t7", "4,1\t1"]).cells == {(0, 5): 21}


def test_a_list_that_would_just_fit_from_1_is_a_question(matmul):
    left, right = ["0,2\t3"], ["2,5\t7", "3,1\t1"]
    assert "--index-base 0,1" in matmul(left, right, status=2).stderr
    assert matmul(left, right, "--index-base 0,1").cells == {(0, 0): 3}


def test_a_list_against_positions_must_show_its_base(matmul):
    dense = table([[1.0], [10.0], [100.0]])
    assert "--index-base" in matmul(["2,1\t1", "1,2\t1"], dense, status=2).stderr
    assert matmul(["2,1\t1", "1,2\t1"], dense, "--index-base 0").cells == {(1, 0): 100, (2, 0): 10}
    assert matmul(["2,3\t1"], dense).cells == {(2, 1): 100}
    assert "past the inner size 3" in matmul(["2,4\t1"], dense, status=2).stderr


def test_a_repeated_cell(matmul):
    twice = ["1,1\t1", "2,2\t5", "1,1\t2"]
    refused = matmul(twice, ["1,1\t1", "2,3\t1"], "--partitions 3", status=2)
    assert "line 1: the cell (1, 1) is listed more than once" in refused.stderr
    assert matmul(twice, ["1,1\t1", "2,3\t1"], "--duplicates sum").cells == {(1, 1): 3, (2, 3): 5}
    wraps = [f"1,1\t{2**62}"] * 2
    assert "over 64 bits" in matmul(wraps, ["1,1\t1"], "--duplicates sum", status=2).stderr


RATINGS = ["user,item,rating", "ann,tea,1", "ann,jam,2", "bob,tea,3"]
GRAM = "--left-columns user,item,rating --right-columns user,item,rating --transpose-left"


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_string_keys_come_back(matmul, write, strategy):
    path = write("ratings.csv", RATINGS)
    done = matmul(path, path, f"{GRAM} --no-diagonal --strategy {strategy}")
    assert done.cells == {("tea", "jam"): 2, ("jam", "tea"): 2}
    assert done.summary["shape"] == [2, 2]


def test_awkward_keys_survive_a_round_trip(matmul, write, tmp_path):
    keys = ["a,b", ' say "hi" ', "#1", "007", "NA", "tab\there", "", "é"]
    pq.write_table(pa.table({"row": keys, "col": keys, "value": range(1, 9)}), tmp_path / "d")
    squared = matmul(tmp_path / "d", tmp_path / "d", "--to cells")
    cubed = pq.read_table(matmul(squared.out, tmp_path / "d", "--to parquet").out).to_pylist()
    expected = {(key, key, n**3) for n, key in enumerate(keys, 1)}
    assert {(*cell.values(),) for cell in cubed} == expected
    assert "--to cells" in matmul(squared.out, squared.out, "--to npy", status=2).stderr


def test_integer_keys_of_any_size_or_sign(matmul):
    low, high = -(2**63), 2**63 - 1
    columns = "--left-columns 1,2 --right-columns 1,2"
    assert matmul([f"{low} {high}"], [f"{high} -5"], columns).cells == {(low, -5): 1}


def test_digits_and_names_in_one_key_column(matmul):
    left = [f"{i},{i},2" for i in range(1, 40)] + ["x,y,3"]
    done = matmul(
        left, ["7,1,10", "9,1,1"], "--left-columns 1,2,3 --right-columns 1,2,3 --partitions 4"
    )
    assert done.cells == {(7, 1): 20, (9, 1): 2}


def test_keep_zeros_with_names(matmul, write):
    path = write("ratings.csv", [*RATINGS, "cy,gin,1"])
    done = matmul(path, path, f"{GRAM} --keep-zeros")
    assert len(done.cells) == 9
    assert (done.cells["gin", "tea"], done.cells["tea", "tea"]) == (0, 10)


def test_cosine_neighbours_best_first(matmul, write):
    path = write("ratings.csv", [*RATINGS, "bob,gin,4", "ann,gin,1"])
    done = matmul(path, path, f"{GRAM} --normalize --no-diagonal --top 2")
    tea = {col: value for (row, col), value in done.cells.items() if row == "tea"}
    assert list(tea) == ["gin", "jam"]
    assert list(tea.values()) == pytest.approx([13 / 170**0.5, 1 / 10**0.5])


def test_explain_prints_the_plan_and_writes_nothing(matmul):
    done = matmul(EXAMPLES / "M_1_2", EXAMPLES / "N_2_3", "--explain")
    for word in "1 × 2", "2 × 3", "strategy", "tasks", "shuffled", "peak task memory":
        assert word in done.stdout
    assert not done.out.exists()
