"""Which of a table's columns make a matrix's cells, if any do."""

from __future__ import annotations

import re
from dataclasses import dataclass

from mapmath.errors import InputError, listing, quoted
from mapmath.io.matrix.operand import OperandOptions
from mapmath.io.matrix.stored import stored_axes
from mapmath.io.table import names
from mapmath.io.table.base import Table
from mapmath.io.table.columns import Column
from mapmath.io.table.frame import FrameTable
from mapmath.io.values import numbers
from mapmath.io.values.times import are_unix_times

_BARE_LIST = re.compile(r"[-0-9.eE]+([,;| ] ?[-0-9.eE]+){2,}|\([0-9]+, ?\[.*\]\)")


@dataclass(frozen=True)
class CellLayout:
    """Which columns hold what. With `vector` there is no `col`, and `value` is a whole row."""

    row: int
    col: int | None
    value: int | None  # none means 1
    tag: int | None = None
    keyed: bool = False  # any strings or integers, where indices would be whole numbers from 0
    vector: int = 0  # its size
    by_order: bool = False  # the columns were taken as they come

    @property
    def keys(self) -> list[int]:
        return [self.row] if self.col is None else [self.row, self.col]


def cell_layout(table: Table, options: OperandOptions) -> CellLayout | None:
    """Which columns hold the cells, or None for dense rows. If it could be either, a question."""
    summary = table.source.summary if table.source else {}
    if options.columns:
        return _chosen(table, options)
    format = summary.get("format") if summary.get("format") in ("cells", "rows") else options.format
    if format == "rows" or options.chooses_rows:
        return None
    own = [i for i, column in enumerate(table.columns) if column.role != "partition"]
    tag = None if summary else _tag_column([table.columns[i] for i in own], table.named, options)
    if tag is None and (named := _by_names(table, options)):
        return named
    own = [i for i in own if i != tag and table.columns[i].role != "index"]
    apart = [it for it in table.columns if it.role and not it.name.startswith("__index")]
    if len(own) > 2 and table.named and not table.columns[own[0]].name and format == "cells":
        own = own[1:]  # pandas' index
    columns = [table.columns[i] for i in own]
    in_order = _are_in_order(columns, table.named, bool(apart))
    if format == "cells" and not (summary or in_order):
        raise InputError(
            f"The columns of {table} ({listing(table.names)}) are not plainly a row, a column and "
            f"a value, in that order. Name those with {options.columns_remedy}."
        )
    if len(own) in (2, 3) and (tag is not None or format == "cells"):
        keyed = "text" in (columns[0].kind, columns[1].kind)
        return CellLayout(own[0], own[1], own[2] if own[2:] else None, tag, keyed, by_order=True)
    if format == "cells":
        raise InputError(
            f"{table} has {len(own)} columns, and cells have two or three and perhaps a tag. "
            f"Name them with {options.columns_remedy}."
        )
    if _could_be_cells(columns, table.named) or (apart and _has_keys_apart(apart, columns)):
        remedy = f"Pass {options.format_remedy}, or name the cells' columns with"
        if options.side != "mask" and (len(own) > 3 or not in_order):
            remedy = (
                f"Pass {options.option('format rows')} for rows, or name the cells' columns with"
            )
        raise InputError(
            f"The columns of {table} ({listing(table.names)}) could be cells or dense rows. "
            f"{remedy} {options.columns_remedy}."
        )
    return None


def _are_in_order(columns: list[Column], named: bool, set_apart: bool) -> bool:
    """Whether nothing speaks against keys and then a value. A key may have been `set_apart`, as
    a partition or an index."""
    if set_apart and len(columns) < 3:
        return False
    if len(columns) == 2 and columns[1].kind == "float" and not columns[1].whole:
        return False
    if not named or len(columns) > 3:
        return len(columns) != 3 or columns[2].kind != "text"
    if any(names.is_value(column.name) for column in columns[:2]):
        return False
    if len(columns) > 1 and names.come_in_this_order(columns[1].name, columns[0].name):
        return False
    for value in columns[2:]:
        is_key = value.is_identifier or (names.is_key(value.name) and value.name.lower() != "v")
        if is_key or names.is_timestamp(value.name) or columns[0].name == "Unnamed: 0":
            return False
    return True


def _could_be_cells(columns: list[Column], named: bool) -> bool:
    """Whether two columns could be keys, with a value and perhaps a time or a note beside them."""
    if any(column.kind == "vector" for column in columns):
        return False
    if named and all(numbers.is_number(it.name) for it in columns) and columns[0].name != "0":
        return False  # a pivot table
    has_own_id = named and _is_own_id(columns[0])
    rest = columns[1:] if has_own_id else columns
    keys = rest[:2]
    if len(keys) < 2 or not all(it.whole or it.kind in ("text", "other") for it in keys):
        return False
    named_as_keys = named and all(it.is_identifier or names.is_key(it.name) for it in keys)
    if len(rest) > 3 and len({it.name.rstrip("0123456789") for it in rest[:4]}) == 1:
        named_as_keys = False  # V1, V2, V3, V4
    values = [it for it in rest[2:] if it.numeric]
    has_time = any(
        names.is_timestamp(it.name) or are_unix_times(numbers.roughly(it.sample)) for it in values
    )
    return named_as_keys or (has_time and len(values) < 4) or (not has_own_id and len(values) < 2)


