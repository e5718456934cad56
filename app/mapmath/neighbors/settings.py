"""What the user says about a search for neighbours, checked once for both front ends."""

from __future__ import annotations

import math
import numbers
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from mapmath.errors import InputError, option
from mapmath.kernels.pruning import Pruning, rounding_of_sums

_THRESHOLD = option("--threshold", "threshold")


@dataclass(frozen=True)
class Search:
    """Inside a search the largest *value* is the best. A *score* is what the user sees of it."""

    among: Literal["another table", "the other rows", "the earlier rows"]
    n: int = 10
    metric: Any = "cosine"  # or "euclidean" or "dot"
    threshold: float | None = None
    recall: float = 1.0
    terms: int = 1  # in a value's sum, which says how far rounding can move it

    def __post_init__(self) -> None:
        if self.metric not in ("cosine", "euclidean", "dot"):
            raise InputError(f"The metric is cosine, euclidean or dot, not {self.metric!r}.")
        if not isinstance(self.n, numbers.Integral) or self.n < 1:
            raise InputError(f"{option('-n', 'n')} takes a whole number from 1, not {self.n!r}.")
        if not (isinstance(self.recall, numbers.Real) and 0 < self.recall <= 1):
            raise InputError(
                f"{option('--recall', 'recall')} takes a share above 0 and up to 1, such as 0.9, "
                f"not {self.recall!r}."
            )
        if self.threshold is not None:
            self._check_threshold(self.threshold)

    def _check_threshold(self, threshold: Any) -> None:
        if not (isinstance(threshold, numbers.Real) and math.isfinite(threshold)):
            raise InputError(f"{_THRESHOLD} takes a finite number, not {threshold!r}.")
        if self.metric == "cosine" and abs(float(threshold)) > 1:
            raise InputError(f"{_THRESHOLD} is a cosine, from −1 to 1, and {threshold} is none.")
        if self.metric == "euclidean" and threshold < 0:
            raise InputError(f"{_THRESHOLD} is a distance, and cannot be below 0.")

    @property
    def earlier_only(self) -> bool:
        return self.among == "the earlier rows"

    @property
    def pruning(self) -> Pruning:
        least = None if self.threshold is None else float(self.threshold)
        if least is not None and self.metric == "euclidean":
            least = -(min(least, 1e150) ** 2) / 2
        rounding, cosines = rounding_of_sums(self.terms), self.metric == "cosine"
        return Pruning(False, least, int(self.n), zeros=True, rounding=rounding, cosines=cosines)

    def scores(self, values: np.ndarray) -> np.ndarray:
        """Distances, products or cosines. A cosine within rounding of −1, 0 or 1 is just that."""
        if self.metric == "euclidean":
            return np.sqrt(np.abs(2 * values))
        if self.metric == "dot":
            return values + 0.0
        whole = np.rint(values) + 0.0
        return np.where(np.abs(values - whole) <= self.pruning.rounding, whole, values)
