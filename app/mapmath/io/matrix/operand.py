"""What every matrix reader shares: its options, its result, and its passes over the input."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from mapmath.data.keys import NO_KEYS
from mapmath.data.matrix import TiledMatrix, band_count, repartition_by_range, tile_bytes
from mapmath.data.stats import MatrixStats, matrix_stats
from mapmath.data.tile import Tile
from mapmath.errors import InputError, option
from mapmath.io.options import BadRowLimit, ReadOptions
from mapmath.io.table.base import Reader, Table
from mapmath.io.table.columns import ColumnRequest
from mapmath.io.table.features import FeatureChoice
from mapmath.io.table.frame import carrying_reader
from mapmath.io.table.report import ReadReport, SplitCounts
from mapmath.io.table.rows import Rows
from mapmath.io.table.scan import scan
from mapmath.spark.block_files import BlockFiles, Handle
from mapmath.spark.job import Job

if TYPE_CHECKING:
    from pyspark import RDD

FORMAT_NAMES = "cells", "rows", "mtx", "parquet", "npy"
_MASK_OPTIONS = "--mask-columns ROW,COL for a list or --mask-key COLUMN for a wide table"


@dataclass(frozen=True)
class OperandOptions:
    """What the user says about one operand; None leaves it to the file."""

    read: ReadOptions = field(default_factory=ReadOptions)
    format: str | None = None
    columns: tuple[str | int, ...] = ()  # of a cell list
    features: tuple[str | int, ...] = ()  # of dense rows
    ignore: tuple[str | int, ...] = ()
    key: str | int | None = None  # the column of a wide table's keys
    shape: tuple[int, int] | None = None
    base: int | None = None
    tag: str | None = None
    duplicates: str | None = None
    floats: bool = False  # read even integers as floats
    side: str = field(default="left", compare=False)  # to name options in messages

    def __post_init__(self) -> None:
        choices = {"format": FORMAT_NAMES, "base": (0, 1), "duplicates": ("fail", "sum")}
        for name, allowed in choices.items():
            if (given := getattr(self, name)) not in (None, *allowed):
                raise InputError(f"{name} is one of {', '.join(map(str, allowed))}, not {given!r}.")
        if self.chooses_rows and (self.columns or self.format == "cells"):
            raise InputError(
                f"{self.option('features')}, {self.option('ignore')} and {self.option('key')} are "
                "for dense rows, and cannot go with cells."
            )

    @property
    def chooses_rows(self) -> bool:
        """Whether it has an option that only dense rows take."""
        return bool(self.features or self.ignore) or self.key is not None

    def option(self, name: str) -> str:
        is_lacking = self.side == "mask" and not name.startswith(("key", "columns"))
        return _MASK_OPTIONS if is_lacking else option(f"--{self.side}-{name}")

    def choice(self, key: int | None = None) -> FeatureChoice:
        """Of the columns of dense rows."""
        choice = FeatureChoice(self.features, self.ignore, side=self.side, key=key)
        if self.side != "mask":
            return choice
        remedy = f"Give the mask no other columns than its keys and cells, or pass {_MASK_OPTIONS}."
        return replace(choice, remedy=remedy)

    @property
    def columns_remedy(self) -> str:
        if self.side == "mask":
            return "--mask-columns ROW,COL"
        return option(f"--{self.side}-columns ROW,COL[,VALUE]", "columns=[row, col, value]")

    @property
    def duplicates_remedy(self) -> str:
        return option("--duplicates sum")

    @property
    def format_remedy(self) -> str:
        if self.side == "mask":
            return "--mask-key COLUMN for a wide table"
        both = f"{option('--format cells')} or {option('--format rows')}"
        return both + (f" (--{self.side}-format for this operand alone)" if self.read.side else "")

    def refuse_choices(self, source: object, format: str) -> None:
        if self.columns or self.chooses_rows or self.tag or self.format in ("cells", "rows"):
            raise InputError(
                f"{source} is {format}, which has no columns, tags or other formats to choose."
            )


@dataclass(frozen=True)
class Operand:
    matrix: TiledMatrix
    format: str  # in which a product that begins with it is written
    records: dict[str, int] = field(default_factory=dict)  # entries listed, by file
    vectors: bool = False  # it came as `row` and `values`
    pieces: Pieces | None = None
    features: dict[str, Any] | None = None  # which of a table's columns were used
    wide: bool = False  # it came as a table with keys
    edges: bool = False  # its rows and its columns are the same kind of thing


class Piece(NamedTuple):
    counts: SplitCounts
    good_rows_before: int  # in its split
    content: Any


class _CachedRdd:
    """The records of a scan in Spark's own cache."""

    def __init__(self, job: Job, handles: RDD[Handle], files: BlockFiles) -> None:
        self.rdd: RDD[Piece] = job.persist(handles.map(files.take))

    def map_reduce(self, mapper: Callable[[Any], Any], reducer: Callable[[Any, Any], Any]) -> Any:
        mapped = self.rdd.mapPartitions(lambda pieces: [mapper(pieces)]).collect()
        return functools.reduce(reducer, mapped) if mapped else None

    def close(self) -> None:
        self.rdd.unpersist()


