"""Every strategy and every grid gives NumPy's product."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from mapmath.data.bands import cut, merge
from mapmath.data.keys import NO_KEYS
from mapmath.data.matrix import Axis, TiledMatrix
from mapmath.data.tile import Tile
from mapmath.errors import InputError, TaskInputError, explained
from mapmath.io.matrix.arrays import to_numpy
from mapmath.matmul.integers import Digits
from mapmath.matmul.kernel import Kernel
from mapmath.matmul.plan import Plan
from mapmath.matmul.product import Options, Product
from mapmath.matmul.prune import Pruning
from mapmath.spark.job import Job

seeds, sizes = st.integers(0, 2**32), st.integers(1, 12)
densities = st.sampled_from([0.05, 0.3, 1.0])
prunings = st.builds(
    Pruning, st.booleans(), st.sampled_from([None, -3.5, 2]), st.sampled_from([None, 1, 3])
)


def random_matrix(rng, shape, density, largest=5):
    return rng.integers(-largest, largest, shape, endpoint=True) * (rng.random(shape) < density)


def tile_of(array, sparse):
    if not sparse:
        return Tile(np.arange(len(array)), np.arange(array.shape[1]), array)
    i, j = np.nonzero(array)
    return Tile.from_cells(i, j, array[i, j])


def array_of(tiles, shape, dtype):
    array = np.zeros(shape, dtype)
    for tile in tiles:
        i, j, values = tile.codes()
        array[tile.rows[i], tile.cols[j]] += values
    return array


def pruned(product, pruning):
    product = product.copy()
    if pruning.no_diagonal:
        np.fill_diagonal(product, 0)
    if pruning.threshold is not None:
        product[product < pruning.threshold] = 0
    for row in product:
        ranked = sorted(np.flatnonzero(row), key=lambda j, row=row: (-row[j], j))
        row[ranked[pruning.top or len(row) :]] = 0
    return product


def multiplied(spark, a, b, options, sparse=(False, False), plan=None, flipped=(False, False)):
    def tiled(array, is_sparse, flip):
        array = array.T if flip else array
        pieces = [
            piece for *_, piece in cut(tile_of(array, is_sparse), np.array([2, 7]), np.array([5]))
        ]
        axes = (Axis.positions(size, base=0) for size in array.shape)
        matrix = TiledMatrix(
            spark.sparkContext.parallelize(pieces, 2), *axes, array.dtype.kind == "i"
        )
        return matrix.T if flip else matrix

    left, right = map(tiled, (a, b), sparse, flipped)
    with explained(), Job(spark) as job:
        product = Product(job, left, right, options)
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
        plan = Plan("broadcast", *((2, 1) if how == "right" else (1, 2)), side=how, regroups=True)
        plan = replace(plan, reducers=2 * bool(pruning.top and how == "left"))
    options = Options("cells" if how == "cells" else "auto", pruning=pruning)
    ours = multiplied(spark, a, b, options, [d < 1 for d in density], plan, rng.random(2) < 0.5)
    assert ours.dtype == (a @ b).dtype
    np.testing.assert_array_equal(ours, pruned(a @ b, pruning))


SPLIT_INNER = Plan("grid", 1, 1, 4, reducers=1)


def test_pruning_waits_for_the_final_sum(spark):
    options = Options(pruning=Pruning(threshold=0.8))
    ours = multiplied(spark, np.array([[0.5, 0.5]]), np.ones((2, 1)), options, plan=SPLIT_INNER)
    assert ours.tolist() == [[1.0]]


@pytest.mark.parametrize("sparse", [False, True])
def test_a_sum_of_tiles_neither_wraps_nor_fails_early(spark, sparse):
    def dot(left, right):
        a, b = np.pad([left], ((0, 9), (0, 9))), np.pad([right], ((0, 9), (0, 9))).T
        return multiplied(spark, a, b, Options(), (sparse, sparse), SPLIT_INNER)[0, 0]

    assert dot([2**62, 2**62, 1], [2**62, -(2**62), 7]) == 7
    with pytest.raises(InputError, match="overflows"):
        dot([2**62, 2**62], [1, 1])


def test_normalize_gives_cosines(spark):
    a = random_matrix(np.random.default_rng(0), (9, 8), 0.5) * 1e200
    a[3] = 0
    unit = a / 1e200 / np.maximum(np.linalg.norm(a / 1e200, axis=1, keepdims=True), 1)
    ours = multiplied(spark, a, a.T, Options(normalize=True), (True, False))
    np.testing.assert_allclose(ours, unit @ unit.T, atol=1e-15)


@given(
    seeds,
    st.tuples(sizes, sizes, sizes),
    st.tuples(densities, densities),
    st.sampled_from([3, 2**26, 2**31, 2**40, 2**63 - 1]),
    st.sampled_from([1, 2**20, 2**30]),
)
def test_the_kernel_is_exact_or_reports_an_overflow(seed, shape, density, left_max, right_max):
    rng = np.random.default_rng(seed)
    a = random_matrix(rng, shape[:2], density[0], left_max)
    b = random_matrix(rng, shape[1:], density[1], right_max)
    exact = a.astype(object) @ b.astype(object)
    kernel = Kernel(True, Digits.for_sums(left_max, right_max, shape[1]), strip_bytes=200)
    left, right = tile_of(a, density[0] < 1), kernel.factor(tile_of(b, density[1] < 1))
    strips = map(kernel.finish, kernel.multiply(left, right))
    if all(-(2**63) <= value < 2**63 for value in exact.ravel()):
        assert array_of(strips, exact.shape, np.int64).tolist() == exact.tolist()
    else:
        with pytest.raises(TaskInputError):
            list(strips)


def test_sparse_tiles_give_sparse_strips_of_bounded_size():
    a = sp.random_array((300, 300), density=0.02, format="csr", rng=0)
    tile, kernel = Tile(np.arange(300), np.arange(300), a), Kernel(False, Digits(), 10_000)
    strips = [sums[0].values for sums in kernel.multiply(tile, kernel.factor(tile))]
    assert all(sp.issparse(strip) and 12 * strip.nnz <= 10_000 for strip in strips)
    assert abs(sp.vstack(strips) - a @ a).max() < 1e-15


@given(seeds, st.integers(1, 60), densities, prunings)
def test_pruning_a_tile(seed, width, density, pruning):
    array = random_matrix(np.random.default_rng(seed), (6, width), density, largest=9)
    tile = pruning(tile_of(array, density < 1))
    np.testing.assert_array_equal(array_of([tile], array.shape, int), pruned(array, pruning))


@given(seeds, sizes, sizes, densities, st.booleans())
def test_cutting_and_merging_loses_nothing(seed, m, n, density, text):
    rng = np.random.default_rng(seed)
    array = random_matrix(rng, (m, n), density)
    array[0, 0] = 1
    tile = tile_of(array, density < 1).with_text_keys(text, text)
    bounds = (np.unique(rng.choice(keys, 3)) for keys in (tile.rows, tile.cols))
    merged = merge([piece for *_, piece in cut(tile, *bounds)][::-1])
    assert (merged.rows.tolist(), merged.cols.tolist()) == (tile.rows.tolist(), tile.cols.tolist())
    assert [part.tolist() for part in merged.codes()] == [part.tolist() for part in tile.codes()]
    assert merged.repeated is None


@given(seeds, st.integers(2, 12), sizes, st.booleans())
def test_dense_strips_merge_in_any_order(seed, m, n, interleaved):
    rng = np.random.default_rng(seed)
    array, order = rng.random((m, n)), rng.permutation(m) if interleaved else np.arange(m)
    groups = map(np.sort, np.array_split(order, rng.integers(2, m + 1)))
    strips = [Tile(rows, np.arange(n), array[rows]) for rows in groups][::-1]
    merged = merge(strips)
    assert (merged.rows.tolist(), merged.values.tolist()) == ([*range(m)], array.tolist())
    assert merged.repeated is None
    assert merge([*strips, Tile(np.array([m - 1]), np.arange(n), array[-1:])]).repeated[0] == m - 1


@given(seeds, st.integers(2, 12), st.integers(2, 12), densities, st.booleans())
def test_sparse_strips_with_columns_of_their_own_merge(seed, m, n, density, text):
    rng = np.random.default_rng(seed)
    array = random_matrix(rng, (m, n), density)
    array[0, 0] = array[-1, -1] = 1
    tile = tile_of(array, True).with_text_keys(text, text)
    tile = replace(tile, values=sp.csr_array(tile.values))
    merged = merge([piece for *_, piece in cut(tile, tile.rows[1::2], NO_KEYS)][::-1])
    assert [part.tolist() for part in merged.cells()] == [part.tolist() for part in tile.cells()]
    assert merged.is_dense == array[array.any(axis=1)][:, array.any(axis=0)].all()


@given(seeds, sizes, sizes, densities, st.sampled_from([1, 7]))
def test_a_tile_lists_its_cells_by_key(seed, m, n, density, gap):
    array = random_matrix(np.random.default_rng(seed), (m, n), density)
    tile = tile_of(array, density < 1)
    rows, cols, values = replace(tile, cols=2**40 + gap * tile.cols).cells()
    listed = np.zeros_like(array)
    listed[rows, (cols - 2**40) // gap] = values
    assert listed.tolist() == array.tolist()
