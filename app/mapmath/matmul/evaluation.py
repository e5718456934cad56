"""Computes an expression: each shared part once, and each chain of products in its best order."""

from __future__ import annotations

import itertools
from collections import Counter
from typing import NamedTuple

from mapmath.data.matrix import TiledMatrix
from mapmath.matmul import algebra
from mapmath.matmul.chain import Span, cheapest_cuts
from mapmath.matmul.conform import conform
from mapmath.matmul.expression import (
    OPERANDS,
    Cellwise,
    Leaf,
    Mapped,
    Node,
    Times,
    Transposed,
    zeros_count,
)
from mapmath.matmul.product import Product, ProductOptions
from mapmath.spark.job import Job


class Evaluated(NamedTuple):
    matrix: TiledMatrix  # its tiles are lazy, and can be computed while the job lasts
    product: Product | None  # the last step, if that is a product
    entries: int  # about how many cells the matrix lists


class Evaluation:
    def __init__(self, job: Job, root: Node) -> None:
        self._job, self._root = job, root
        self._operands: dict[Node, TiledMatrix] = {}
        self._uses: Counter[Node] = Counter()
        self.products: list[tuple[Times, Times, Product]] = []  # as written, as run, and its plan
        waiting = [root]
        while waiting:
            self._uses[node := waiting.pop()] += 1
            waiting += node.children if self._uses[node] == 1 else ()

    def plan(self) -> Product:
        """Compute the operands of the root, which is a product, and plan it."""
        assert isinstance(self._root, Times)
        return self._plan(self._root)

    def evaluate(self) -> Evaluated:
        """Products below the root run now, and the last step when its tiles are used."""
        return self._evaluate(self._root)

    def _evaluate(self, node: Node) -> Evaluated:
        if isinstance(node, Leaf):
            return Evaluated(node.matrix, None, node.matrix.stats.entries)
        if isinstance(node, Transposed | Mapped):
            inner = self._operand(node.inner)
            changed = node.change(inner) if isinstance(node, Mapped) else inner.T
            return Evaluated(changed, None, inner.stats.entries)
        if isinstance(node, Cellwise):
            a, b = conform(self._job, self._operand(node.left), self._operand(node.right), OPERANDS)
            combined = algebra.cellwise(self._job, node.operation, a, b, node.outline)
            return Evaluated(combined, None, a.stats.entries + b.stats.entries)
        product = self._plan(node)
        return Evaluated(product.run(), product, product.entries)

    def _operand(self, node: Node) -> TiledMatrix:
        """The node's value with its statistics. It is cached, and so computed once."""
        if node not in self._operands:
            self._operands[node] = self._evaluate(node).matrix.cached(self._job)
        return self._operands[node]

    def _plan(self, written: Times) -> Product:
        node = self._reordered(written) if self._uses[written] else written
        left, right = self._operand(node.left), self._operand(node.right)
        pairs = (node.left, node.right), (node.right, node.left)
        symmetric = any(isinstance(a, Transposed) and a.inner is b for a, b in pairs)
        masks = self._pattern(node.exclude), self._pattern(node.only)
        product = Product(self._job, left, right, node.options, symmetric, *masks)
        self.products.append((written, node, product))
        return product

    def _pattern(self, node: Node | None) -> TiledMatrix | None:
        return None if node is None else algebra.pattern(self._operand(node), zeros_count(node))

    def _reordered(self, node: Times) -> Times:
        factors: list[Node] = []
        written: dict[Span, int] = {}

        def flatten(part: Node, turned: bool) -> None:
            inner = part.inner if isinstance(part, Transposed) else part
            is_link = isinstance(inner, Times) and inner.is_plain
            if not (is_link and (part is node or self._uses[part] == self._uses[inner] == 1)):
                factors.append(_transposed(part) if turned else part)
                return
            turned ^= inner is not part
            first, (before, after) = len(factors), inner.children[:: -1 if turned else 1]
            flatten(before, turned)
            cut = len(factors) - 1
            flatten(after, turned)
            written[first, len(factors) - 1] = cut

        flatten(node, turned=False)
        if len(factors) < 3 or not _meet_in_any_order([it.outline for it in factors]):
            return node
        cuts = cheapest_cuts([*map(self._operand, factors)], written)
        options = ProductOptions(
            dtype=None if node.outline.integer or cuts is written else "float64"
        )

        def build(first: int, last: int) -> Node:
            if first == last:
                return factors[first]
            return Times(
                build(first, cuts[first, last]), build(cuts[first, last] + 1, last), options
            )

        result = build(0, len(factors) - 1)
        assert isinstance(result, Times)
        return (
            result
            if (result.outline.rows, result.outline.cols) == (node.outline.rows, node.outline.cols)
            else node
        )


def _transposed(node: Node) -> Node:
    return node.inner if isinstance(node, Transposed) else Transposed(node)


def _meet_in_any_order(factors: list[TiledMatrix]) -> bool:
    """A list with no base takes one from its neighbour, and so may depend on the order."""
    axes = [axis for it in factors for axis in (it.rows, it.cols) if axis.kind != "name"]
    inner = [(a.cols, b.rows) for a, b in itertools.pairwise(factors)]
    settled = all(
        None not in (a.base, b.base)
        or {a.kind, b.kind} <= {"key", "name"}
        or "name" in (a.kind, b.kind)
        for a, b in inner
    )
    return settled or all(axis.first == 1 for axis in axes)
