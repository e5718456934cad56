"""Small random matrices, as arrays and as tiles."""

import numpy as np
from hypothesis import strategies as st

from mapmath.data.tile import Tile
from mapmath.kernels.pruning import Pruning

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
