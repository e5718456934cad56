"""Neighbours by SciPy's cdist and scikit-learn's TF-IDF."""

import unicodedata

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.feature_extraction.text import TfidfVectorizer


def scores(x, y, metric):
    x, y = np.asarray(x, float), np.asarray(y, float)
    if metric == "dot":
        return x @ y.T
    return cdist(x, y) if metric == "euclidean" else 1 - cdist(x, y, "cosine")


def nearest(x, y, metric, n, allowed=True, ties=None, threshold=None):
    """(row, neighbour, score), row by row and best first. `ties` sorts the neighbours that tie."""
    found = scores(x, y, metric)
    sign = 1 if metric == "euclidean" else -1
    losses = sign * found
    allowed = allowed & ~np.isnan(found)  # a zero vector has no cosine
    if threshold is not None:
        allowed &= losses <= sign * threshold + 1e-12
    ties = np.arange(len(y)) if ties is None else ties
    orders = (np.lexsort((ties, row.round(10))) for row in losses)
    return [
        (i, j, found[i, j]) for i, order in enumerate(orders) for j in order[allowed[i, order]][:n]
    ]


def tfidf(texts):
    def padded(text):
        return f" {' '.join(unicodedata.normalize('NFC', text.casefold()).split())} "

    vectorizer = TfidfVectorizer(analyzer="char", ngram_range=(3, 3), preprocessor=padded)
    return vectorizer.fit_transform(texts)


def assert_same(found, expected):
    assert [it[:2] for it in found] == [it[:2] for it in expected]
    np.testing.assert_allclose([it[2] for it in found], [it[2] for it in expected], 1e-9, 1e-12)
