"""From two matrices to their product: align, plan, run a strategy, finish and prune."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from mapmath.data.axis import Rank
from mapmath.data.keys import NO_KEYS
from mapmath.data.matrix import TiledMatrix, repartition_by_range, tile_bytes
from mapmath.data.stats import MatrixStats
from mapmath.data.tile import Tile
from mapmath.errors import InputError, option
from mapmath.kernels.integers import Digits
from mapmath.kernels.pruned_product import PrunedProduct
from mapmath.kernels.pruning import Pruning, rounding_of_sums
from mapmath.kernels.tile_product import Kernel, PartialProduct, TileProduct
from mapmath.matmul.algebra import mask_for
from mapmath.matmul.align import align, inner_as_positions
from mapmath.matmul.labels import check_diagonal, keys_meet, may_meet_by_name, meet_by_name
from mapmath.matmul.normalize import NORMALIZE, with_unit_rows
from mapmath.matmul.planner.plan import choose_plan
from mapmath.matmul.planner.problem import OperandSize, Problem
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
        self,
        job: Job,
        left: TiledMatrix,
        right: TiledMatrix,
        options: ProductOptions,
        symmetric: bool = False,
        exclude: TiledMatrix | None = None,
        only: TiledMatrix | None = None,
    ) -> None:
        """`symmetric` says that RIGHT is LEFT's transpose. The last two are masks."""
        left, right = (side.measured() for side in inner_as_positions(left, right))
        self._job, self._cosines = job, options.normalize
        self.integer = not options.normalize and _is_integer(left, right, options.dtype)
        # A search normalizes by itself. But meeting by name may drop some of a row's entries.
        by_name = may_meet_by_name(left.cols, right.rows)
        self._normalized = options.normalize and (by_name or not options.pruning.by_value)
        if self._normalized:
            left, right = _with_unit_lengths(job, left, right)
        left, right, self._note = meet_by_name(job, left, right, options.align)
        left, right = (side.measured() for side in align(left, right))
        if options.pruning.no_diagonal and options.align != "positions":
            check_diagonal(job, left, right)
        self.left, self.right = left, right
        self._mask = mask = mask_for(job, _result_outline(left, right), exclude, only)

        by_value = options.pruning.by_value
        self.pruning = replace(
            options.pruning,
            zeros=by_value and left.full and right.full and _same_inner_keys(left, right),
            rounding=0 if self.integer else rounding_of_sums(left.stats.cols.distinct),
            cosines=options.normalize,
        )
        digits = _digits(left, right) if self.integer else Digits()
        self._kernel = TileProduct(
            self.integer, digits, tile_bytes(job.resources), only is not None
        )
        symmetric = symmetric and left.rows == right.cols and not mask  # unless one was renumbered
        self.problem = replace(
            Problem.of(left, right, self.pruning.top, (digits.left, digits.right)),
            searched=by_value and not only and digits.planes == 1,  # exact only within float64
            mask=mask and OperandSize.of(mask.matrix),
            only=only is not None,
            symmetric=symmetric,
            gram=symmetric and right.whole_rows and not options.normalize,
        )
        empty = not (left.stats.entries and right.stats.entries)
        strategy = "grid" if empty and options.strategy == "broadcast" else options.strategy
        self.plan = choose_plan(self.problem, job.resources, strategy)

    @property
    def shape(self) -> tuple[int, int]:
        """It counts ids, where integer keys are those."""
        return self.problem.shape

    @property
    def full(self) -> bool:
        return self.left.full and self.right.full and not (self.pruning or self._mask)

    @property
    def entries(self) -> int:
        """About how many cells the result lists."""
        most = self.problem.left.rows * (self.pruning.top or self.problem.right.cols)
        return min(self.problem.result_entries, most)

    def run(self) -> TiledMatrix:
        """The result. Its tiles are lazy, and can be computed while the job lasts."""
        axes = self.left.rows, self.right.cols
        in_pieces = self._searches and self.pruning.top is None  # cells come as they are found
        whole_rows = bool(self.plan.reducers) or (self.plan.whole_rows and not in_pieces)
        flags = self.integer, self.full, whole_rows
        return TiledMatrix(self._tiles(), *axes, *flags, pruned_from_full=self.pruning.zeros)

    def notes(self, nonzeros: int) -> list[str]:
        """What the user should know of how the operands met. An empty result takes a job."""
        has_entries = self.left.stats.entries and self.right.stats.entries
        notes = [self._note] if self._note else []
        for name, axis in ("rows", self.left.rows), ("columns", self.right.cols):
            ids = [
                it.title
                for it in axis.labels
                if it.rank in (Rank.ID, Rank.INDEX) and not (it.header or it.are_keys)
            ]
            notes += [f"The result's {name} go by position, not by {title}." for title in ids[:1]]
        if has_entries and not nonzeros and not keys_meet(self._job, self.left, self.right):
            notes.append("No inner key of LEFT matches one of RIGHT.")
        return notes

    @property
    def is_unmet(self) -> bool:
        """Whether the statistics alone show that no inner key matches."""
        ours, theirs = self.left.stats.cols, self.right.stats.rows
        are_known = all(it.has_every_key and len(it.keys) for it in (ours, theirs))
        are_keys = self.left.cols.has_keys and self.right.rows.has_keys
        return are_keys and are_known and {*ours.keys}.isdisjoint(theirs.keys)

    @property
    def _searches(self) -> bool:
        """Whether the kernel prunes. It can only where one task has each cell's whole sum."""
        return self.problem.searched and self.plan.c == 1 and self.plan.strategy != "cells"

    def _tiles(self) -> RDD[Tile]:
        plan, prune = self.plan, self.pruning
        bands = self.left.stats.rows.bounds(plan.reducers or 1)
        sums = self._sums()
        if plan.c > 1:  # the inner dimension was split, so the sums are partial
            sums = add_up(sums, bands, self._kernel.strip_bytes)
        tiles = sums.map(self._kernel.finish)
        if self._cosines:
            tiles = tiles.map(lambda tile: _as_cosines(tile, prune.rounding))
        tiles = tiles.map(prune)
        if plan.c > 1 or not plan.reducers:
            return tiles
        # Bring each row together. Its best entries are the best of each task's best.
        return repartition_by_range(tiles, bands).map(prune)

    def _sums(self) -> RDD[PartialProduct]:
        job, plan, left, right = self._job, self.plan, self.left, self.right
        kernel: Kernel = self._kernel
        normalize = self._cosines and not self._normalized
        if self._searches:
            kernel = PrunedProduct(self.pruning, normalize, self._kernel.strip_bytes)
        elif normalize:
            left, right = _with_unit_lengths(job, left, right)
        if plan.strategy == "cells":
            return cells.multiply(job, left, right, self.integer, self._mask).map(
                lambda tile: [tile]
            )
        mask = self._mask.matrix if self._mask else None
        if plan.strategy == "grid":
            return grid.multiply(left, right, plan, kernel, mask)
        return broadcast.multiply(job, left, right, plan, kernel, mask)

    def describe(self) -> dict[str, Any]:
        """The plan, as the summary has it."""
        plan, sides = self.plan, {"left": self.left, "right": self.right}
        if self._mask:
            sides["only" if self._mask.only else "exclude"] = self._mask.matrix
        return {
            "shape": [*self.shape],
            "dtype": "int64" if self.integer else "float64",
            "strategy": plan.strategy,
            "broadcast": plan.side,
            "grid": [plan.a, plan.b, plan.c],
            "mirrored": plan.mirrored,
            "tasks": plan.tasks,
            "reduce_tasks": plan.reducers,
            "shuffle_bytes": plan.shuffle_bytes,
            "peak_task_bytes": plan.task_bytes,
            "task_memory": self._job.resources.task_memory,
            "estimated_entries": self.entries,
            **{
                name: {
                    "shape": [*side.counted_shape],
                    "entries": side.stats.entries,
                    "bytes": side.stats.nbytes,
                }
                for name, side in sides.items()
            },
        }


