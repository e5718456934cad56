"""The product of two tiles under a top n or a threshold, with only the kept cells computed in full.

It takes the place of `TileProduct` wherever one task has a cell's whole sum. The methods are in
`search/dense.py` and `search/sparse.py`.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from mapmath.data.tile import Tile
from mapmath.kernels.pruning import Pruning
from mapmath.kernels.tile_product import PartialProduct

if TYPE_CHECKING:
    from mapmath.kernels.search.tiles import TileSearcher


@dataclass(frozen=True)
class Searched:
    """A right-hand tile. It travels as it is, and each worker indexes it on first use."""

    tile: Tile
    pruning: Pruning
    normalize: bool

    @cached_property
    def searcher(self) -> TileSearcher:
        from mapmath.kernels.search.tiles import TileSearcher  # which imports Numba

        return TileSearcher(self.tile, self.pruning, self.normalize)


@dataclass(frozen=True)
class PrunedProduct:
    pruning: Pruning
    normalize: bool  # LEFT's rows and RIGHT's columns count as of length 1
    strip_bytes: int
    transposed: bool = False  # so the top n are of each column

    @property
    def swapped(self) -> PrunedProduct:
        """The kernel of the transposed product."""
        return replace(self, transposed=not self.transposed)

    def prepare(self, right: Tile) -> Searched:
        return Searched(right, self.pruning, self.normalize)

    def multiply(
        self, left: Tile, right: Searched, mask: Tile | None = None
    ) -> Iterator[PartialProduct]:
        """The cells of `mask` are left out."""
        if self.transposed:
            searcher = self.prepare(left.T).searcher
            strips = searcher.search(right.tile.T, self.strip_bytes, mask and mask.T)
            return ([strip.T] for strip in strips)
        return ([strip] for strip in right.searcher.search(left, self.strip_bytes, mask))
