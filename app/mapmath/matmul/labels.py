"""Operands that both label the inner axis meet by name, whatever their order.

A header, a column of row names or ids, and a keyed list's keys are all labels. The two sides'
labels are joined by a shuffle, and the labelled side is renumbered to fit the other.
"""

from __future__ import annotations

import itertools
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapmath.data.bands import cut, merge
from mapmath.data.keys import NO_KEYS, factorize, locate
from mapmath.data.matrix import Axis, Labels, TiledMatrix, band_count, distinct_keys
from mapmath.data.tile import Tile
from mapmath.errors import InputError, option, quoted
from mapmath.spark.job import Job
from mapmath.spark.shuffle import shuffle

if TYPE_CHECKING:
    from pyspark import RDD

Named = tuple[np.ndarray, pa.Array]  # some keys of an axis, and the name of each
_NAME_BYTES = 200  # what a name takes while it is joined


@dataclass(frozen=True)
class Overlap:
    """How the names of two axes compare."""

    common: int = 0
    only: tuple[tuple[str, ...], ...] = ((), ())  # for each side, a name that the other lacks
    repeated: tuple[tuple[str, ...], ...] = ((), ())  # and a name that it has twice
    same_order: bool = True

    def __add__(self, other: Overlap) -> Overlap:
        only, repeated = (
            tuple((a + b)[:1] for a, b in zip(ours, theirs, strict=True))
            for ours, theirs in ((self.only, other.only), (self.repeated, other.repeated))
        )
        return Overlap(
            self.common + other.common, only, repeated, self.same_order and other.same_order
        )


class _Joined(NamedTuple):
    overlap: Overlap
    keys: tuple[np.ndarray, np.ndarray]  # LEFT's and RIGHT's, for each common name


def may_meet_by_name(left: Axis, right: Axis) -> bool:
    """Whether at least one inner axis has labels, and the other has labels or keys."""
    named = all(axis.labels or axis.kind in ("key", "name") for axis in (left, right))
    return named and left.labels != right.labels


def meet_by_name(
    job: Job, left: TiledMatrix, right: TiledMatrix, how: str | None
) -> tuple[TiledMatrix, TiledMatrix, str | None]:
    """The operands, renumbered where their labels call for it, and a note on how they meet."""
    if how == "positions" or not may_meet_by_name(left.cols, right.rows):
        return left, right, None
    pairs = itertools.product(left.cols.labels or [None], right.rows.labels or [None])
    for ours, theirs in sorted(pairs, key=_likelihood):
        sides = _named(job, left.T, ours), _named(job, right, theirs)
        joined = job.persist(_join(job, *sides, left.cols.size + right.rows.size))
        overlap = joined.map(lambda it: it.overlap).fold(Overlap(), Overlap.__add__)
        unrelated = all(overlap.repeated) and ours and theirs and ours.column != theirs.column
        if not overlap.common or unrelated:
            continue
        if ours and theirs and overlap.same_order:
            return left, right, None
        titles = ours.title if ours else "LEFT's keys", theirs.title if theirs else "RIGHT's keys"
        _check(overlap, titles, (ours, theirs), how)
        complete = not any(overlap.only[side] for side in ((0,) if theirs else (1,)))
        if theirs:
            right = _renumbered(
                job, right, joined.map(lambda it: it.keys[::-1]), left.cols, complete
            )
        else:
            left = _renumbered(job, left.T, joined.map(lambda it: it.keys), right.rows, complete).T
        return left, right, "Matched by name: {} and {}.".format(*titles)
    if how == "names":
        raise InputError("LEFT's columns and RIGHT's rows have no name in common.")
    return left, right, "Matched by position: the inner axes have no name in common."


def _likelihood(pair: tuple[Labels | None, Labels | None]) -> tuple[int, bool]:
    labels = [it for it in pair if it]
    return max(it.rank for it in labels), len({it.column for it in labels}) > 1


def _check(
    overlap: Overlap, titles: tuple[str, str], labels: tuple[Labels | None, ...], how: str | None
) -> None:
    by_position = f"{option('--align positions')} to match them in their order"
    for side, repeated in enumerate(overlap.repeated):
        if repeated:
            raise InputError(
                f"There is {quoted(repeated[0])} twice in {titles[side]}, whose names are not "
                f"those of {titles[1 - side]} in the same order. Make them distinct, or pass "
                f"{by_position}."
            )
    for side, only in enumerate(overlap.only):
        # A list need not have a cell for each of a table's names.
        if only and labels[1 - side] and how != "names":
            raise InputError(
                f"The names in {titles[0]} and in {titles[1]} overlap only in part: "
                f"{quoted(only[0])} is not in {titles[1 - side]}. Pass {option('--align names')} "
                f"to match the {overlap.common:,} that they share, or {by_position}."
            )


def keys_meet(job: Job, left: TiledMatrix, right: TiledMatrix) -> bool:
    """Whether aligned operands have any inner key in common."""
    sides = _named(job, left.T, None), _named(job, right, None)
    count = left.stats.cols.distinct + right.stats.rows.distinct
    return _join(job, *sides, count, fold=False).map(lambda it: it.overlap.common).sum() > 0


