"""Operands that both label the inner axis meet by name, whatever their order.

A header, a column of row names or ids, and a list's keys are all labels. This module decides which
labels are meant, and asks where that is in doubt. `name_join.py` compares them.
"""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING, NamedTuple

from mapmath.data.matrix import Axis, Labels, Rank, TiledMatrix
from mapmath.errors import InputError, option, quoted
from mapmath.matmul.name_join import Joined, Overlap, join, named_rows, renumbered
from mapmath.spark.job import Job

if TYPE_CHECKING:
    from pyspark import RDD

_BY_POSITION = f"{option('--align positions')} to match them in their order"


class _Pair(NamedTuple):
    """Labels of LEFT's columns and of RIGHT's rows. None stands for a list's own keys."""

    ours: Labels | None
    theirs: Labels | None

    @property
    def titles(self) -> tuple[str, str]:
        ours, theirs = self
        return ours.title if ours else "LEFT's keys", theirs.title if theirs else "RIGHT's keys"

    @property
    def rank(self) -> Rank:
        return max(it.rank for it in self if it)

    @property
    def is_one_column(self) -> bool:
        """Whether both are columns, and have the same name."""
        ours, theirs = self
        return bool(ours and theirs and ours.column and ours.column == theirs.column)


def _pairs(left: Axis, right: Axis) -> list[_Pair]:
    """The labels by which two axes could meet, likeliest first."""
    sides: list[list[Labels | None]] = []
    for own, other in (left, right), (right, left):
        # A bare index says no more than a position does, unless the other side has real keys.
        usable = [it for it in own.labels if other.kind != "index" or it.rank == Rank.ID]
        sides.append([None] if own.kind != "position" else [*usable])
    pairs = [_Pair(*pair) for pair in itertools.product(*sides) if any(pair)]
    if any(ours and theirs and ours.title == theirs.title for ours, theirs in pairs):
        return []  # they are the very same names
    return sorted(pairs, key=lambda pair: (not pair.is_one_column, pair.rank))


def may_meet_by_name(left: Axis, right: Axis) -> bool:
    return bool(_pairs(left, right))


def meet_by_name(
    job: Job, left: TiledMatrix, right: TiledMatrix, how: str | None
) -> tuple[TiledMatrix, TiledMatrix, str | None]:
    """The operands, renumbered where their labels call for it, and a note on how they meet."""
    pairs = [] if how == "positions" else _pairs(left.cols, right.rows)
    agreed = False  # some labels repeat, and are in the same order
    for pair in pairs:
        if agreed and not pair.is_one_column:
            break
        _require_names(pair)
        joined, overlap = _compare(job, left, right, pair)
        if all(pair) and overlap.same_order:
            if not any(overlap.repeated):
                return left, right, None
            agreed = True
        elif _are_related(pair, overlap):
            _check(pair, overlap, how)
            note = "Matched by name: {} and {}.".format(*pair.titles)
            return *_renumber_one(job, left, right, pair, joined, overlap), note
    if agreed or not (pairs or how == "names"):
        return left, right, None
    if how == "names":
        raise InputError("LEFT's columns and RIGHT's rows have no name in common.")
    return left, right, "Matched by position: the inner axes have no name in common."


def _require_names(pair: _Pair) -> None:
    for side, labels in zip(("LEFT", "RIGHT"), pair, strict=True):
        if labels and labels.load is None:
            raise InputError(
                f"{side} is a result that goes by position along {labels.title}, and does not "
                f"hold those names. Compute it from cells with keys, or pass {_BY_POSITION}."
            )


def _compare(
    job: Job, left: TiledMatrix, right: TiledMatrix, pair: _Pair
) -> tuple[RDD[Joined], Overlap]:
    sides = named_rows(job, left.T, pair.ours), named_rows(job, right, pair.theirs)
    count = min(left.cols.size, left.stats.entries) + min(right.rows.size, right.stats.entries)
    joined = job.persist(join(job, *sides, count))
    return joined, joined.map(lambda it: it.overlap).fold(Overlap(), Overlap.__add__)


