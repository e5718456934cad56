"""A cell list's shape and base: what is claimed of them, and what its indices prove."""

from __future__ import annotations

import re
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from mapmath.blocks.census import Census
from mapmath.blocks.matrix import Axis, distinct_keys
from mapmath.blocks.tile import Tile
from mapmath.formats.operand import Spec
from mapmath.formats.table import Rows
from mapmath.runtime.errors import InputError
from mapmath.runtime.inputs import Input

if TYPE_CHECKING:
    from pyspark import RDD

_SHAPE_IN_NAME = re.compile(r"[A-Za-z]_([0-9]+)_([0-9]+)(\.[A-Za-z]\w*)*")


@dataclass(frozen=True)
class Claims:
    shape: tuple[int, int] | None = None
    base: int | None = None
    stored: tuple[Axis, ...] = ()  # from the summary of a result of ours

    @classmethod
    def about(cls, source: Input | None, spec: Spec) -> Claims:
        shape, base = spec.shape, spec.base
        if source and source.summary and not spec.columns:
            rows, cols = stored_axes(source.summary)
            if base is not None and rows.proved and rows.base != base:
                raise InputError(f"{source} counts from {rows.base}, and --index-base says {base}.")
            if shape is None:
                return cls(
                    stored=(rows, cols) if base is None else (rows.based(base), cols.based(base))
                )
            base = rows.base if rows.proved else base
        if source and shape is None and (named := _SHAPE_IN_NAME.fullmatch(source.root.name)):
            shape = int(named[1]), int(named[2])
        return cls(shape, base)

    def check(self, rows: Rows, axis: int, index: np.ndarray) -> None:
        """Without a base, an index may be anything that either base allows."""
        low, high = self.base or 0, np.iinfo(np.int64).max
        where = f"below the first index, {low}"
        if self.shape:
            high = self.shape[axis] - (self.base == 0)
            counted = "" if self.base is None else f", counted from {self.base}"
            where = f"outside the shape {self.shape[0]} × {self.shape[1]}{counted}"
        if self.shape or self.base is not None:
            name = ("row", "column")[axis]
            rows.reject(
                (index < low) | (index > high), lambda i: f"{name} {index[i]} is {where}", True
            )

    def contradicted_by(self, census: Census, vector: bool) -> bool:
        """Whether the list has both a 0 and an index that only counting from 1 allows."""
        spreads = (census.rows, census.cols)[: 1 if vector else 2]
        reaches = any(s.high == size for s, size in zip(spreads, self.shape or (), strict=False))
        return reaches and any(spread.low == 0 for spread in spreads)


def axes_to_summary(rows: Axis, cols: Axis) -> list[dict[str, Any]]:
    plain = (replace(axis, names=None) for axis in (rows, cols))
    return [{key: value for key, value in asdict(axis).items() if key != "names"} for axis in plain]


def stored_axes(summary: dict[str, Any]) -> tuple[Axis, ...]:
    try:
        rows, cols = (Axis(**axis) for axis in summary["axes"])
    except (KeyError, TypeError, ValueError):
        raise InputError("The _summary.json of an operand is damaged: it has no axes.") from None
    return rows, cols


def settle_axes(
    tiles: RDD[Tile], census: Census, claims: Claims, keyed: bool, vector: int
) -> tuple[Axis, Axis]:
    """`vector` is the number of columns, if the rows are vectors."""
    spreads = (census.rows, census.cols)[: 1 if vector else 2]
    named = [s.low is not None and (s.is_text or s.low < 0) for s in spreads]
    numbered = [(i, s) for i, s in enumerate(spreads) if not named[i] and s.low is not None]
    base, firm = claims.base, "stated" if claims.shape else None
    if base is None and any(s.low == 0 for _, s in numbered):
        base = 0
    if base is None and claims.shape and any(s.high == claims.shape[i] for i, s in numbered):
        base = 1
    first = 1 if base is None else base
    sizes = [
        0 if s.low is None or name else s.high - first + 1
        for s, name in zip(spreads, named, strict=True)
    ]
    if not claims.shape and census.entries and census.entries == sizes[0] * (vector or sizes[1]):
        base, firm = first, "listed"
    kind: Any = "key" if keyed and claims.base is None else "index"
    axes = []
    for i, spread in enumerate(spreads):
        if named[i]:
            bands = 1 + spread.distinct * (100 if spread.is_text else 10) // (32 << 20)
            names = distinct_keys(tiles, ("rows", "cols")[i], spread.bounds(bands))
            axes.append(Axis("name", names.map(len).sum(), text=spread.is_text, names=names))
        elif claims.stored:
            axes.append(as_listed(claims.stored[i], spread.low, spread.high))
        else:
            size = claims.shape[i] if claims.shape else sizes[i]
            axes.append(Axis(kind, size, first, base is not None, firm))  # type: ignore[arg-type]
    if vector:
        if claims.shape and claims.shape[1] != vector:
            raise InputError(
                f"The vectors have {vector} values, and the shape says {claims.shape[1]}."
            )
        own_base = claims.stored[1].base if claims.stored else 0 if keyed else first
        axes.append(Axis.positions(vector, own_base))
    return axes[0], axes[1]


def as_listed(stored: Axis, low: int | None = None, high: int | None = None) -> Axis:
    """A stored axis, for a list whose keys run from `low` to `high`."""
    if stored.kind == "name":  # none of the keys that made it so has an entry left
        return Axis("key", 0 if high is None else high + 1, base=0, text=stored.text)
    if not all(0 <= key - stored.base < stored.size for key in (low, high) if key is not None):
        raise InputError("An operand has indices outside the shape in its _summary.json.")
    return replace(stored, kind="index") if stored.kind == "position" else stored
