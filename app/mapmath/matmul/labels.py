"""Operands that both label the inner axis meet by name, whatever their order.

A header, a column of row names or ids, and a list's keys are all labels. This module decides which
labels are meant, and asks where that is in doubt. `name_join.py` compares them.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from mapmath.data.axis import Axis, Labels, Rank
from mapmath.data.matrix import TiledMatrix
from mapmath.errors import InputError, option, quoted
from mapmath.matmul.conflicts import (
    BY_KEY,
    BY_POSITION,
    check_columns,
    check_left_out,
    check_positions,
)
from mapmath.matmul.name_join import Joined, Overlap, join, named_rows, renumbered
from mapmath.matmul.near_misses import check_row_keys
from mapmath.spark.job import Job

if TYPE_CHECKING:
    from pyspark import RDD

_WITHOUT_KEYS = (
    f"{option('--left-ignore or --right-ignore', 'ignore=')}, not a key, and {BY_POSITION}"
)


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


@dataclass(frozen=True)
class _Match:
    """A pair of labels, and how their names compare."""

    pair: _Pair
    joined: RDD[Joined]
    overlap: Overlap
    one_column: bool  # both are columns, and have the same name

    @property
    def tier(self) -> int:
        """Columns of one name come first, and what may merely number the rows comes last."""
        if self.pair.rank in (Rank.INDEX, Rank.COUNTER) or (
            all(self.pair) and self.overlap.counting
        ):
            return 2
        return 0 if self.one_column else 1

    @property
    def unmatched(self) -> list[int]:
        """The sides with a name that the other lacks. A list need not have all of a table's."""
        return [side for side in (0, 1) if self.overlap.only[side] and self.pair[1 - side]]

    @property
    def is_distinct(self) -> bool:
        return bool(self.overlap.common) and not any(self.overlap.repeated)

    @property
    def is_clean(self) -> bool:
        return self.is_distinct and not self.unmatched

    @property
    def is_doubtful(self) -> bool:
        """Whether the labels seem meant to meet, though they do not pair off."""
        if self.is_clean or (all(self.pair) and self.overlap.same_order):
            return False
        if self.overlap.counting and all(it and it.rank == Rank.COUNTER for it in self.pair):
            return False  # pandas counts from 0, and R from 1
        by_chance = self.pair.rank == Rank.SPARE or (all(self.pair) and all(self.overlap.repeated))
        return self.one_column or (bool(self.overlap.common) and not by_chance)


def _same_names(left: Axis, right: Axis) -> bool:
    """Whether both axes have their names from one place and in one order, as in A·Aᵀ."""
    pairs = itertools.product(left.labels, right.labels)
    return any((ours.title, ours.header) == (theirs.title, theirs.header) for ours, theirs in pairs)


def _pairs(left: Axis, right: Axis) -> list[_Pair]:
    """The labels by which two axes could meet, likeliest first."""
    if _same_names(left, right):
        return []
    sides: list[list[Labels | None]] = []
    for own, other in (left, right), (right, left):
        # A list's indices may be positions, so they meet only what is surely meant as an id.
        ids = (
            it
            for it in own.labels
            if it.rank in (Rank.ID, Rank.INDEX) or it.column == (other.column or "").casefold()
        )
        usable = ids if other.kind == "index" else own.labels
        keys: list[Labels | None] = [it for it in own.labels if it.are_keys] or [None]
        sides.append([*usable] if own.kind == "position" else keys)
    pairs = [_Pair(*pair) for pair in itertools.product(*sides) if any(pair)]
    return sorted(pairs, key=lambda pair: pair.rank)


def may_meet_by_name(left: Axis, right: Axis) -> bool:
    return bool(_pairs(left, right))


def meet_by_name(
    job: Job, left: TiledMatrix, right: TiledMatrix, how: str | None
) -> tuple[TiledMatrix, TiledMatrix, str | None]:
    """The operands, renumbered where their labels call for it, and a note on how they meet."""
    keyed = next((it for it in left.cols.labels + right.rows.labels if it.are_keys), None)
    if how == "positions" and keyed:
        raise InputError(
            f"The rows are keyed by {keyed.title}, and so have no positions. Leave out "
            f"{option('--align')}, or ignore that column in place of naming it as the key."
        )
    pairs = [] if how == "positions" else _pairs(left.cols, right.rows)
    if how != "positions":
        check_left_out(left, right)
    if how is None:
        check_columns(left, right)
    for pair in pairs:
        if pair.rank <= Rank.COUNTER:
            _require_names(pair)
    pairs = [pair for pair in pairs if all(it.are_at_hand for it in pair if it)]
    matches = [_compare(job, left, right, pair) for pair in pairs]
    if match := _choose(matches, how):
        if all(match.pair) and match.overlap.same_order and left.cols.kind == right.rows.kind:
            return left, right, None
        note = "Matched by name: {} and {}.".format(*match.pair.titles)
        if unmatched := [match.overlap.only[side][0] for side in match.unmatched]:
            note += f" Names on one side only are left out, such as {quoted(unmatched[0], 40)}."
        return *_renumber_one(job, left, right, match), note
    both_keyed = "position" not in (left.cols.kind, right.rows.kind)
    agreed = any(it.overlap.same_order for it in matches) or _same_names(left.cols, right.rows)
    if agreed or both_keyed or how == "positions":
        return left, right, None
    if how == "names":
        raise InputError("LEFT's columns and RIGHT's rows have no name in common.")
    if matches and "name" in (left.cols.kind, right.rows.kind):
        raise _question(matches[0])
    check_positions(left, right)
    note = "Matched by position: the inner axes have no name in common."
    return left, right, note if pairs else None


