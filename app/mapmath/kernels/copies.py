"""Finds rows that merely repeat earlier ones. A search need not look at more than a few of them."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp

from mapmath.data.arrays import Values, strips


def earlier_copies(values: Values, groups: np.ndarray) -> np.ndarray:
    """For each row, a lower bound on the number of earlier rows in its group that equal it."""
    weights = np.random.default_rng(0).random(values.shape[1])
    if sp.issparse(values):
        fingerprints = values @ weights
    else:  # BLAS could round equal rows differently
        fingerprints = np.einsum("ij,j->i", values, weights.astype(values.dtype))
    order = np.lexsort((fingerprints, groups))
    alike = np.flatnonzero((np.diff(fingerprints[order]) == 0) & (np.diff(groups[order]) == 0))
    repeats = np.zeros(len(order), bool)  # the row before it in that order
    for strip in strips(len(alike), values.size // len(order)):
        at = alike[strip]
        differences = (values[order[at]] != values[order[at + 1]]).sum(axis=1)
        repeats[at + 1] = differences == 0
    places = np.arange(len(order))
    copies = np.empty(len(order), np.int64)
    copies[order] = places - np.maximum.accumulate(np.where(repeats, 0, places))
    return copies
