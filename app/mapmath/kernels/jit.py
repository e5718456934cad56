"""How the kernels are compiled. Only jobs that need Numba import this."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np

F = TypeVar("F", bound=Callable[..., Any])


def compiled(
    *, allocates: bool = False, reassociate: bool = False, inline: bool = False
) -> Callable[[F], F]:
    """`numba.njit`, cached on disk unless there is no folder that it can write to.

    A function that `allocates` no array skips reference counts, which slow its calls.
    `reassociate` lets sums go in any order, and so be vectorised. `inline` spares a
    small one the copying of its tuples of arrays.
    """
    fastmath = {"reassoc", "contract"} if reassociate else False
    options: dict[str, Any] = {"_nrt": allocates, "fastmath": fastmath, "error_model": "numpy"}
    options["forceinline"] = inline

    def compile(function: F) -> Any:
        try:
            return numba.njit(cache=True, **options)(function)
        except RuntimeError:
            return numba.njit(**options)(function)

    return compile


@compiled(inline=True)
def bisect(ascending: np.ndarray, low: int, high: int, value: int) -> int:
    """The first index from `low` to `high` whose item is at least the value."""
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ascending[middle] < value else (low, middle)
    return low
