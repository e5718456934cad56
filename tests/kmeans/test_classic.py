"""The fast step does what the classic one does."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mapmath.io.points.read import PointSource, read_points
from mapmath.io.table.features import features_at
from mapmath.io.table.frame import FrameTable
from mapmath.kmeans import classic, step
from mapmath.kmeans.space import Space
from mapmath.spark.job import Job
from support import blobs, table


@settings(max_examples=6)
@given(st.integers(0, 2**32), st.integers(1, 9), st.booleans(), st.booleans())
def test_both_steps_give_the_same_sums(spark, seed, k, cosine, on_a_grid):
    """On a grid of whole numbers, many points tie between centres."""
    rng, space = np.random.default_rng(seed), Space(cosine)
    values = blobs(120, 4, 3, seed, spread=3) + 30
    values = values.round() if on_a_grid else values
    rows = np.column_stack([values, rng.choice([0, 0.5, 1, 7], 120)])
    frame = FrameTable(spark.createDataFrame(rows.tolist(), ["x", "y", "z", "weight"]))
    centers = space.transform(values[:k])
    with Job(spark) as job:
        points, _ = read_points(job, PointSource(frame, features_at(frame, [0, 1, 2], 3)))
        for _ in range(3):  # the later steps use the first one's bounds
            slow, fast = (it.step(points, centers, space) for it in (classic, step))
            assert fast.sizes.tolist() == slow.sizes.tolist()
            np.testing.assert_allclose(fast.inertia, slow.inertia, rtol=1e-9, atol=1e-12)
            means = fast.means(centers, cosine)
            np.testing.assert_allclose(means, slow.means(centers, cosine), rtol=1e-12)
            centers = means


def test_the_command_runs_either_under_one_driver(kmeans, write):
    points = blobs(200, 3, 2, spread=4)
    start = write("centers", table([*points[:2], [1e3, 1e3]]))  # the last cluster starts empty
    fast, slow = (
        kmeans(table(points), f"--centers {start} --tol 0 --strategy {it}")
        for it in ("blocks", "classic")
    )
    assert slow.summary["history"] == pytest.approx(fast.summary["history"], rel=1e-12)
    assert slow.labels[:, 0].tolist() == fast.labels[:, 0].tolist()
