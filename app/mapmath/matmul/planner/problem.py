"""The figures that the planner works from, and the estimates that follow from them."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mapmath.data.bands import even_cuts
from mapmath.data.matrix import DENSE_WORKSPACE, SPARSE_WORKSPACE, TiledMatrix, tile_bytes
from mapmath.kernels.tile_product import DENSE_FROM
from mapmath.spark.resources import Resources

SECONDS_A_TERM = 1e-8, 1e-9, 4e-11  # where neither side is worth BLAS, one is, and both are


@dataclass(frozen=True)
class OperandSize:
    """An operand's sizes. Its rows and columns are counted only where they have entries."""

    rows: int
    cols: int
    entries: int
    nbytes: int
    row_counts: np.ndarray  # entries in each of some fine bands, in key order
    col_counts: np.ndarray
    dense: bool  # every tile is
    full: bool = False
    whole_rows: bool = False
    whole_cols: bool = False
    partitions: int = 1
    largest_tile: int = 0

    @classmethod
    def of(cls, matrix: TiledMatrix) -> OperandSize:
        stats = matrix.stats
        rows, cols = matrix.shape
        if stats.entries != rows * cols:  # so the shape says nothing, as under scattered ids
            rows, cols = stats.rows.distinct, stats.cols.distinct
        if matrix.full and stats.entries:  # keep the smaller estimate, and derive the other
            rows, cols = (
                (rows, stats.entries // rows) if rows < cols else (stats.entries // cols, cols)
            )
        return cls(
            min(rows, stats.entries),
            min(cols, stats.entries),
            stats.entries,
            stats.nbytes,
            stats.rows.counts,
            stats.cols.counts,
            stats.dense and (matrix.full or stats.entries >= 0.9 * rows * cols),
            matrix.full,
            matrix.whole_rows,
            matrix.whole_cols,
            matrix.tiles.getNumPartitions(),
            stats.largest_tile,
        )

    @property
    def T(self) -> OperandSize:
        return replace(
            self,
            rows=self.cols,
            cols=self.rows,
            row_counts=self.col_counts,
            col_counts=self.row_counts,
            whole_rows=self.whole_cols,
            whole_cols=self.whole_rows,
        )

    @property
    def workspace(self) -> float:
        return DENSE_WORKSPACE if self.dense else SPARSE_WORKSPACE

    @property
    def by_blas(self) -> bool:
        return self.entries >= DENSE_FROM * self.rows * self.cols

    @property
    def factor_bytes(self) -> int:
        """The operand's bytes as the kernel holds it, which may be dense."""
        return max(self.nbytes, 8 * self.rows * self.cols if self.by_blas else 0)

    @property
    def expansion(self) -> float:
        return self.factor_bytes / max(self.nbytes, 1)

    def block_bytes(self, row_share: float, col_share: float) -> float:
        """The bytes of a block with those shares of the rows and columns, at worst."""
        if not self.dense:
            return self.nbytes * min(row_share, col_share)
        keys = 8 * (self.rows * row_share + self.cols * col_share)
        return self.nbytes * row_share * col_share + keys


@dataclass(frozen=True)
class Problem:
    """The sizes of a product, and estimates of its time, bytes and entries."""

    left: OperandSize
    right: OperandSize
    shape: tuple[int, int]  # of the result
    terms: float  # products of two entries
    inner_counts: np.ndarray  # (fine bands, 2): LEFT's and RIGHT's entries along the inner keys
    top: int | None = None
    left_digits: int = 1  # see kernels/integers.py
    right_digits: int = 1
    searched: bool = False  # a task that has whole sums finds only the kept ones
    symmetric: bool = False  # RIGHT is LEFT's transpose
    gram: bool = False  # and each tile of RIGHT has whole rows, so it needs only itself
    mask: OperandSize | None = None
    only: bool = False  # the mask lists the only cells of the result

    @classmethod
    def of(
        cls, left: TiledMatrix, right: TiledMatrix, top: int | None, digits: tuple[int, int]
    ) -> Problem:
        a, b = OperandSize.of(left), OperandSize.of(right)
        left_inner, right_inner = left.stats.cols, right.stats.rows
        terms = (
            a.entries * b.cols
            if right.full
            else max(0.0, float(left_inner.sketch @ right_inner.sketch))
        )
        keys = (left_inner + right_inner).keys
        inner = np.zeros((len(keys), 2))
        for column, spread in enumerate((left_inner, right_inner)):
            band = np.maximum(keys.searchsorted(spread.keys, side="right") - 1, 0)
            inner[:, column] = np.bincount(band, spread.counts, len(keys))
        return cls(a, b, (left.rows.counted, right.cols.counted), terms, inner, top, *digits)

    @property
    def T(self) -> Problem:
        sides, digits = (self.right.T, self.left.T), (self.right_digits, self.left_digits)
        shape = self.shape[1], self.shape[0]
        inner = self.inner_counts[:, ::-1]
        turned = Problem(*sides, shape, self.terms, inner, None, *digits, self.searched)
        return replace(turned, mask=self.mask and self.mask.T, only=self.only)

    @property
    def mask_bytes(self) -> int:
        return self.mask.nbytes if self.mask else 0

    def mask_task_bytes(self, share: float) -> float:
        """For a task with that share of the result. The bands are not cut to suit the mask."""
        return self.mask_bytes * min(2 * share, 1) * SPARSE_WORKSPACE

    def inner_shares(self, bands: int) -> tuple[float, float]:
        cuts = even_cuts(self.inner_counts.sum(axis=1), bands)
        left, right = (_share(counts, cuts) for counts in self.inner_counts.T)
        return left, right

    def _entries_from(self, terms: float) -> float:
        """The cells that so many terms hit, if they fall at random."""
        area = self.left.rows * self.right.cols
        if self.only and self.mask:
            return min(self.mask.entries, area, terms)
        if self.left.dense or self.right.by_blas:
            return area
        return -area * math.expm1(-terms / area) if area else 0

    @cached_property
    def result_entries(self) -> int:
        return round(self._entries_from(self.terms))

    @cached_property
    def _entry_bytes(self) -> int:
        planes = self.left_digits + self.right_digits - 1
        return planes * (8 if self.left.dense or self.right.by_blas else 12)

    @cached_property
    def result_bytes(self) -> int:
        return self.result_entries * self._entry_bytes

    def partial_bytes(self, b: int, c: int) -> int:
        """What the second shuffle moves: partial sums, or each block's best entries."""
        if c > 1:
            return int(c * self._entries_from(self.terms / c) * self._entry_bytes)
        return min(self.result_bytes, 20 * self.left.rows * b * (self.top or 0))

    @cached_property
    def _row_bytes(self) -> float:
        """The bytes of the result's longest row."""
        left, right, cells = self.left, self.right, float(self.right.cols)
        if left.entries and not (left.dense or right.by_blas):
            cells = min(cells, 2 * self.terms * left.row_counts.max() / left.entries)
        if self.only and self.mask:
            cells = min(cells, self.mask.row_counts.max(initial=0))
        return cells * self._entry_bytes

    def strip_bytes(self, resources: Resources, share: float = 1) -> int:
        """The bytes of a strip: at least one row of a block with `share` of the columns."""
        row = min(self._row_bytes, self.right.cols * share * self._entry_bytes)
        return int(max(row, min(tile_bytes(resources), 2 * self.result_bytes + self.left.nbytes)))

    @cached_property
    def map_bytes(self) -> int:
        return int(max(side.largest_tile * side.workspace for side in (self.left, self.right)))

    def reducer_bytes(self, band: int, b: int, c: int) -> int:
        """A reducer's peak bytes: its band of sums, twice that still waiting, and room to add."""
        row = self._row_bytes if c > 1 else min(self._row_bytes, 20 * b * (self.top or 0))
        uneven = max(min(2 * band, self.result_bytes), row)
        return int(3 * uneven * (DENSE_WORKSPACE if self.left.dense else SPARSE_WORKSPACE))

    @cached_property
    def compute_seconds(self) -> float:
        blas = self.left.by_blas + self.right.by_blas
        seconds = self.terms * SECONDS_A_TERM[blas]
        if self.only and self.mask:
            seconds = 2e-9 * min(self.terms, self.mask.entries * self.left.cols)
        return seconds * self.left_digits * self.right_digits + 5e-9 * self.result_bytes

    @cached_property
    def search_seconds(self) -> float:
        dense = self.left.by_blas and self.right.by_blas
        return self.terms * (1.2e-11 if dense else 6e-10) + 3e-8 * self.right.entries

    @property
    def index_growth(self) -> float:
        """The bytes that a search holds of RIGHT, for each byte of it."""
        dense = self.left.by_blas and self.right.by_blas
        return (2.5 if dense else 6) * self.right.expansion


def largest_share(counts: np.ndarray, bands: int) -> float:
    return _share(counts, even_cuts(counts, bands))


def _share(counts: np.ndarray, cuts: np.ndarray) -> float:
    total = counts.sum()
    return float(np.add.reduceat(counts, [0, *cuts]).max() / total) if total else 1.0
