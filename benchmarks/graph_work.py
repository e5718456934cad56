"""The cases of speed.py for masks, factors and algebra, in warm sessions; and their script."""

from __future__ import annotations

import functools
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from contestants import facts, mllib_session, timed
from race import race, script
from real_work import Rows
from tables import Versus


def recipes(work: Path, rounds: int) -> Rows:
    for name, what, peer in (
        ("unseen", "top 10 unseen, 1M ratings, warm", "Spark SQL"),
        ("triangles", "triangles, 3M edges, warm", "Spark SQL"),
        ("als", "ALS top 10, 160,000 × 60,000, warm", "MLlib"),
    ):
        (run,) = race(work, rounds, both=script(name, file="graph_work.py")).values()
        yield Versus(what, run["ours"], peer, run["theirs"])


def algebra(work: Path, rounds: int) -> Rows:
    for name, what in (
        ("pagerank", "PageRank, 3M edges, ten steps, warm"),
        ("symmetric", "A + Aᵀ, 3M edges, warm"),
        ("chain", "A·Aᵀ·B, 3M edges by 20 columns, warm"),
    ):
        (run,) = race(work, rounds, both=script(name, file="graph_work.py")).values()
        yield Versus(what, run["ours"], "Spark SQL", run["theirs"])


CASES = recipes, algebra


def _skewed_pairs(count: int, rows: int, cols: int, seed: int) -> pd.DataFrame:
    """Distinct pairs, in which a few keys are far commoner than the rest."""
    i, j = np.random.default_rng(seed).random((2, count)) ** 2 * [[rows], [cols]]
    return pd.DataFrame({"a": i.astype(int), "b": j.astype(int)}).drop_duplicates()


def _cached(spark: Any, table: pd.DataFrame, *names: str) -> Any:
    frame = spark.createDataFrame(table).toDF(*names).repartition(os.cpu_count()).cache()
    frame.count()
    return frame


def _compare(
    small: tuple, whole: tuple, ours: Callable[..., float], theirs: Callable[..., float]
) -> None:
    """Both start from cached DataFrames, and end in one checksum. The small input warms them."""
    totals = []
    for name, compute in ("ours", ours), ("theirs", theirs):
        compute(*small)
        with timed(name):
            totals.append(compute(*whole))
    np.testing.assert_allclose(*totals, rtol=1e-5)


_ARROW = {
    "spark.sql.execution.arrow.pyspark.enabled": "true",
    "spark.sql.execution.arrow.localRelationThreshold": "0",  # else every plan carries the rows
}
session = functools.partial(mllib_session, _ARROW)


def unseen() -> None:
    from mapmath import Matrix

    def ours(ratings: Any, similar: Any) -> float:
        r = Matrix.from_dataframe(ratings, "user", "item", "rating")
        s = Matrix.from_dataframe(similar, "item", "other", "cosine")
        return r.multiply(s, exclude=r, top=10).to_dataframe().groupBy().sum("value").first()[0]

    def theirs(ratings: Any, similar: Any) -> float:
        query = """
            select sum(score) from (
              select score, row_number() over (partition by user order by score desc) as place
              from (select /*+ broadcast(s) */ user, other as item, sum(rating * cosine) as score
                    from {r} join {s} s using (item) group by user, other) scores
              anti join {r} seen using (user, item))
            where place <= 10"""
        return spark.sql(query, r=ratings.repartition("user"), s=similar).first()[0]

    with session() as spark:
        rng = np.random.default_rng(0)
        ratings, similar = (
            _skewed_pairs(1_000_000, 20_000, 10_000, 0),
            _skewed_pairs(500_000, 10_000, 10_000, 1),
        )
        similar["a"] = rng.integers(10_000, size=len(similar))
        similar = similar.drop_duplicates()
        r = _cached(
            spark, ratings.assign(v=rng.integers(1, 6, len(ratings))), "user", "item", "rating"
        )
        s = _cached(spark, similar.assign(v=rng.random(len(similar))), "item", "other", "cosine")
        _compare((r.where("user % 20 = 0"), s), (r, s), ours, theirs)


def triangles() -> None:
    from mapmath import Matrix

    def ours(edges: Any) -> float:
        a = Matrix.from_dataframe(edges, "src", "dst")
        return a.multiply(a, only=a).sum()

    def theirs(edges: Any) -> float:
        query = """
            select /*+ shuffle_hash(b), broadcast(c) */ count(*) from {e} a
            join {e} b on a.dst = b.src join {e} c on c.src = a.src and c.dst = b.dst"""
        return spark.sql(query, e=edges).first()[0]

    with session() as spark:
        pairs = pd.DataFrame(np.sort(_skewed_pairs(3_000_000, 40_000, 40_000, 0), axis=1))
        edges = _cached(spark, pairs[pairs[0] < pairs[1]].drop_duplicates(), "src", "dst")
        _compare((edges.where("src % 20 = 0"),), (edges,), ours, theirs)


