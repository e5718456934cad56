"""Expressions on matrices as a tree, which both front ends build and then evaluate in a job.

A node's `outline` is a matrix with its axes and type but no entries. Shapes are checked on it.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

from mapmath.data.matrix import TiledMatrix
from mapmath.data.ordered import keyed_by_header
from mapmath.matmul.algebra import Operation
from mapmath.matmul.align import align, inner_as_positions
from mapmath.matmul.conform import conform, united
from mapmath.matmul.labels import may_meet_by_name
from mapmath.matmul.product import ProductOptions

OPERANDS = "The matrices"


class Leaf:
    children: tuple[Node, ...] = ()

    def __init__(self, matrix: TiledMatrix) -> None:
        self.matrix, self.outline = matrix, matrix.outline
        self.zeros_count = not matrix.full  # as cells of a mask


class Transposed:
    def __init__(self, inner: Node) -> None:
        self.inner, self.children = inner, (inner,)
        self.outline: TiledMatrix = inner.outline.T.outline


class Times:
    def __init__(
        self,
        left: Node,
        right: Node,
        options: ProductOptions,
        exclude: Node | None = None,
        only: Node | None = None,
    ) -> None:
        if left.outline.rows.kind in ("key", "name"):
            right = _with_numbered_header(right)
        elif right.outline.cols.kind in ("key", "name"):
            left = _with_numbered_header(left, along_rows=True)
        self.left, self.right, self.options = left, right, options
        self.exclude, self.only = exclude, only
        self.children: tuple[Node, ...] = (*filter(None, (left, right, exclude, only)),)
        a, b = (it.outline for it in inner_as_positions(left.outline, right.outline))
        if options.align == "positions" or not may_meet_by_name(a.cols, b.rows):
            a, b = align(a, b)  # labels are compared only when the product runs
        whole = a.integer and b.integer and not options.normalize
        integer = options.dtype == "int64" if options.dtype else whole
        full = a.full and b.full and not (options.pruning or exclude or only)
        self.outline: TiledMatrix = replace(a, cols=b.cols, integer=integer, full=full)

    @property
    def is_plain(self) -> bool:
        """Whether it may be regrouped with the products around it."""
        return self.options == ProductOptions() and len(self.children) == 2


class Cellwise:
    """Where the two list different keys, building this takes a job to count them."""

    def __init__(self, operation: Operation, left: Node, right: Node) -> None:
        self.operation, self.left, self.right = operation, left, right
        self.children: tuple[Node, ...] = left, right
        a, b = conform(None, left.outline, right.outline, OPERANDS)
        result = replace(a, rows=united(a.rows, b.rows), cols=united(a.cols, b.cols))
        covers = [it.full and it.counted_shape == result.counted_shape for it in (a, b)]
        full = all(covers) if operation is operator.mul else any(covers)
        self.outline: TiledMatrix = replace(result, integer=a.integer and b.integer, full=full)


class Mapped:
    """A change that needs no shuffle."""

    def __init__(
        self, inner: Node, change: Callable[[TiledMatrix], TiledMatrix], spelt: str = "{}"
    ) -> None:
        self.spelt = spelt  # for `explain`, with {} for the inner node
        self.inner, self.change, self.children = inner, change, (inner,)
        self.outline: TiledMatrix = change(inner.outline).outline


Node: TypeAlias = Leaf | Transposed | Times | Cellwise | Mapped


def _with_numbered_header(node: Node, along_rows: bool = False) -> Node:
    """Beside keys, positions would pass for the integers in a file's header. So those are keys."""
    axis = node.outline.rows if along_rows else node.outline.cols
    labels = next((it for it in axis.labels if it.header and it.table), None)
    if not (axis.kind == "position" and labels and labels.header):
        return node
    if isinstance(labels.header[0], str) or labels.header == axis.keys().tolist():
        return node
    if along_rows:
        return Mapped(node, lambda it: keyed_by_header(it.T, labels).T)
    return Mapped(node, lambda it: keyed_by_header(it, labels))


def zeros_count(node: Node) -> bool:
    """Whether a zero in the node's tiles is one that the user listed, like a rating of 0."""
    while isinstance(node, Transposed | Mapped):
        node = node.inner
    return isinstance(node, Leaf) and node.zeros_count


def with_square_axes(node: Node) -> Node:
    """The matrix with the keys of both its axes on each, as a graph's edge list needs."""
    rows, cols = node.outline.rows, node.outline.cols
    if "position" in (rows.kind, cols.kind) or (rows.names is cols.names and rows == cols):
        return node
    if rows.extent == "stated" or rows.text != cols.text or rows.order or cols.order:
        return node
    axis = united(rows, cols)
    full = node.outline.full and node.outline.counted_shape == (axis.counted, axis.counted)
    return Mapped(node, lambda it: replace(it, rows=axis, cols=axis, full=full))
