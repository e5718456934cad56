"""A masked product is the masked cells of the whole one, in exact integers."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from mapmath.kernels.integers import Digits
from mapmath.kernels.tile_product import TileProduct
from tiles import array_of, densities, random_matrix, seeds, tile_of


@settings(max_examples=150)
@given(seeds, st.tuples(densities, densities), st.sampled_from([5, 2**27]), st.booleans())
def test_only_and_exclude(seed, density, largest, only):
    rng = np.random.default_rng(seed)
    a, b = (
        random_matrix(rng, s, d, largest) for s, d in zip([(9, 90), (90, 7)], density, strict=True)
    )
    a[0, 0], b[:, 0], mask = 1, 1, (rng.random((9, 7)) < 0.4).astype(int)
    kernel = TileProduct(True, Digits.for_sums(largest, largest, 90), 2000, only)
    right = kernel.prepare(tile_of(b, density[1] < 1))
    strips = kernel.multiply(tile_of(a, density[0] < 1), right, tile_of(mask, sparse=True))
    found = array_of(map(kernel.finish, strips), (9, 7), np.int64)
    assert np.array_equal(found, a @ b * (mask == only))
