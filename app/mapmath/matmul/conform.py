"""Lines two matrices up cell by cell, by the rules by which a product's inner keys meet."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapmath.data.axis import Axis
from mapmath.data.keys import as_text, is_text
from mapmath.data.matrix import TiledMatrix, distinct_keys, key_bounds
from mapmath.data.ordered import keyed_by_header
from mapmath.data.tile import Tile
from mapmath.errors import InputError, option
from mapmath.matmul.align import meet_inner
from mapmath.matmul.conflicts import check_positions
from mapmath.matmul.labels import meet_by_name
from mapmath.matmul.near_misses import NearMissError, check_row_keys, respell_rows_as
from mapmath.spark.job import Job

if TYPE_CHECKING:
    from pyspark import RDD


def conform(
    job: Job | None, a: TiledMatrix, b: TiledMatrix, what: str, keeps_first: bool = False
) -> tuple[TiledMatrix, TiledMatrix]:
    """Both, measured, and with their keys aligned. Without a job, only their outlines.

    If it `keeps_first`, only `b` changes. `what` names the two in a message.
    """
    shapes = "{:,} × {:,} and {:,} × {:,}".format(*a.counted_shape, *b.counted_shape)
    for side in "rows", "columns":
        try:
            a, b = _conform_rows(job, a, b, keeps_first)
        except NearMissError:
            raise
        except InputError as error:
            raise InputError(
                f"{what} are {shapes}, and their {side} {_mismatch(a.rows, b.rows)}"
            ) from error
        a, b = a.T, b.T
    return a, b


def _conform_rows(
    job: Job | None, a: TiledMatrix, b: TiledMatrix, keeps_first: bool
) -> tuple[TiledMatrix, TiledMatrix]:
    def measured(matrix: TiledMatrix) -> TiledMatrix:
        return matrix.measured() if job else matrix.outline

    if a.rows.kind == b.rows.kind == "position":
        if job:
            b = meet_by_name(job, a.T, b, None)[1]
    elif "position" in (a.rows.kind, b.rows.kind):
        a, b = a if keeps_first else _keyed(a), _keyed(b)
        if job and keeps_first and b.rows.kind == "position":  # it may lose rows that `a` lacks
            b = meet_by_name(job, a.T.measured(), b.measured(), None)[1]
        elif job and "position" in (a.rows.kind, b.rows.kind):
            check_positions(a.T, b)
        for own, other in ((a.rows, b.rows), (b.rows, a.rows)) if job else ():
            if other.has_keys and own.kind == "position" and own.lost_labels:
                raise InputError("A stored result has lost the names that the keys could be.")
    a, b = measured(a), measured(b)
    if job:
        b = respell_rows_as(a, b) if keeps_first else b
        check_row_keys(a, b)
    if (
        keeps_first
        and b.stats.rows.is_text
        and not a.stats.rows.is_text
        and a.rows.kind != "position"
    ):
        return a, measured(replace(b, tiles=b.tiles.map(_integer_rows), known=None))
    met, b = meet_inner(a.T, b, respell=False)
    return a if keeps_first else measured(met.T), measured(b)


def _keyed(matrix: TiledMatrix) -> TiledMatrix:
    """With the names of a header, or of a vector's values, for its row keys."""
    return keyed_by_header(matrix.T, matrix.rows.listed_names).T


def _integer_rows(tile: Tile) -> Tile:
    """Of a tile with strings for row keys, the rows whose keys are whole numbers."""
    whole = pc.match_substring_regex(pa.array(tile.rows, pa.string()), "^(0|-?[1-9][0-9]{0,18})$")
    at = np.flatnonzero(whole.to_numpy(zero_copy_only=False))
    at = at[np.array([abs(int(key)) < 2**63 for key in tile.rows[at]], bool)]
    return (
        Tile(tile.rows[at], tile.cols, tile.values[at])
        .T.with_cols(tile.rows[at].astype(np.int64))
        .T
    )


def _mismatch(a: Axis, b: Axis) -> str:
    keyed = f"Read a table whose rows have keys with {option('--left-key or --right-key', 'key=')}."
    if "position" in (a.kind, b.kind) and "name" in (a.kind, b.kind):
        return f"cannot meet: one has names for keys, and the other only positions. {keyed}"
    if lost := a.lost_labels or b.lost_labels:
        return (
            f"may differ: one goes by position along {lost.title}, and lacks those names. {keyed}"
        )
    if a.size != b.size and a.extent and b.extent:
        return "differ in number."
    if a.labels or b.labels:
        return (
            "have names that differ, repeat, or suggest another order. Write them alike; or, to go "
            f"by position, give one of them no names. {keyed}"
        )
    return (
        f"do not line up. Check their sizes, and state {option('--index-base')} for a list, whose "
        "rows and columns must count from the same number."
    )


def united(a: Axis, b: Axis) -> Axis:
    """The axis with the keys of both. Where they list their keys, that takes a job."""
    if a.kind == "position" or b.kind == "position":
        axis = a if a.kind == "position" else replace(b, base=a.first)
        return axis if axis.labels or b.kind != "position" else replace(axis, labels=b.labels)
    if a.names is b.names and a == b:
        return a
    if "name" not in (a.kind, b.kind):
        first = min(a.first, b.first)
        size = max(a.first + a.size, b.first + b.size) - first
        wider = replace(
            a,
            size=size,
            base=0 if first == 0 else a.base,
            extent=a.extent if size == a.size else None,
        )
        if a.names is None or b.names is None:
            return replace(wider, names=None, count=None)
        names, count = _union(a, b, a.names, b.names)
        return replace(wider, names=names, count=count)
    context = (a.names or b.names).context  # type: ignore[union-attr]
    own, other = (it.names or context.parallelize([it.keys()], 1) for it in (a, b))
    names, count = _union(a, b, own, other)
    same = next((it for it in (a, b) if it.names is names and it.kind == "name"), None)
    return same or Axis("name", count, text=a.text or b.text, names=names, column=a.column)


def _union(
    a: Axis, b: Axis, own: RDD[np.ndarray], other: RDD[np.ndarray]
) -> tuple[RDD[np.ndarray], int]:
    """Either side's own keys if they are all there are, so that a loop builds no lineage."""
    kinds = [set(it.map(is_text).collect()) for it in (own, other)]
    if kinds[0] | kinds[1] == {True, False}:
        own, other = (
            it if kind == {True} else it.map(lambda keys: np.sort(as_text(keys)))
            for it, kind in zip((own, other), kinds, strict=True)
        )
    names = distinct_keys(own + other, key_bounds(own + other, a.counted + b.counted, 1 << 19))
    count = names.map(len).sum()
    return own if count == a.counted else other if count == b.counted else names, count