def _result_outline(left: TiledMatrix, right: TiledMatrix) -> TiledMatrix:
    """The result's axes, with the statistics of their keys, and tiles that have only those."""

    def row_keys(tile: Tile) -> Tile:
        return Tile(tile.rows, NO_KEYS, np.empty((len(tile.rows), 0)))

    tiles = left.tiles.map(row_keys) + right.tiles.map(lambda tile: row_keys(tile.T).T)
    keys = replace(MatrixStats.empty(), rows=left.stats.rows, cols=right.stats.cols)
    return replace(left, tiles=tiles, cols=right.cols, full=left.full and right.full, known=keys)


def _with_unit_lengths(
    job: Job, left: TiledMatrix, right: TiledMatrix
) -> tuple[TiledMatrix, TiledMatrix]:
    return with_unit_rows(left, job.resources), with_unit_rows(right.T, job.resources).T


def _digits(left: TiledMatrix, right: TiledMatrix) -> Digits:
    terms = min(left.stats.entries, right.stats.entries, left.cols.size)
    return Digits.for_sums(int(left.stats.magnitude), int(right.stats.magnitude), terms)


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


def _as_cosines(tile: Tile, rounding: float) -> Tile:
    """Within [−1, 1], and 0 where only rounding has kept a sum from cancelling."""
    return tile.with_data(np.where(np.abs(tile.data) <= rounding, 0, np.clip(tile.data, -1, 1)))
