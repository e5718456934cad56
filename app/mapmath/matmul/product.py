"""From two matrices to their product: align, plan, run a strategy, finish and prune."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from mapmath.data.matrix import Rank, TiledMatrix, repartition_by_range, tile_bytes
from mapmath.data.tile import Tile
from mapmath.errors import InputError, option
from mapmath.kernels.integers import Digits
from mapmath.kernels.tile_product import TileProduct
from mapmath.matmul.align import align
from mapmath.matmul.labels import check_diagonal, keys_meet, meet_by_name
from mapmath.matmul.normalize import NORMALIZE, with_unit_rows
from mapmath.matmul.planner.plan import choose_plan
from mapmath.matmul.planner.problem import Problem
from mapmath.matmul.prune import Pruning
from mapmath.matmul.strategies import broadcast, cells, grid
from mapmath.matmul.strategies.reduce import add_up
from mapmath.spark.job import Job

if TYPE_CHECKING:
    from pyspark import RDD

STRATEGIES = "auto", "cells", "broadcast", "grid"


@dataclass(frozen=True)
class ProductOptions:
    strategy: str = "auto"
    dtype: str | None = None
    normalize: bool = False
    pruning: Pruning = field(default_factory=Pruning)
    align: str | None = None  # how labels that differ are to meet

    def __post_init__(self) -> None:
        if self.strategy not in STRATEGIES:
            raise InputError(f"The strategy is one of {', '.join(STRATEGIES)}.")
        if self.dtype not in (None, "int64", "float64"):
            raise InputError("The dtype is int64 or float64.")
        if self.normalize and self.dtype == "int64":
            raise InputError(
                f"{NORMALIZE} gives fractions, so it cannot go with {option('--dtype int64')}."
            )
        if self.align not in (None, "names", "positions"):
            raise InputError(f"{option('--align')} takes names or positions.")


class Product:
    """A product of measured operands that has been checked and planned, and not yet run."""

    def __init__(
        self, job: Job, left: TiledMatrix, right: TiledMatrix, options: ProductOptions
    ) -> None:
        self._job, resources = job, job.resources
        if options.normalize:  # first, since meeting by name may drop some of a row's entries
            left, right = with_unit_rows(left, resources), with_unit_rows(right.T, resources).T
        left, right, self._note = meet_by_name(job, left, right, options.align)
        left, right = (side.measured() for side in align(left, right))
        if options.pruning.no_diagonal and options.align != "positions":
            check_diagonal(job, left, right)
        self.left, self.right, self._cosines = left, right, options.normalize
        self.integer = _is_integer(left, right, options.dtype)
        judged = options.pruning.top is not None or options.pruning.threshold is not None
        self.pruning = replace(
            options.pruning,
            zeros=judged and left.full and right.full and _same_inner_keys(left, right),
            rounding=0 if self.integer else _rounding(left.stats.cols.distinct),
            cosines=options.normalize,
        )
        digits = Digits()
        if self.integer:
            terms = min(left.stats.entries, right.stats.entries, left.cols.size)
            digits = Digits.for_sums(int(left.stats.magnitude), int(right.stats.magnitude), terms)
        self.problem = Problem.of(left, right, self.pruning.top, (digits.left, digits.right))
        empty = not (left.stats.entries and right.stats.entries)
        strategy = "grid" if empty and options.strategy == "broadcast" else options.strategy
        self.plan = choose_plan(self.problem, resources, strategy)
        self._kernel = TileProduct(self.integer, digits, tile_bytes(resources))

    @property
    def shape(self) -> tuple[int, int]:
        return self.problem.shape

    @property
    def full(self) -> bool:
        return self.left.full and self.right.full and not self.pruning

    @property
    def entries(self) -> int:
        """About how many cells the result lists."""
        most = self.problem.left.rows * (self.pruning.top or self.problem.right.cols)
        return min(self.problem.result_entries, most)

    def run(self) -> TiledMatrix:
        """The result. Its tiles are lazy, and can be computed while the job lasts."""
        axes = self.left.rows, self.right.cols
        whole_rows = bool(self.plan.reducers) or self.plan.whole_rows
        flags = self.integer, self.full, whole_rows
        return TiledMatrix(self._tiles(), *axes, *flags, pruned_from_full=self.pruning.zeros)

    def notes(self, nonzeros: int) -> list[str]:
        """What the user should know of how the operands met. An empty result takes a job."""
        has_entries = self.left.stats.entries and self.right.stats.entries
        notes = [self._note] if self._note else []
        for name, axis in ("rows", self.left.rows), ("columns", self.right.cols):
            ids = [it.title for it in axis.labels if it.rank == Rank.ID and it.column]
            notes += [f"The result's {name} go by position, not by {title}." for title in ids[:1]]
        if has_entries and not nonzeros and not keys_meet(self._job, self.left, self.right):
            notes.append("No inner key of LEFT matches one of RIGHT.")
        return notes

    def _tiles(self) -> RDD[Tile]:
        plan, left, right = self.plan, self.left, self.right
        kernel, prune = self._kernel, self.pruning
        bands = left.stats.rows.bounds(plan.reducers) if plan.reducers else None
        if plan.strategy == "cells":
            tiles = cells.multiply(self._job, left, right, self.integer)
            tiles = tiles if self.integer else tiles.map(lambda tile: kernel.finish([tile]))
        else:
            if plan.strategy == "grid":
                sums = grid.multiply(left, right, plan, kernel)
            else:
                sums = broadcast.multiply(self._job, left, right, plan, kernel)
            if bands is not None and plan.c > 1:
                sums, bands = add_up(sums, bands, kernel.strip_bytes), None
            tiles = sums.map(kernel.finish)
        tiles = (tiles.map(_clipped) if self._cosines else tiles).map(prune)
        # Where a row's entries lie in several tasks, its best are the best of their best.
        return tiles if bands is None else repartition_by_range(tiles, bands).map(prune)

    def describe(self) -> dict[str, Any]:
        """The plan, as the summary has it."""
        plan = self.plan
        return {
            "strategy": plan.strategy,
            "broadcast": plan.side,
            "grid": [plan.a, plan.b, plan.c],
            "tasks": plan.tasks,
            "reduce_tasks": plan.reducers,
            "shuffle_bytes": plan.shuffle_bytes,
            "peak_task_bytes": plan.task_bytes,
            "task_memory": self._job.resources.task_memory,
            "estimated_entries": self.entries,
            **{
                name: {
                    "shape": [*side.shape],
                    "entries": side.stats.entries,
                    "bytes": side.stats.nbytes,
                }
                for name, side in (("left", self.left), ("right", self.right))
            },
        }


def _is_integer(left: TiledMatrix, right: TiledMatrix, dtype: str | None) -> bool:
    if dtype is None:
        return left.integer and right.integer
    for name, side in ("LEFT", left), ("RIGHT", right):
        if dtype == "int64" and not side.stats.whole_numbers:
            raise InputError(
                f"{name} has values that are not whole numbers. Use {option('--dtype float64')}."
            )
    return dtype == "int64"


def _same_inner_keys(left: TiledMatrix, right: TiledMatrix) -> bool:
    """A keyed list is full only over its own keys, which may lack some of the other's."""
    return np.array_equal(left.stats.cols.least_hashes, right.stats.rows.least_hashes)


def _rounding(terms: int) -> float:
    """The share by which two float sums of so many terms may differ, though they are equal."""
    return 2.0**-52 * min(terms + 8, 4096)


def _clipped(cosines: Tile) -> Tile:
    return cosines.with_data(np.clip(cosines.data, -1, 1))
