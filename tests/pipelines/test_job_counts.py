"""How many Spark jobs a plain run takes. A pass that creeps in shows here."""

import numpy as np

from mapmath import Matrix
from support import EXAMPLES, counting_jobs


def test_kmeans(spark, kmeans):
    with counting_jobs(spark) as jobs:
        done = kmeans(EXAMPLES / "points.tsv", "-k 3")
    # Read, profile (two), sample, each iteration, measure, label, and delete the cache's files.
    assert jobs == [7 + done.summary["iterations"]]


def test_a_product_of_cell_lists(spark, matmul):
    with counting_jobs(spark) as jobs:
        matmul(EXAMPLES / "M_1_2", EXAMPLES / "N_2_3", "--strategy grid")
    # For each operand: read, and measure. Then one job multiplies and writes.
    assert jobs == [2 * 2 + 1]


def test_an_expression_runs_nothing_until_it_is_taken_out(spark):
    with counting_jobs(spark) as jobs:
        a = Matrix.from_numpy(spark, np.ones((2, 3)))
        assert (a @ a.T @ a).T.shape == (3, 2)
    assert jobs == [0]
