"""The product as a map alone: one operand is a global variable, and the other streams past it."""

from __future__ import annotations

from contextlib import ExitStack
from typing import TYPE_CHECKING

from mapmath.blocks.bands import merge
from mapmath.blocks.matrix import Tiled, regroup
from mapmath.matmul.kernel import Kernel, Sums
from mapmath.matmul.plan import Plan
from mapmath.runtime.scoped import broadcast

if TYPE_CHECKING:
    from pyspark import RDD


def multiply(m: Tiled, n: Tiled, plan: Plan, kernel: Kernel, scope: ExitStack) -> RDD[Sums]:
    if plan.side == "right":
        return _times_global(m, n, plan.a if plan.regroups else None, kernel, scope)
    transposed = _times_global(n.T, m.T, plan.b if plan.regroups else None, kernel.swapped, scope)
    return transposed.map(lambda sums: [plane.T for plane in sums])  # M·N = (Nᵀ·Mᵀ)ᵀ


def _times_global(
    m: Tiled, n: Tiled, bands: int | None, kernel: Kernel, scope: ExitStack
) -> RDD[Sums]:
    # The plan has shown that N fits the driver and every task.
    whole = kernel.factor(merge(n.tiles.collect()))
    shared = scope.enter_context(broadcast(m.tiles.context, whole))
    # A sum is final within one task only if that task has the whole row of M.
    rows = m.tiles if bands is None else regroup(m.tiles, m.census.rows.bounds(bands))
    return rows.flatMap(lambda tile: kernel.multiply(tile, shared.value))
