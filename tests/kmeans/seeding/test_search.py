"""The search for starting centres."""

import numpy as np
import pytest

from mapmath.data.points import Block
from mapmath.kmeans.sampling import merge_equal
from mapmath.kmeans.seeding.sample import seed_centers, sort_order
from mapmath.kmeans.space import Space
from support import squared_distances, unweighted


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


def test_rounding_does_not_decide_the_order_of_centres():
    centers = np.array([[0.1 + 0.2, 1], [0.3, 2], [-1, 5]])
    assert sort_order(centers).tolist() == [2, 0, 1]


def test_equal_points_merge_and_their_weights_add():
    merged = merge_equal(Block(np.array([[0.0], [2], [-0.0]]), np.array([1.0, 2, 4])), False)
    assert dict(zip(merged.values[:, 0], merged.weights, strict=True)) == {0: 5, 2: 2}
