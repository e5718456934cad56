"""Joins the names along two axes by a shuffle, and renumbers one operand to fit the other."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapmath.data.axis import Axis, Labels
from mapmath.data.bands import cut, merge
from mapmath.data.keys import (
    NO_KEYS,
    factorize,
    hashes,
    is_text,
    locate,
    splitmix64,
)
from mapmath.data.matrix import TiledMatrix, band_count, distinct_keys
from mapmath.data.spellings import in_one_spelling
from mapmath.data.tile import Tile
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
    counting: bool = True  # on both sides, the names only number the positions
    pairing: int = 0  # a checksum of which key meets which

    def __add__(self, other: Overlap) -> Overlap:
        only, repeated = (
            tuple((a + b)[:1] for a, b in zip(ours, theirs, strict=True))
            for ours, theirs in ((self.only, other.only), (self.repeated, other.repeated))
        )
        return Overlap(
            self.common + other.common,
            only,
            repeated,
            self.same_order and other.same_order,
            self.counting and other.counting,
            (self.pairing + other.pairing) % 2**64,
        )


class Joined(NamedTuple):
    overlap: Overlap
    keys: tuple[np.ndarray, np.ndarray]  # LEFT's and RIGHT's, for each common name


def named_rows(job: Job, matrix: TiledMatrix, labels: Labels | None) -> RDD[Named]:
    """The rows' keys with their labels; without labels, each key is its own name."""
    if labels and labels.load:
        first = matrix.rows.first
        return labels.load().map(lambda it: (first + it[0] + np.arange(len(it[1])), it[1]))
    bands = band_count(matrix.stats.rows.distinct * _NAME_BYTES, job.resources)
    keys = distinct_keys(matrix.tiles.map(lambda it: it.rows), matrix.stats.rows.bounds(bands))
    keys = (labels and matrix.rows.names) or keys  # a table's keys count even without entries
    return keys.map(lambda keys: (keys, pa.array(keys)))


def _folded(names: pa.Array) -> pa.Array:
    """The names without case and padding, and times in one spelling. `a b`, `a_b` and R's `a.b`
    become one."""
    names = pc.utf8_normalize(in_one_spelling(pc.utf8_trim_whitespace(names)), "NFKD")
    spaced = pc.utf8_rtrim(pc.replace_substring_regex(names, "[ _.()]+", " "), " ")
    return pc.utf8_lower(pc.if_else(pc.match_substring_regex(names, r"^\pL"), spaced, names))


def _clashes(names: pa.Array) -> pa.Array:
    """The folded names that stand for more than one of the names."""
    counted = pc.value_counts(_folded(pc.unique(names)))
    return counted.field("values").filter(pc.greater(counted.field("counts"), 1))


def join(
    job: Job, left: RDD[Named], right: RDD[Named], count: int, fold: bool = True
) -> RDD[Joined]:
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

    def match(pieces: Iterable[tuple[int, Named]]) -> Iterator[Joined]:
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


def _match(keys: list[np.ndarray], names: list[pa.Array], fold: bool) -> Joined:
    """Compare two sides' names. Case and padding count only for names that differ in no more."""
    compared = names
    if fold:
        folded = [*map(_folded, names)]
        clashes = pa.concat_arrays([*map(_clashes, names)])
        compared = [
            pc.if_else(pc.is_in(own, clashes), exact, own)
            for exact, own in zip(names, folded, strict=True)
        ]
    distinct, all_codes = factorize(pa.concat_arrays(compared))
    codes = np.split(all_codes, [len(keys[0])])
    times = [np.bincount(it, minlength=len(distinct)) for it in codes]

    def example(side: int, of_names: np.ndarray) -> tuple[str, ...]:
        return (*names[side].filter(of_names[codes[side]])[:1].to_pylist(),)

    _, *at = np.intersect1d(codes[0], codes[1], return_indices=True)
    met = keys[0][at[0]], keys[1][at[1]]
    orders = [np.argsort(it) for it in keys]
    in_order = [(k[order], c[order]) for k, c, order in zip(keys, codes, orders, strict=True)]
    overlap = Overlap(
        len(at[0]),
        (example(0, times[1] == 0), example(1, times[0] == 0)),
        (example(0, times[0] > 1), example(1, times[1] > 1)),
        all(map(np.array_equal, *in_order)),
        all(map(_only_count, keys, names)),
        int(splitmix64(hashes(met[0]) ^ splitmix64(hashes(met[1]))).sum()),
    )
    return Joined(overlap, met)


def _only_count(keys: np.ndarray, names: pa.Array) -> bool:
    """Whether each name is its own key, or one more or less."""
    shifted = () if is_text(keys) else (keys + shift for shift in (-1, 0, 1))
    return any(names.equals(pa.array(it).cast(pa.string())) for it in shifted)


def renumbered(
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
