"""The case of speed.py for size bounds. As a script, it is the peer."""

from __future__ import annotations

import json
import sys
from pathlib import Path

import numpy as np

import data
from contestants import facts, timed
from race import mapmath, race, script
from real_work import ONLY_CENTERS, Rows
from tables import Versus


def balanced(work: Path, rounds: int) -> Rows:
    small = data.made(
        work / "blobs-20000-50.parquet",
        lambda to: data.write_vectors(to, data.blobs(20_000, 50, 30)),
    )
    ours, flow = race(
        work,
        1,  # minutes
        ours=mapmath("kmeans", small, options=f"-k 50 --balanced {ONLY_CENTERS}"),
        flow=script("min_cost_flow", small, 50, file="bounded_work.py"),
    ).values()
    assert set(ours["sizes"]) == {400}
    note = f"inertia {flow['inertia'] / ours['inertia'] - 1:+.2%}; process {ours['process']:.1f}"
    yield Versus(
        "balanced, 20,000 × 50, k = 50", ours["fit"], "k-means-constrained", flow["fit"], note
    )

    path, _ = data.points(work, 2_000_000)
    bounded, free = race(
        work,
        rounds,
        bounded=mapmath("kmeans", path, options=f"-k 100 --balanced {ONLY_CENTERS}"),
        free=mapmath("kmeans", path, options=f"-k 100 {ONLY_CENTERS}"),
    ).values()
    assert set(bounded["sizes"]) == {20_000}
    note = f"inertia {free['inertia'] / bounded['inertia'] - 1:+.2%}"
    yield Versus(
        "balanced, 2M × 32, k = 100", bounded["fit"], "mapmath, unbounded", free["fit"], note
    )


def min_cost_flow(path: str, k: str) -> None:
    """With its default of ten starts, on all the cores."""
    from joblib import parallel_config
    from k_means_constrained import KMeansConstrained

    points = data.read_vectors(path).astype(np.float64)
    size = len(points) // int(k)
    with timed("fit"), parallel_config(max_nbytes=None):  # it fails on mapped arrays
        model = KMeansConstrained(int(k), size, size, random_state=0, n_jobs=-1).fit(points)
    facts["inertia"] = float(((points - model.cluster_centers_[model.labels_]) ** 2).sum())


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
    print(json.dumps(facts))
