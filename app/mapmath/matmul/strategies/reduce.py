"""The second shuffle, where one is needed: bring each row's partial sums together and add them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np
import scipy.sparse as sp

from mapmath.data.bands import Bounds, cut, merge
from mapmath.data.keys import NO_KEYS, union_keys
from mapmath.data.tile import Tile
from mapmath.kernels.tile_product import PartialProduct
from mapmath.spark.shuffle import shuffle

if TYPE_CHECKING:
    from pyspark import RDD


def add_up(partial: RDD[PartialProduct], bounds: Bounds, hold_bytes: int) -> RDD[PartialProduct]:
    """The final sums, for one band of whole rows in each partition."""

    def by_band(sums: PartialProduct) -> Iterator[tuple[int, tuple[int, Tile]]]:
        for power, plane in enumerate(sums):
            yield from ((band, (power, piece)) for band, _, piece in cut(plane, bounds, NO_KEYS))

    def reduce(pieces: Iterable[tuple[int, Tile]]) -> Iterator[PartialProduct]:
        planes: dict[int, list[Tile]] = defaultdict(list)
        waiting: dict[int, int] = defaultdict(int)  # bytes
        for power, piece in pieces:
            planes[power].append(piece)
            waiting[power] += piece.nbytes
            if waiting[power] > hold_bytes + 2 * planes[power][0].nbytes:  # fold as they come
                planes[power], waiting[power] = [merge(planes[power], overlapping=True)], 0
        if planes:
            yield _over_same_keys({p: merge(planes.pop(p), overlapping=True) for p in list(planes)})

    return shuffle(partial.flatMap(by_band), len(bounds) + 1).mapPartitions(reduce)


def _over_same_keys(planes: dict[int, Tile]) -> PartialProduct:
    """Planes that are zero somewhere have lost those keys on the way."""
    if list(planes) == [0]:
        return [planes[0]]
    rows = union_keys([plane.rows for plane in planes.values()])[0]
    cols = union_keys([plane.cols for plane in planes.values()])[0]
    shape = len(rows), len(cols)
    dense = any(plane.is_dense and plane.values.shape == shape for plane in planes.values())
    zero = Tile(rows, cols, np.zeros(shape) if dense else sp.csr_array(shape))
    powers = range(max(planes) + 1)
    return [merge([zero, planes[p]], overlapping=True) if p in planes else zero for p in powers]
