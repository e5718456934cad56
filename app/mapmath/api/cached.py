"""A matrix that `cache` has computed, and cut off from how it came about."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Iterator
from dataclasses import replace

from mapmath.data.matrix import TiledMatrix
from mapmath.matmul.expression import Leaf, Node, zeros_count
from mapmath.spark.scoped import quietly
from mapmath.spark.shuffle import checkpoint


class Cached(Leaf):
    """Its tiles are released when it is garbage."""

    def __init__(self, matrix: TiledMatrix, source: Node) -> None:
        tiles = checkpoint(matrix.tiles)
        super().__init__(replace(matrix, tiles=tiles).measured())
        self.zeros_count = zeros_count(source)
        # A source that rests on another cached matrix would keep a loop's every turn alive.
        self.source = None if any(cached_leaves(source)) else source
        # In a thread, since the collector may strike in the middle of a call to the JVM.
        release = threading.Thread(target=quietly, args=[tiles.unpersist], daemon=True)
        self._finalizer = weakref.finalize(self, release.start)
        self._finalizer.atexit = False

    def detach_finalizer(self) -> None:
        """A DataFrame now needs the tiles, so it is for Spark to tell when they are garbage."""
        self._finalizer.detach()


def cached_leaves(root: Node) -> Iterator[Cached]:
    seen, waiting = set(), [root]
    while waiting:
        if (node := waiting.pop()) not in seen:
            seen.add(node)
            waiting += node.children
            yield from [node] if isinstance(node, Cached) else []
