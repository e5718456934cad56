"""Pruning equals a plain sort of each row."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tiles import array_of, densities, pruned, prunings, random_matrix, seeds, tile_of


@given(seeds, st.integers(1, 60), densities, prunings)
def test_pruning_a_tile(seed, width, density, pruning):
    array = random_matrix(np.random.default_rng(seed), (6, width), density, largest=9)
    tile = pruning(tile_of(array, density < 1))
    np.testing.assert_array_equal(array_of([tile], array.shape, int), pruned(array, pruning))
