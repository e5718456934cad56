"""The planner's estimates, from operands that were really read, against the true product."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse as sp

from mapmath.io.formats import read_matrix
from mapmath.io.listing import find_input
from mapmath.io.matrix.operand import OperandOptions
from mapmath.matmul.product import Product, ProductOptions
from mapmath.spark.job import Job

N = 5000


@pytest.mark.parametrize("spread", ["even", "skewed", "scattered ids"])
def test_estimates_are_near_the_truth(spark, tmp_path, spread):
    rng = np.random.default_rng(0)
    rows, cols = rng.integers(N, size=(2, 40_000))
    cols = rng.zipf(1.2, len(cols)) % N if spread == "skewed" else cols
    a = sp.coo_array((np.ones(len(rows)), (rows, cols)), shape=(N, N)).tocsr().tocoo()
    ids = np.sort(rng.integers(10**15, size=N)) if spread == "scattered ids" else np.arange(N)
    cells = {"row": ids[a.row], "col": ids[a.col], "value": a.data}
    pq.write_table(pa.table(cells), path := tmp_path / "a")
    with Job(spark) as job:
        matrix = read_matrix(job, find_input(spark, str(path)), OperandOptions()).matrix
        problem = Product(job, matrix, matrix.T, ProductOptions()).problem
    assert problem.left.rows == pytest.approx(len(set(a.row)), rel=0.05)
    assert problem.terms == pytest.approx((np.bincount(a.col) ** 2).sum(), rel=0.1)
    assert problem.result_entries == pytest.approx((a @ a.T).nnz, rel=0.3)
