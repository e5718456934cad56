"""The product as a map alone: one operand is broadcast, and the other streams past it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mapmath.data.bands import merge
from mapmath.data.matrix import TiledMatrix, paired_by_range, repartition_by_range
from mapmath.kernels.pruned_product import PrunedProduct
from mapmath.kernels.tile_product import Kernel, PartialProduct
from mapmath.matmul.planner.plan import Plan
from mapmath.spark.job import Job

if TYPE_CHECKING:
    from pyspark import RDD


def multiply(
    job: Job, m: TiledMatrix, n: TiledMatrix, plan: Plan, kernel: Kernel, mask: TiledMatrix | None
) -> RDD[PartialProduct]:
    """M·N, with the operand that the plan names broadcast to every task."""
    if plan.mirrored:
        assert isinstance(kernel, PrunedProduct)
        return _own_transpose(job, n, plan.tasks, kernel)
    if plan.side == "right":
        return _times_broadcast(job, m, n, plan.a if plan.repartitions else None, kernel, mask)
    bands = plan.b if plan.repartitions else None
    transposed = _times_broadcast(job, n.T, m.T, bands, kernel.swapped, mask and mask.T)
    return transposed.map(lambda sums: [plane.T for plane in sums])  # M·N = (Nᵀ·Mᵀ)ᵀ


def _times_broadcast(
    job: Job,
    m: TiledMatrix,
    n: TiledMatrix,
    bands: int | None,
    kernel: Kernel,
    mask: TiledMatrix | None,
) -> RDD[PartialProduct]:
    # The plan has shown that N fits the driver and every task.
    shared = job.broadcast(kernel.prepare(merge(n.tiles.collect())))
    if mask:  # its rows travel with those of M
        pairs = paired_by_range(m.tiles, mask.tiles, m.stats.rows.bounds(bands or 1))
        listed = pairs.filter(lambda pair: pair[0].data.size > 0)
        return listed.flatMap(lambda pair: kernel.multiply(pair[0], shared.value, pair[1]))
    # A sum is final within one task only if that task has the whole row of M.
    rows = m.tiles if bands is None else repartition_by_range(m.tiles, m.stats.rows.bounds(bands))
    return rows.flatMap(lambda tile: kernel.multiply(tile, shared.value))


def _own_transpose(
    job: Job, n: TiledMatrix, tasks: int, kernel: PrunedProduct
) -> RDD[PartialProduct]:
    """Nᵀ·N. Nothing streams: each task takes a share of one triangle, and mirrors it."""
    shared = job.broadcast(kernel.prepare(merge(n.tiles.collect())))
    numbers = job.spark.sparkContext.parallelize(range(tasks), tasks)
    strips = numbers.flatMap(lambda task: shared.value.searcher.search_own_transpose(task, tasks))
    return strips.map(lambda strip: [strip])
