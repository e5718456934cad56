"""A recall below 1: k-means partitions the corpus, and a query probes only its nearest clusters.

This is the inverted file of Sivic and Zisserman (2003). Two samples of the queries get exact
answers. The first sets the number of probes, and the second shows the recall that they give.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from mapmath import limits
from mapmath.data.arrays import Values, dense, squared_norms, strips, unit_rows
from mapmath.data.keys import splitmix64
from mapmath.data.points import Block
from mapmath.data.records import Records, RecordSet
from mapmath.kmeans.assignment import assign
from mapmath.kmeans.sampling import merge_equal
from mapmath.neighbors.join import Join
from mapmath.neighbors.settings import Search
from mapmath.spark.job import Job

_LEAST_ROWS = 8000  # on either side; with fewer, the samples would cost what they save
_MOST_SHARE = 0.25  # of the corpus for each query; beyond, an exact search is as fast
_ROWS_A_CENTER, _ITERATIONS, _SAMPLE_BYTES = 64, 6, 256 << 20
_FOLDED = 4096  # columns into which sparse vectors are hashed, for the clustering alone
_SURE = 2.5  # standard errors


@dataclass(frozen=True)
class Partitioning:
    centers: np.ndarray  # (k, d), as `points` gives them
    origin: np.ndarray | None  # None: only directions count

    def points(self, values: Values) -> Values:
        if sp.issparse(values):
            columns = (splitmix64(values.indices) % np.uint64(_FOLDED)).astype(np.int32)
            parts = values.data.copy(), columns, values.indptr.astype(np.int32)
            (values := sp.csr_array(parts, shape=(values.shape[0], _FOLDED))).sum_duplicates()
            return unit_rows(values)
        return unit_rows(values).astype(np.float32) if self.origin is None else values - self.origin

    def nearest(self, values: Values, probes: int) -> np.ndarray:
        """(rows, probes): each row's nearest centres, the best first."""
        kind = np.float32 if self.origin is None else np.float64
        centers, found = (
            self.centers.T.astype(kind, "C"),
            np.empty((values.shape[0], probes), np.int32),
        )
        halves = (squared_norms(self.centers) / 2).astype(kind)
        for strip in strips(len(found), len(halves), least=512):
            losses = halves - self.points(values[strip]) @ centers
            if probes == 1:
                found[strip, 0] = losses.argmin(axis=1)
                continue
            best = np.argpartition(losses, probes - 1)[:, :probes]
            order = np.take_along_axis(losses, best, 1).argsort(axis=1, kind="stable")
            found[strip] = np.take_along_axis(best, order, 1)
        return found

    def applied(self, job: Job, records: RecordSet, probes: int) -> RecordSet:
        """The records with their `clusters`."""
        shared = job.broadcast(self)
        blocks = records.blocks.map(
            lambda it: replace(it, clusters=shared.value.nearest(it.values, probes))
        )
        return replace(records, blocks=blocks, nbytes=records.nbytes + 4 * probes * records.rows)


@dataclass(frozen=True)
class Probing:
    partitioning: Partitioning
    probes: int
    share: float  # of the corpus, that a query meets
    recall: float  # on the second sample
    sample_rows: int

    def to_summary(self) -> dict[str, Any]:
        sizes = {"clusters": len(self.partitioning.centers), "probes": self.probes}
        return {"recall": self.recall, "probing": {**sizes, "sample_rows": self.sample_rows}}


