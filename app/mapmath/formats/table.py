"""What text files, Parquet files and DataFrames have in common: columns, and rows to decode."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple
from unicodedata import normalize

import numpy as np
import pyarrow as pa

from mapmath.formats.chunks import Chunk
from mapmath.runtime.errors import InputError, quoted
from mapmath.runtime.inputs import Input

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession


class Column(NamedTuple):
    name: str
    kind: Literal["integer", "float", "text", "vector"]
    partition: bool = False  # a Hive column, from the folders' names

    @property
    def numeric(self) -> bool:
        return self.kind in ("integer", "float")


@dataclass(frozen=True)
class Want:
    """Columns to decode, and into what.

    float:  (rows, columns) of floats
    number: the same, but int64 where every value is written as an integer
    vector: (rows, size) from one array or vector column; CSR if any row is sparse
    key:    an Arrow array of int64 if every value is a plain integer, else of strings
    text:   an Arrow array of strings
    """

    kind: Literal["float", "number", "vector", "key", "text"]
    columns: Sequence[int]
    size: int = 0


@dataclass(frozen=True)
class Reject:
    at: np.ndarray  # positions in the chunk, ascending
    reason: Callable[[int], str]  # for one of those positions
    fatal: bool  # no allowance for bad rows covers it


@dataclass
class Rows:
    """A chunk as it is decoded: the rows still in play, and why the others are not."""

    chunk: Chunk
    lines: pa.Array | None = None  # all of the chunk's text, if it is text
    values: list[Any] = field(default_factory=list)  # one for each Want
    rejects: list[Reject] = field(default_factory=list)
    comments: int = 0

    def __post_init__(self) -> None:
        self.at = np.arange(len(self.chunk.batch))  # each row's position in the chunk

    def drop(self, unwanted: np.ndarray) -> None:
        if unwanted.any():
            kept = np.flatnonzero(~unwanted)
            self.at = self.at[kept]
            self.values = [
                v.take(kept) if isinstance(v, pa.Array) else v[kept] for v in self.values
            ]

    def reject(self, bad: np.ndarray, reason: Callable[[int], str], fatal: bool = False) -> None:
        """Take out the rows where `bad` is set. `reason` is given an index into `bad`."""
        if bad.any():
            at = self.at
            self.rejects.append(Reject(at[bad], lambda i: reason(int(at.searchsorted(i))), fatal))
            self.drop(bad)

    def text(self, position: int) -> str | None:
        return None if self.lines is None else self.lines[position].as_py()

    def good_lines(self) -> pa.Array:
        assert self.lines is not None
        return self.lines if len(self.at) == len(self.lines) else self.lines.take(self.at)


Decode = Callable[[Iterable[pa.RecordBatch]], Iterator[Rows]]


class Table(ABC):
    """An input whose columns are known. It lives on the driver; its `Decode` goes to tasks."""

    spark: SparkSession
    source: Input | None
    columns: list[Column]
    named: bool  # if not, the names are positions: "1", "2", ...
    unit: str  # what a fault's place is counted in
    splittable: bool  # whether Spark can share one of its files evenly among tasks

    def __str__(self) -> str:
        return str(self.source or "the DataFrame")

    @abstractmethod
    def scan(self, wants: Sequence[Want], most_rows: int = 1 << 30) -> tuple[DataFrame, Decode]:
        """A DataFrame, and the function that turns its Arrow batches into Rows."""

    def has(self, name: str) -> bool:
        return self.named and _fold(name) in self._folded

    @cached_property
    def _folded(self) -> set[str]:
        return {_fold(column.name) for column in self.columns}

    def find(self, name: str, option: str) -> int:
        """A column by its name, or else by its position from 1."""
        names = [column.name for column in self.columns]
        found = [i for i, other in enumerate(names) if other == name]
        found = found or [i for i, other in enumerate(names) if _fold(other) == _fold(name)]
        if len(found) > 1:
            raise InputError(
                f"{self} has {len(found)} columns named {quoted(name)}. Give {option} a position."
            )
        if found:
            return found[0]
        if name.isascii() and name.isdigit() and 1 <= int(name) <= len(names):
            return int(name) - 1
        raise InputError(f"{option}: {self} has no column {quoted(name)}. It has {listing(names)}.")


def _fold(name: str) -> str:
    return normalize("NFC", name).strip().casefold()


def listing(names: Sequence[str], most: int = 12) -> str:
    shown = ", ".join(quoted(name, 40) for name in names[:most])
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")
