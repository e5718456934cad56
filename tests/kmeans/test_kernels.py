"""The parts of k-means that need no Spark."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import silhouette_score

from mapmath.data.points import Block
from mapmath.kmeans.assignment import assign
from mapmath.kmeans.kernel import Finder
from mapmath.kmeans.sampling import merge_equal
from mapmath.kmeans.seeding import seed_centers, sort_order
from mapmath.kmeans.silhouette import silhouette
from mapmath.kmeans.space import Space
from support import blobs, squared_distances

seeds = st.integers(0, 2**32)


def unweighted(points):
    return Block(points, np.ones(points.shape[0]))


@given(
    seeds,
    st.integers(1, 40),
    st.integers(1, 9),
    st.sampled_from([0, 1e6, 1e10]),
    st.sampled_from([1e-30, 1, 1e30, 1e120]),
    st.booleans(),
)
def test_labels_are_the_true_nearest(seed, k, d, offset, scale, two_regions):
    rng = np.random.default_rng(seed)
    points, centers = (
        scale * (rng.normal(size=(n, d)) + offset * rng.integers(1 - two_regions, 2, (n, 1)))
        for n in (200, k)
    )
    labels, margins = Finder(centers).nearest(points)
    distances = np.sqrt(squared_distances(points, centers))
    own = distances[np.arange(200), labels]
    assert (own <= distances.min(axis=1) + 2e-15 * d * scale * (offset + 5)).all()
    distances[np.arange(200), labels] = np.inf
    assert ((margins == 0) | (margins <= distances.min(axis=1) - own)).all()


@pytest.mark.parametrize("centers", [[0.1, 0.3], [0.3, 0.1], [0.2, 0.2], [9, 0.3, 0.1]])
def test_a_tie_goes_to_the_lowest_index_whatever_the_rounding(centers):
    labels, _ = Finder(np.array(centers)[:, None]).nearest(np.array([[0.2]]))
    assert labels[0] == len(centers) - 2


def test_a_vast_constant_column_does_not_blur_the_others():
    points = np.array([[1.7e18, 0], [1.7e18, 1]])
    assert Finder(points).nearest(points)[0].tolist() == [0, 1]


@given(seeds, st.integers(1, 12), st.integers(1, 4), st.sampled_from(["f8", "f4", "sparse"]))
def test_lloyd_steps_equal_direct_ones(seed, k, parts, kind):
    """Each step builds on an arbitrary earlier one, as after a retried task."""
    rng = np.random.default_rng(seed)
    points = blobs(150, 5, 3, seed, spread=3) * (rng.random((150, 3)) < 0.9)
    points = points.astype("f4" if kind == "f4" else "f8")
    weights = rng.choice([0, 1e-6, 1, 1e6], 150)
    stored = sp.csr_array(points) if kind == "sparse" else points
    blocks = [Block(stored[at], weights[at]) for at in np.array_split(np.arange(150), parts)]
    centers, history = rng.uniform(-10, 10, (k, 3)), [None]
    for _ in range(6):
        earlier, order = (
            history[rng.integers(len(history))],
            rng.choice([np.arange(k), rng.permutation(k)]),
        )
        history.append(assign(blocks, centers := centers[order], Space(), earlier, order))
        tally, squared = history[-1].tally, squared_distances(points, centers)
        labels = squared.argmin(axis=1)
        assert tally.sizes.tolist() == np.bincount(labels, minlength=k).tolist()
        inertia = np.bincount(labels, weights * squared.min(axis=1), k)
        np.testing.assert_allclose(
            tally.inertia, inertia, rtol=1e-9, atol=1e-6 * (kind == "sparse") + 1e-18
        )
        expected = centers.copy()
        for c in np.flatnonzero(np.bincount(labels, weights, k)):
            expected[c] = np.average(points[labels == c], axis=0, weights=weights[labels == c])
        centers = tally.means(centers, cosine=False)
        np.testing.assert_allclose(centers, expected, atol=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_the_search_finds_every_cluster_of_a_crowded_unbalanced_grid(seed):
    rng = np.random.default_rng(seed)
    truth = np.array([(x, y) for x in range(7) for y in range(7)], float)
    points = np.repeat(truth, rng.integers(30, 150, len(truth)), axis=0)
    points += rng.normal(0, 0.13, points.shape)
    centers = seed_centers(unweighted(points), 49, Space(), seed)
    assert len(set(squared_distances(centers, truth).argmin(axis=1))) == 49


@pytest.mark.parametrize("seed", range(5))
def test_the_search_is_optimal_on_six_points_for_any_seed(seed):
    sample = unweighted(np.array([[0.0], [1], [10], [11], [20], [21]]))
    found = (seed_centers(sample, k, Space(), seed) for k in range(1, 7))
    inertias = [squared_distances(sample.values, centers).min(axis=1).sum() for centers in found]
    assert inertias == pytest.approx([401.5, 101.5, 1.5, 1, 0.5, 0])


def test_twenty_thousand_centres_need_no_array_of_points_by_centres():
    rng = np.random.default_rng(0)
    points = rng.random((100_000, 2))
    tracemalloc.start()
    tally = assign([unweighted(points)], points[:20_000], Space()).tally
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert tally.sizes.all()
    assert peak < 100e6  # points × centres would be 8 GB, and centres × centres 1.6


def test_rounding_does_not_decide_the_order_of_centres():
    centers = np.array([[0.1 + 0.2, 1], [0.3, 2], [-1, 5]])
    assert sort_order(centers).tolist() == [2, 0, 1]


def test_equal_points_merge_and_their_weights_add():
    merged = merge_equal(Block(np.array([[0.0], [2], [-0.0]]), np.array([1.0, 2, 4])), False)
    assert dict(zip(merged.values[:, 0], merged.weights, strict=True)) == {0: 5, 2: 2}


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_silhouette_is_scikit_learns(metric):
    points, space = blobs(300, 4, 3, spread=3), Space(metric == "cosine")
    labels = np.append(np.random.default_rng(0).integers(2, size=299) + 2 * (points[1:, 0] > 0), 9)
    ours = silhouette(unweighted(space.enter(points)), labels, space)
    assert ours == pytest.approx(silhouette_score(points, labels, metric=metric), abs=1e-9)
