"""Row keys of two matrices that are written differently, and are equal or may be.

They are found among the keys that the statistics hold, which beyond 32,768 are a sample.
"""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapmath.data.keys import factorize
from mapmath.data.matrix import TiledMatrix
from mapmath.data.spellings import Spell, common_spelling, near_miss
from mapmath.data.stats import AxisStats
from mapmath.data.tile import Tile
from mapmath.errors import InputError, option, quoted

_HAS_OFFSET = re.compile(r"\d{4}-\d\d-\d\d[ T][\d:.]+ ?[+-](?!00:?(00)?$)[\d:]+").fullmatch
_HAS_NO_ZONE = re.compile(r"\d{4}-\d\d-\d\d([ T][\d:.]+)?").fullmatch


class NearMissError(InputError):
    """Two keys could be one."""


def check_inner_keys(left: TiledMatrix, right: TiledMatrix) -> None:
    """Two lists drop the keys that they do not share, so ask about those that nearly meet."""
    apart = option("--align names")
    are_lists = not (left.cols.labels or right.rows.labels)
    if (sides := _written_keys(left.T, right)) and not (left.cols.labels and right.rows.labels):
        _check_kinds(left.stats.cols, right.stats.rows)
    if are_lists and sides:
        spell = common_spelling(*sides)
        pair = near_miss(*(spell(it).to_pylist() for it in sides))
        _ask(pair, f", or pass {apart} to match only keys that are equal")
    _check_zones(left.T, right, f"; or pass {apart} if it is in UTC, as Parquet's zoned times are")


def check_row_keys(a: TiledMatrix, b: TiledMatrix) -> None:
    """For keys that come back in a result, and so are compared as they are written."""
    _check_zones(a, b, "")
    if sides := _written_keys(a, b):
        ours, theirs = (it.to_pylist() for it in sides)
        respelt = _in_spelling_of(*sides)(sides[1]).to_pylist()
        equal = (it for it in zip(respelt, theirs, strict=True) if it[0] != it[1])
        _ask(next(equal, None) or near_miss(ours, theirs), "")


def respell_inner_keys(left: TiledMatrix, right: TiledMatrix) -> tuple[TiledMatrix, TiledMatrix]:
    """Operands with their inner keys in one spelling. Those never show in a result."""
    if sides := _written_keys(left.T, right):
        spell = common_spelling(*sides)
        if any(not spell(it).equals(it) for it in sides):
            return _respelt(left.T, spell).T, _respelt(right, spell)
    return left, right


def respell_rows_as(a: TiledMatrix, b: TiledMatrix) -> TiledMatrix:
    """`b`, with its row keys written as the equal ones of `a` are, if those are all known."""
    is_possible = a.stats.rows.is_text and b.stats.rows.is_text and a.stats.rows.has_every_key
    if is_possible and (sides := _written_keys(a, b)):
        spell = _in_spelling_of(*sides)
        if not spell(sides[1]).equals(sides[1]):
            return _respelt(b, spell).measured()
    return b


def some_row_names(matrix: TiledMatrix) -> list[str]:
    if matrix.rows.kind == "position":
        return [name for it in matrix.rows.labels for name in it.first_names()]
    return [*matrix.stats.rows.keys] if matrix.stats.rows.is_text else []


def _written_keys(a: TiledMatrix, b: TiledMatrix) -> list[pa.Array]:
    """Each side's keys as strings; nothing if they cannot differ in their spelling."""
    ours, theirs = a.stats.rows, b.stats.rows
    has_text = (ours.is_text or theirs.is_text) and "position" not in (a.rows.kind, b.rows.kind)
    if not has_text or np.array_equal(ours.keys, theirs.keys):
        return []
    return [pa.array(it.keys).cast(pa.string()) for it in (ours, theirs)]


def _in_spelling_of(ours: pa.Array, theirs: pa.Array) -> Spell:
    common = common_spelling(ours, theirs)
    known = common(ours)

    def spell(keys: pa.Array) -> pa.Array:
        equal = ours.take(pc.index_in(common(keys), known))
        return pc.if_else(pc.is_in(keys, ours), keys, pc.coalesce(equal, keys))

    return spell


def _respelt(matrix: TiledMatrix, spell: Spell) -> TiledMatrix:
    def respell(tile: Tile) -> Tile:
        rows, at = factorize(spell(pa.array(tile.rows, pa.string())))
        i, j, values = tile.codes()
        return Tile.from_codes(rows, tile.cols, at[i], j, values)

    return replace(matrix, tiles=matrix.tiles.map(respell), whole_rows=False, known=None)


def _check_kinds(ours: AxisStats, theirs: AxisStats) -> None:
    """Integers never meet words, so the integers may be positions that have lost their names."""
    for text, numbers in (ours, theirs), (theirs, ours):
        are_words = text.is_text and all(re.search(r"[^\W\d]", it) for it in text.keys)
        if are_words and isinstance(numbers.low, int):
            raise InputError(
                f"One operand's inner keys are numbers like {numbers.low}, and the other's are "
                f"names like {quoted(text.low, 40)}, so none can meet. Check the transposes, and "
                "give both the same keys."
            )


def _ask(pair: tuple[str, str] | None, or_else: str) -> None:
    if pair:
        ours, theirs = (quoted(it, 40) for it in pair)
        raise NearMissError(
            f"{ours} on one side and {theirs} on the other could be one key or two. Write them "
            f"alike{or_else}."
        )


def _check_zones(a: TiledMatrix, b: TiledMatrix, or_else: str) -> None:
    """Times with no zone could be in UTC, or in the zone that the other side's times have."""
    if any(it.rows.kind == "position" and not it.rows.labels for it in (a, b)):
        return
    ours, theirs = map(some_row_names, (a, b))
    for own, other in (ours, theirs), (theirs, ours):
        zoned, bare = next(filter(_HAS_OFFSET, own), ""), next(filter(_HAS_NO_ZONE, other), "")
        if zoned and bare and not any(map(_HAS_OFFSET, other)):
            raise NearMissError(
                f"The key {quoted(bare, 40)} could be in UTC, or in the zone of the other side's "
                f"{quoted(zoned, 40)}. Write them alike{or_else}."
            )
