"""What every matrix reader shares: its options, its result, and its passes over the input."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa

from mapmath.blocks.census import Census, take_census
from mapmath.blocks.keys import NO_KEYS
from mapmath.blocks.matrix import Tiled, band_count, regroup, tile_bytes
from mapmath.blocks.points import Split
from mapmath.blocks.tile import Tile
from mapmath.formats.dialect import TextOptions
from mapmath.formats.ledger import Allowance, Ledger, Receipt, by_split
from mapmath.formats.table import Decode, Rows, Table, Want
from mapmath.runtime import spool
from mapmath.runtime.cluster import resources
from mapmath.runtime.errors import InputError
from mapmath.runtime.scoped import persisted

if TYPE_CHECKING:
    from pyspark import RDD
    from pyspark.sql import DataFrame

FORMATS = "cells", "rows", "mtx", "parquet", "npy"


@dataclass(frozen=True)
class Spec:
    """What the user says about one operand; None leaves it to the file."""

    format: str | None = None
    columns: tuple[str, ...] = ()
    shape: tuple[int, int] | None = None
    base: int | None = None
    tag: str | None = None
    duplicates: str | None = None
    floats: bool = False  # read even integers as floats
    text: TextOptions = field(default_factory=TextOptions)
    allowance: Allowance | None = None  # none where there is no option to give one
    partitions: int | None = None
    side: str = field(default="left", compare=False)  # to name options in messages

    def __post_init__(self) -> None:
        for name, allowed in ("format", FORMATS), ("base", (0, 1)), ("duplicates", ("fail", "sum")):
            if (given := getattr(self, name)) not in (None, *allowed):
                raise InputError(f"{name} is one of {', '.join(map(str, allowed))}, not {given!r}.")


@dataclass(frozen=True)
class Operand:
    matrix: Tiled
    format: str
    records: dict[str, int] = field(default_factory=dict)  # entries listed, by file
    vectors: bool = False  # it came as `row` and `values`
    scan: Scan | None = None
    features: dict[str, Any] | None = None  # which of a table's columns were used


class Piece(NamedTuple):
    receipt: Receipt
    start: int  # good rows of its split that came before
    content: Any
    marks: frozenset[Any]  # a few facts about the content, which the driver gets to see


Build = Callable[[Rows], tuple[Any, Iterable[Any]]]  # -> (content, marks)


@dataclass(frozen=True)
class Scan:
    """A checked pass over a table."""

    pieces: RDD[Piece]
    ledger: Ledger
    marks: frozenset[Any]
    frame: DataFrame
    decode: Decode

    def placed(self) -> RDD[tuple[int, Any]]:
        """Each content that has rows, after the number of good rows that come before it."""
        first_row = self.ledger.first_row
        with_rows = self.pieces.filter(lambda piece: piece.receipt.rows > 0)
        return with_rows.map(lambda it: (first_row[it.receipt.split] + it.start, it.content))

    def records(self, per_row: int = 1) -> dict[str, int]:
        files = enumerate(self.ledger.files)
        return {file: per_row * self.ledger.rows_by_file[number] for number, file in files}


def scan(
    table: Table,
    wants: Sequence[Want],
    build: Build,
    allowance: Allowance | None,
    scope: ExitStack,
    check: Callable[[Rows], None] = lambda rows: None,
    summed: int | None = None,
) -> Scan:
    """Decode the table, `check` its rows, and cache what `build` makes of each chunk."""
    width = sum(want.size or len(want.columns) for want in wants)
    most_rows = tile_bytes(resources(table.spark)) // (8 * min(width, 4096)) + 1
    frame, plain = table.scan(wants, most_rows)

    def decode(batches: Iterable[pa.RecordBatch]) -> Iterator[Rows]:
        for rows in plain(batches):
            check(rows)
            yield rows

    def parse(batches: Iterable[pa.RecordBatch]) -> Iterator[Piece]:
        seen: Counter[Split] = Counter()
        for rows in decode(batches):
            content, marks = build(rows) if len(rows.at) else (None, ())
            yield Piece(Receipt.of(rows, summed), seen[rows.chunk.split], content, frozenset(marks))
            seen[rows.chunk.split] += len(rows.at)

    def account(
        partition: Iterable[Piece],
    ) -> Iterator[tuple[dict[Split, Receipt], frozenset[Any]]]:
        notes = [(piece.receipt, piece.marks) for piece in partition]
        yield by_split(note[0] for note in notes), frozenset().union(*(note[1] for note in notes))

    owner = spool.new_owner()
    pieces = persisted(spool.spool(frame, parse, owner).map(spool.take), scope)
    try:
        accounts = pieces.mapPartitions(account).collect()
    except Exception:
        spool.sweep(pieces.context, owner)  # a task that failed has not taken all its files
        raise
    ledger = Ledger(table, {split: r for receipts, _ in accounts for split, r in receipts.items()})
    ledger.check(allowance)
    return Scan(pieces, ledger, frozenset().union(*(marks for _, marks in accounts)), frame, decode)


def tidy(table: Table, raw: RDD[Tile], scope: ExitStack) -> tuple[RDD[Tile], Census, bool]:
    """Tiles in which a cell that was listed twice has met itself; and whether rows are whole."""
    census, offer = take_census(raw), resources(table.spark)
    if not census.entries:
        return raw, census, True
    longest = census.nbytes * census.rows.counts.max() / census.entries
    across = math.ceil(longest / tile_bytes(offer))
    cols = census.cols.bounds(across) if across > 1 else NO_KEYS
    rows = census.rows.bounds(band_count(census.nbytes, offer))
    tiles = persisted(regroup(raw, rows, cols), scope)
    return tiles, take_census(tiles), not len(cols)
