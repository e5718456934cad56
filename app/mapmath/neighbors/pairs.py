"""Pairs of a row and a neighbour, and the reduce that keeps each row's best.

A table of pairs has the row's `number` and `key`; the neighbour's `neighbor_number`, `neighbor`
(its key), and its `priority`, `remainder` and `cluster` where it has those; and their `value`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pyarrow as pa

from mapmath.data.keys import factorize
from mapmath.data.records import Records, split_by_band
from mapmath.kernels.top_n import top_n
from mapmath.neighbors.settings import Search
from mapmath.spark.shuffle import shuffle

if TYPE_CHECKING:
    from pyspark import RDD

Pairs: TypeAlias = pa.Table
_HELD_PAIRS = 1 << 18


def pairs_of(
    rows: Records, others: Records, i: np.ndarray, j: np.ndarray, values: np.ndarray
) -> Pairs:
    columns = {
        "number": rows.numbers[i],
        "key": rows.tags["key"].take(i),
        "neighbor_number": others.numbers[j],
        "neighbor": others.tags["key"].take(j),
        "value": values,
    }
    columns |= {
        it: others.tags[it].take(j) for it in ("priority", "remainder", "cluster") if others.has(it)
    }
    return pa.table(columns)


def tie_break_keys(
    search: Search, tags: pa.Table, key: str = "key", number: str = "number"
) -> np.ndarray:
    """Keys that sort the rows in the order in which they win ties.

    They are integers, in the order of the rows' keys. Among earlier rows they are complex numbers,
    which NumPy sorts by their real part, the priority, and then by the rest of the rank.
    """
    if not search.earlier_only:
        return factorize(tags[key].combine_chunks())[1]
    ranks = np.zeros(len(tags), complex)
    ranks.imag = tags[number].to_numpy()
    if "priority" in tags.column_names:
        ranks.real = -tags["priority"].to_numpy()
        ranks.imag -= tags["remainder"].to_numpy() * 2.0**41
    return ranks


def best_of(search: Search, found: Iterable[Pairs]) -> Iterator[Pairs]:
    """One table, if there are any pairs, with each row's best: in order of rows, the best first."""
    held: list[Pairs] = []
    for pairs in filter(len, found):
        held.append(pairs)
        if sum(map(len, held)) > 2 * len(held[0]) + _HELD_PAIRS:
            held = [_best(search, held)]
    if held:
        yield _best(search, held)


def _best(search: Search, parts: list[Pairs]) -> Pairs:
    pairs = pa.concat_tables(parts).combine_chunks()
    i = factorize(pairs["number"].to_numpy())[1]
    j = tie_break_keys(search, pairs, "neighbor", "neighbor_number")
    j = np.unique(j, return_inverse=True)[1] if j.dtype == complex else j
    by_row, values = np.argsort(i, kind="stable"), pairs["value"].to_numpy()
    best = top_n(i[by_row], j[by_row], values[by_row], min(search.n, len(i)), search.pruning.slack)
    return pairs.take(by_row[best])


def reduce_by_row(search: Search, found: RDD[Pairs], span: int, bands: int) -> RDD[Pairs]:
    """Each row's best pairs of all. Partition b has the b-th band of the numbers below `span`."""

    def by_band(pairs: Pairs) -> Iterator[tuple[int, Pairs]]:
        for band, at in split_by_band(pairs["number"].to_numpy(), bands, span):
            yield band, pairs.take(at)

    return shuffle(found.flatMap(by_band), bands).mapPartitions(lambda it: best_of(search, it))


def ranks(pairs: Pairs) -> np.ndarray:
    """Each pair's place among its row's, from 1."""
    numbers = pairs["number"].to_numpy()
    return (np.arange(len(numbers)) - numbers.searchsorted(numbers) + 1).astype(np.int32)
