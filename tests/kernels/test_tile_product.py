"""The product of two tiles."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from mapmath.data.tile import Tile
from mapmath.errors import TaskInputError
from mapmath.kernels.integers import Digits
from mapmath.kernels.tile_product import TileProduct
from tiles import array_of, densities, random_matrix, seeds, sizes, tile_of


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
    kernel = TileProduct(True, Digits.for_sums(left_max, right_max, shape[1]), strip_bytes=200)
    left, right = tile_of(a, density[0] < 1), kernel.prepare(tile_of(b, density[1] < 1))
    strips = map(kernel.finish, kernel.multiply(left, right))
    if all(-(2**63) <= value < 2**63 for value in exact.ravel()):
        assert array_of(strips, exact.shape, np.int64).tolist() == exact.tolist()
    else:
        with pytest.raises(TaskInputError):
            list(strips)


def test_sparse_tiles_give_sparse_strips_of_bounded_size():
    a = sp.random_array((300, 300), density=0.02, format="csr", rng=0)
    tile, kernel = Tile(np.arange(300), np.arange(300), a), TileProduct(False, Digits(), 10_000)
    strips = [sums[0].values for sums in kernel.multiply(tile, kernel.prepare(tile))]
    assert all(sp.issparse(strip) and 12 * strip.nnz <= 10_000 for strip in strips)
    assert abs(sp.vstack(strips) - a @ a).max() < 1e-15