def _on_edges(spark: Any, ours: Callable[..., float], theirs: Callable[..., float]) -> None:
    edges = _cached(spark, _skewed_pairs(3_000_000, 40_000, 40_000, 0), "src", "dst")
    _compare((edges.where("src % 20 = 0"),), (edges,), ours, theirs)


def pagerank() -> None:
    """Both keep the ranks on the driver, which is the faster way for a query too."""
    from mapmath import Matrix

    def iterated(step: Callable[[np.ndarray], np.ndarray], nodes: int) -> float:
        rank = np.ones(nodes)
        for _ in range(10):
            rank = 0.15 + 0.85 * step(rank)
        return float(rank.max())

    def ours(edges: Any) -> float:
        a = Matrix.from_dataframe(edges, "src", "dst")
        degrees = a.sum(axis=1)
        follow = a.scale(rows=1 / np.maximum(degrees, 1)).T.cache()
        return iterated(lambda rank: follow @ rank, len(degrees))

    def theirs(edges: Any) -> float:
        degrees = edges.groupBy("src").count().toPandas()
        query = """
            select /*+ broadcast(s) */ dst, sum(share) as rank from {e} join {s} s using (src)
            group by dst"""

        def step(rank: np.ndarray) -> np.ndarray:
            shares = pd.DataFrame(
                {"src": degrees.src, "share": rank[degrees.src] / degrees["count"]}
            )
            sums = spark.sql(query, e=edges, s=spark.createDataFrame(shares)).toPandas()
            return np.bincount(sums.dst, sums["rank"], len(rank))

        return iterated(step, 40_000)

    with session() as spark:
        _on_edges(spark, ours, theirs)


def symmetric() -> None:
    from mapmath import Matrix

    def ours(edges: Any) -> float:
        a = Matrix.from_dataframe(edges, "src", "dst")
        return (a + a.T).nnz

    def theirs(edges: Any) -> float:
        both = edges.union(edges.select("dst", "src"))
        return both.groupBy("src", "dst").count().where("count > 0").count()

    with session() as spark:
        _on_edges(spark, ours, theirs)


def chain() -> None:
    """The query is given the cheap order, A·(Aᵀ·B), which mapmath has to find."""
    from mapmath import Matrix

    def ours(edges: Any) -> float:
        a = Matrix.from_dataframe(edges, "src", "dst")
        return (a @ a.T @ Matrix.from_dataframe(topics, "src", "topic", "value")).sum()

    def theirs(edges: Any) -> float:
        query = """
            with step as (select /*+ broadcast(b) */ dst, topic, sum(value) as value
                           from {e} join {b} b using (src) group by dst, topic)
            select sum(value) from (select /*+ broadcast(step) */ src, topic, sum(value) as value
                                    from {e} join step using (dst) group by src, topic)"""
        return spark.sql(query, e=edges, b=topics).first()[0]

    with session() as spark:
        pairs = _skewed_pairs(100_000, 40_000, 20, 1)
        topics = _cached(spark, pairs.assign(v=1.5), "src", "topic", "value")
        _on_edges(spark, ours, theirs)


def als() -> None:
    from pyspark.ml.recommendation import ALS

    from mapmath import Matrix

    def ours(model: Any) -> float:
        users, items = (
            Matrix.from_dataframe(it, "id", "features")
            for it in (model.userFactors, model.itemFactors)
        )
        return users.multiply(items.T, top=10).to_dataframe().groupBy().sum("value").first()[0]

    def theirs(model: Any) -> float:
        listed = model.recommendForAllUsers(10).selectExpr("inline(recommendations)")
        return listed.groupBy().sum("rating").first()[0]

    with session() as spark:
        pairs = _skewed_pairs(1_500_000, 160_000, 60_000, 0)
        ratings = _cached(
            spark, pairs.assign(v=(pairs.a + pairs.b) % 5 + 1.0), "user", "item", "rating"
        )
        small, whole = (ALS(rank=32, maxIter=1).fit(it) for it in (ratings.limit(20_000), ratings))
        _compare((small,), (whole,), ours, theirs)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
    print(json.dumps(facts))