def _has_keys_apart(apart: list[Column], columns: list[Column]) -> bool:
    """Whether a list's keys could be in partitions or an index."""
    return len(apart) + len(columns) > 2 and _could_be_cells([*apart, *columns], named=True)


def _is_own_id(column: Column) -> bool:
    """Whether it identifies the table's own rows, and is no key of something else."""
    is_named_so = column.name.lower() == "id" or names.is_index(column.name)
    return is_named_so and len(set(column.sample)) == len(column.sample)


def _chosen(table: Table, options: OperandOptions) -> CellLayout:
    option = options.option("columns")
    if len(chosen := table.find_all(options.columns, option)) not in (2, 3):
        raise InputError(f"{option} takes a row, a column and a value, or a row and a vector.")
    row, second, *value = chosen
    if isinstance(table, FrameTable) and table.source and not value:
        table.as_vectors(second)
    if table.columns[second].kind == "vector" and not value:
        return CellLayout(row, None, second, keyed=True, vector=table.vector_shape(second).size)
    name = table.names[second]
    if not value and _holds_lists(table, second):
        raise InputError(
            f"{table}: column {quoted(name)} holds several numbers in a row, but not as vectors of "
            "one size. Write them as arrays, or explode them into a line for each cell."
        )
    if not value and (names.is_value(name) or table.has_fractions(second)):
        raise InputError(
            f"{table}: column {quoted(name)} is more likely values than column keys. Name a row, a "
            f"column and a value; or, for one value to each key, read the file with "
            f"{options.option(f'key {table.names[row]}')} and {options.option(f'features {name}')}."
        )
    if options.side == "mask":
        _check_flag(table, row, second)
    return CellLayout(row, second, value[0] if value else None, keyed=True)


def _holds_lists(table: Table, at: int) -> bool:
    if table.columns[at].kind != "text":
        return table.columns[at].kind == "nested"
    first = next(filter(None, table.first_values([at])[0]), "")
    return numbers.is_vector(first) or bool(_BARE_LIST.fullmatch(first))


def _check_flag(table: Table, *keys: int) -> None:
    """A mask has every cell that it lists, so a column of truth values would be passed over."""
    others = [at for at, it in enumerate(table.columns) if at not in keys and not it.is_identifier]
    is_one_number = len(others) == 1 and table.columns[others[0]].numeric
    if is_one_number and set(table.first_numbers(others)[0]) == {0, 1}:
        raise InputError(
            f"{table}: the mask could have every line, or only those where "
            f"{quoted(table.names[others[0]], 40)} is set. Write the lines that are meant, without "
            "that column."
        )


def _by_names(table: Table, options: OperandOptions) -> CellLayout | None:
    at = {column.name.lower(): i for i, column in enumerate(table.columns) if column.name}
    keys = [table.columns[at[name]] for name in ("row", "col") if name in at]
    summary = table.source.summary if table.source else {}
    keyed = any(key.kind == "text" for key in keys)
    keyed |= bool(summary) and any(it.kind in ("key", "name") for it in stored_axes(summary))
    if {"row", "col"} <= at.keys():
        others = [it.name for it in table.columns if it.name and it not in keys and not it.role]
        if others and "value" not in at:
            raise InputError(
                f"{table} has row and col but no value; it has {listing(others)}. Name the "
                f"columns with {options.columns_remedy}."
            )
        return CellLayout(at["row"], at["col"], at.get("value"), keyed=keyed)
    if {"row", "values"} <= at.keys() and table.columns[at["values"]].kind == "vector":
        size = table.vector_shape(at["values"]).size
        return CellLayout(at["row"], None, at["values"], keyed=keyed, vector=size)
    return None


def _tag_column(columns: list[Column], named: bool, options: OperandOptions) -> int | None:
    """A text column, first or last, beside two indices and perhaps a value."""
    for tag in (0, len(columns) - 1) if len(columns) in (3, 4) else ():
        indices = [column.kind for at, column in enumerate(columns) if at != tag][:2]
        tags = set(columns[tag].sample)
        likely = 0 < len(tags) <= 3 and all(len(it) == 1 for it in tags)
        likely &= not named or len(tags) < len(columns[tag].sample)  # else they name the rows
        if len(columns) == 3:  # could as well be a key
            likely &= all(map(str.isupper, tags))
        else:
            likely |= options.format == "cells" and bool(tags)
        if columns[tag].kind == "text" and indices == ["integer"] * 2 and (likely or options.tag):
            return tag
    return None
