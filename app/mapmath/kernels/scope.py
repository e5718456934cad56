"""Which cells of a product a search may keep, whatever their values."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np


class Visits(NamedTuple):
    """Row `rows[v]` meets the columns `starts[v]` to `stops[v]`, and no cell comes up twice.

    They are searched in this order, and fastest where neighbouring ones have the same columns.
    """

    rows: np.ndarray
    starts: np.ndarray
    stops: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> Visits:
        """Those that meet any column."""
        return cls(*(it[stops > starts].astype(np.int64) for it in (rows, starts, stops)))

    @classmethod
    def everything(cls, rows: int, cols: int) -> Visits:
        return cls.of(np.arange(rows), np.zeros(rows), np.full(rows, cols))

    def select(self, chosen: np.ndarray | slice) -> Visits:
        return Visits(*(it[chosen] for it in self))


class Excluded(NamedTuple):
    """The cells that are never kept. Row r's columns are `cols[starts[r] : starts[r + 1]]`."""

    starts: np.ndarray
    cols: np.ndarray  # ascending within a row

    @classmethod
    def of(cls, rows: int, i: np.ndarray, j: np.ndarray) -> Excluded:
        """The cells (i, j), in any order, among that many rows."""
        cells = np.sort((i.astype(np.int64) << 32) | j)
        return cls((cells >> 32).searchsorted(np.arange(rows + 1)), cells.astype(np.int32))

    @classmethod
    def one_a_row(cls, cols: np.ndarray) -> Excluded:
        """Each row's column, or −1 for none."""
        return cls.of(len(cols), np.flatnonzero(cols >= 0), cols[cols >= 0])

    @property
    def rows(self) -> int:
        return len(self.starts) - 1
