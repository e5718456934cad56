"""The product's grid, less the blocks in which no query may meet a record.

Groups and clusters are hashed into buckets, and buckets are packed into bands of a task's size.
Each band has a grid of its own, so one that is too large for a task is split among several.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mapmath.data.arrays import slices_by_cost
from mapmath.data.keys import factorize, hashes, splitmix64
from mapmath.data.records import Records, split_by

_BUCKETS = 1 << 16
Addressed = tuple[int, tuple[str, Records]]  # a task, and a piece after the name of its side


@dataclass(frozen=True)
class Grid:
    band_of: np.ndarray  # for each bucket
    query_parts: np.ndarray  # for each band
    corpus_parts: np.ndarray

    @classmethod
    def of(cls, visits: np.ndarray, stored: np.ndarray, rows: int, a: int, b: int) -> Grid:
        """For that many queries, with their visits and the corpus' rows by bucket.

        No task gets much more than one of `a` parts of the queries and of `b` of the corpus.
        """
        room = -(-stored.sum() // b)
        starts = [band.start for band in slices_by_cost(stored, room)]
        visits, stored = (np.add.reduceat(it, starts) for it in (visits, stored))
        band_of = np.searchsorted(starts, np.arange(_BUCKETS), "right") - 1
        return cls(band_of, -(-np.minimum(visits, rows) * a // rows), -(-stored // room))

    @staticmethod
    def rows_by_bucket(block: Records, probes: int | None = None) -> np.ndarray:
        return np.bincount(_buckets(block, probes).ravel(), minlength=_BUCKETS)

    @property
    def tasks(self) -> int:
        return max(int(self.query_parts @ self.corpus_parts), 1)

    def map_queries(self, block: Records) -> Iterator[Addressed]:
        """A query is needed once by each part of each band that it probes."""
        for band, i, piece in self._pieces(block, _buckets(block), self.query_parts):
            yield from (
                (self._task(band, i, k), ("queries", piece)) for k in range(self.corpus_parts[band])
            )

    def map_corpus(self, block: Records) -> Iterator[Addressed]:
        """A record is needed by each part of its band's queries."""
        for band, k, piece in self._pieces(block, _buckets(block, probes=1), self.corpus_parts):
            yield from (
                (self._task(band, i, k), ("corpus", piece)) for i in range(self.query_parts[band])
            )

    def _task(self, band: int, i: int, k: int) -> int:
        return int(
            self.query_parts[:band] @ self.corpus_parts[:band] + i * self.corpus_parts[band] + k
        )

    def _pieces(
        self, block: Records, buckets: np.ndarray, parts: np.ndarray
    ) -> Iterator[tuple[int, int, Records]]:
        lots = (splitmix64(block.numbers) >> np.uint64(1)).astype(np.int64)
        for band, visits in split_by(self.band_of[buckets].ravel()):
            rows = np.unique(visits // buckets.shape[1])
            for part, at in split_by(lots[rows] % parts[band]):
                yield band, part, block.take(rows[at])


def _buckets(block: Records, probes: int | None = None) -> np.ndarray:
    """(rows, probes)."""
    found = np.zeros((len(block), 1), int) if block.clusters is None else block.clusters[:, :probes]
    if block.has("group"):
        groups, codes = factorize(block.tags["group"].combine_chunks())
        found = found + (hashes(groups) % np.uint64(_BUCKETS)).astype(np.int64)[codes, None]
    return found % _BUCKETS
