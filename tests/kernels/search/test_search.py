"""A search keeps the cells that pruning the whole float64 product would."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from mapmath.data.bands import merge
from mapmath.data.tile import Tile
from mapmath.kernels.pruned_product import PrunedProduct
from mapmath.kernels.pruning import Pruning
from tiles import random_matrix, seeds, tile_of

prunings = st.builds(
    Pruning,
    st.booleans(),
    st.sampled_from([None, -3.5, 0.5, 2]),
    st.sampled_from([None, 1, 3, 500]),
).filter(lambda it: it.by_value)


def kept(tiles, pruning):
    tile = pruning(merge([it for it in tiles if it.data.size] or tiles[:1]))
    rows, cols, values = tile.cells()
    return dict(zip(zip(rows.tolist(), cols.tolist(), strict=True), values.tolist(), strict=True))


def searched(left, right, pruning, normalize=False, swapped=False):
    kernel = PrunedProduct(pruning, normalize, strip_bytes=1 << 16)
    if swapped:
        strips = kernel.swapped.multiply(right.T, kernel.swapped.prepare(left.T))
        return kept([it[0].T for it in strips], pruning)
    return kept([it[0] for it in kernel.multiply(left, kernel.prepare(right))], pruning)


def expected(product, pruning):
    return kept([tile_of(product, sparse=False)], pruning)


@settings(max_examples=200)
@given(
    seeds,
    st.tuples(st.integers(1, 9), st.integers(1, 40), st.integers(1, 200)),
    st.tuples(*[st.sampled_from([0.03, 0.12, 0.5, 1.0])] * 2),
    st.sampled_from([2, 2**22]),  # many ties; or sums that float32 cannot tell apart
    prunings,
    st.booleans(),
)
def test_integers_are_exact_ties_included(seed, shape, density, largest, pruning, swapped):
    rng = np.random.default_rng(seed)
    a, b = (
        random_matrix(rng, s, d, 2) for s, d in zip((shape[:2], shape[1:]), density, strict=True)
    )
    a[0, 0] = 1
    b[0] += largest
    pruning = replace(pruning, zeros=density == (1, 1))
    left, right = tile_of(a, density[0] < 1), tile_of(b, density[1] < 1)
    assert searched(left, right, pruning, swapped=swapped) == expected(a @ b, pruning)


@given(seeds, st.sampled_from([0.1, 1.0]), st.sampled_from([0, 100]), prunings, st.booleans())
def test_floats_of_any_scale(seed, density, spread, pruning, normalize):
    rng = np.random.default_rng(seed)
    a, b = (rng.normal(size=s) * (rng.random(s) < density) for s in ((8, 30), (30, 300)))
    a[:, 0], b[0] = 1, 1
    a, b = (it * 10.0 ** rng.uniform(-spread, spread, s) for it, s in ((a, (8, 1)), (b, (1, 300))))
    product = a @ b
    if normalize:
        product /= np.linalg.norm(a, axis=1)[:, None] * np.linalg.norm(b, axis=0)
    pruning = replace(pruning, rounding=1e-14, cosines=normalize)
    ours = searched(tile_of(a, density < 1), tile_of(b, density < 1), pruning, normalize)
    assert ours == pytest.approx(expected(product, pruning), rel=1e-9, abs=0)


@pytest.mark.parametrize("pruning", [Pruning(True, None, 5), Pruning(False, 0.5, None)])
def test_text_like_rows_over_several_bands(pruning):
    rng, n = np.random.default_rng(0), 20_000
    cols = rng.zipf(1.2, n * 12) % 3000
    x = sp.coo_array(
        (np.log1p(cols) + rng.random(len(cols)), (np.arange(n).repeat(12), cols))
    ).tocsr()
    unit = sp.csr_array(x / np.sqrt(x.multiply(x).sum(axis=1))[:, None])
    pruning = replace(pruning, rounding=1e-14, cosines=True)
    ours = searched(Tile.from_array(x[:60], 0, 0), Tile.from_array(x.T, 0, 0), pruning, True)
    assert ours == pytest.approx(expected((unit[:60] @ unit.T).toarray(), pruning))


@pytest.mark.parametrize("pruning", [Pruning(True, None, 3), Pruning(False, 11, None)])
def test_the_shares_of_a_triangle_make_the_whole(pruning):
    x = np.random.default_rng(0).integers(-3, 4, (2200, 6)).astype(np.float32)
    right = PrunedProduct(pruning, False, 1 << 20).prepare(tile_of(x.T, sparse=False))
    tiles = [it for task in range(3) for it in right.searcher.search_own_transpose(task, 3)]
    assert kept(tiles, pruning) == expected(x @ x.T, pruning)


def test_a_threshold_that_most_cells_reach_comes_in_bounded_pieces():
    ones = tile_of(np.ones((2500, 1)), sparse=False)
    kernel = PrunedProduct(Pruning(threshold=0.5), False, 1 << 20)
    sizes = [it[0].data.size for it in kernel.multiply(ones, kernel.prepare(ones.T))]
    assert (sum(sizes), max(sizes) <= 3 << 20) == (2500**2, True)
