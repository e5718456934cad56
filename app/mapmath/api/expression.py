"""A Matrix is an expression. Each way out evaluates it in a scope that leaves nothing cached."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, TypeAlias

from mapmath.blocks.census import Census
from mapmath.blocks.matrix import Tiled
from mapmath.matmul.numbering import align
from mapmath.matmul.product import Options, Product, result_axes
from mapmath.runtime.cluster import resources
from mapmath.runtime.counters import Counters
from mapmath.runtime.scoped import persisted

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

# A node's `outline` is a matrix with its axes and type but no entries. Shapes are checked on it.


class Leaf:
    def __init__(self, tiled: Tiled) -> None:
        self.tiled = tiled
        self.outline = replace(tiled, tiles=tiled.tiles.context.emptyRDD(), known=Census.empty())


class Transposed:
    def __init__(self, inner: Node) -> None:
        self.inner = inner
        self.outline: Tiled = inner.outline.T


class Times:
    def __init__(self, left: Node, right: Node, options: Options) -> None:
        self.left, self.right, self.options = left, right, options
        a, b = align(left.outline, right.outline)
        whole = a.integer and b.integer and not options.normalize
        integer = options.dtype == "int64" if options.dtype else whole
        self.outline: Tiled = Tiled(a.tiles, *result_axes(a, b), integer, known=Census.empty())


Node: TypeAlias = Leaf | Transposed | Times


class Evaluation:
    def __init__(self, spark: SparkSession, scope: ExitStack, lasting: bool) -> None:
        """`lasting` tiles outlive the scope, so they cannot rest on a broadcast variable."""
        self.counters = Counters(spark.sparkContext)
        self.last_product: Product | None = None
        self._resources, self._scope, self._lasting = resources(spark), scope, lasting
        self._operands: dict[Node, Tiled] = {}

    def tiles(self, node: Node) -> Tiled:
        if isinstance(node, Leaf):
            return node.tiled
        if isinstance(node, Transposed):
            return self._operand(node.inner).T
        options = replace(node.options, strategy="grid") if self._lasting else node.options
        product = Product(
            self._operand(node.left), self._operand(node.right), options, self._resources
        )
        self.last_product = product
        return product.run(self.counters, self._scope)

    def _operand(self, node: Node) -> Tiled:
        """A product that is used further is computed once, for its census and for that use."""
        if node not in self._operands:
            tiled = self.tiles(node)
            self._operands[node] = self.cached(tiled) if isinstance(node, Times) else tiled
        return self._operands[node]

    def cached(self, tiled: Tiled) -> Tiled:
        persisted(tiled.tiles, self._scope)
        return tiled