def choose_probing(
    job: Job, queries: RecordSet, corpus: RecordSet, search: Search
) -> Probing | None:
    """The fewest probes that surely reach the recall. None where an exact search is as good."""
    if min(queries.rows, corpus.rows) < _LEAST_ROWS:
        return None
    partitioning, sizes = _partition(corpus, search)
    wanted = min(max(queries.rows // 100, 2000), 20_000, (1 << 22) // search.n + 1)
    sample = _sample(queries, min(wanted, (1 << 24) // len(sizes)), salt=1)
    ranking = partitioning.nearest(sample.values, len(sizes))
    rows, needed = _probes_needed(job, sample, ranking, corpus, partitioning, search)
    first = rows % 2 == 0
    if first.all() or not first.any():
        return None
    shares = sizes[ranking].mean(axis=0).cumsum()
    for probes in np.flatnonzero(shares <= _MOST_SHARE).tolist():
        found = needed <= probes
        recall = float(found[~first].mean())
        if (
            recall >= search.recall
            and _recall_lower_bound(found[first], rows[first]) >= search.recall
        ):
            return Probing(partitioning, probes + 1, shares[probes], recall, len(sample) // 2)
    return None


def _sample(records: RecordSet, rows: int, salt: int) -> Records:
    """About that many rows, which do not depend on the partitioning."""
    share = min(rows, _SAMPLE_BYTES // records.row_bytes + 1) / records.rows

    def drawn(block: Records) -> Records:
        return block.take(np.flatnonzero(splitmix64(block.numbers, salt) / 2.0**64 < share))

    return replace(records, blocks=records.blocks.map(drawn).filter(bool)).collect()


def _partition(corpus: RecordSet, search: Search) -> tuple[Partitioning, np.ndarray]:
    """Centres from a few Lloyd iterations on a sample, and each cluster's share of the rows."""
    width = _FOLDED if corpus.sparse else corpus.dimensions
    k = min(2 * math.isqrt(corpus.rows), limits.CENTER_VALUES // width)
    values = _sample(corpus, _ROWS_A_CENTER * k, salt=0).values
    by_direction = corpus.sparse or search.metric != "euclidean"
    partitioning = Partitioning(
        np.empty(0), None if by_direction else np.median(values[:999], axis=0)
    )
    sample = Block(partitioning.points(values), np.ones(values.shape[0]))
    rng = np.random.default_rng(0)
    some = merge_equal(sample.select(rng.permutation(len(sample))[: 2 * k]), by_direction)
    centers, state = dense(some.values[rng.permutation(len(some))[:k]]), None
    for _ in range(_ITERATIONS):
        state = assign(sample, centers, state)
        centers = state.sums.means(centers, by_direction)
    assert state is not None
    return replace(partitioning, centers=centers), state.sums.sizes / len(sample)


def _probes_needed(
    job: Job,
    sample: Records,
    ranking: np.ndarray,
    corpus: RecordSet,
    partitioning: Partitioning,
    search: Search,
) -> tuple[np.ndarray, np.ndarray]:
    """For each true neighbour: its query's place in the sample, and the probe that finds it."""
    blocks, size = job.spark.sparkContext.parallelize([sample], 1), sample.nbytes
    queries = replace(corpus, blocks=blocks, rows=len(sample), span=int(sample.numbers[-1]) + 1)
    queries = replace(queries, values=sample.values.size, nbytes=size, largest_block=size)
    shared = job.broadcast(partitioning)

    def with_cluster(block: Records) -> Records:
        """As a tag, it comes back with each neighbour, and does not narrow the search."""
        clusters = shared.value.nearest(block.values, 1)[:, 0]
        return replace(block, tags=block.tags.append_column("cluster", [clusters]))

    tagged = corpus.blocks.map(with_cluster)
    exact = Join(job, queries, replace(corpus, blocks=tagged), search).run(bands=1).collect()
    if not exact:
        return np.empty(0, int), np.empty(0, int)
    rows = sample.numbers.searchsorted(exact[0]["number"].to_numpy())
    return rows, np.argsort(ranking, axis=1)[rows, exact[0]["cluster"].to_numpy()]


def _recall_lower_bound(found: np.ndarray, rows: np.ndarray) -> float:
    """Wilson's lower bound on the share that is found. One row's neighbours are not independent,
    so they count for as many trials as their spread shows."""
    share = float(found.mean())
    variance = (np.bincount(rows, found - share) ** 2).sum() / len(found) ** 2
    trials = min(share * (1 - share) / variance, len(found)) if variance else len(np.unique(rows))
    z = _SURE**2 / trials
    return (share + z / 2 - math.sqrt(z * share * (1 - share) + z**2 / 4)) / (1 + z)
