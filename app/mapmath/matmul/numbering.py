"""Which column of LEFT meets which row of RIGHT, and how the result is numbered."""

from __future__ import annotations

from dataclasses import replace

from mapmath.blocks.matrix import Axis, Tiled
from mapmath.runtime.errors import InputError


def align(left: Tiled, right: Tiled) -> tuple[Tiled, Tiled]:
    """The operands with inner keys that match, and RIGHT's columns in LEFT's numbering."""
    _check_sizes(left, right)
    kinds = left.cols.kind, right.rows.kind
    if kinds.count("position") == 1:
        if kinds[0] == "position":
            right = _against_positions(right, right.rows, left.cols.size, "RIGHT")
        else:
            left = _against_positions(left, left.cols, right.rows.size, "LEFT")
    elif "name" in kinds:
        return _by_name(left, right)
    elif "key" in kinds or not (left.cols.proved and right.rows.proved):
        # Index to index. What one list proves of its base holds for the other.
        if proved := next((axis for axis in (left.cols, right.rows) if axis.proved), None):
            left, right = _rebased(left, proved.base), _rebased(right, proved.base)
        _check_reach(left, right, 0)
        return left, right.shifted(
            0, _column_shift(left, right) if right.cols.kind == "position" else 0
        )
    shift = left.cols.base - right.rows.base
    _check_reach(left, right, shift)
    return left, right.shifted(shift, _column_shift(left, right))


def _shapes(left: Tiled, right: Tiled) -> str:
    return "LEFT is {} × {} and RIGHT is {} × {}".format(*left.shape, *right.shape)


def _check_sizes(left: Tiled, right: Tiled) -> None:
    inner = left.cols, right.rows
    # Keys that happen to be 1, 2, 3 say nothing of a size, unless they must be positions.
    by_key = all(axis.kind != "position" for axis in inner)
    firm = all(
        axis.firm and not (by_key and (axis.kind, axis.firm) == ("key", "listed")) for axis in inner
    )
    if firm and left.cols.size != right.rows.size:
        hint = "Swap them, or pass --transpose-left or --transpose-right"
        if "listed" in (left.cols.firm, right.rows.firm):
            hint += "; or, if a list leaves out its last zeros, --left-shape or --right-shape"
        raise InputError(
            f"{_shapes(left, right)}: the inner sizes {left.cols.size} and {right.rows.size} "
            f"differ. {hint}."
        )


def _check_reach(left: Tiled, right: Tiled, shift: int) -> None:
    """One side's inner indices must lie within the size that the other states."""
    for stated, other, offset in ((left.cols, right.rows, shift), (right.rows, left.cols, -shift)):
        if stated.firm == "stated" and other.base + offset + other.size > stated.base + stated.size:
            raise InputError(
                f"{_shapes(left, right)}: an inner index is past the inner size {stated.size}. "
                "Check the shapes, the transposes and --index-base."
            )


def _rebased(matrix: Tiled, base: int) -> Tiled:
    rows, cols = matrix.rows.based(base), matrix.cols.based(base)
    return replace(matrix, rows=rows, cols=cols, known=matrix.census)


def _against_positions(listed: Tiled, inner: Axis, size: int, side: str) -> Tiled:
    if inner.kind == "name":
        raise InputError(
            f"{side}'s inner keys are names or negative, and the other operand has only positions. "
            "Give both keys, with --left-columns and --right-columns."
        )
    if inner.proved:
        return listed
    if inner.size and (inner.firm or inner.size < size):
        raise InputError(
            f"{side}'s indices do not show whether they count from 0 or from 1, and the other "
            "operand has only positions. Pass --index-base 0 or --index-base 1."
        )
    return _rebased(listed, 1)


def _column_shift(left: Tiled, right: Tiled) -> int:
    anchor = left.rows if left.rows.kind in ("position", "index") else left.cols
    movable = right.cols.kind in ("position", "index") and right.cols.proved
    return anchor.base - right.cols.base if movable and anchor.proved else 0


def _by_name(left: Tiled, right: Tiled) -> tuple[Tiled, Tiled]:
    """The key 7 in a column of numbers is the key "7" in a column of text."""
    if right.rows.text and not left.cols.text:
        tiles = left.tiles.map(lambda tile: tile.with_text_keys(rows=False, cols=True))
        left = replace(left, tiles=tiles, known=None)
    if left.cols.text and not right.rows.text:
        tiles = right.tiles.map(lambda tile: tile.with_text_keys(rows=True, cols=False))
        right = replace(right, tiles=tiles, known=None)
    return left, right
