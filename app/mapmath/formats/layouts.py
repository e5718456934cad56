"""Which of a table's columns make a matrix's cells, if any do."""

from __future__ import annotations

import re

from mapmath.formats.axes import stored_axes
from mapmath.formats.cells import Layout
from mapmath.formats.frames import FrameTable
from mapmath.formats.operand import Spec
from mapmath.formats.table import Column, Table, listing
from mapmath.runtime.errors import InputError


def cell_layout(
    table: Table, spec: Spec, tag: int | None = None, sure: bool = False, whole: bool = False
) -> Layout | None:
    """None means dense rows.

    `sure`: the lines have the form i,j<TAB>v. `whole`: the first two columns have no fractions.
    """
    if spec.columns:
        return _chosen(table, spec)
    if spec.format == "rows":
        return None
    own = [i for i, column in enumerate(table.columns) if not column.partition and i != tag]
    if tag is None and (named := _by_names(table, spec)):
        return named
    kinds = [table.columns[i].kind for i in own]
    if len(own) in (2, 3) and (sure or tag is not None or spec.format == "cells"):
        return Layout(own[0], own[1], own[2] if own[2:] else None, tag, keyed="text" in kinds[:2])
    if spec.format == "cells":
        raise InputError(
            f"{table} has {len(own)} columns, and cells have two or three and perhaps a tag. "
            f"Name them with --{spec.side}-columns ROW,COL[,VALUE]."
        )
    if len(own) in (2, 3) and (whole or "float" not in kinds[:2]) and "vector" not in kinds:
        raise InputError(
            f"The columns of {table} ({listing([c.name for c in table.columns])}) could be cells "
            f"or dense rows. Pass --format cells or --format rows (--{spec.side}-format for this "
            f"operand alone), or name them with --{spec.side}-columns ROW,COL[,VALUE]."
        )
    return None


def _chosen(table: Table, spec: Spec) -> Layout:
    option = f"--{spec.side}-columns"
    if len(spec.columns) not in (2, 3):
        raise InputError(f"{option} takes ROW,COL[,VALUE] or ROW,VECTOR.")
    row, second, *value = (table.find(name, option) for name in spec.columns)
    if isinstance(table, FrameTable) and table.columns[second].kind == "vector" and not value:
        return Layout(row, None, second, keyed=True, vector=table.vector_layout(second).size)
    return Layout(row, second, value[0] if value else None, keyed=True)


def has_stored_keys(table: Table) -> bool:
    """Whether the table is a result of ours whose operands had keys."""
    summary = table.source.summary if table.source else {}
    return bool(summary) and any(axis.kind in ("key", "name") for axis in stored_axes(summary))


def _by_names(table: Table, spec: Spec) -> Layout | None:
    at = {column.name.lower(): i for i, column in enumerate(table.columns) if column.name}
    keys = [table.columns[at[name]] for name in ("row", "col") if name in at]
    keyed = has_stored_keys(table) or any(key.kind == "text" for key in keys)
    if {"row", "col"} <= at.keys():
        others = [it.name for it in table.columns if it not in keys and not it.partition]
        if others and "value" not in at:
            raise InputError(
                f"{table} has row and col but no value; it has {listing(others)}. Name the "
                f"columns with --{spec.side}-columns ROW,COL[,VALUE]."
            )
        return Layout(at["row"], at["col"], at.get("value"), keyed=keyed)
    if {"row", "values"} <= at.keys() and isinstance(table, FrameTable):
        size = table.vector_layout(at["values"]).size
        return Layout(at["row"], None, at["values"], keyed=keyed, vector=size)
    return None


def key_commas(lines: list[str], spec: Spec) -> int:
    """For Hadoop's lines, the commas before the tab: one in i,j<TAB>v, and two after a tag."""
    told = spec.format == "cells"
    # Told that it is cells, any blank will do, and the value may have a decimal comma.
    rest = r"\s+\S+" if told else r" *\t\s*[^\s,]+"
    pattern = re.compile(rf"\s*([A-Za-z]\w*,)?\s*\d+,\s*\d+{rest}(\s+[A-Za-z]\w*)?\s*")
    found = [match for line in lines if (match := pattern.fullmatch(line))]
    ruled_out = spec.format == "rows" or spec.text.sep not in (None, "\t")
    if ruled_out or (spec.text.decimal == "," and not told) or 2 * len(found) < len(lines):
        return 0
    return 2 if found[0][1] else 1


def tag_column(columns: list[Column], rows: list[list[str]], spec: Spec, sure: bool) -> int | None:
    """A text column, first or last, beside two indices and perhaps a value."""
    for tag in (0, len(columns) - 1) if len(columns) in (3, 4) else ():
        indices = [column.kind for at, column in enumerate(columns) if at != tag][:2]
        tags = {row[tag] for row in rows}
        letters = len(tags) <= 3 and all(len(it) == 1 for it in tags)
        if len(columns) == 3:  # could as well be a key
            likely = letters and all(map(str.isupper, tags))
        else:
            likely = letters or spec.format == "cells"
        if (
            columns[tag].kind == "text"
            and indices == ["integer"] * 2
            and (likely or sure or spec.tag)
        ):
            return tag
    return None


def could_be_indices(rows: list[list[str]]) -> bool:
    """np.savetxt writes the index 3 as 3.000000000000000000e+00."""
    try:
        values = [float(field.replace(",", ".")) for row in rows for field in row[:2]]
    except ValueError:
        return False
    return all(value >= 0 and value.is_integer() for value in values)
