"""Which column of LEFT meets which row of RIGHT by number, and how the result is numbered.

Keys meet equal keys. Indices are shifted only if both their bases are certain.
"""

from __future__ import annotations

from dataclasses import replace

from mapmath.data.axis import Axis
from mapmath.data.matrix import TiledMatrix
from mapmath.data.ordered import labelled_by_keys
from mapmath.errors import InputError, option
from mapmath.matmul.near_misses import respell_inner_keys

_INDEX_BASE = f"{option('--index-base 0')} or {option('--index-base 1')}"


def align(left: TiledMatrix, right: TiledMatrix) -> tuple[TiledMatrix, TiledMatrix]:
    """The operands with inner keys that match, and RIGHT's columns in LEFT's numbering."""
    by_name = "name" in (left.cols.kind, right.rows.kind)
    left, right = meet_inner(left, right)
    return left, right if by_name else right.shifted(0, _column_shift(left, right))


def meet_inner(
    left: TiledMatrix, right: TiledMatrix, respell: bool = True
) -> tuple[TiledMatrix, TiledMatrix]:
    """The operands with inner keys that match. Keys that are summed over may be respelt."""
    kinds = left.cols.kind, right.rows.kind
    if "name" in kinds:
        return _with_same_key_type(left, right, respell)
    _check_sizes(left, right)
    _check_off_by_one(left, right)
    left, right = (
        left.with_base(_base_against(left, left.cols, right, right.rows, "LEFT")),
        right.with_base(_base_against(right, right.rows, left, left.cols, "RIGHT")),
    )
    shift = 0 if kinds == ("key", "key") else left.cols.first - right.rows.first
    if shift:
        _check_keys_count(left.cols, left.stats.cols.low, "LEFT")
        _check_keys_count(right.rows, right.stats.rows.low, "RIGHT")
    _check_reach(left, right, shift)
    return left, right.shifted(shift, 0)


def inner_as_positions(left: TiledMatrix, right: TiledMatrix) -> tuple[TiledMatrix, TiledMatrix]:
    """Along the inner axis a header's keys become labels again, which may also meet by position."""
    if left.cols.order == right.rows.order:
        return left, right
    return labelled_by_keys(left), labelled_by_keys(right.T).T if right.rows.order else right


def _base_against(
    matrix: TiledMatrix, inner: Axis, other: TiledMatrix, other_inner: Axis, side: str
) -> int | None:
    """The base that the other operand gives to a list that has none."""
    if inner.base is not None or other_inner.base is None:
        return None
    are_lists = "key" not in (inner.kind, other_inner.kind) and other_inner.kind != "position"
    fits_from_1 = inner.size == other_inner.size
    if are_lists and fits_from_1 and matrix.full and other.full:
        return 1
    # Where only one of its axes has indices, as in LIBSVM, the other operand shows no numbering
    # that a list would share.
    has_positions = "position" in (other.rows.kind, other.cols.kind)
    in_doubt = (has_positions and other_inner.kind == "index") or (are_lists and fits_from_1)
    if in_doubt and other_inner.base == 0 and inner.size:
        apart = option(f"--index-base {'1,0' if side == 'LEFT' else '0,1'}", "index_base=1")
        raise InputError(
            f"{side}'s indices have no 0, and the other operand's count from 0. Pass "
            f"{option('--index-base 0')} if {side}'s do too, or {apart} if they count from 1."
        )
    if other_inner.kind == "position":
        if inner.size and (inner.extent == "stated" or inner.size < other_inner.size):
            raise InputError(
                f"{side}'s indices do not show whether they count from 0 or from 1, and the other "
                f"operand has only positions. Pass {_INDEX_BASE}."
            )
        return 1
    return other_inner.base


def _check_off_by_one(left: TiledMatrix, right: TiledMatrix) -> None:
    """Keys from 0 to n − 1 against keys from 1 to n may be the same positions."""
    kinds, sides = {left.cols.kind, right.rows.kind}, (left.stats.cols, right.stats.rows)
    lows, sizes = [it.low for it in sides], {it.distinct for it in sides}
    if left.cols.names is not None and left.cols.names is right.rows.names:
        return  # the nodes of one graph
    if "key" not in kinds or "position" in kinds or set(lows) != {0, 1} or len(sizes) > 1:
        return
    if all(it.has_every_key and len(it.keys) == it.high - it.low + 1 > 1 for it in sides):
        apart = option(f"--index-base {lows[0]},{lows[1]}", "index_base= for each")
        raise InputError(
            f"LEFT's inner keys count from {lows[0]}, and as many of RIGHT's from {lows[1]}. Pass "
            f"{apart} to match them in their order, or {option('--index-base 0')} to match "
            "equal keys."
        )


