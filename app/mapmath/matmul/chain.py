"""The cheapest order for a chain of products: the textbook dynamic programme, with sparsity.

A pure function of sizes. A part of the chain is a span (first factor, last factor).
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from mapmath.data.matrix import TiledMatrix
from mapmath.kernels.tile_product import DENSE_FROM
from mapmath.matmul.planner.problem import SECONDS_A_TERM, OperandSize

Span: TypeAlias = tuple[int, int]
_SECONDS_AN_ENTRY = 3e-8  # of a partial result, which is cached, measured and moved
_WORTH_A_CHANGE = 1.5  # times the estimate, which is rough


class _Part(NamedTuple):
    rows: int
    cols: int
    entries: float
    seconds: float = 0.0
    cut: int = 0  # the last factor of its left half

    @property
    def by_blas(self) -> bool:
        return self.entries >= DENSE_FROM * self.rows * self.cols


def cheapest_cuts(factors: Sequence[TiledMatrix], written: dict[Span, int]) -> dict[Span, int]:
    """For each span, the last factor of its left half. Where it is close, `written` wins."""
    sizes = [*map(OperandSize.of, factors)]
    meeting = [_meeting(a, b) for a, b in itertools.pairwise(factors)]
    best = {(i, i): _Part(it.rows, it.cols, it.entries) for i, it in enumerate(sizes)}
    as_written = dict(best)
    for length in range(1, len(factors)):
        for span in zip(range(len(factors)), range(length, len(factors)), strict=False):
            first, last = span
            best[span] = min(
                (
                    _times(best[first, cut], best[cut + 1, last], meeting[cut], cut)
                    for cut in range(*span)
                ),
                key=lambda part: part.seconds,
            )
            if (cut := written.get(span)) is not None:
                halves = as_written[first, cut], as_written[cut + 1, last]
                as_written[span] = _times(*halves, meeting[cut], cut)
            elif all(it.integer for it in factors) and _may_overflow(factors[first : last + 1]):
                best[span] = best[span]._replace(seconds=math.inf)
    whole = 0, len(factors) - 1
    if as_written[whole].seconds <= _WORTH_A_CHANGE * best[whole].seconds:
        return written
    return {span: part.cut for span, part in best.items()}


def _meeting(left: TiledMatrix, right: TiledMatrix) -> float:
    """The chance that an entry of one meets an entry of the other. Common keys raise it."""
    a, b = left.stats, right.stats
    even = 1 / max(a.cols.distinct, b.rows.distinct, 1)
    return max(float(a.cols.sketch @ b.rows.sketch) / max(a.entries * b.entries, 1), even)


def _times(left: _Part, right: _Part, meeting: float, cut: int) -> _Part:
    terms, area = left.entries * right.entries * meeting, left.rows * right.cols
    entries = area if right.by_blas or not area else -area * math.expm1(-terms / area)
    own = terms * SECONDS_A_TERM[left.by_blas + right.by_blas] + entries * _SECONDS_AN_ENTRY
    return _Part(left.rows, right.cols, entries, left.seconds + right.seconds + own, cut)


def _may_overflow(factors: Sequence[TiledMatrix]) -> bool:
    """A product that the user did not write must not be the cause of an overflow."""
    longest_rows = (float(it.stats.rows.counts.max(initial=0)) for it in factors[:-1])
    return math.prod(float(it.stats.magnitude) for it in factors) * math.prod(longest_rows) >= 2**62
