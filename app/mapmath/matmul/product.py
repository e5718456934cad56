"""From two matrices to their product: align, plan, run a strategy, finish and prune."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from mapmath.blocks.matrix import Axis, Tiled, regroup, tile_bytes
from mapmath.blocks.tile import Tile
from mapmath.matmul import broadcast, cells, grid
from mapmath.matmul.integers import Digits
from mapmath.matmul.kernel import Kernel
from mapmath.matmul.normalize import with_unit_rows
from mapmath.matmul.numbering import align
from mapmath.matmul.plan import choose_plan
from mapmath.matmul.prune import Pruning
from mapmath.matmul.reduce import add_up
from mapmath.matmul.sizes import Problem
from mapmath.runtime.cluster import Resources
from mapmath.runtime.counters import Counters
from mapmath.runtime.errors import InputError

if TYPE_CHECKING:
    from pyspark import RDD

STRATEGIES = "auto", "cells", "broadcast", "grid"


@dataclass(frozen=True)
class Options:
    strategy: str = "auto"
    dtype: str | None = None
    normalize: bool = False
    pruning: Pruning = field(default_factory=Pruning)

    def __post_init__(self) -> None:
        if self.strategy not in STRATEGIES:
            raise InputError(f"The strategy is one of {', '.join(STRATEGIES)}.")
        if self.dtype not in (None, "int64", "float64"):
            raise InputError("The dtype is int64 or float64.")
        if self.normalize and self.dtype == "int64":
            raise InputError("--normalize gives fractions, so it cannot go with --dtype int64.")


class Product:
    """A product that has been checked and planned, and not yet run."""

    def __init__(self, left: Tiled, right: Tiled, options: Options, resources: Resources) -> None:
        left, right = align(left, right)
        if options.normalize:
            left, right = with_unit_rows(left, resources), with_unit_rows(right.T, resources).T
        self.left, self.right, self.pruning = left, right, options.pruning
        self.integer = _is_integer(left, right, options.dtype)
        digits = Digits()
        if self.integer:
            terms = min(left.census.entries, right.census.entries, left.cols.size)
            digits = Digits.for_sums(int(left.census.magnitude), int(right.census.magnitude), terms)
        self.problem = Problem.of(left, right, self.pruning.top, (digits.left, digits.right))
        empty = not (left.census.entries and right.census.entries)
        strategy = "grid" if empty and options.strategy == "broadcast" else options.strategy
        self.plan = choose_plan(self.problem, resources, strategy)
        self._kernel = Kernel(self.integer, digits, tile_bytes(resources))
        self._resources = resources

    @property
    def shape(self) -> tuple[int, int]:
        return self.problem.shape

    @property
    def full(self) -> bool:
        return self.left.full and self.right.full and not self.pruning

    @property
    def entries(self) -> int:
        """An estimate."""
        most = self.problem.left.rows * (self.pruning.top or self.problem.right.cols)
        return min(self.problem.result_entries, most)

    def run(self, counters: Counters, scope: ExitStack) -> Tiled:
        """Its tiles are lazy, and can be computed while `scope` lasts."""
        tiles, axes = self._tiles(counters, scope), result_axes(self.left, self.right)
        whole_rows = bool(self.plan.reducers) or self.plan.whole_rows
        return Tiled(tiles, *axes, self.integer, self.full, whole_rows)

    def _tiles(self, counters: Counters, scope: ExitStack) -> RDD[Tile]:
        plan, left, right = self.plan, self.left, self.right
        kernel, prune = self._kernel, self.pruning
        bands = left.census.rows.bounds(plan.reducers) if plan.reducers else None
        if plan.strategy == "cells":
            tiles = cells.multiply(left, right, self.integer, counters, scope)
            tiles = tiles if self.integer else tiles.map(lambda tile: kernel.finish([tile]))
        else:
            if plan.strategy == "grid":
                sums = grid.multiply(left, right, plan, kernel)
            else:
                sums = broadcast.multiply(left, right, plan, kernel, scope)
            if bands is not None and plan.c > 1:
                sums, bands = add_up(sums, bands, kernel.strip_bytes), None
            tiles = sums.map(kernel.finish)
        tiles = tiles.map(prune)
        # Where a row's entries lie in several tasks, its best are the best of their best.
        return tiles if bands is None else regroup(tiles, bands).map(prune)

    def describe(self) -> dict[str, Any]:
        plan = self.plan
        return {
            "strategy": plan.strategy,
            "broadcast": plan.side,
            "grid": [plan.a, plan.b, plan.c],
            "tasks": plan.tasks,
            "reduce_tasks": plan.reducers,
            "shuffle_bytes": plan.shuffle_bytes,
            "peak_task_bytes": plan.task_bytes,
            "task_memory": self._resources.task_memory,
            "estimated_entries": self.entries,
            **{
                name: {
                    "shape": [*side.shape],
                    "entries": side.census.entries,
                    "bytes": side.census.nbytes,
                }
                for name, side in (("left", self.left), ("right", self.right))
            },
        }


def _is_integer(left: Tiled, right: Tiled, dtype: str | None) -> bool:
    if dtype is None:
        return left.integer and right.integer
    for name, side in ("LEFT", left), ("RIGHT", right):
        if dtype == "int64" and not side.census.whole_numbers:
            raise InputError(f"{name} has values that are not whole numbers. Use --dtype float64.")
    return dtype == "int64"


def result_axes(left: Tiled, right: Tiled) -> tuple[Axis, Axis]:
    """Of aligned operands. A size that a full list showed is, for the product, stated."""
    sides = left.rows, right.cols
    rows, cols = (replace(a, firm="stated") if a.firm and a.kind != "key" else a for a in sides)
    return rows, cols