def _check_keys_count(inner: Axis, lowest: int | None, side: str) -> None:
    """A user called 0 does not show that the items count from 0."""
    if inner.kind == "key" and inner.base == 0 and inner.extent != "stated" and lowest:
        bases = option(f"--index-base {'0,1' if side == 'LEFT' else '1,0'}", "index_base=0")
        raise InputError(
            f"{side} has a key 0, but not among its inner keys, and the other operand counts from "
            f"1. Pass {bases} if they count from 0 too. To match equal keys, give both operands "
            f"{option('--left-columns and --right-columns', 'columns=')}."
        )


def _shapes(left: TiledMatrix, right: TiledMatrix) -> str:
    return "LEFT is {} × {} and RIGHT is {} × {}".format(*left.shape, *right.shape)


def _check_sizes(left: TiledMatrix, right: TiledMatrix) -> None:
    inner = left.cols, right.rows
    # Keys that happen to be 1, 2, 3 say nothing of a size, unless they must be positions.
    by_key = all(axis.kind != "position" for axis in inner)
    known = all(
        axis.extent and not (by_key and (axis.kind, axis.extent) == ("key", "listed"))
        for axis in inner
    )
    if known and left.cols.size != right.rows.size:
        hint = f"Swap them, or {option('pass --transpose-left or --transpose-right', 'use .T')}"
        if "listed" in (left.cols.extent, right.rows.extent):
            shape = option("--left-shape or --right-shape", "shape=")
            hint += f"; or, if a list leaves out its last zeros, {shape}"
        raise InputError(
            f"{_shapes(left, right)}: the inner sizes {left.cols.size} and {right.rows.size} "
            f"differ. {hint}."
        )


def _check_reach(left: TiledMatrix, right: TiledMatrix, shift: int) -> None:
    """One side's inner indices must lie within the size that the other states."""
    for stated, other, offset in ((left.cols, right.rows, shift), (right.rows, left.cols, -shift)):
        end = other.first + offset + other.size
        if stated.extent == "stated" and other.size and end > stated.first + stated.size:
            raise InputError(
                f"{_shapes(left, right)}: an inner index is past the inner size {stated.size}. "
                f"Check the shapes, the transposes and {option('--index-base')}."
            )


def _column_shift(left: TiledMatrix, right: TiledMatrix) -> int:
    if left.rows.order or any(it.are_keys for it in left.rows.labels):
        return 0  # a table with keys has no numbering
    anchor = left.rows if left.rows.kind in ("position", "index") else left.cols
    if right.cols.kind not in ("position", "index") or None in (anchor.base, right.cols.base):
        return 0
    return anchor.first - right.cols.first


def _with_same_key_type(
    left: TiledMatrix, right: TiledMatrix, respell: bool
) -> tuple[TiledMatrix, TiledMatrix]:
    """The key 7 in a column of numbers is the key "7" in a column of text."""
    for side, other in ("LEFT", right.rows), ("RIGHT", left.cols):
        if other.kind == "position":
            unkeyed = option("--left-ignore or --right-ignore", "ignore=")
            raise InputError(
                f"{side}'s inner axis has keys, and the other operand's only positions. Give that "
                f"one a header or a column of keys; or, to go by position, read {side} as dense "
                f"rows, and leave its keys out with {unkeyed}."
            )
    if right.stats.rows.is_text and not left.stats.cols.is_text and left.stats.cols.low is not None:
        tiles = left.tiles.map(lambda tile: tile.with_text_keys(rows=False, cols=True))
        left = replace(left, tiles=tiles, known=None)
    elif left.stats.cols.is_text and not right.stats.rows.is_text:
        tiles = right.tiles.map(lambda tile: tile.with_text_keys(rows=True, cols=False))
        right = replace(right, tiles=tiles, known=None)
    elif respell and left.stats.cols.is_text:
        left, right = respell_inner_keys(left, right)
    return left, right
