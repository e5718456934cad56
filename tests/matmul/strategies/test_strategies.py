"""Every strategy and every grid gives NumPy's product."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mapmath.data.axis import Axis
from mapmath.data.bands import cut
from mapmath.data.matrix import TiledMatrix
from mapmath.errors import InputError
from mapmath.io.matrix.arrays import to_numpy
from mapmath.kernels.pruning import Pruning
from mapmath.matmul.algebra import pattern
from mapmath.matmul.planner.plan import Plan
from mapmath.matmul.product import Product, ProductOptions
from mapmath.spark.failures import explained
from mapmath.spark.job import Job
from tiles import densities, pruned, prunings, random_matrix, seeds, sizes, tile_of


def multiplied(
    spark, a, b, options, sparse=(False, False), plan=None, flipped=(False, False), masks=()
):
    def tiled(array, is_sparse, flip):
        array = array.T if flip else array
        pieces = [
            piece for *_, piece in cut(tile_of(array, is_sparse), np.array([2, 7]), np.array([5]))
        ]
        axes = (Axis.positions(size, base=0) for size in array.shape)
        matrix = TiledMatrix(
            spark.sparkContext.parallelize(pieces, 2), *axes, array.dtype.kind == "i"
        )
        return (matrix.T if flip else matrix).measured()

    left, right = map(tiled, (a, b), sparse, flipped)
    with explained(), Job(spark) as job:
        masks = (it if it is None else pattern(tiled(it, True, False), False) for it in masks)
        product = Product(job, left, right, options, False, *masks)
        product.plan = plan or product.plan
        return to_numpy(product.run())


@pytest.mark.parametrize(
    "how", ["cells", "left", "right", (1, 1, 1), (2, 2, 1), (1, 1, 3), (2, 2, 2)], ids=str
)
@settings(max_examples=7)
@given(
    seeds, st.tuples(sizes, sizes, sizes), st.tuples(densities, densities), st.booleans(), prunings
)
def test_strategies_agree_with_numpy(spark, how, seed, shape, density, integer, pruning):
    rng = np.random.default_rng(seed)
    a, b = (random_matrix(rng, s, d) for s, d in zip((shape[:2], shape[1:]), density, strict=True))
    a = a if integer else a / 4
    plan = None
    if isinstance(how, tuple):
        plan = Plan("grid", *how, reducers=2 * bool(how[2] > 1 or (pruning.top and how[1] > 1)))
    elif how != "cells" and a.any() and b.any():
        plan = Plan(
            "broadcast", *((2, 1) if how == "right" else (1, 2)), side=how, repartitions=True
        )
        plan = replace(plan, reducers=2 * bool(pruning.top and how == "left"))
    options = ProductOptions("cells" if how == "cells" else "auto", pruning=pruning)
    exclude, only = (
        (rng.random((a @ b).shape) < share).astype(int) if rng.random() < 0.4 else None
        for share in (0.3, 0.6)
    )
    sparse, flipped = [d < 1 for d in density], rng.random(2) < 0.5
    ours = multiplied(spark, a, b, options, sparse, plan, flipped, (exclude, only))
    masked = a @ b * (1 if only is None else only) * (1 if exclude is None else 1 - exclude)
    assert ours.dtype == (a @ b).dtype
    np.testing.assert_array_equal(ours, pruned(masked, pruning))


SPLIT_INNER = Plan("grid", 1, 1, 4, reducers=1)


def test_pruning_waits_for_the_final_sum(spark):
    options = ProductOptions(pruning=Pruning(threshold=0.8))
    ours = multiplied(spark, np.array([[0.5, 0.5]]), np.ones((2, 1)), options, plan=SPLIT_INNER)
    assert ours.tolist() == [[1.0]]


@pytest.mark.parametrize("sparse", [False, True])
def test_a_sum_of_tiles_neither_wraps_nor_fails_early(spark, sparse):
    def dot(left, right):
        a, b = np.pad([left], ((0, 9), (0, 9))), np.pad([right], ((0, 9), (0, 9))).T
        return multiplied(spark, a, b, ProductOptions(), (sparse, sparse), SPLIT_INNER)[0, 0]

    assert dot([2**62, 2**62, 1], [2**62, -(2**62), 7]) == 7
    with pytest.raises(InputError, match="overflows"):
        dot([2**62, 2**62], [1, 1])


def test_normalize_gives_cosines(spark):
    a = random_matrix(np.random.default_rng(0), (9, 8), 0.5) * 1e200
    a[3] = 0
    unit = a / 1e200 / np.maximum(np.linalg.norm(a / 1e200, axis=1, keepdims=True), 1)
    ours = multiplied(spark, a, a.T, ProductOptions(normalize=True), (True, False))
    np.testing.assert_allclose(ours, unit @ unit.T, atol=1e-15)
