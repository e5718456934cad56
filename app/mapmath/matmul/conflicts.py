"""Questions for operands whose names speak against the way in which they would meet."""

from __future__ import annotations

import itertools
import re

from mapmath.data.axis import Axis, Labels, Rank
from mapmath.data.matrix import TiledMatrix
from mapmath.data.ordered import labelled_by_keys
from mapmath.errors import InputError, option, quoted
from mapmath.matmul.name_patterns import (
    are_alike_in_order,
    are_distinctive,
    are_shuffled_positions,
    numbers_in,
)
from mapmath.matmul.near_misses import check_inner_keys, some_row_names

BY_POSITION = f"{option('--align positions')} to match them in their order"
BY_KEY = f"{option('--left-key or --right-key', 'key=')} to say which column names the rows"


def check_columns(left: TiledMatrix, right: TiledMatrix) -> None:
    """Ask if a key would be multiplied as a value, or would meet a key of another kind."""
    for other, table in (left.T, right), (right, left.T):
        table = labelled_by_keys(table)
        if table.rows.kind == "position" and (column := _key_among_values(other, table)):
            raise InputError(
                f"The inner key could be {column}, or that could hold values. Pass {BY_KEY}, or "
                f"{BY_POSITION}."
            )
    check_inner_keys(left, right)
    ours, theirs = ([*map(_what_keys_name, (it.rows, it.cols))] for it in (left, right))
    is_guessed = left.cols.by_order or right.rows.by_order
    shared = [it for it, other in zip(ours, theirs, strict=True) if it == other]
    if is_guessed and all(ours + theirs) and ours[1] != theirs[0] and len(shared) == 1:
        raise InputError(
            f"LEFT's {quoted(ours[1])} would meet RIGHT's {quoted(theirs[0])}, though both have "
            f"{quoted(shared[0])}. Transpose one, or give the order of the keys with "
            f"{option('--left-columns and --right-columns', 'columns=')}."
        )


def check_left_out(left: TiledMatrix, right: TiledMatrix) -> None:
    """Ask about a column that was taken for an identifier, if the other operand has its name."""
    for side, own, other in ("left", left.cols, right), ("right", right.rows, left.T):
        for name in own.left_out:
            if not other.rows.header and name in some_row_names(other):
                raise InputError(
                    f"{side.upper()}'s column {quoted(name, 40)} could be an identifier, or meet "
                    f"the other operand's row of that name. Pass {option(f'--{side}-features')} to "
                    "name the columns that take part."
                )


def _what_keys_name(axis: Axis) -> str:
    """`part`, for a column called part, partId or Part No."""
    return re.sub(r"(?<=...)[ _]?(id|no|key|code)\W*$", "", (axis.column or "").casefold())


def _key_among_values(other: TiledMatrix, table: TiledMatrix) -> str | None:
    """A column of the table's values that could be the key to the other operand's rows."""
    header, inner, lead = table.cols.header, other.rows, table.rows.lead
    if lead and inner.header and _holds_header(lead, inner.header):
        return lead.title
    if lead and lead.rank == Rank.ID and _is_among_keys(lead, other):
        return lead.title
    if not (header and header.header):
        return None
    keys = [it.column for it in inner.labels if it.rank < Rank.SPARE and it.table != header.table]
    names = {str(name).casefold() for name in header.header}
    for key in filter(None, [inner.column, *(keys if len(names) > 1 else ())]):
        if key.casefold() in names:
            return f"column {quoted(key)} of {header.table or header.title}"
    if lead is None or lead.rank == Rank.VALUES:
        return None
    if table.rows.size > 4 and are_shuffled_positions(lead.first_names(), table.rows.size):
        is_same_table = inner.lead and inner.lead.first_names() == lead.first_names()
        return None if is_same_table else lead.title
    is_a_copy = other.cols.header and other.cols.header.header == header.header
    for theirs in filter(None, [inner.lead, *inner.labels]):
        if theirs.head and theirs.table != lead.table and theirs.rank != Rank.VALUES:
            own, others = lead.first_names(), theirs.first_names()
            if not (is_a_copy and own == others) and _hold_same_keys(lead, theirs, inner.size):
                return lead.title
    return None


def _is_among_keys(lead: Labels, other: TiledMatrix) -> bool:
    """Whether a column's first values all differ, and are inner keys of the other operand."""
    own = lead.first_names()
    if other.rows.kind == "position":
        keys = {name for it in other.rows.labels if it.header for name in it.first_names()}
    else:
        keys = {*map(str, other.stats.rows.keys)}
    return len(set(own)) == len(own) > 1 and keys.issuperset(own)


def _holds_header(lead: Labels, header: Labels) -> bool:
    """Whether a column has the numbers of the other operand's header, as wavelengths or rates."""
    theirs = {*map(_as_number, header.first_names())}
    if None in theirs or len(theirs) < 2:
        return False
    own = [*map(_as_number, lead.first_names())]
    if theirs <= {*range(len(theirs) + 1)}:  # small integers agree by chance
        return len(own) > 4 and len(own) == len(theirs) and set(own) == theirs
    return 2 * len(theirs.intersection(own)) > len(own)


