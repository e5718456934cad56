"""What the user says about a k-means run, checked once for both front ends."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from mapmath import limits
from mapmath.data.points import Points
from mapmath.errors import InputError, LimitError, option

DEFAULT_TOL = 1e-4
K = option("-k", "k")
CENTERS = option("--centers", "initialCenters")
MIN_SIZE, MAX_SIZE = option("--min-size", "minSize"), option("--max-size", "maxSize")
BALANCED = option("--balanced", "balanced")


@dataclass(frozen=True)
class Settings:
    ks: range  # the numbers of clusters to try; empty if starting centres will say
    max_iter: int = 300
    tol: float | None = None  # None: DEFAULT_TOL, or sooner where passes are costly
    seed: int = 0
    cosine: bool = False
    standardize: bool = False
    sample: int | None = None
    strategy: str = "blocks"  # or "classic"
    missing: str = "fail"  # or "mean" or "median"
    min_size: int | None = None
    max_size: int | None = None
    balanced: bool = False

    def __post_init__(self) -> None:
        if self.ks and self.ks[0] < 1:
            raise InputError(f"{K} must be at least 1.")
        if len(self.ks) > limits.KS:
            raise LimitError(f"That is {len(self.ks):,} values of k, and the limit is {limits.KS}.")
        if self.max_iter < 0:
            raise InputError(f"{option('--max-iter', 'maxIter')} must be at least 0.")
        if not 0 <= (self.tol or 0) < math.inf:
            raise InputError(f"{option('--tol', 'tol')} takes a finite number, at least 0.")
        if self.missing not in ("fail", "mean", "median"):
            raise InputError(f"missing is 'fail', 'mean' or 'median', not {self.missing!r}.")
        if self.is_bounded:
            self._check_bounds()

    def _check_bounds(self) -> None:
        if self.balanced and (self.min_size or self.max_size):
            raise InputError(f"{BALANCED} sets both bounds. Leave out {MIN_SIZE} and {MAX_SIZE}.")
        if (self.min_size or 0) < 0 or (
            self.max_size is not None and self.max_size < max(self.min_size or 1, 1)
        ):
            raise InputError(
                f"{MAX_SIZE} must be at least 1 and at least {MIN_SIZE}, which cannot be negative."
            )
        if self.strategy == "classic" or self.sample:
            raise InputError("Size bounds go with neither --strategy classic nor --sample.")
        if self.ks and self.ks[-1] > limits.BOUNDED_K:
            raise LimitError(f"Under size bounds, k may be {limits.BOUNDED_K:,} at most.")

    @property
    def is_bounded(self) -> bool:
        return bool(self.balanced or self.min_size) or self.max_size is not None

    def sizes(self, rows: int, k: int) -> tuple[int, int]:
        """The least and the most rows in a cluster, if there is a way to keep to them."""
        least, most = self.min_size or 0, min(self.max_size or rows, rows)
        if self.balanced:
            least, most = rows // k, -(-rows // k)
        if max(least, 1) * k > rows:
            raise InputError(
                f"{rows:,} rows are too few for {k:,} clusters of {max(least, 1):,} or more. "
                f"Lower {K}" + (f", or {MIN_SIZE} to {rows // k:,}." if rows >= k else ".")
            )
        if most * k < rows:
            raise InputError(
                f"{rows:,} rows are too many for {k:,} clusters of {most:,} at most. Raise {K}, or "
                f"{MAX_SIZE} to {-(-rows // k):,}."
            )
        return least, most

    @property
    def needs_direction(self) -> bool:
        """Whether a row of zeros is a bad row."""
        return self.cosine and not self.standardize

    def for_input(self, dimensions: int, sparse: bool, centers: np.ndarray | None) -> Settings:
        """The settings with the k of any starting centres, if they suit that many features."""
        ks = self.ks
        if centers is not None:
            ks = range(len(centers), len(centers) + 1)
            if self.ks and self.ks != ks:
                raise InputError(f"{CENTERS} holds {ks[0]} centres, which is not what {K} says.")
            if centers.shape[1] != dimensions:
                raise InputError(
                    f"The given centres have {centers.shape[1]} features, and the points "
                    f"{dimensions}."
                )
            if not (np.abs(centers) <= limits.MAGNITUDE).all():
                raise InputError("A given centre has a value that is missing, infinite or vast.")
        if not sparse:
            check_center_values(ks[-1], dimensions, "features")
        return replace(self, ks=ks)

    def check_points(self, points: Points) -> None:
        """Refuse what these points would make too large or too slow."""
        if self.standardize and points.sparse:
            raise InputError(
                f"{option('--standardize', 'standardize=True')} would make these wide sparse "
                "vectors dense. Leave it out."
            )
        for k in self.ks if self.is_bounded else ():
            self.sizes(points.count, k)
        if not points.sparse:
            check_center_values(self.ks[-1], points.dimensions, "features")
        rows = min(points.count, self.sample or points.count)
        terms = rows * self.ks[-1] * points.dimensions
        if self.strategy == "classic" and (
            rows > limits.CLASSIC_ROWS or terms > limits.CLASSIC_TERMS
        ):
            raise LimitError(
                f"{option('--strategy classic')} is for reading and checking: it takes at most "
                f"{limits.CLASSIC_ROWS:,} rows, and {limits.CLASSIC_TERMS:,} rows × k × features. "
                f"Leave it out, or pass {option('--sample N')}."
            )


def check_center_values(k: int, columns: int, what: str) -> None:
    if k * columns > limits.CENTER_VALUES:
        raise LimitError(
            f"k = {k:,} with {columns:,} {what} is past the limit: their product may be "
            f"{limits.CENTER_VALUES:,} at most."
        )
