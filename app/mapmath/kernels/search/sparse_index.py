"""A sparse RIGHT, arranged for `sparse.py`: by columns, and as postings in bands."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from mapmath.kernels.jit import compiled
from mapmath.kernels.search.lengths import Lengths

RUN = 64  # cells that are scanned with no branch; a band's width is a multiple of it
LEVELS = 14
_BAND = 8192  # columns whose float32 sums fit the CPU's first cache


class Vectors(NamedTuple):
    """LEFT's rows, or RIGHT's columns, as CSR. Inner keys go by their rank, commonest first."""

    starts: np.ndarray
    ranks: np.ndarray
    values: np.ndarray
    lengths: Lengths

    @classmethod
    def of(cls, matrix: sp.csr_array, ranks: np.ndarray, lengths: Lengths) -> Vectors:
        parts = matrix.data.astype(np.float64), ranks[matrix.indices], matrix.indptr.copy()
        ranked = sp.csr_array(parts, shape=matrix.shape)
        ranked.sort_indices()
        starts, indices = ranked.indptr.astype(np.uint64), ranked.indices.astype(np.uint32)
        return cls(starts, indices, ranked.data, lengths)


class Band(NamedTuple):
    """Some adjacent columns. Values and lengths are in float32, as shares of the longest column."""

    first: int
    starts: np.ndarray  # (inner + 1,): where each key's postings lie in the next two
    cols: np.ndarray  # within the band
    values: np.ndarray
    common: np.ndarray  # (LEVELS, width): each column's length over the 2^level commonest keys


class Index(NamedTuple):
    ranks: np.ndarray  # of each inner key
    columns: Vectors
    bands: list[Band]

    @classmethod
    def of(cls, by_columns: sp.csr_array, lengths: Lengths) -> Index:
        """`by_columns` is (columns, inner)."""
        (cols, inner), entries = by_columns.shape, by_columns.nnz
        counts = np.bincount(by_columns.indices, minlength=inner)
        ranks = np.empty(inner, np.int32)
        ranks[np.argsort(-counts, kind="stable")] = np.arange(inner)
        columns = Vectors.of(by_columns, ranks, lengths)
        # Bands pay only where a key has many entries in each, and their tables must stay small.
        typical = float(counts @ counts.astype(float)) / max(entries, 1)
        count = max(1, min(-(-cols // _BAND), int(typical / 32), entries // max(inner, 1)))
        width = -(-cols // (count * RUN)) * RUN
        bands = [Band(at, *_invert(columns, inner, at, width)) for at in range(0, cols, width)]
        return cls(ranks, columns, bands)


@compiled(allocates=True)
def _invert(
    columns: Vectors, inner: int, first: int, width: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The arrays of a Band, by a counting sort."""
    last = min(first + width, len(columns.starts) - 1)
    starts = np.zeros(inner + 2, np.uint32)
    for at in range(columns.starts[first], columns.starts[last]):
        starts[columns.ranks[at] + 2] += 1
    for rank in range(inner + 1):
        starts[rank + 1] += starts[rank]
    cols, values = np.empty(starts[-1], np.uint32), np.empty(starts[-1], np.float32)
    common = np.zeros((LEVELS, width), np.float32)
    for col in range(first, last):
        squares, level = 0.0, 0
        for at in range(columns.starts[col], columns.starts[col + 1]):
            rank = columns.ranks[at]
            value = columns.values[at] * columns.lengths.scales[col] / columns.lengths.longest
            cols[starts[rank + 1]], values[starts[rank + 1]] = col - first, value
            starts[rank + 1] += 1
            while level < LEVELS - 1 and rank >= 1 << level:
                common[level, col - first] = np.sqrt(squares)
                level += 1
            squares += value * value
        for rest in range(level, LEVELS):  # the last level has all the keys
            common[rest, col - first] = np.sqrt(squares)
    return starts[:-1], cols, values, common
