"""The classic product, keyed by output cell: O(i,k) = Σ over j of M(i,j) · N(j,k).

It shuffles each entry of M once for each output column, and each entry of N once for each output
row. So it is here to be read, and to check the other strategies against.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from mapmath.data.matrix import TiledMatrix
from mapmath.data.tile import Tile
from mapmath.errors import TaskInputError
from mapmath.kernels.integers import OVERFLOW
from mapmath.matmul.algebra import Mask
from mapmath.spark.job import Job

if TYPE_CHECKING:
    from pyspark import RDD

Cell = tuple[Any, Any, Any]  # row, column, value
Key = tuple[Any, Any]  # a cell of the output
Term = tuple[str, Any, Any]  # side, j, value


def multiply(
    job: Job, m: TiledMatrix, n: TiledMatrix, integer: bool, mask: Mask | None
) -> RDD[Tile]:
    """M·N, with a shuffled record for each entry and each output cell that needs it."""
    # Every mapper needs the keys of the output's rows and columns.
    output_rows = job.broadcast(m.rows.in_order().tolist())
    output_cols = job.broadcast(n.cols.in_order().tolist())
    number = int if integer else float

    def map_m(cell: Cell) -> Iterator[tuple[Key, Term]]:
        """M(i,j) is needed by every cell in row i of the output."""
        i, j, value = cell
        return (((i, k), ("M", j, number(value))) for k in output_cols.value)

    def map_n(cell: Cell) -> Iterator[tuple[Key, Term]]:
        """N(j,k) is needed by every cell in column k."""
        j, k, value = cell
        return (((i, k), ("N", j, number(value))) for i in output_rows.value)

    def reduce(terms: Iterable[Term]) -> Any:
        """Pair the two sides by j, and sum the products."""
        from_m = {j: value for side, j, value in terms if side == "M"}
        from_n = {j: value for side, j, value in terms if side == "N"}
        return sum(from_m[j] * from_n[j] for j in sorted(from_m) if j in from_n)

    mapped = m.tiles.flatMap(_cells).flatMap(map_m) + n.tiles.flatMap(_cells).flatMap(map_n)
    if mask:  # its cells join their groups, and so decide which of them are reduced
        mapped += mask.matrix.tiles.flatMap(_cells).map(lambda it: (it[:2], ("mask", None, None)))
    shuffled = mapped.groupByKey(job.cores)
    if mask:
        only = mask.only
        shuffled = shuffled.filter(lambda group: any(it[0] == "mask" for it in group[1]) == only)
    counted = job.counters.watch(shuffled, _count)
    return counted.mapValues(reduce).mapPartitions(lambda sums: _tiles(sums, integer))


def _count(group: tuple[Key, Any]) -> dict[str, int]:
    return {"reduce_input_groups": 1, "map_output_records": len(group[1])}


def _cells(tile: Tile) -> Iterator[Cell]:
    return zip(*(column.tolist() for column in tile.cells()), strict=True)


def _tiles(sums: Iterable[tuple[Key, Any]], integer: bool) -> Iterator[Tile]:
    sums = iter(sums)
    while batch := list(itertools.islice(sums, 100_000)):
        keys, totals = zip(*batch, strict=True)
        try:
            values = np.array(totals, np.int64 if integer else np.float64)
        except OverflowError:
            raise TaskInputError(OVERFLOW) from None
        sides = zip(*keys, strict=True)
        rows, cols = (
            np.array(side, "O" if isinstance(side[0], str) else np.int64) for side in sides
        )
        yield Tile.from_cells(rows, cols, values)
