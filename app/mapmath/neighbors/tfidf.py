"""Texts as TF-IDF vectors of their character 3-grams, at length 1.

A 3-gram that is in d of n texts weighs 1 + ln((1 + n) ÷ (1 + d)), as in scikit-learn.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from mapmath import limits
from mapmath.data.arrays import slices_by_cost
from mapmath.data.keys import splitmix64
from mapmath.data.matrix import tile_bytes
from mapmath.data.records import Records, RecordSet, split_by
from mapmath.kernels.trigrams import COLUMNS, count_trigrams
from mapmath.spark.job import Job
from mapmath.spark.shuffle import shuffle

_BYTES_A_GRAM = 16


class _Frequencies(NamedTuple):
    """The number of texts that have each 3-gram. Any that is not listed counts as `floor`."""

    grams: np.ndarray  # ascending
    counts: np.ndarray
    floor: int = 1

    @classmethod
    def total(cls, parts: Iterable[_Frequencies]) -> _Frequencies:
        parts = list(parts) or [cls(np.empty(0, np.int64), np.empty(0, np.int64))]
        grams, at = np.unique(np.concatenate([it.grams for it in parts]), return_inverse=True)
        counts = np.bincount(at, np.concatenate([it.counts for it in parts]), len(grams))
        return cls(grams, counts, max(it.floor for it in parts))

    def commonest(self, most: int) -> _Frequencies:
        floor = max(
            self.floor, int(np.sort(self.counts)[-most - 1 :][0]) if len(self.grams) > most else 1
        )
        return _Frequencies(
            self.grams[self.counts > floor], self.counts[self.counts > floor], floor
        )

    def weigh(self, counts: sp.csr_array, texts: int) -> sp.csr_array:
        encoded = pc.dictionary_encode(counts.indices)
        grams = encoded.dictionary.to_numpy()
        at = self.grams.searchsorted(grams)
        listed = np.append(self.grams, -1)[at] == grams
        found = np.where(listed, np.append(self.counts, 0)[at], self.floor)
        counts.data *= (1 + np.log((1 + texts) / (1 + found)))[encoded.indices.to_numpy()]
        rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
        counts.data /= np.sqrt(np.bincount(rows, counts.data**2))[rows]
        return counts


def vectorized(job: Job, tables: Sequence[RecordSet]) -> list[RecordSet]:
    """The tables with vectors for texts, weighted by all of them. That takes one job."""
    block_grams = tile_bytes(job.resources) // _BYTES_A_GRAM // 2
    texts, characters = sum(it.rows for it in tables), sum(it.values for it in tables)
    reducers = math.ceil(characters / (64 * block_grams)) or 1

    def counted(block: Records) -> Iterator[Records]:
        lengths = pc.utf8_length(block.values).to_numpy()
        for rows in slices_by_cost(lengths, block_grams):
            some = block.take(np.arange(rows.start, rows.stop))
            yield replace(some, values=count_trigrams(some.values))

    def map_grams(block: Records) -> Iterator[tuple[int, _Frequencies]]:
        found = pc.value_counts(pa.array(block.values.indices))
        grams, counts = found.field("values").to_numpy(), found.field("counts").to_numpy()
        for reducer, at in split_by(splitmix64(grams) % np.uint64(reducers)):
            yield reducer, _Frequencies(grams[at], counts[at])

    def reduce(parts: Iterable[_Frequencies]) -> list[_Frequencies]:
        return [_Frequencies.total(parts).commonest(limits.WEIGHTED_TRIGRAMS // reducers + 1)]

    blocks = [it.blocks.flatMap(counted) for it in tables]
    mapped = job.spark.sparkContext.union(blocks).flatMap(map_grams)
    found = _Frequencies.total(shuffle(mapped, reducers).mapPartitions(reduce).collect())
    shared = job.broadcast(found.commonest(len(found.grams)))

    def weighted(block: Records) -> Records:
        return replace(block, values=shared.value.weigh(block.values, texts))

    return [
        replace(
            table,
            blocks=own.map(weighted),
            dimensions=COLUMNS,
            nbytes=table.nbytes + (_BYTES_A_GRAM - 1) * table.values,
            largest_block=_BYTES_A_GRAM * min(block_grams, table.values),
        )
        for table, own in zip(tables, blocks, strict=True)
    ]