def _as_number(name: str) -> float | None:
    """Without its unit, and whatever its decimal mark."""
    found = re.fullmatch(r"[^\w-]?(-?[0-9]{1,18}([.,][0-9]+)?) ?\W?", name)
    return float(found[1].replace(",", ".")) if found else None


def _hold_same_keys(lead: Labels, theirs: Labels, size: int) -> bool:
    """Whether a column of whole numbers pairs off with other labels, in any order."""
    own, others = lead.first_names(), theirs.first_names()
    is_distinct = len(set(own)) == len(own) > 2
    if lead.column == theirs.column:
        is_key = is_distinct and (set(own) == set(others) or len(own) < size)  # stores in both
        is_period = len(own) > 7 and own != others and sorted(own) == sorted(others)  # in a panel
        return is_key or is_period
    numbers = [*map(str, numbers_in(others))]
    if not (is_distinct and set(own) == set(numbers)):
        return False
    if own == numbers and int(own[0]) < 2 and int(own[-1]) <= len(own):
        # 1, 2, 3 is no sign against x1, x2, x3; but `tier` is against tier_1, tier_2, tier_3.
        is_stem = others[0].casefold().startswith(str(lead.column))
        return bool(theirs.header) and (is_stem or own == others)
    return bool(theirs.header) or len(own) > 4  # fewer values agree by chance


def check_positions(left: TiledMatrix, right: TiledMatrix) -> None:
    """For operands that are about to meet by position: ask if labels leave the order in doubt."""
    sides = _witnesses(left.cols), _witnesses(right.rows)
    pairs = [*itertools.product(*sides)]
    if any(_agree(ours.first_names(), theirs.first_names()) for ours, theirs in pairs):
        return
    for labels in itertools.chain(*sides):
        if are_shuffled_positions(labels.first_names(), left.cols.size):
            raise InputError(
                f"The names in {labels.title} could number the positions of the other operand, and "
                f"are not in order. Put the table in their order, or pass {BY_POSITION}."
            )
    for pair in pairs:
        if all(are_distinctive(it.first_names()) for it in pair):
            ours, theirs = (f"{it.title}, such as {quoted(it.first_names()[0], 40)}" for it in pair)
            raise InputError(
                f"There is no name in common to {ours}, and {theirs}. Write them alike, or pass "
                f"{BY_POSITION}."
            )
    for own, table, others in (sides[0], left.T, sides[1]), (sides[1], right, sides[0]):
        _check_square(labelled_by_keys(table), own, others)


def _agree(ours: list[str], theirs: list[str]) -> bool:
    """In order, and in more than numbers that count or words that repeat."""
    tell = all(are_distinctive(it) or are_shuffled_positions(it, len(it)) for it in (ours, theirs))
    return tell and are_alike_in_order(ours, theirs)


def _check_square(table: TiledMatrix, own: list[Labels], others: list[Labels]) -> None:
    """The rows of a square table may be those that its header names. If they have their `own`
    names, a transpose may be missing."""
    header = table.cols.header
    for labels in others if header and table.cols.size == table.rows.size else ():
        assert header is not None
        ours, theirs = ([*map(str.casefold, it.first_names())] for it in (header, labels))
        if set(ours) == set(theirs) and own:
            raise InputError(
                f"The names in {labels.title} are those of {header.title}, and not those in "
                f"{own[0].title}. Transpose that table, or pass {BY_POSITION}."
            )
        if set(ours) == set(theirs) and ours != theirs:
            raise InputError(
                f"The names in {labels.title} are those of {header.title}, in another order. Give "
                f"the square table a column of names, or pass {BY_POSITION}."
            )


def check_ids_shown(rows: Axis, cols: Axis, format: str) -> None:
    """Ask if a result would show positions in the place of integer ids, where its other axis has
    keys or ids too. `format` is a written one; or "pandas", whose labels always pass for ids."""
    sides = [("right", cols, rows), ("left", rows, cols)]
    for side, axis, other in sides[:1] if format == "rows" else sides:
        has_ids = other.has_ids_for_header and format not in ("rows", "mtx", "npy")
        has_keys = other.has_keys or format == "pandas"
        for labels in axis.labels if axis.kind == "position" and (has_keys or has_ids) else ():
            is_shown = labels.header and (format == "pandas" or not labels.table)
            if not is_shown and _are_other_ids(labels, axis.first):
                raise InputError(
                    f"The result would have positions, which could pass for the ids in "
                    f"{labels.title}. Name the table's column of keys with "
                    f"{option(f'--{side}-key', 'key=')}; a pandas index may first need reset_index."
                )


def _are_other_ids(labels: Labels, first: int) -> bool:
    """Whether they are integers that do not number the positions."""
    if not labels.head:  # a stored result has lost them
        return labels.rank == Rank.INDEX
    names = labels.first_names() if labels.rank in (Rank.ID, Rank.INDEX) else []
    places = [*map(str, range(first, first + len(names)))]
    return all(map(str.isdigit, names)) and len(set(names)) == len(names) and names != places


def _witnesses(axis: Axis) -> list[Labels]:
    """The labels that could tell of an order other than the axis's own."""
    at_hand = [it for it in axis.labels if it.head] if axis.kind == "position" else []
    return [it for it in at_hand if it.rank < Rank.SPARE and (it.rank != Rank.COUNTER or it.header)]
