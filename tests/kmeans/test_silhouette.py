"""The score by which k is chosen."""

import numpy as np
import pytest
from sklearn.metrics import silhouette_score

from mapmath.kmeans.silhouette import silhouette
from mapmath.kmeans.space import Space
from support import blobs, unweighted


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_silhouette_is_scikit_learns(metric):
    points, space = blobs(300, 4, 3, spread=3), Space(metric == "cosine")
    labels = np.append(np.random.default_rng(0).integers(2, size=299) + 2 * (points[1:, 0] > 0), 9)
    ours = silhouette(unweighted(space.transform(points)), labels, space)
    assert ours == pytest.approx(silhouette_score(points, labels, metric=metric), abs=1e-9)
