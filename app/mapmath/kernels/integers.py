"""Exact integer products through floating-point BLAS.

Method: float64 holds every integer up to 2⁵³. If no sum of the product can pass that, one
multiplication is exact. Otherwise each value is split into digits so short that no sum can. The
digits' products are gathered in *planes*, one for each power of the radix, and the planes are put
together only when their sums are final. So no partial sum wraps, and every result that fits
is found. This is the error-free splitting of Ozaki, Ogita, Oishi and Rump (2012), on integers.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from mapmath.data.arrays import magnitude
from mapmath.errors import TaskInputError, option

OVERFLOW = (
    "An entry of the product overflows 64-bit integers. "
    f"Pass {option('--dtype float64')} for a rounded result."
)


@dataclass(frozen=True)
class Digits:
    """How many digits, of how many bits, each side's values are split into."""

    left: int = 1
    right: int = 1
    bits: int = 0

    @classmethod
    def for_sums(cls, left: int, right: int, terms: int) -> Digits:
        """For sums of `terms` products, of values with those largest magnitudes."""
        if left * right * terms <= 2**53:
            return cls()
        for bits in range(26, 0, -1):
            counts = -(-left.bit_length() // bits), -(-right.bit_length() // bits)
            if min(counts) * terms << 2 * bits <= 2**53:
                return cls(*counts, bits)
        raise AssertionError("more terms than a cluster can hold")

    @property
    def planes(self) -> int:
        return self.left + self.right - 1

    def split(self, values: np.ndarray, count: int) -> list[np.ndarray]:
        """float64 digits, the least significant first. The last carries the sign."""
        if count == 1:
            return [values.astype(np.float64, copy=False)]
        whole = values.astype(np.int64, copy=False)
        low = [(whole >> i * self.bits) & (1 << self.bits) - 1 for i in range(count - 1)]
        return [digit.astype(np.float64) for digit in [*low, whole >> (count - 1) * self.bits]]

    def join(self, planes: Sequence[Any]) -> Any:
        """The int64 array that the planes stand for, by Horner's rule."""
        if not all(map(sp.issparse, planes)):
            planes = [plane.toarray() if sp.issparse(plane) else plane for plane in planes]
        total = planes[-1].astype(np.int64)
        for plane in reversed(planes[:-1]):
            rough = total.astype(np.float64) * 2.0**self.bits + plane
            total = total * np.int64(1 << self.bits) + plane.astype(np.int64)
            # A wrap is off by a multiple of 2⁶⁴; the rough sum is off by far less.
            gap = rough - total.astype(np.float64)
            if magnitude(gap.data if sp.issparse(gap) else gap) > 2.0**62:
                raise TaskInputError(OVERFLOW)
        return total
