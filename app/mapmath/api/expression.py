"""A Matrix is an expression. Each way out evaluates it in a job that leaves nothing cached."""

from __future__ import annotations

from dataclasses import replace
from typing import TypeAlias

from mapmath.data.matrix import TiledMatrix
from mapmath.data.stats import MatrixStats
from mapmath.matmul.align import align
from mapmath.matmul.labels import may_meet_by_name
from mapmath.matmul.product import Options, Product
from mapmath.spark.job import Job

# A node's `outline` is a matrix with its axes and type but no entries. Shapes are checked on it.


class Leaf:
    def __init__(self, tiled: TiledMatrix) -> None:
        self.tiled = tiled
        self.outline = replace(
            tiled, tiles=tiled.tiles.context.emptyRDD(), known=MatrixStats.empty()
        )


class Transposed:
    def __init__(self, inner: Node) -> None:
        self.inner = inner
        self.outline: TiledMatrix = inner.outline.T


class Times:
    def __init__(self, left: Node, right: Node, options: Options) -> None:
        self.left, self.right, self.options = left, right, options
        a, b = left.outline, right.outline
        if options.align == "positions" or not may_meet_by_name(a.cols, b.rows):
            a, b = align(a, b)  # labels are compared only when the product runs
        whole = a.integer and b.integer and not options.normalize
        integer = options.dtype == "int64" if options.dtype else whole
        full = a.full and b.full and not options.pruning
        self.outline: TiledMatrix = TiledMatrix(
            left.outline.tiles, a.rows, b.cols, integer, full, known=MatrixStats.empty()
        )


Node: TypeAlias = Leaf | Transposed | Times


class Evaluation:
    def __init__(self, job: Job, lasting: bool) -> None:
        """`lasting` tiles outlive the job, so they cannot rest on a broadcast variable."""
        self.job, self._lasting = job, lasting
        self.last_product: Product | None = None
        self._operands: dict[Node, TiledMatrix] = {}

    def tiles(self, node: Node) -> TiledMatrix:
        if isinstance(node, Leaf):
            return node.tiled
        if isinstance(node, Transposed):
            return self._operand(node.inner).T
        options = replace(node.options, strategy="grid") if self._lasting else node.options
        left, right = self._operand(node.left), self._operand(node.right)
        self.last_product = Product(self.job, left, right, options)
        return self.last_product.run()

    def _operand(self, node: Node) -> TiledMatrix:
        """A product that is used further is computed once, for its statistics and for that use."""
        if node not in self._operands:
            self._operands[node] = self.tiles(node)
            if isinstance(node, Times):
                self.job.persist(self._operands[node].tiles)
        return self._operands[node]
