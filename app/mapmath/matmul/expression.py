"""Products and transposes as a tree, which both front ends build and then evaluate in a job."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple, TypeAlias

from mapmath.data.matrix import TiledMatrix
from mapmath.data.stats import MatrixStats
from mapmath.matmul.align import align
from mapmath.matmul.labels import may_meet_by_name
from mapmath.matmul.product import Product, ProductOptions
from mapmath.spark.job import Job

# A node's `outline` is a matrix with its axes and type but no entries. Shapes are checked on it.


class Leaf:
    def __init__(self, matrix: TiledMatrix) -> None:
        self.matrix = matrix
        self.outline = replace(
            matrix, tiles=matrix.tiles.context.emptyRDD(), known=MatrixStats.empty()
        )


class Transposed:
    def __init__(self, inner: Node) -> None:
        self.inner = inner
        self.outline: TiledMatrix = inner.outline.T


class Times:
    def __init__(self, left: Node, right: Node, options: ProductOptions) -> None:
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


class Evaluated(NamedTuple):
    matrix: TiledMatrix  # its tiles are lazy, and can be computed while the job lasts
    product: Product | None  # the last step, if that is a product

    @property
    def entries(self) -> int:
        """How many cells the matrix lists; for a product, an estimate."""
        return self.product.entries if self.product else self.matrix.stats.entries


class Evaluation:
    def __init__(self, job: Job, lasting: bool = False) -> None:
        """`lasting` tiles outlive the job, so they cannot rest on a broadcast variable."""
        self._job, self._lasting = job, lasting
        self._operands: dict[Node, TiledMatrix] = {}

    def plan(self, node: Times) -> Product:
        """Compute the node's operands, and plan their product."""
        options = replace(node.options, strategy="grid") if self._lasting else node.options
        left, right = self._operand(node.left), self._operand(node.right)
        pairs = (node.left, node.right), (node.right, node.left)
        symmetric = any(isinstance(a, Transposed) and a.inner is b for a, b in pairs)
        return Product(self._job, left, right, options, symmetric)

    def evaluate(self, node: Node) -> Evaluated:
        """The node's value. Products below it run now, and the last one when its tiles are used."""
        if isinstance(node, Leaf):
            return Evaluated(node.matrix, None)
        if isinstance(node, Transposed):
            return Evaluated(self._operand(node.inner).T, None)
        product = self.plan(node)
        return Evaluated(product.run(), product)

    def _operand(self, node: Node) -> TiledMatrix:
        """The node's value with its statistics. A product is cached, and so computed once."""
        if node not in self._operands:
            self._operands[node] = self.evaluate(node).matrix.cached(self._job)
        return self._operands[node]