@dataclass(frozen=True)
class Pieces:
    """A table that has been read and checked, as one piece of content for each chunk."""

    rdd: RDD[Piece]
    report: ReadReport
    reader: Reader
    most_rows: int  # in a chunk

    def placed(self) -> RDD[tuple[int, Any]]:
        """For each chunk, the number of good rows before it in the input, and its content."""
        first_row, verifier = self.report.first_row, self.report.verifier()

        def place(pieces: Iterable[Piece]) -> Iterator[tuple[int, Any]]:
            seen = []
            for counts, before, content in pieces:
                seen.append(counts)
                if counts.rows:
                    yield first_row.get(counts.split, 0) + before, content
            verifier.check(seen)  # Spark reads again what it has lost

        return self.rdd.mapPartitions(place)

    def release(self) -> None:
        self.rdd.unpersist()

    def records(self, per_row: int = 1) -> dict[str, int]:
        by_file = self.report.by_file
        return {
            name: per_row * sum(it.rows for it in by_file.get(file, []))
            for file, name in enumerate(self.report.files)
        }


def scan_pieces(
    job: Job,
    table: Table,
    requests: Sequence[ColumnRequest],
    build: Callable[[Rows], Any],
    bad_rows: BadRowLimit | None,
    check: Callable[[Rows], None] = lambda rows: None,
    carried: Sequence[int] = (),
) -> Pieces:
    """Decode the table, `check` its rows, and cache what `build` makes of each chunk."""
    width = sum(it.size or len(it.columns) for it in requests if it.kind != "unused")
    most_rows = tile_bytes(job.resources) // (8 * min(width, 4096)) + 1

    def piece(rows: Rows, counts: SplitCounts, before: int) -> Piece:
        return Piece(counts, before, build(rows) if len(rows) else None)

    def reader() -> Reader:
        return carrying_reader(table, requests, most_rows, carried).then(check).numbered()

    cache = functools.partial(_CachedRdd, job)
    done = scan(job, table, reader, piece, cache, bad_rows, "write 0 where a gap means zero")
    return Pieces(done.records.rdd, done.report, done.reader, most_rows)


def merge_duplicates(
    job: Job, pieces: Pieces, raw: RDD[Tile]
) -> tuple[RDD[Tile], MatrixStats, bool]:
    """Shuffle tiles by row range, so that duplicate cells land together and are summed.

    `raw` is made of the `pieces`. Returns the tiles, their statistics, and whether each row lies
    in one tile.
    """
    stats = matrix_stats(raw)
    if not stats.entries:
        return raw.context.parallelize([], 1), stats, True
    busy = raw.getNumPartitions() >= min(job.cores, band_count(stats.nbytes, job.resources))
    if stats.rows_apart and busy:  # as in a file that is sorted by id
        return raw, stats, True
    longest = stats.nbytes * stats.rows.counts.max() / stats.entries
    across = math.ceil(longest / tile_bytes(job.resources))
    cols = stats.cols.bounds(across) if across > 1 else NO_KEYS
    rows = stats.rows.bounds(band_count(stats.nbytes, job.resources))
    tiles = job.persist(repartition_by_range(raw, rows, cols))
    stats = matrix_stats(tiles)
    pieces.release()
    return tiles, stats, not len(cols)
