"""Assigning points again gives what assigning them afresh would."""

import tracemalloc

import numpy as np
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from mapmath.data.points import Block
from mapmath.kmeans.assignment import Assigner, assign
from mapmath.kmeans.space import Space
from support import blobs, squared_distances, unweighted

seeds = st.integers(0, 2**32)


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
        centers = centers[order]
        assigner = Assigner(centers, Space(), earlier and earlier.reordered(order))
        for block in blocks:
            assigner.add(block, assigner.nearest(block))
        history.append(assigner.finish(blocks))
        sums, squared = history[-1].sums, squared_distances(points, centers)
        labels = squared.argmin(axis=1)
        assert sums.sizes.tolist() == np.bincount(labels, minlength=k).tolist()
        inertia = np.bincount(labels, weights * squared.min(axis=1), k)
        np.testing.assert_allclose(
            sums.inertia, inertia, rtol=1e-9, atol=1e-6 * (kind == "sparse") + 1e-18
        )
        expected = centers.copy()
        for c in np.flatnonzero(np.bincount(labels, weights, k)):
            expected[c] = np.average(points[labels == c], axis=0, weights=weights[labels == c])
        centers = sums.means(centers, cosine=False)
        np.testing.assert_allclose(centers, expected, atol=1e-9)


def test_twenty_thousand_centres_need_no_array_of_points_by_centres():
    rng = np.random.default_rng(0)
    points = rng.random((100_000, 2))
    tracemalloc.start()
    sums = assign(unweighted(points), points[:20_000]).sums
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sums.sizes.all()
    assert peak < 100e6  # points × centres would be 8 GB, and centres × centres 1.6
