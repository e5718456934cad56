"""One task's search: some queries against a block of records, by the product's kernel.

The records are sorted by cluster, group and precedence. So those that a query may meet lie in a
few ranges, and the kernel's rule that a tie goes to the lowest column is ours too.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow.compute as pc
import scipy.sparse as sp

from mapmath.data.arrays import Values, narrowed
from mapmath.data.keys import factorize, locate
from mapmath.data.records import Records
from mapmath.kernels.copies import earlier_copies
from mapmath.kernels.scope import Excluded, Visits
from mapmath.neighbors.pairs import Pairs, pairs_of, tie_break_keys
from mapmath.neighbors.settings import Search

_RUN = 256  # rows that stay together when tasks share the records out


@dataclass(frozen=True)
class Corpus:
    """Records to search. They are pickled without an index, which each worker builds."""

    records: Records
    search: Search
    strip_bytes: int

    @cached_property
    def _index(self) -> _Index:
        return _Index(self.records, self.search)

    def nearest(self, queries: Records, rows: np.ndarray | None = None) -> Iterator[Pairs]:
        """The best pairs of all the queries, or of some `rows`."""
        rows = np.arange(len(queries)) if rows is None else rows
        probes = 1 if queries.clusters is None else queries.clusters.shape[1]
        kept = min(self.search.n, len(self.records))
        step = self.strip_bytes // (2 * queries.nbytes // len(queries) + 100 * (kept + probes)) + 1
        for start in range(0, len(rows), step):
            yield from self._index.nearest(queries.take(rows[start : start + step]))

    def nearest_within(self, task: int, tasks: int, mirrored: bool) -> Iterator[Pairs]:
        """One task's share of the records' pairs with each other."""
        if mirrored and len(self._index.records) == len(self.records):
            return self._index.nearest_mirrored(task, tasks)
        rows = np.flatnonzero(np.arange(len(self.records)) // _RUN % tasks == task)
        return self.nearest(self.records, rows)


class _Index:
    def __init__(self, records: Records, search: Search) -> None:
        from mapmath.kernels.search.searcher import Searcher  # which imports Numba

        self._search, self._sparse = search, sp.issparse(records.values)
        self._columns = np.sort(pc.unique(records.values.indices)) if self._sparse else None
        self._groups = pc.unique(records.tags["group"]) if records.has("group") else None
        segments, ties = self._segments_of(records)[:, 0], tie_break_keys(search, records.tags)
        order = np.lexsort((records.numbers, ties.imag, ties.real, segments))
        records, segments, ties = records.take(order), segments[order], ties[order]
        values = self._values(records)
        needed = earlier_copies(values, segments) <= search.n  # one may be the query itself
        if needed.mean() < 15 / 16:
            at = np.flatnonzero(needed)
            records, values, segments, ties = records.take(at), values[at], segments[at], ties[at]
        self.records, self._segments, self._ties = records, segments, ties
        self._searcher = Searcher(values, search.metric, search.pruning)

    def nearest(self, queries: Records) -> Iterator[Pairs]:
        search = self._searcher.search_sparse if self._sparse else self._searcher.search_dense
        for cells in search(self._values(queries), self._selves(queries), self._visits(queries)):
            yield pairs_of(queries, self.records, *cells)

    def nearest_mirrored(self, task: int, tasks: int) -> Iterator[Pairs]:
        for cells in self._searcher.search_own_transpose(self._selves(self.records), task, tasks):
            yield pairs_of(self.records, self.records, *cells)

    def _values(self, records: Records) -> Values:
        return records.values if self._columns is None else narrowed(records.values, self._columns)

    def _segments_of(self, records: Records) -> np.ndarray:
        """(rows, probes): one number for a cluster and a group, or −1 for an unknown group."""
        clusters = (
            np.zeros((len(records), 1), int) if records.clusters is None else records.clusters
        )
        if self._groups is None:
            return clusters
        codes = pc.index_in(records.tags["group"], self._groups).fill_null(-1).to_numpy()[:, None]
        return np.where(codes < 0, -1, clusters.astype(np.int64) * len(self._groups) + codes)

    def _visits(self, queries: Records) -> Visits:
        """Each query's own cluster comes first, so that its bar rises early."""
        segments = self._segments_of(queries)
        probes, rows = np.divmod(np.arange(segments.size), len(queries))
        distinct, at = factorize(segments.T.ravel().astype(np.int64))
        starts, stops = (
            self._segments.searchsorted(distinct, end)[at] for end in ("left", "right")
        )
        if self._search.earlier_only:
            ranks, places = self._ranks
            own = ranks.searchsorted(tie_break_keys(self._search, queries.tags))[rows]
            stops = np.minimum(stops, places.searchsorted(starts * len(ranks) + own))
        order = np.argsort(((probes > 0) * 2**31 + starts) * 2**31 + stops, kind="stable")
        return Visits.of(rows[order], starts[order], stops[order])

    @cached_property
    def _ranks(self) -> tuple[np.ndarray, np.ndarray]:
        """The records' ranks in order; and for each record, its segment's start and its rank as
        one ascending number."""
        ranks, starts = np.sort(self._ties), self._segments.searchsorted(self._segments)
        return ranks, starts * len(ranks) + ranks.searchsorted(self._ties)

    @cached_property
    def _by_number(self) -> tuple[np.ndarray, np.ndarray]:
        order = np.argsort(self.records.numbers)
        return self.records.numbers[order], np.append(order, -1)

    def _selves(self, queries: Records) -> Excluded:
        if self._search.among != "the other rows":
            return Excluded.one_a_row(np.full(len(queries), -1))
        numbers, columns = self._by_number
        return Excluded.one_a_row(columns[locate(queries.numbers, numbers)])