def _are_related(pair: _Pair, overlap: Overlap) -> bool:
    """Whether the labels are meant to meet, and do not merely share some value by chance."""
    if pair.is_one_column:
        return bool(overlap.common) or pair.rank == Rank.ID
    if pair.rank == Rank.SPARE:
        lacking = (only for only, other in zip(overlap.only, pair[::-1], strict=True) if other)
        return not any(overlap.repeated) and not any(lacking)
    return bool(overlap.common) and not (all(pair) and all(overlap.repeated))


def _check(pair: _Pair, overlap: Overlap, how: str | None) -> None:
    titles = pair.titles
    if not overlap.common:
        raise InputError(
            f"There is no name in common to {titles[0]}, such as {quoted(overlap.only[0][0])}, and "
            f"{titles[1]}, such as {quoted(overlap.only[1][0])}. Write them alike, or pass "
            f"{_BY_POSITION}."
        )
    for side, repeated in enumerate(overlap.repeated):
        if repeated:
            raise InputError(
                f"There is {quoted(repeated[0])} twice in {titles[side]}, whose names are not "
                f"those of {titles[1 - side]} in the same order. Make them distinct, or pass "
                f"{_BY_POSITION}."
            )
    for side, only in enumerate(overlap.only):
        # A list need not have a cell for each of a table's names.
        if only and pair[1 - side] and how != "names":
            raise InputError(
                f"The names in {titles[0]} and in {titles[1]} overlap only in part: "
                f"{quoted(only[0])} is not in {titles[1 - side]}. Pass {option('--align names')} "
                f"to match the {overlap.common:,} that they share, or {_BY_POSITION}."
            )


def _renumber_one(
    job: Job,
    left: TiledMatrix,
    right: TiledMatrix,
    pair: _Pair,
    joined: RDD[Joined],
    overlap: Overlap,
) -> tuple[TiledMatrix, TiledMatrix]:
    """Give RIGHT's rows LEFT's inner keys; or, if RIGHT is a list, the other way round."""
    if pair.theirs:
        keys, complete = joined.map(lambda it: it.keys[::-1]), not overlap.only[0]
        return left, renumbered(job, right, keys, left.cols, complete)
    keys, complete = joined.map(lambda it: it.keys), not overlap.only[1]
    return renumbered(job, left.T, keys, right.rows, complete).T, right


def keys_meet(job: Job, left: TiledMatrix, right: TiledMatrix) -> bool:
    """Whether aligned operands have any inner key in common."""
    sides = named_rows(job, left.T, None), named_rows(job, right, None)
    count = left.stats.cols.distinct + right.stats.rows.distinct
    return join(job, *sides, count, fold=False).map(lambda it: it.overlap.common).sum() > 0


def check_diagonal(job: Job, left: TiledMatrix, right: TiledMatrix) -> None:
    """Ask, if equal keys of the result's rows and columns need not be the same thing."""
    axes = left.rows, right.cols
    keyed = [axis for axis in axes if axis.kind in ("key", "name")]
    mixed = len(keyed) == 1 and "position" in (left.rows.kind, right.cols.kind)
    in_doubt = mixed and (keyed[0].base is None or left.rows.first != right.cols.first)
    for pair in [] if in_doubt else _pairs(*axes)[:1]:
        if all(it and it.load for it in pair):
            overlap = _compare(job, left.T, right.T, pair)[1]
            in_doubt = overlap.common > 0 and not overlap.same_order
    if in_doubt:
        raise InputError(
            f"{option('--no-diagonal', 'no_diagonal')} would compare positions, and LEFT's rows "
            "are not RIGHT's columns in the same order. Give both operands their keys, with "
            f"{option('--left-columns and --right-columns', 'columns=')}, or pass {_BY_POSITION}."
        )
