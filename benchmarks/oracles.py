"""What the results should be, by NumPy, SciPy and scikit-learn."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.csv
import pyarrow.parquet as pq
import scipy.sparse as sp
from sklearn.metrics import pairwise_distances_argmin, pairwise_distances_argmin_min
from sklearn.preprocessing import normalize

import data
from race import Run


def centers(run: Run) -> Any:
    if isinstance(run.get("centers"), str):
        return np.load(run["centers"])
    return np.array(run["centers"]) if "centers" in run else np.loadtxt(run["out"] / "centers.tsv")


def inertia(points: np.ndarray, run: Run) -> float:
    """Of a run's centres. A run that states its own must be right."""
    distances = pairwise_distances_argmin_min(points, centers(run).astype(points.dtype))[1]
    found = float((distances.astype(float) ** 2).sum())
    tolerance = 1e-9 if points.dtype == np.float64 else 1e-4
    np.testing.assert_allclose(run.get("inertia", found), found, rtol=tolerance)
    return found


def check_labels(points: np.ndarray, run: Run) -> None:
    names = pyarrow.csv.ReadOptions(autogenerate_column_names=True)
    tabs = pyarrow.csv.ParseOptions(delimiter="\t")
    parts = sorted(run["out"].glob("labels/part-*"))
    labels = [pyarrow.csv.read_csv(part, names, tabs).columns[-2].to_numpy() for part in parts]
    expected = pairwise_distances_argmin(points, centers(run))
    np.testing.assert_array_equal(np.concatenate(labels), expected)


def check_dense_product(out: Path, side: int) -> None:
    options = pyarrow.csv.ReadOptions(column_names=["i", "j", "v"])
    parts = (part.read_bytes().replace(b"\t", b",") for part in out.glob("part-*"))
    cells = pyarrow.csv.read_csv(pyarrow.py_buffer(b"".join(parts)), options)
    product = np.zeros((side, side))
    product[cells["i"].to_numpy() - 1, cells["j"].to_numpy() - 1] = cells["v"].to_numpy()
    expected = data.dense_values(side, 0) @ data.dense_values(side, 1)
    np.testing.assert_allclose(product, expected, rtol=1e-12)


def check_sparse_product(out: Path, side: int) -> None:
    """The number of entries, and the product with a random vector."""
    cells = pq.read_table(out)
    row, col, value = (cells[name].to_numpy() for name in ("row", "col", "value"))
    expected = data.sparse_values(side, 0) @ data.sparse_values(side, 1)
    assert len(cells) == expected.nnz
    probe = np.random.default_rng(0).random(side)
    found = sp.coo_array((value, (row, col)), expected.shape)
    np.testing.assert_allclose(found @ probe, expected @ probe, rtol=1e-12)


def check_top(out: Path, left: Path, right: Path, n: int, threshold: float = -1) -> None:
    """The cosines of every 97th row, against a float64 product."""
    a, b = (normalize(data.read_vectors(it).astype(np.float64)) for it in (left, right))
    cosines = a[::97] @ b.T
    best = np.sort(cosines.toarray() if sp.issparse(cosines) else cosines, axis=1)[:, -n:]
    cells = pq.read_table(out).to_pandas()
    found = cells[cells["row"] % 97 == 0].sort_values(["row", "value"])["value"]
    np.testing.assert_allclose(found, best[(best >= threshold) & (best != 0)], atol=1e-12)


def excess(points: np.ndarray, ours: Run, theirs: Run) -> str:
    return f"inertia {inertia(points, theirs) / inertia(points, ours) - 1:+.2%}"
