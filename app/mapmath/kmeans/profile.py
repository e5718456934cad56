"""What each input column is like: for filling its gaps, and for telling later whether it has moved.

One pass gives counts, means and spreads. A sample, which does not depend on the partitioning,
gives medians and the shares of some bins.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mapmath.data.encoding import Encoding
from mapmath.data.points import Block, Points
from mapmath.errors import InputError, quoted
from mapmath.kmeans.sampling import even_sample

_MOST_COLUMNS, _BINNED_COLUMNS = 4096, 256
_QUANTILES = np.linspace(0.05, 0.95, 19)
_SAMPLE_ROWS, _MEDIAN_ROWS, _SAMPLE_VALUES = 20_000, 200_000, 1 << 24
_ROUNDING = 2e-7  # of float32
_SURE = 3.3  # standard errors: 999 times in 1,000


class _Sums(NamedTuple):
    rows: np.ndarray  # for each number column, those that have a value
    mean: np.ndarray
    squares: np.ndarray  # Σ (x − mean)²
    counts: list[np.ndarray]  # for each column of categories; first, of the values unknown to it


@dataclass(frozen=True)
class Profile:
    names: Sequence[str]  # of the number columns
    encoding: Encoding
    sums: _Sums
    sample: np.ndarray  # (rows, number columns), with NaN; empty unless it is needed
    sample_is_all: bool

    def fills(self, how: str) -> tuple[np.ndarray, float]:
        """Each column's mean or median; and by what share of the rows a median may be off."""
        if empty := [
            name for name, rows in zip(self.names, self.sums.rows, strict=True) if not rows
        ]:
            raise InputError(f"Column {quoted(empty[0])} has no value at all. Leave it out.")
        if how == "mean" or not self.names:
            return self.sums.mean, 0.0
        columns = [column[~np.isnan(column)] for column in self.sample.T]
        medians = [
            np.median(it) if len(it) else mean
            for it, mean in zip(columns, self.sums.mean, strict=True)
        ]
        error = min(_SURE / 2 / math.sqrt(max(min(map(len, columns)), 1)), 0.5)
        return np.array(medians, float), 0.0 if self.sample_is_all else error

    def to_summary(self, like: Sequence[dict[str, Any]] = ()) -> list[dict[str, Any]]:
        """For each column. Given another table's, the bins are the same as there."""
        rows, mean, squares, counts = self.sums
        std = np.sqrt(np.maximum(squares, 0) / np.maximum(rows, 1))
        columns: list[dict[str, Any]] = [
            {"name": name, "rows": int(rows[at]), "mean": float(mean[at]), "std": float(std[at])}
            for at, name in enumerate(self.names)
        ]
        for at, column in enumerate(self.sample.T if len(self.names) <= _BINNED_COLUMNS else ()):
            if len(values := column[~np.isnan(column)].astype(np.float64)):
                own = _edges(values)
                edges = np.array(like[at].get("edges", own) if like else own)
                binned = np.bincount(edges.searchsorted(values), minlength=len(edges) + 1)
                columns[at] |= {"edges": edges.tolist(), "counts": binned.tolist()}
                columns[at]["range"] = [values.min().item(), values.max().item()]
                if like and "range" in like[at]:
                    low, high = like[at]["range"]
                    columns[at]["beyond"] = [int((values < low).sum()), int((values > high).sum())]
        named = zip(self.encoding.categories, counts, strict=True)
        return columns + [
            {"name": name, "unseen": int(it[0]), "counts": it[1:].tolist()} for name, it in named
        ]


def _edges(values: np.ndarray) -> np.ndarray:
    """Quantiles, each a little above its value, so that 0.7 shares a bin with float32's 0.7."""
    edges = np.unique(np.quantile(values, _QUANTILES, method="lower"))
    ordered = np.append(np.sort(values), np.inf)
    room = ordered[ordered.searchsorted(edges, "right")] - edges
    return edges + np.minimum(room / 2, _ROUNDING * np.abs(edges))


def has_profile(points: Points) -> bool:
    return not points.sparse and points.dimensions <= _MOST_COLUMNS


def profile(
    points: Points, names: Sequence[str], encoding: Encoding, medians: bool = False
) -> Profile:
    """Of points as they were read. `encoding` has their categories."""

    def mapper(blocks: Iterable[Block]) -> _Sums:
        return functools.reduce(_merge, (_sums(block.values, encoding) for block in blocks))

    sums, sample = points.map_reduce(mapper, _merge, 24 * points.dimensions), np.empty((0, 0))
    size = min(_MEDIAN_ROWS if medians else _SAMPLE_ROWS, _SAMPLE_VALUES // points.dimensions)
    if medians or len(names) <= _BINNED_COLUMNS:
        drawn = even_sample(points, size, 0, "profile")
        sample = drawn.values[:, : len(names)]
    return Profile(names, encoding, sums, sample, points.count <= size)


def _sums(rows: np.ndarray, encoding: Encoding) -> _Sums:
    numbers = rows[:, : rows.shape[1] - len(encoding.categories)]
    # About a value of its own, so that a constant column comes out at exactly 0.
    origin = np.nan_to_num(np.fmax.reduce(numbers[:1024], initial=np.nan).astype(np.float64))
    moved = numbers - origin
    gaps = np.isnan(moved)
    count = len(rows) - (
        np.count_nonzero(gaps, axis=0) if gaps.any() else np.zeros(len(origin), int)
    )
    moved[gaps] = 0
    shift = np.ones(len(rows)) @ moved / np.maximum(count, 1)
    squares = np.einsum("ij,ij->j", moved, moved) - count * shift**2
    places = zip(encoding.places(rows), encoding.categories.values(), strict=True)
    counts = [np.bincount(at + 1, minlength=len(values) + 1) for at, values in places]
    return _Sums(count, origin + shift, squares, counts)


def _merge(a: _Sums, b: _Sums) -> _Sums:
    rows, gap = a.rows + b.rows, b.mean - a.mean
    share = b.rows / np.maximum(rows, 1)
    mean = np.where(a.rows > 0, a.mean + gap * share, b.mean)
    return _Sums(
        rows,
        mean,
        a.squares + b.squares + gap**2 * a.rows * share,
        [*map(np.add, a.counts, b.counts)],
    )
