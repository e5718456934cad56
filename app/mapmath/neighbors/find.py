"""From tables of records to each row's nearest: vectorise, narrow the search, plan and run it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from mapmath.data.records import RecordSet
from mapmath.neighbors import tfidf
from mapmath.neighbors.join import Join
from mapmath.neighbors.pairs import Pairs, ranks
from mapmath.neighbors.probing import choose_probing
from mapmath.neighbors.settings import Search
from mapmath.progress import Progress
from mapmath.spark.job import Job

if TYPE_CHECKING:
    from pyspark import RDD


@dataclass(frozen=True)
class Found:
    pairs: RDD[Pairs]  # lazy, and can be computed while the job lasts
    search: Search
    summary: dict[str, Any]

    def neighbors(self) -> RDD[pa.Table]:
        """`key`, `neighbor`, `rank` and `score`, in order of the rows."""
        search = self.search

        def ranked(pairs: Pairs) -> pa.Table:
            scores = search.scores(pairs["value"].to_numpy())
            columns = [pairs["key"], pairs["neighbor"], ranks(pairs), scores]
            return pa.table(columns, ["key", "neighbor", "rank", "score"])

        return self.pairs.map(ranked)

    def duplicates(self) -> RDD[pa.Table]:
        """`number`, `duplicate_of` and `score`, for each row that has an earlier neighbour."""
        search = self.search

        def scored(pairs: Pairs) -> pa.Table:
            columns = [pairs["number"], pairs["neighbor"], search.scores(pairs["value"].to_numpy())]
            return pa.table(columns, ["number", "duplicate_of", "score"])

        return self.pairs.map(scored)


def find_neighbors(
    job: Job, tables: Sequence[RecordSet], search: Search, progress: Progress
) -> Found:
    """Search the last table for the rows of the first."""
    if not tables[0].dimensions:
        with progress.phase("prepare", "Weighing the 3-grams"):
            tables = tfidf.vectorized(job, tables)
    queries, corpus = tables[0], tables[-1]
    search = replace(search, terms=min(corpus.dimensions, 1 << 20))
    summary: dict[str, Any] = {"recall": 1.0, "probing": None}
    share = 1.0
    if search.recall < 1:
        with progress.phase("prepare", f"Clustering for a recall of {search.recall:g}"):
            probing = choose_probing(job, queries, corpus, search)
        if probing:
            queries = probing.partitioning.applied(job, queries, probing.probes)
            corpus = probing.partitioning.applied(job, corpus, 1) if tables[1:] else queries
            summary, share = probing.to_summary(), probing.share
    with progress.phase("search", f"Searching {corpus.rows:,} rows for {queries.rows:,}"):
        join = Join(job, queries, corpus, search, share)
        settings = {"metric": search.metric, "threshold": search.threshold}
        return Found(join.run(), search, {**settings, **summary, "plan": join.describe()})
