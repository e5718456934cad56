"""Bands are ranges of keys. Tiles are cut along them, and merged again at the other end."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from mapmath.data.keys import NO_KEYS, factorize, union_keys
from mapmath.data.tile import Tile

Bounds = np.ndarray  # the first key of each band but the first


def even_cuts(weights: np.ndarray, bands: int) -> np.ndarray:
    """Indices that cut the weights into at most `bands` runs of about equal sum."""
    ends = np.cumsum(weights, dtype=float)
    if not len(ends) or not ends[-1]:
        return np.empty(0, int)
    band = ((ends - weights / 2) / ends[-1] * bands).astype(int)
    return np.flatnonzero(np.diff(np.minimum(band, bands - 1))) + 1


def cut(tile: Tile, row_bounds: Bounds, col_bounds: Bounds) -> Iterator[tuple[int, int, Tile]]:
    """(row band, column band, piece) for each piece that has entries."""
    if not tile.data.size:
        return
    row_edges, col_edges = _edges(tile.rows, row_bounds), _edges(tile.cols, col_bounds)
    col_band = np.repeat(np.arange(len(col_edges) - 1), np.diff(col_edges))
    for r in np.flatnonzero(np.diff(row_edges)).tolist():
        rows = slice(row_edges[r], row_edges[r + 1])
        if tile.is_dense:
            for c in np.flatnonzero(np.diff(col_edges)).tolist():
                cols = slice(col_edges[c], col_edges[c + 1])
                keys = tile.rows[rows], tile.cols[cols]
                yield r, c, Tile(*keys, tile.values[rows, cols], tile.repeated)
            continue
        i, j, values = Tile(tile.rows[rows], tile.cols, tile.values[rows]).codes()
        for c, chosen in _by_band(col_band, j):
            (row_at, new_i), (col_at, new_j) = factorize(i[chosen]), factorize(j[chosen])
            keys = tile.rows[rows][row_at], tile.cols[col_at]
            piece = Tile.in_row_order(*keys, new_i, new_j, values[chosen])
            yield r, c, replace(piece, repeated=tile.repeated)


def _edges(keys: np.ndarray, bounds: Bounds) -> np.ndarray:
    return np.concatenate([[0], keys.searchsorted(bounds), [len(keys)]])


def _by_band(band_of: np.ndarray, codes: np.ndarray) -> Iterator[tuple[int, np.ndarray | slice]]:
    if not len(codes):
        return
    if band_of[0] == band_of[-1]:
        yield int(band_of[0]), slice(None)
        return
    bands = band_of.astype(np.min_scalar_type(band_of[-1]))[codes]  # small integers sort by radix
    order = np.argsort(bands, kind="stable")
    edges = [0, *np.cumsum(np.bincount(bands)).tolist()]
    for band, (start, stop) in enumerate(itertools.pairwise(edges)):
        if stop > start:
            yield band, order[start:stop]


def merge(tiles: Sequence[Tile], overlapping: bool = False) -> Tile:
    """One tile with all their entries. Cells that meet are summed.

    Unless they are meant to be `overlapping`, such a cell is noted as `repeated`.
    """
    if len(tiles) <= 1:
        return tiles[0] if tiles else Tile(NO_KEYS, NO_KEYS, sp.csr_array((0, 0), dtype=np.int64))
    if stacked := _stacked(tiles):
        return stacked
    if all(tile.is_dense for tile in tiles) and (stacked := _stacked([it.T for it in tiles])):
        return replace(stacked.T, repeated=_first_repeated(tiles))
    (rows, row_at), (cols, col_at) = (
        union_keys([t.rows for t in tiles]),
        union_keys([t.cols for t in tiles]),
    )
    area, entries = len(rows) * len(cols), sum(tile.data.size for tile in tiles)
    if entries == area or (overlapping and entries > area and all(t.is_dense for t in tiles)):
        dtype = np.result_type(*{tile.data.dtype for tile in tiles})
        values = np.zeros((len(rows), len(cols)), dtype)
        listed = np.zeros(values.shape, bool)
        for tile, i, j in zip(tiles, row_at, col_at, strict=True):
            where, data = _region(tile, i, j)
            values[where] += data
            listed[where] = True
        if overlapping or listed.all():
            return Tile(rows, cols, values, _first_repeated(tiles))
    all_i, all_j = np.empty((2, entries), np.int32)
    start = 0
    for tile, i, j in zip(tiles, row_at, col_at, strict=True):
        own_i, own_j, _ = tile.codes()
        span = slice(start, start := start + len(own_i))
        all_i[span], all_j[span] = i[own_i], j[own_j]
    data = np.concatenate([tile.data.ravel() for tile in tiles])
    merged = Tile.from_codes(rows, cols, all_i, all_j, data, check=not overlapping)
    return replace(merged, repeated=_first_repeated([*tiles, merged]))


def _stacked(tiles: Sequence[Tile]) -> Tile | None:
    """The tiles one above another, with no sort, if each has its own range of rows."""
    if not all(tile.data.size for tile in tiles):
        return None
    tiles = sorted(tiles, key=lambda tile: tile.rows[0])
    if any(above.rows[-1] >= below.rows[0] for above, below in itertools.pairwise(tiles)):
        return None
    rows = np.concatenate([tile.rows for tile in tiles])
    cols, col_at = union_keys([tile.cols for tile in tiles])
    full = sum(tile.data.size for tile in tiles) == len(rows) * len(cols)
    if any(tile.is_dense != full for tile in tiles):
        return None
    if full:
        return Tile(rows, cols, np.vstack([tile.values for tile in tiles]), _first_repeated(tiles))
    widened = [
        sp.csr_array((t.data, j[t.values.indices], t.values.indptr), (len(t.rows), len(cols)))
        for t, j in zip(tiles, col_at, strict=True)
    ]
    return Tile(rows, cols, sp.csr_array(sp.vstack(widened)), _first_repeated(tiles))


def _region(tile: Tile, i: np.ndarray, j: np.ndarray) -> tuple[Any, np.ndarray]:
    """Where a tile lies in a larger dense one, as slices where that can be."""
    if not tile.is_dense:
        own_i, own_j, data = tile.codes()
        return (i[own_i], j[own_j]), data
    rows, cols = as_slice(i), as_slice(j)
    sliced = isinstance(rows, slice) or isinstance(cols, slice)
    return ((rows, cols) if sliced else np.ix_(i, j)), tile.values


def as_slice(ascending: np.ndarray) -> np.ndarray | slice:
    if len(ascending) and ascending[-1] - ascending[0] == len(ascending) - 1:
        return slice(ascending[0], ascending[-1] + 1)
    return ascending


def _first_repeated(tiles: Iterable[Tile]) -> tuple[object, object] | None:
    return next((tile.repeated for tile in tiles if tile.repeated), None)
