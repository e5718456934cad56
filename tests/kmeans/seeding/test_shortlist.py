"""Iterations on shortlists gain nearly what exact ones do, with or without their saved state."""

from dataclasses import replace

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin_min

from mapmath.io.points.read import PointSource, read_points
from mapmath.io.table.features import features_at
from mapmath.io.table.frame import FrameTable
from mapmath.kmeans.seeding import shortlist
from mapmath.kmeans.space import Space
from mapmath.spark.block_cache import BlockCache
from mapmath.spark.block_files import BlockFiles
from mapmath.spark.job import Job
from support import blobs


def test_they_come_close_to_lloyd_far_from_the_origin(spark):
    x = blobs(2000, 300, 8, spread=3) + 1e6

    def inertia(centers):
        return (pairwise_distances_argmin_min(x - 1e6, centers - 1e6)[1] ** 2).sum()

    table = FrameTable(spark.createDataFrame([(it,) for it in x.tolist()], "v array<double>"))
    with Job(spark) as job:
        points, _ = read_points(job, PointSource(table, features_at(table, [0], None)))
        found = shortlist.improve(points, x[:100], Space())
        files = BlockFiles(on_disk=False)  # as under encryption, where no state is saved
        stateless = BlockCache(points.cache.as_rdd().map(files.save), files)
        job.callback(stateless.close)
        again = shortlist.improve(replace(points, cache=stateless), x[:100], Space())
    np.testing.assert_allclose(again, found, rtol=1e-12)
    exact = KMeans(100, init=x[:100], max_iter=10, tol=0).fit(x).cluster_centers_
    assert inertia(found) < 1.01 * inertia(exact) < 0.8 * inertia(x[:100])