def _named(job: Job, matrix: TiledMatrix, labels: Labels | None) -> RDD[Named]:
    """The rows' keys with their labels; without labels, each key is its own name."""
    if labels:
        first = matrix.rows.first
        return labels.load().map(lambda it: (first + it[0] + np.arange(len(it[1])), it[1]))
    bands = band_count(matrix.stats.rows.distinct * _NAME_BYTES, job.resources)
    keys = distinct_keys(matrix.tiles, "rows", matrix.stats.rows.bounds(bands))
    return keys.map(lambda keys: (keys, pa.array(keys)))


def _folded(names: pa.Array) -> pa.Array:
    return pc.utf8_lower(pc.utf8_normalize(pc.utf8_trim_whitespace(names), "NFKD"))


def _join(
    job: Job, left: RDD[Named], right: RDD[Named], count: int, fold: bool = True
) -> RDD[_Joined]:
    """Shuffle both sides by a hash of the name, and match them in each partition."""
    partitions = band_count(count * _NAME_BYTES, job.resources)

    def by_name(side: int, named: Named) -> Iterator[tuple[int, tuple[int, Named]]]:
        keys, names = named[0], named[1].cast(pa.string())
        homes = np.zeros(len(names), int)
        if partitions > 1:
            homes = np.fromiter(map(zlib.crc32, _folded(names).cast(pa.binary()).to_pylist()), int)
        for home in range(partitions):
            if (here := homes % partitions == home).any():
                yield home, (side, (keys[here], names.filter(here)))

    def match(pieces: Iterable[tuple[int, Named]]) -> Iterator[_Joined]:
        sides: list[list[Named]] = [[], []]
        for side, named in pieces:
            sides[side].append(named)
        keys = [np.concatenate([it[0] for it in side] or [NO_KEYS]) for side in sides]
        names = [
            pa.concat_arrays([it[1] for it in side] or [pa.array([], pa.string())])
            for side in sides
        ]
        yield _match(keys, names, fold)

    mapped = left.flatMap(lambda it: by_name(0, it)) + right.flatMap(lambda it: by_name(1, it))
    return shuffle(mapped, partitions).mapPartitions(match)


def _match(keys: list[np.ndarray], names: list[pa.Array], fold: bool) -> _Joined:
    """Case and padding count only where they tell a side's names apart."""
    compared = [*map(_folded, names)] if fold else names
    if any(
        pc.count_distinct(a) != pc.count_distinct(b) for a, b in zip(compared, names, strict=True)
    ):
        compared = names
    distinct, all_codes = factorize(pa.concat_arrays(compared))
    codes = np.split(all_codes, [len(keys[0])])
    times = [np.bincount(it, minlength=len(distinct)) for it in codes]

    def example(side: int, of_names: np.ndarray) -> tuple[str, ...]:
        return (*names[side].filter(of_names[codes[side]])[:1].to_pylist(),)

    _, *at = np.intersect1d(codes[0], codes[1], return_indices=True)
    orders = [np.argsort(it) for it in keys]
    in_order = [(k[order], c[order]) for k, c, order in zip(keys, codes, orders, strict=True)]
    overlap = Overlap(
        len(at[0]),
        (example(0, times[1] == 0), example(1, times[0] == 0)),
        (example(0, times[0] > 1), example(1, times[1] > 1)),
        all(map(np.array_equal, *in_order)),
    )
    return _Joined(overlap, (keys[0][at[0]], keys[1][at[1]]))


def _renumbered(
    job: Job, matrix: TiledMatrix, pairs: RDD[Any], axis: Axis, complete: bool
) -> TiledMatrix:
    """The matrix with each row under its new key, from `pairs` of (old keys, new keys).

    A row that has none is dropped. `complete` says that every key of `axis` gets a row.
    """
    bounds = matrix.stats.rows.bounds(band_count(matrix.stats.nbytes, job.resources))

    def pairs_by_band(pair: tuple[np.ndarray, np.ndarray]) -> Iterator[tuple[int, Any]]:
        bands = bounds.searchsorted(pair[0], side="right")
        for band in np.unique(bands).tolist():
            yield band, (pair[0][bands == band], pair[1][bands == band])

    def renumber(pieces: Iterable[Any]) -> Iterator[Tile]:
        pieces = list(pieces)
        tiles = [it for it in pieces if isinstance(it, Tile)]
        if tiles and (found := [it for it in pieces if not isinstance(it, Tile)]):
            tile, (old, new) = merge(tiles), map(np.concatenate, zip(*found, strict=True))
            order = np.argsort(new)
            rows, new = locate(old[order], tile.rows), new[order]
            yield Tile(new[rows >= 0], tile.cols, tile.values[rows[rows >= 0]])

    tiles = matrix.tiles.flatMap(lambda tile: ((r, it) for r, _, it in cut(tile, bounds, NO_KEYS)))
    moved = shuffle(tiles + pairs.flatMap(pairs_by_band), len(bounds) + 1).mapPartitions(renumber)
    full = matrix.full and complete
    return TiledMatrix(moved, axis, matrix.cols, matrix.integer, full, whole_rows=True).cached(job)
