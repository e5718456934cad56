"""A cell list's axes: what is declared of them, and what its indices show.

A base is certain only if it is stated or stored, or is shown by a 0 or by an index that equals a
stated size. Any other list has no base, and its indices are never shifted on a guess.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from mapmath.data.axis import Axis
from mapmath.data.matrix import distinct_keys
from mapmath.data.stats import AxisStats, MatrixStats
from mapmath.data.tile import Tile
from mapmath.errors import InputError, option
from mapmath.io.listing import Input
from mapmath.io.matrix.operand import OperandOptions
from mapmath.io.matrix.stored import stored_axes
from mapmath.io.table.rows import Rows

if TYPE_CHECKING:
    from pyspark import RDD

_SHAPE_IN_NAME = re.compile(r"[A-Za-z]_([0-9]+)_([0-9]+)(\.[A-Za-z]\w*)*")


@dataclass(frozen=True)
class DeclaredShape:
    shape: tuple[int, int] | None = None
    base: int | None = None
    stored: tuple[Axis, ...] = ()  # from the summary of a result of ours

    @classmethod
    def of(cls, source: Input | None, options: OperandOptions) -> DeclaredShape:
        shape, base = options.shape, options.base
        if source and source.summary and not options.columns:
            rows, cols = stored_axes(source.summary)
            if None not in (base, rows.base) and rows.base != base:
                raise InputError(
                    f"{source} counts from {rows.base}, and {option('--index-base')} says {base}."
                )
            if shape is None:
                return cls(stored=(_counted_from(rows, base), _counted_from(cols, base)))
            base = base if rows.base is None else rows.base
        if source and shape is None and (named := _SHAPE_IN_NAME.fullmatch(source.root.name)):
            shape = int(named[1]), int(named[2])
        return cls(shape, base)

    def check(self, rows: Rows, axis: int, index: np.ndarray) -> None:
        """Reject indices outside the shape. Without a base, either one's range is allowed."""
        low, high = self.base or 0, np.iinfo(np.int64).max
        where = f"below the first index, {low}"
        if self.shape:
            high = self.shape[axis] - (self.base == 0)
            counted = "" if self.base is None else f", counted from {self.base}"
            where = f"outside the shape {self.shape[0]} × {self.shape[1]}{counted}"
        if self.shape or self.base is not None:
            name, outside = ("row", "column")[axis], (index < low) | (index > high)
            rows.reject(outside, lambda i: f"{name} {index[i]} is {where}", fatal=True)

    def bases_shown(self, listed: list[AxisStats]) -> set[int]:
        """0 if the list has one; 1 if it has an index that only counting from 1 allows."""
        numbered = [(i, it) for i, it in enumerate(listed) if _is_numbered(it)]
        zero = any(it.low == 0 for _, it in numbered)
        one = self.shape is not None and any(it.high == self.shape[i] for i, it in numbered)
        return {base for base, shown in enumerate([zero, one]) if shown}


def _counted_from(stored: Axis, base: int | None) -> Axis:
    """Under a stated base, keys are indices."""
    if base is not None and stored.kind == "key":
        stored = replace(stored, kind="index", count=None)
    return stored.with_base(base)


def _is_numbered(stats: AxisStats) -> bool:
    return stats.low is not None and not stats.is_text and stats.low >= 0


def number_axes(
    tiles: RDD[Tile], stats: MatrixStats, declared: DeclaredShape, keyed: bool, vector: int
) -> tuple[Axis, Axis]:
    """The two axes of a cell list. `vector` is the number of columns, if rows are vectors."""
    listed = [stats.rows] if vector else [stats.rows, stats.cols]
    base = (
        min(declared.bases_shown(listed), default=None) if declared.base is None else declared.base
    )
    first = 1 if base is None else base
    sizes = [it.high - first + 1 if _is_numbered(it) else 0 for it in listed]
    is_full = stats.entries > 0 and stats.entries == sizes[0] * (vector or sizes[1])
    extent: Any = "stated" if declared.shape else "listed" if is_full else None
    kind: Any = "key" if keyed and declared.base is None else "index"
    axes = []
    for i, own in enumerate(listed):
        had_names = bool(declared.stored) and declared.stored[i].kind == "name"
        if own.low is not None and (had_names or not _is_numbered(own)):
            axes.append(named_axis(tiles, ("rows", "cols")[i], own))
        elif declared.stored and not had_names:
            axes.append(_within(declared.stored[i], own))
        else:
            axes.append(Axis(kind, declared.shape[i] if declared.shape else sizes[i], base, extent))
    if vector:
        if declared.shape and declared.shape[1] != vector:
            raise InputError(
                f"The vectors have {vector} values, and the shape says {declared.shape[1]}."
            )
        own_base = declared.stored[1].first if declared.stored else 0 if keyed else first
        axes.append(Axis.positions(vector, own_base))
    return axes[0], axes[1]


def named_axis(tiles: RDD[Tile], side: str, stats: AxisStats) -> Axis:
    """An axis that lists the distinct keys along `side`, "rows" or "cols"."""
    if stats.has_every_key:
        names, count = tiles.context.parallelize([stats.keys], 1), len(stats.keys)
    else:
        bands = 1 + stats.distinct * (100 if stats.is_text else 10) // (32 << 20)
        names = distinct_keys(tiles.map(lambda tile: getattr(tile, side)), stats.bounds(bands))
        count = names.map(len).sum()
    return Axis("name", count, text=stats.is_text, names=names)


def with_ids(axis: Axis, tiles: RDD[Tile], side: str, stats: AxisStats, are_nodes: bool) -> Axis:
    """Integer keys are ids, with gaps that mean nothing, unless they are said to be indices."""
    is_named_so = (axis.column or "").lower() in ("row", "col")
    is_index = axis.count is None and (axis.extent or is_named_so)  # a result of ours has a count
    if (
        not (axis.kind == "key" or (axis.kind == "index" and are_nodes))
        or is_index
        or stats.low is None
    ):
        return axis
    listed = named_axis(tiles, side, stats)
    return replace(axis, names=listed.names, count=listed.size)


def _within(stored: Axis, stats: AxisStats) -> Axis:
    ends = [key for key in (stats.low, stats.high) if key is not None]
    if not all(0 <= key - stored.first < stored.size for key in ends):
        raise InputError("An operand has indices outside the shape in its _summary.json.")
    return stored
