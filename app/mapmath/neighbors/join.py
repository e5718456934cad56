"""Brings queries and records together as the product's planner says: by a broadcast, or a grid."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from mapmath.data.matrix import band_count, tile_bytes
from mapmath.data.records import Records, RecordSet, split_by
from mapmath.matmul.planner.plan import choose_plan
from mapmath.matmul.planner.problem import OperandSize, Problem
from mapmath.neighbors.corpus import Corpus
from mapmath.neighbors.grid import Grid
from mapmath.neighbors.pairs import Pairs, best_of, reduce_by_row
from mapmath.neighbors.settings import Search
from mapmath.spark.job import Job
from mapmath.spark.shuffle import shuffle

if TYPE_CHECKING:
    from pyspark import RDD

_TASK_SECONDS = 20  # longer tasks would leave the progress bar standing
_MOST_WAVES = 64
_PAIR_BYTES = 100
_MEETING = 200  # one in so many pairs of sparse entries have the same column, roughly


class Join:
    """A search that has been planned, and not yet run."""

    def __init__(
        self, job: Job, queries: RecordSet, corpus: RecordSet, search: Search, share: float = 1
    ) -> None:
        """A query meets about `share` of the corpus, which may be the very same set."""
        self._job, self._queries, self._corpus, self._search = job, queries, corpus, search
        self._block_bytes = tile_bytes(job.resources)
        self._index = functools.partial(Corpus, search=search, strip_bytes=4 * self._block_bytes)
        symmetric = search.among == "the other rows" and share == 1 and not corpus.grouped
        symmetric &= queries is corpus and not corpus.sparse
        self._problem = _problem(queries, corpus, search.n, share, symmetric)
        self.plan = choose_plan(self._problem, job.resources)
        waves = self._problem.search_seconds / _TASK_SECONDS / job.cores / (1 + self.plan.mirrored)
        self._wanted_tasks = job.cores * min(math.ceil(waves), _MOST_WAVES) if waves > 0.01 else 1

    def describe(self) -> dict[str, Any]:
        plan = self.plan
        return {"strategy": plan.strategy, "broadcast": plan.side, "mirrored": plan.mirrored}

    def run(self, bands: int | None = None) -> RDD[Pairs]:
        """Each query's best pairs, in that many bands of its numbers. They are lazy."""
        queries, search = self._queries, self._search
        found: RDD[Pairs]
        if not (queries.rows and self._corpus.rows):
            found = self._job.spark.sparkContext.parallelize([], 1)
        elif self.plan.strategy == "grid":
            found = self._on_grid()
        elif self.plan.side == "left":
            found = self._broadcast_queries()
        else:
            found = self._within_corpus() if queries is self._corpus else self._broadcast_corpus()
        pairs = queries.rows * min(search.n, self._corpus.rows)
        bands = bands or band_count(pairs * _PAIR_BYTES, self._job.resources)
        return reduce_by_row(search, found, queries.span, bands)

    def _broadcast_corpus(self) -> RDD[Pairs]:
        """The corpus is broadcast, and the queries stream past it."""
        corpus = self._job.broadcast(self._index(self._corpus.collect()))
        return self._streamed(self._queries).flatMap(lambda block: corpus.value.nearest(block))

    def _within_corpus(self) -> RDD[Pairs]:
        """The same, where the queries are the corpus, and so nothing needs to stream."""
        corpus = self._job.broadcast(self._index(self._corpus.collect()))
        tasks, mirrored = max(self.plan.tasks, self._wanted_tasks), self.plan.mirrored
        numbers = self._job.spark.sparkContext.parallelize(range(tasks), tasks)
        return numbers.flatMap(lambda task: corpus.value.nearest_within(task, tasks, mirrored))

    def _broadcast_queries(self) -> RDD[Pairs]:
        """The queries are broadcast, and each task keeps the best from its part of the corpus."""
        queries = self._job.broadcast(self._queries.collect())
        index, search = self._index, self._search

        def mapper(blocks: Iterable[Records]) -> Iterator[Pairs]:
            found = (pairs for block in blocks for pairs in index(block).nearest(queries.value))
            return best_of(search, found)

        return self._streamed(self._corpus).mapPartitions(mapper)

    def _streamed(self, records: RecordSet) -> RDD[Records]:
        blocks, size = records.blocks, self._block_bytes
        if self.plan.repartitions or self._wanted_tasks > blocks.getNumPartitions():
            tasks = max(self.plan.tasks, self._wanted_tasks)

            def deal(block: Records) -> Iterator[tuple[int, Records]]:
                return ((task, block.take(at)) for task, at in split_by(block.numbers % tasks))

            blocks = shuffle(blocks.flatMap(deal), tasks)
        return blocks.mapPartitions(lambda parts: Records.regrouped(parts, size))

    def _on_grid(self) -> RDD[Pairs]:
        a = max(self.plan.a, math.ceil(self._wanted_tasks / self.plan.b))
        queries, corpus, index = self._queries.blocks, self._corpus.blocks, self._index
        visits = queries.map(Grid.rows_by_bucket).treeReduce(np.add)
        stored = corpus.map(lambda block: Grid.rows_by_bucket(block, probes=1)).treeReduce(np.add)
        grid = Grid.of(visits, stored, self._queries.rows, a, self.plan.b)

        def reduce(pieces: Iterable[tuple[str, Records]]) -> Iterator[Pairs]:
            sides: dict[str, list[Records]] = {"queries": [], "corpus": []}
            for side, piece in pieces:
                sides[side].append(piece)
            if all(sides.values()):
                corpus = index(Records.concat(sides.pop("corpus")))
                yield from corpus.nearest(Records.concat(sides.pop("queries")))

        mapped = queries.flatMap(grid.map_queries) + corpus.flatMap(grid.map_corpus)
        return shuffle(mapped, grid.tasks).mapPartitions(reduce)


def _problem(
    queries: RecordSet, corpus: RecordSet, n: int, share: float, symmetric: bool
) -> Problem:
    """The search as the product queries · corpusᵀ, whose inner dimension cannot be split."""
    terms = queries.values * (corpus.values / _MEETING if corpus.sparse else corpus.rows) * share
    shape, inner = (queries.rows, corpus.rows), np.array([[queries.values, corpus.values]], float)
    sides, top = (_size(queries), _size(corpus).T), min(n, corpus.rows)
    return Problem(*sides, shape, terms, inner, top, searched=True, symmetric=symmetric)


def _size(records: RecordSet) -> OperandSize:
    bands = max(1, min(records.rows, 1 << 14))
    return OperandSize(
        records.rows,
        max(records.dimensions, 1 << 20 if records.sparse else 0),
        records.values,
        records.nbytes if records.sparse else max(records.nbytes, 8 * records.values),
        row_counts=np.full(bands, records.values / bands),
        col_counts=np.array([float(records.values)]),
        dense=not records.sparse,
        full=not records.sparse,
        whole_rows=True,
        partitions=records.blocks.getNumPartitions() or 1,
        largest_tile=records.largest_block,
    )
