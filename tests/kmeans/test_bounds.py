"""Size bounds hold exactly, and cost little more than the best assignment would."""

from functools import partial

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import silhouette_score

from mapmath import KMeans
from mapmath.data.points import Block, RowIds
from mapmath.kmeans.bounds import lloyd
from mapmath.kmeans.bounds.lloyd import BoundedRows
from mapmath.kmeans.bounds.rule import Rule
from mapmath.kmeans.space import Space
from support import blobs, squared_distances, table
from tiles import seeds


def assigned(x, centers, least, most, weights=None):
    block = Block(x, np.ones(len(x)) if weights is None else weights, rows=np.arange(len(x)))
    rows = BoundedRows(block, Space(), RowIds({(0, 0): 0}), least, most)
    return rows.finish(Rule(centers, np.zeros(len(centers)), 1.0))[0].labels(block)


@settings(max_examples=100)
@given(
    seeds, st.integers(1, 7), st.sampled_from([1, 3, 300]), st.sampled_from([0, 1e9]), st.booleans()
)
def test_bounds_hold_with_any_number_of_equal_rows(seed, k, distinct, offset, weighted):
    rng = np.random.default_rng(seed)
    rows = rng.integers(k, 300)
    x = blobs(distinct, 3, 2, seed)[rng.integers(distinct, size=rows)].round(1) + offset
    least, most = rng.integers(rows // k + 1), rng.integers(-(-rows // k), rows + 1)
    least, most = (rows // k, -(-rows // k)) if rng.random() < 0.5 else (least, most)
    weights = rng.integers(0, 3, rows).astype(float) if weighted else None
    sizes = np.bincount(
        assigned(x, x[rng.integers(rows, size=k)], least, most, weights), minlength=k
    )
    assert least <= sizes.min() <= sizes.max() <= most


@settings(max_examples=20)
@given(seeds)
def test_a_balanced_assignment_is_near_the_best(seed):
    x, centers = blobs(300, 3, 2, seed, spread=3), blobs(6, 3, 2, seed, spread=3)
    costs = squared_distances(x, centers)
    slots = costs.repeat(50, axis=1)
    best = slots[linear_sum_assignment(slots)].sum()
    assert costs[np.arange(300), assigned(x, centers, 50, 50)].sum() < 1.01 * best


@pytest.mark.slow
def test_the_labels_keep_to_them_on_any_partitioning(kmeans, write):
    x = np.concatenate([blobs(24_000, 2, 2), np.zeros((9_000, 2)), blobs(7, 1, 2) + 99])
    path = write("x", table(x))
    done, again = (kmeans(path, f"-k 6 --balanced --partitions {n}") for n in (1, 3))
    clusters, distances = done.labels.T
    assert sorted(np.bincount(clusters.astype(int))) == [5501] * 5 + [5502]
    assert np.bincount(clusters.astype(int)).tolist() == done.summary["sizes"]
    np.testing.assert_allclose(
        distances, np.linalg.norm(x - done.centers[clusters.astype(int)], axis=1)
    )
    assert done.summary["inertia"] == pytest.approx(distances @ distances)
    assert (again.labels[:, 0] == clusters).mean() > 0.999


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--min-size 3", "Lower -k, or --min-size to 2"),
        ("--max-size 2", "Raise -k, or --max-size to 3"),
        ("--min-size 3 --max-size 2", "at least --min-size"),
        ("--balanced --min-size 1", "sets both"),
    ],
)
def test_impossible_bounds(kmeans, options, message):
    assert message in kmeans([1, 2, 3, 4, 5], f"-k 2 {options}", status=2).stderr


def test_predictions_keep_to_them_and_transform_takes_the_nearest(spark):
    frame = spark.createDataFrame([(0.0,)] * 5 + [(9.0,)], ["x"])
    model = KMeans(k=3, featuresCols=["x"], minSize=2).fit(frame)
    assert (
        np.bincount([it.prediction for it in model.summary.predictions.collect()]).tolist()
        == [2] * 3
    )
    assert [it.prediction for it in model.transform(frame).collect()] == [0] * 5 + [2]


def test_a_weightless_row_stays_with_its_neighbours(kmeans):
    rng = np.random.default_rng(0)
    x = np.repeat([0, 100, 200, 300], 50) + rng.random(200)
    rows = [f"{it},{at % 25 and 1}" for at, it in enumerate(x)]
    done = kmeans(["x,w", *rows], "-k 4 --weight w --min-size 1 --max-size 150")
    assert done.summary["sizes"] == [50] * 4


def test_the_silhouette_and_predict_s_baseline_are_of_the_right_clusters(kmeans, mapmath, write):
    x = np.append(np.arange(30.0), np.arange(10.0) + 1000)
    done = kmeans(path := write("x", x), "-k 2..3 --balanced")
    expected = silhouette_score(x[:, None], np.arange(40) >= 20)
    assert done.summary["scores"][0]["silhouette"] == pytest.approx(expected)
    again = mapmath("predict", done.out, path).summary
    assert again["model"]["sizes"] == again["sizes"] != done.summary["sizes"]


@pytest.mark.parametrize("sparse", [False, True])
def test_many_rows_are_priced_on_a_sample_of_which_a_block_may_hold_none(sparse):
    x, centers = blobs(30_000, 2, 2), blobs(2, 2, 2)
    values = sp.csr_array(x) if sparse else x

    def rows(count):
        block = Block(values[:count], np.ones(count), rows=np.arange(count))
        return BoundedRows(block, Space(), RowIds({(0, 0): 0}), 15_000, 15_000)

    rule = rows(30_000).warmed_up(Rule(centers, np.zeros(2), 1.0), 30_000)
    assert rows(30_000).finish(rule)[1].sizes.tolist() == [15_000] * 2
    assert rows(1).map_reduce(rule, partial(lloyd._sums, share=0), None).sizes.sum() == 0
    demand = partial(lloyd._demand, temperature=1, share=0)
    assert rows(1).map_reduce(rule, demand, None).sizes.sum() == 0
