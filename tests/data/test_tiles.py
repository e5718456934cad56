"""Tiles are cut and merged without loss."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from mapmath.data.bands import cut, merge
from mapmath.data.keys import NO_KEYS
from mapmath.data.tile import Tile
from tiles import densities, random_matrix, seeds, sizes, tile_of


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
