"""How often each k-means finds the true clusters, with default settings.

    python benchmarks/quality.py FOLDER [--seeds 5] [--only NAME ...]

FOLDER holds NAME.data (a point a line) and NAME.labels0 (a label a line), as the sets of
https://github.com/gagolews/clustering-data-v1 do once unpacked. A run is right if its centroid
index (Fränti, Rezaei and Zhao, 2014) is 0: every true cluster has a centre of its own.
Sets of uniform points, which have no true clusters, follow.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from bkmeans import BKMeans
from pyspark.ml import clustering
from pyspark.ml.feature import VectorAssembler
from pyspark.sql import SparkSession
from sklearn import cluster
from sklearn.metrics import pairwise_distances_argmin_min as nearest

import mapmath
from mapmath.spark.session import spark_session

NAMES = "mapmath", "MLlib", "scikit-learn", "bkmeans"
UNIFORM = (10_000, 2), (50_000, 2), (10_000, 8)


def contest(spark: SparkSession, points: np.ndarray, k: int, seeds: int) -> list[list[np.ndarray]]:
    """For each of NAMES, the centres for each seed."""
    table = spark.createDataFrame(pd.DataFrame(points).rename(columns=str))
    frame = VectorAssembler(inputCols=table.columns, outputCol="features").transform(table).cache()
    on_spark = [
        [np.array(kind(k=k, seed=seed).fit(frame).clusterCenters()) for seed in range(seeds)]
        for kind in (mapmath.KMeans, clustering.KMeans)
    ]
    frame.unpersist()
    return on_spark + [
        [
            kind(n_clusters=k, random_state=seed).fit(points).cluster_centers_
            for seed in range(seeds)
        ]
        for kind in (cluster.KMeans, BKMeans)
    ]


def is_right(centers: np.ndarray, truth: np.ndarray) -> bool:
    return all(
        len(set(nearest(a, b)[0])) == len(b) for a, b in ((centers, truth), (truth, centers))
    )


def report(
    name: str, points: np.ndarray, found: list[list[np.ndarray]], truth: np.ndarray | None
) -> None:
    inertias = np.array([[(nearest(points, it)[1] ** 2).sum() for it in runs] for runs in found])
    cells = [f"{runs.mean() / inertias.min() - 1:+.2%}" for runs in inertias]
    if truth is not None:
        rights = (sum(is_right(centers, truth) for centers in runs) for runs in found)
        cells = [
            f"{right}/{len(found[0])}, {cell}" for right, cell in zip(rights, cells, strict=True)
        ]
    print(f"| {name} | {' | '.join(cells)} | {inertias[0].max():.6e} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--only", nargs="+", help="names of sets, or 'uniform'")
    arguments = parser.parse_args()
    print("Runs that are right, and the mean inertia above the least of any run.\n")
    print(f"| set | {' | '.join(NAMES)} | mapmath's worst inertia |\n|{' --- |' * 6}")
    with spark_session("quality") as spark:
        for file in sorted(arguments.folder.glob("*.data")):
            if not arguments.only or file.stem in arguments.only:
                points, labels = np.loadtxt(file, ndmin=2), np.loadtxt(file.with_suffix(".labels0"))
                truth = np.array(
                    [points[labels == it].mean(axis=0) for it in set(labels) - {0}]
                )  # 0 is noise
                report(
                    file.stem, points, contest(spark, points, len(truth), arguments.seeds), truth
                )
        for rows, d in UNIFORM if not arguments.only or "uniform" in arguments.only else ():
            points = np.random.default_rng(1).random((rows, d))
            report(
                f"uniform {rows:,} × {d}",
                points,
                contest(spark, points, 100, arguments.seeds),
                None,
            )
