"""The classic product with tiles for cells, on an a × b × c grid.

The output is cut into a × b blocks, and the inner dimension into c bands. A task multiplies one
block's share of one inner band. With c > 1 its sums are partial, and `reduce.py` adds them up.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from mapmath.data.bands import cut, merge
from mapmath.data.matrix import TiledMatrix
from mapmath.data.tile import Tile
from mapmath.kernels.tile_product import Kernel, PartialProduct
from mapmath.matmul.planner.plan import Plan
from mapmath.spark.shuffle import shuffle

if TYPE_CHECKING:
    from pyspark import RDD

Tagged = tuple[str, Tile]  # a piece of a tile, after the name of its matrix


def multiply(
    m: TiledMatrix, n: TiledMatrix, plan: Plan, kernel: Kernel, mask: TiledMatrix | None
) -> RDD[PartialProduct]:
    """M·N, with one task for each block of the grid."""
    if plan.in_place:  # Nᵀ·N, where N's tiles already are the inner bands
        return n.tiles.flatMap(lambda tile: kernel.multiply(tile.T, kernel.prepare(tile)))
    rows, cols = m.stats.rows.bounds(plan.a), n.stats.cols.bounds(plan.b)
    inner = (m.stats.cols + n.stats.rows).bounds(plan.c)
    a, b, c = len(rows) + 1, len(cols) + 1, len(inner) + 1
    is_masked = mask is not None

    def task(i: int, k: int, j: int) -> int:
        return (i * b + k) * c + j

    def map_m(tile: Tile) -> Iterator[tuple[int, Tagged]]:
        """A piece of M is needed by every block in its band of rows."""
        for i, j, piece in cut(tile, rows, inner):
            yield from ((task(i, k, j), ("M", piece)) for k in range(b))

    def map_n(tile: Tile) -> Iterator[tuple[int, Tagged]]:
        """A piece of N is needed by every block in its band of columns."""
        for j, k, piece in cut(tile, inner, cols):
            yield from ((task(i, k, j), ("N", piece)) for i in range(a))

    def map_mask(tile: Tile) -> Iterator[tuple[int, Tagged]]:
        """A piece of the mask is needed by its own block, for every inner band."""
        for i, k, piece in cut(tile, rows, cols):
            yield from ((task(i, k, j), ("mask", piece)) for j in range(c))

    def reduce(pieces: Iterable[Tagged]) -> Iterator[PartialProduct]:
        """Put each side together, and multiply."""
        sides: dict[str, list[Tile]] = {"M": [], "N": [], "mask": []}
        for side, piece in pieces:
            sides[side].append(piece)
        if sides["M"] and sides["N"]:
            right = kernel.prepare(merge(sides.pop("N")))
            own_mask = merge(sides.pop("mask")) if is_masked else None
            yield from kernel.multiply(merge(sides.pop("M")), right, own_mask)

    mapped = m.tiles.flatMap(map_m) + n.tiles.flatMap(map_n)
    if mask:
        mapped += mask.tiles.flatMap(map_mask)
    return shuffle(mapped, a * b * c).mapPartitions(reduce)
