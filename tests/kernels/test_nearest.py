"""Labels are the true nearest centres."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mapmath.kernels.nearest import NearestCenter
from support import squared_distances

seeds = st.integers(0, 2**32)


@given(
    seeds,
    st.integers(1, 40) | st.just(300),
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
    labels, margins = NearestCenter(centers).find(points)
    distances = np.sqrt(squared_distances(points, centers))
    own = distances[np.arange(200), labels]
    assert (own <= distances.min(axis=1) + 2e-15 * d * scale * (offset + 5)).all()
    distances[np.arange(200), labels] = np.inf
    assert ((margins == 0) | (margins <= distances.min(axis=1) - own)).all()


@pytest.mark.parametrize("centers", [[0.1, 0.3], [0.3, 0.1], [0.2, 0.2], [9, 0.3, 0.1]])
def test_a_tie_goes_to_the_lowest_index_whatever_the_rounding(centers):
    labels, _ = NearestCenter(np.array(centers)[:, None]).find(np.array([[0.2]]))
    assert labels[0] == len(centers) - 2


def test_a_vast_constant_column_does_not_blur_the_others():
    points = np.array([[1.7e18, 0], [1.7e18, 1]])
    assert NearestCenter(points).find(points)[0].tolist() == [0, 1]
