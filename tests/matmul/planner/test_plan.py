"""The planner alone, at sizes that no test could run."""

from dataclasses import replace

import numpy as np
import pytest

from mapmath.data.matrix import band_count
from mapmath.errors import LimitError
from mapmath.matmul.planner.plan import choose_plan
from mapmath.matmul.planner.problem import OperandSize, Problem
from mapmath.spark.resources import Resources

GIB = 1 << 30
CLUSTER = Resources(cores=1000, task_memory=4 * GIB, driver_memory=2 * GIB)


def side(rows, cols, entries=None):
    dense, entries = entries is None, entries or rows * cols
    counts = (np.full(min(n, 16384), entries / min(n, 16384)) for n in (rows, cols))
    nbytes = entries * (8 if dense else 12)
    tiles = max(1, nbytes >> 25)
    return OperandSize(
        rows, cols, entries, nbytes, *counts, dense, dense, True, False, tiles, nbytes // tiles
    )


def problem(left, right, **more):
    inner = np.column_stack([left.col_counts, right.row_counts])
    terms = left.entries * right.entries / left.cols
    return Problem(left, right, (left.rows, right.cols), terms, inner, **more)


@pytest.mark.parametrize("memory", [2 * GIB, 4 * GIB, 32 * GIB])
@pytest.mark.parametrize(("m", "k", "n"), [(100_000,) * 3, (80_000, 100_000, 130_000)])
def test_dense_plans_shuffle_within_twice_the_lower_bound(m, k, n, memory):
    plan = choose_plan(problem(side(m, k), side(k, n)), replace(CLUSTER, task_memory=memory))
    # Words moved: 3·P·(mkn/P)^⅔ with any memory (Al Daas et al., 2022), and 2·mkn/√M with
    # M words a task (Smith et al., 2019).
    bound = 8 * max(3 * 1000 * (m * k * n / 1000) ** (2 / 3), 2 * m * k * n / (memory / 8) ** 0.5)
    assert plan.strategy == "grid"
    assert plan.shuffle_bytes <= 2 * bound
    assert plan.tasks >= 1000


def test_a_billion_sparse_entries():
    operand = side(10**8, 10**8, 10**9)
    plan = choose_plan(problem(operand, operand), CLUSTER)
    assert plan.tasks >= 1000
    assert plan.shuffle_bytes < 70 * operand.nbytes  # a 32 × 32 grid moves 64 times an operand


def test_the_small_operand_is_broadcast():
    big, small = side(10**8, 100), side(100, 100)
    right = choose_plan(problem(big, small), CLUSTER)
    assert (right.side, right.shuffle_bytes) == ("right", 0)
    assert choose_plan(problem(small, big.T), CLUSTER).side == "left"


def test_a_tall_gram_matrix_splits_only_the_inner_dimension():
    tall = side(10**9, 20)
    plan = choose_plan(problem(tall.T, tall), CLUSTER)
    assert (plan.a, plan.b) == (1, 1)
    assert plan.shuffle_bytes < 2.01 * tall.nbytes


def test_a_row_too_long_for_a_task_is_split():
    even = side(10**7, 10**9, 10**9)
    skewed = replace(even, row_counts=np.append(even.row_counts / 2, 5e8))
    plan = choose_plan(problem(skewed, side(10**9, 10**6, 10**9)), CLUSTER)
    assert plan.c >= 6e9 * 6 / (4 * GIB)


def test_top_across_column_bands_needs_a_second_shuffle():
    square = side(100_000, 300)
    plan = choose_plan(problem(square, square.T, top=10), CLUSTER, "grid")
    assert plan.b > 1
    assert plan.reducers


@pytest.mark.parametrize(
    ("strategy", "memory", "figure"),
    [
        ("cells", 4 * GIB, "2,000,000,000,000,000 records"),
        ("broadcast", 4 * GIB, "74.5 GiB"),
        ("auto", 1 << 20, "a task has 1.0 MiB"),
    ],
)
def test_what_cannot_fit_is_refused_with_the_figures(strategy, memory, figure):
    square = side(100_000, 100_000)
    with pytest.raises(LimitError, match=figure):
        choose_plan(problem(square, square), replace(CLUSTER, task_memory=memory), strategy)


@pytest.mark.parametrize(
    ("mib", "cores", "bands"),
    [(0, 2, 1), (1, 2, 1), (20, 2, 2), (70, 2, 4), (290, 4, 12), (70, 1000, 70)],
)
def test_every_core_gets_as_many_bands_unless_they_would_be_tiny(mib, cores, bands):
    assert band_count(mib << 20, replace(CLUSTER, cores=cores)) == bands