def _choose(matches: list[_Match], how: str | None) -> _Match | None:
    """The labels that are meant, if any are. Where that is in doubt, a question."""
    doubtful: list[_Match] = []
    for tier in range(3):
        if tier == 2 and doubtful:
            break
        own = [it for it in matches if it.tier == tier]
        clean = [it for it in own if it.is_clean]
        if rival := next(
            (it for it in clean if it.overlap.pairing != clean[0].overlap.pairing), None
        ):
            raise InputError(
                "The operands could meet by {} and {}, or by {} and {}. ".format(
                    *clean[0].pair.titles, *rival.pair.titles
                )
                + f"Pass {BY_KEY}."
            )
        if clean:
            return clean[0]
        doubtful += [it for it in own if it.is_doubtful]
        if partial := next((it for it in doubtful if it.is_distinct), None):
            if how == "names":
                return partial
            raise _question(partial)
    if doubtful:
        raise _question(doubtful[0])
    return None


def _require_names(pair: _Pair) -> None:
    for side, labels in zip(("LEFT", "RIGHT"), pair, strict=True):
        if labels and not labels.are_at_hand:
            raise InputError(
                f"{side} is a result that goes by position along {labels.title}, and does not "
                "hold those names. Compute it with "
                f"{option('--left-key or --right-key', 'key=')}, or pass {BY_POSITION}."
            )


def _compare(job: Job, left: TiledMatrix, right: TiledMatrix, pair: _Pair) -> _Match:
    sides = named_rows(job, left.T, pair.ours), named_rows(job, right, pair.theirs)
    count = min(left.cols.size, left.stats.entries) + min(right.rows.size, right.stats.entries)
    joined = job.persist(join(job, *sides, count))
    overlap = joined.map(lambda it: it.overlap).fold(Overlap(), Overlap.__add__)
    ours, theirs = (pair.ours or left.cols).column, (pair.theirs or right.rows).column
    return _Match(
        pair,
        joined,
        overlap,
        one_column=bool(ours) and str(ours).casefold() == str(theirs).casefold(),
    )


def _question(match: _Match) -> InputError:
    titles, overlap = match.pair.titles, match.overlap
    in_order = _WITHOUT_KEYS if any(it and it.are_keys for it in match.pair) else BY_POSITION
    if not overlap.common:
        remedy = f", or pass {in_order}" if all(match.pair) else ""
        return InputError(
            f"There is no name in common to {titles[0]}, such as {quoted(overlap.only[0][0])}, and "
            f"{titles[1]}, such as {quoted(overlap.only[1][0])}. Write them alike{remedy}."
        )
    for side, repeated in enumerate(overlap.repeated):
        if repeated:
            return InputError(
                f"There is {quoted(repeated[0])} twice in {titles[side]}, whose names are not "
                f"those of {titles[1 - side]} in the same order. Sort both alike, or pass "
                f"{BY_KEY}, or {in_order}."
            )
    lone = " and ".join(
        f"{quoted(overlap.only[side][0])} is not in {titles[1 - side]}" for side in match.unmatched
    )
    alike = "If those are one name, write them alike. Else pass" if all(overlap.only) else "Pass"
    return InputError(
        f"The inner names overlap only in part: {lone}. {alike} {option('--align names')} to match "
        f"the {overlap.common:,} that they share, or {in_order}."
    )


def _renumber_one(
    job: Job, left: TiledMatrix, right: TiledMatrix, match: _Match
) -> tuple[TiledMatrix, TiledMatrix]:
    """Give RIGHT's rows LEFT's inner keys; or, if RIGHT is a list, the other way round."""
    if match.pair.theirs:
        keys, complete = match.joined.map(lambda it: it.keys[::-1]), not match.overlap.only[0]
        return left, renumbered(job, right, keys, left.cols, complete)
    keys, complete = match.joined.map(lambda it: it.keys), not match.overlap.only[1]
    return renumbered(job, left.T, keys, right.rows, complete).T, right


def keys_meet(job: Job, left: TiledMatrix, right: TiledMatrix) -> bool:
    """Whether aligned operands have any inner key in common."""
    sides = named_rows(job, left.T, None), named_rows(job, right, None)
    count = left.stats.cols.distinct + right.stats.rows.distinct
    return join(job, *sides, count, fold=False).map(lambda it: it.overlap.common).sum() > 0


def check_diagonal(job: Job, left: TiledMatrix, right: TiledMatrix) -> None:
    """Ask, if equal keys of the result's rows and columns need not be the same thing."""
    check_row_keys(left, right.T)
    axes = left.rows, right.cols
    keyed = [axis for axis in axes if axis.kind in ("key", "name")]
    mixed = len(keyed) == 1 and "position" in (left.rows.kind, right.cols.kind)
    in_doubt = mixed and (keyed[0].base is None or left.rows.first != right.cols.first)
    for pair in [] if in_doubt else _pairs(*axes)[:1]:
        if all(it and it.load for it in pair):
            in_doubt = not _compare(job, left.T, right.T, pair).overlap.same_order
    if in_doubt:
        raise InputError(
            f"{option('--no-diagonal', 'no_diagonal')} would compare positions, and LEFT's rows "
            "are not RIGHT's columns in the same order. Give both operands their keys, with "
            f"{option('--left-key and --right-key', 'key=')} for tables or "
            f"{option('--left-columns and --right-columns', 'columns=')} for lists, or pass "
            f"{BY_POSITION}."
        )
