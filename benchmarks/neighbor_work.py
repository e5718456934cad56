"""The cases of speed.py for nearest and dedup. As a script, it is their contestants."""

from __future__ import annotations

import functools
import json
import os
import sys
import unicodedata
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import data
import real
from contestants import PEER_SETTINGS, facts, session, timed
from race import mapmath, race, script
from real_contestants import import_faiss
from real_work import Rows
from tables import Versus

peer = functools.partial(script, file="neighbor_work.py")
_CHECKED = slice(None, None, 97)  # the rows whose true neighbours are worked out


def exact_join(work: Path, rounds: int) -> Rows:
    a, b = real.tokens(work, 6000, 0), real.tokens(work, 6000, 1)
    (run,) = race(work, 1, both=peer("on_warm_spark", a, b)).values()  # minutes
    yield Versus("nearest, 6,000 × 6,000 tokens, warm", run["ours"], "nearestByJoin", run["spark"])


def recall(work: Path, rounds: int) -> Rows:
    path = real.tokens(work)
    probed, exact, faiss = race(
        work,
        1,  # minutes
        probed=mapmath("nearest", path, options="--recall 0.9"),
        exact=mapmath("nearest", path),
        faiss=peer("faiss_ivf", path),
    ).values()
    found, true = (pd.read_parquet(it["out"]) for it in (probed, exact))
    scores = true.score.to_numpy().reshape(-1, 10)[_CHECKED]
    np.testing.assert_allclose(scores, _true_neighbors(path)[1], atol=1e-12)
    reached = len(found.merge(true, on=["key", "neighbor"])) / len(true)
    assert reached >= 0.9
    what, ours = "nearest, all tokens, recall 0.9", probed["prepare"] + probed["search"]
    note = f"recall {reached:.3f}, reported {probed['recall']:.3f}; process {probed['process']:.1f}"
    yield Versus(what, ours, "mapmath, exact", exact["search"], note)
    yield Versus(what, ours, "faiss", faiss["build"] + faiss["search"], faiss["index"])


def dedup_text(work: Path, rounds: int) -> Rows:
    path = real.description_texts(work)
    _, ours, warm, theirs = race(
        work,
        rounds,
        bare=script("bare"),
        ours=mapmath("dedup", path, options="--text text --threshold 0.8 --no-report"),
        warm=peer("dedup_on_warm_spark", path),
        theirs=peer("sklearn_and_rust", path),
    ).values()
    labels = pd.concat(map(pd.read_csv, sorted(ours["out"].glob("labels/part-*"))))
    np.testing.assert_array_equal(labels.score.notna(), _brute_force_duplicates(path, 0.8))
    peers, note = "scikit-learn and sp-matmul-rs", f"process {ours['process']:.1f}"
    yield Versus("dedup, descriptions, net", ours["net"], peers, theirs["both"], note)
    assert warm["duplicates"] == ours["duplicates"]
    yield Versus("dedup, descriptions, Python, warm", warm["dedup"], peers, theirs["both"])


CASES = exact_join, recall, dedup_text


def _true_neighbors(path: Path | str) -> tuple[np.ndarray, np.ndarray]:
    """Those of the checked rows, and their cosines."""
    x = data.read_vectors(path).astype(np.float64)
    x /= np.linalg.norm(x, axis=1)[:, None]
    found = []
    for rows in np.array_split(np.arange(len(x))[_CHECKED], 20):
        cosines = x[rows] @ x.T
        cosines[np.arange(len(rows)), rows] = -2
        best = np.argpartition(-cosines, 10)[:, :10]
        found.append((best, -np.sort(-np.take_along_axis(cosines, best, 1))))
    return np.concatenate([it[0] for it in found]), np.concatenate([it[1] for it in found])


def _tfidf(path: Path | str, dtype: type) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer

    def padded(text: str) -> str:
        return f" {' '.join(unicodedata.normalize('NFC', text.casefold()).split())} "

    options = {"analyzer": "char", "ngram_range": (3, 3), "preprocessor": padded, "dtype": dtype}
    return TfidfVectorizer(**options).fit_transform(pd.read_csv(path, na_filter=False).text)


def _brute_force_duplicates(path: Path, threshold: float) -> np.ndarray:
    x, found = _tfidf(path, np.float64), []
    for start in range(0, x.shape[0], 256):
        cosines = x[: start + 256] @ x[start : start + 256].T.toarray(order="C")
        cosines[start:] = np.triu(cosines[start:], 1)
        found.append(cosines.max(axis=0) >= threshold - 1e-12)
    return np.concatenate(found)


def on_warm_spark(left: str, right: str) -> None:
    from pyspark.sql import functions as F

    from mapmath import nearest

    def by_join(a: Any, b: Any) -> Any:
        b = b.toDF("neighbor", "other")
        cosine = F.expr("vector_cosine_similarity(embedding, other)")
        return a.nearestByJoin(b, cosine, 10, "exact", "similarity")

    with session(PEER_SETTINGS) as spark:
        a, b = (spark.read.parquet(it).repartition(os.cpu_count()).cache() for it in (left, right))
        totals = []
        for name, search in ("spark", by_join), ("ours", nearest):
            search(a.limit(100), b).groupBy().sum("neighbor").first()
            with timed(name):
                totals.append(search(a, b).groupBy().sum("neighbor").first()[0])
        np.testing.assert_allclose(*totals, rtol=1e-3)  # Spark's cosines are float32


def dedup_on_warm_spark(path: str) -> None:
    from mapmath import dedup

    with session(PEER_SETTINGS) as spark:
        table = spark.read.csv(path, header=True, escape='"').cache()
        dedup(table.sample(0.05), 0.8, text="text").where("score > 0").count()
        with timed("dedup"):
            facts["duplicates"] = dedup(table, 0.8, text="text").where("score > 0").count()


def faiss_ivf(path: str) -> None:
    """With the fewest probes that reach the recall, which it is given for nothing."""
    faiss, true = import_faiss(), _true_neighbors(path)[0]
    x = data.read_vectors(path).copy()
    with timed("build"):
        faiss.normalize_L2(x)
        index = faiss.index_factory(x.shape[1], "IVF2048,Flat", faiss.METRIC_INNER_PRODUCT)
        index.cp.max_points_per_centroid = 64
        index.train(x)
        index.add(x)
    for index.nprobe in range(16, 256, 4):
        found = index.search(x[_CHECKED].copy(), 11)[1]
        if (found[:, :, None] == true[:, None]).sum() >= 0.9 * true.size:
            break
    with timed("search"):
        index.search(x, 11)
    facts["index"] = f"IVF, {index.nprobe} probes of {index.nlist:,}"


def sklearn_and_rust(path: str) -> None:
    import sklearn.feature_extraction.text  # noqa: F401  (imports are not timed)
    from sp_matmul_rs import sp_matmul_topn

    with timed("both"):
        x = _tfidf(path, np.float32)
        sp_matmul_topn(x, x.T.tocsr(), 10, 0.8, n_threads=os.cpu_count())


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
    print(json.dumps(facts))
