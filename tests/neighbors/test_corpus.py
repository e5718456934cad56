"""One task's search, and the reduce after it, against brute force. No JVM is needed."""

import numpy as np
import pyarrow as pa
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import brute_force
from mapmath.data.records import Records
from mapmath.kernels.trigrams import count_trigrams
from mapmath.neighbors.corpus import Corpus
from mapmath.neighbors.grid import Grid
from mapmath.neighbors.pairs import best_of
from mapmath.neighbors.settings import Search
from tiles import seeds

metrics = st.sampled_from(["cosine", "euclidean", "dot"])
amongs = st.sampled_from(["another table", "the other rows", "the earlier rows"])


def records(values, sparse=False, clusters=None, **tags):
    numbers = np.arange(len(values))
    tags = pa.table({"number": numbers, "key": numbers, **tags})
    return Records(sp.csr_array(values) if sparse else values, tags, clusters)


def triples(search, found):
    return [
        triple
        for it in best_of(search, found)
        for triple in zip(
            it["number"].to_pylist(),
            it["neighbor_number"].to_pylist(),
            search.scores(it["value"].to_numpy()),
            strict=True,
        )
    ]


@settings(max_examples=300)
@given(seeds, metrics, amongs, st.sampled_from([1, 3, 500]), *[st.booleans()] * 5)
def test_any_search_in_any_number_of_parts(
    seed, metric, among, n, sparse, grouped, probed, has_threshold, whole
):
    rng = np.random.default_rng(seed)
    rows, d = rng.integers(1, 150), rng.integers(1, 12)
    x = rng.integers(-2, 3, (rows, d)).astype(float) if whole else rng.normal(size=(rows, d))
    x *= rng.random(x.shape) < (0.3 if sparse else 1)
    x[~x.any(axis=1), 0] = 1
    tags, allowed = {"key": rng.permutation(rows)}, np.ones((rows, rows), bool)
    ties = tags["key"]
    if among == "the other rows":
        allowed &= ~np.eye(rows, dtype=bool)
    if among == "the earlier rows":
        tags["priority"] = rng.choice([-np.inf, 0, 1.5], rows)
        tags["remainder"] = np.zeros(rows, np.int16)
        ties = np.argsort(np.argsort(-tags["priority"], kind="stable"))
        allowed &= ties < ties[:, None]
    if grouped:
        tags["group"] = rng.choice(["a", "b", "c"], rows)
        allowed &= tags["group"] == tags["group"][:, None]
    clusters = None
    if probed and not whole and not sparse and d > 1:  # a tie across clusters may go either way
        clusters = rng.random((rows, 5)).argsort(axis=1)[:, :2]
        allowed &= (clusters[:, :, None] == clusters[:, 0]).any(axis=1)
    if sparse:
        allowed &= (x != 0) @ (x != 0).T
    threshold = {"cosine": 0.5, "euclidean": 2, "dot": 0}[metric] if has_threshold else None
    search, table = (
        Search(among, n, metric, threshold, terms=d),
        records(x, sparse, clusters, **tags),
    )
    parts = filter(len, np.array_split(rng.permutation(rows), rng.integers(1, 4)))
    found = (it for at in parts for it in Corpus(table.take(at), search, 9000).nearest(table))
    expected = brute_force.nearest(x, x, metric, n, allowed, ties, threshold)
    brute_force.assert_same(triples(search, found), expected)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_distances_far_from_the_origin_and_over_several_blocks(mirrored, offset):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2300, 3)) + offset
    x[::7] += 1e6
    search = Search("the other rows", 2, "euclidean", terms=3)
    corpus = Corpus(records(x), search, 1 << 20)
    found = (it for task in range(3) for it in corpus.nearest_within(task, 3, mirrored))
    expected = brute_force.nearest(x, x, "euclidean", 2, ~np.eye(len(x), dtype=bool))
    brute_force.assert_same(triples(search, found), expected)


@pytest.mark.parametrize("sparse", [False, True])
def test_of_many_equal_rows_only_a_few_are_searched(sparse):
    search = Search("the other rows", 2, terms=4)
    corpus = Corpus(records(np.full((100_000, 4), 0.1), sparse), search, 1 << 24)
    found = triples(search, corpus.nearest_within(0, 1, mirrored=not sparse))
    assert found[:6] == [(0, 1, 1), (0, 2, 1), (1, 0, 1), (1, 2, 1), (2, 0, 1), (2, 1, 1)]
    assert (len(found), {it[1] for it in found[6:]}) == (200_000, {0, 1})


def test_earlier_rows_over_several_sparse_bands():
    rng, rows = np.random.default_rng(0), 20_000
    cols = rng.zipf(1.2, rows * 12) % 3000
    x = sp.csr_array((rng.random(len(cols)), (np.arange(rows).repeat(12), cols)))
    table, some = records(np.empty((rows, 0))), np.arange(5, rows, 700)
    search = Search("the earlier rows", 1, terms=3000)
    table = Records(x, table.tags)
    found = triples(search, Corpus(table, search, 1 << 20).nearest(table, some))
    unit = sp.csr_array(x / np.sqrt(x.multiply(x).sum(axis=1))[:, None])
    cosines = (unit[some] @ unit.T).toarray() * (np.arange(rows) < some[:, None])
    brute_force.assert_same(found, [*zip(some, cosines.argmax(1), cosines.max(1), strict=True)])


def test_a_grid_splits_a_large_group_and_meets_each_pair_once():
    groups = np.where(np.arange(1000) < 800, "most", (np.arange(1000) % 50).astype(str))
    table = records(np.ones((1000, 1)), group=groups)
    counts = Grid.rows_by_bucket(table)
    grid, tasks = Grid.of(counts, counts, rows=1000, a=4, b=4), {}
    for task, (side, piece) in [*grid.map_queries(table), *grid.map_corpus(table)]:
        tasks.setdefault(task, {})[side] = piece.numbers
    meetings = np.zeros((1000, 1000), int)
    for sides in tasks.values():
        meetings[np.ix_(sides["queries"], sides["corpus"])] += 1
    assert (meetings[groups == groups[:, None]] == 1).all()
    assert max(len(it) for sides in tasks.values() for it in sides.values()) < 300


@given(st.lists(st.text("aAßé e\u0301\t\n\u00a0李😀,", max_size=9), min_size=1, max_size=6))
def test_trigrams_are_scikit_learn_s(texts):
    counts = count_trigrams(pa.array([*texts, "abc"]))
    _, columns = np.unique(counts.indices, return_inverse=True)
    ours = sp.csr_array((counts.data, columns, counts.indptr)).toarray()
    assert np.array_equal(ours > 0, brute_force.tfidf([*texts, "abc"]).toarray() > 0)
