"""From a table to records on the executors."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from mapmath.data.points import Split
from mapmath.data.records import Records, RecordSet
from mapmath.data.spellings import in_one_spelling
from mapmath.errors import InputError, quoted
from mapmath.io.matrix.operand import Pieces, scan_pieces
from mapmath.io.points.read import as_floats, too_large
from mapmath.io.records.columns import RecordColumns
from mapmath.io.table.chunks import CHUNK_BYTES
from mapmath.io.table.excerpts import describer
from mapmath.io.table.rows import Flaw, Rows
from mapmath.io.table.total_notes import note_totals
from mapmath.io.values.convert import as_keys
from mapmath.io.values.strings import finds, mask
from mapmath.io.values.times import as_seconds
from mapmath.spark.job import Job

if TYPE_CHECKING:
    from pyspark import RDD


class _Chunk(NamedTuple):
    split: Split
    records: Records  # numbered within the chunk; without keys, keyed by their place in the split
    rows: Any  # as they were read, if they are carried


@dataclass(frozen=True)
class RecordTable:
    """A table that has been read and checked."""

    columns: RecordColumns
    records: RecordSet  # less the rows that have no text or direction, and so no neighbour
    key_type: pa.DataType
    pieces: Pieces

    def carried_rows(self) -> RDD[tuple[int, Rows]]:
        """Every good row as it was read, after the number of each chunk's first."""
        return self.pieces.placed().map(lambda placed: (placed[0], placed[1].rows))

    def excerpts(self, numbers: Collection[int]) -> dict[int, str]:
        """A few rows as people would recognise them: their text, or their other columns."""
        wanted, by_text = np.array(sorted(numbers), int), self.columns.text is not None
        describe = describer(self.columns.table, hidden=self.columns.key)

        def found(placed: tuple[int, _Chunk]) -> Iterator[tuple[int, str]]:
            first, (_, records, rows) = placed
            for at in np.flatnonzero(np.isin(records.numbers + first, wanted)).tolist():
                row = int(records.numbers[at])
                yield (
                    first + row,
                    (records.values[at].as_py() if by_text else describe(rows, row))[:2000],
                )

        return dict(self.pieces.placed().flatMap(found).collect()) if numbers else {}

    def to_summary(self) -> dict[str, Any]:
        report = self.pieces.report
        counts = {"rows": report.rows, "empty_rows": report.rows - self.records.rows}
        return {**counts, **self.columns.to_summary(), "counters": report.counters()}


@dataclass(frozen=True)
class _Builder:
    """Makes records of a chunk, whose values are those of `names`."""

    names: list[str]
    titles: dict[str, str]  # of their columns
    sparse: bool
    directions: bool
    carries: bool

    def check(self, rows: Rows) -> None:
        values, flaws = dict(zip(self.names, rows.values, strict=False)), []
        if not isinstance(values["values"], pa.Array):
            values["values"] = as_floats(values["values"], self.sparse)
            flaws += too_large(values["values"])
        if "key" in values:
            missing = f"the key in {self.titles['key']} is missing"
            flaws.append(Flaw(mask(pc.equal(values["key"], "")), lambda _: missing))
        if isinstance(written := values.get("priority"), pa.Array):
            values["priority"], unreadable = as_seconds(written)
            what = f"in {self.titles['priority']} is neither a number nor a time like 2024-12-31"
            flaws.append(Flaw(unreadable, lambda i: f"{quoted(written[i].as_py(), 40)} {what}"))
        rows.values = [*values.values()]
        rows.reject_all(flaws)
        note_totals(rows)
        if len(rows):
            self._note_sizes(rows)

    def _note_sizes(self, rows: Rows) -> None:
        records = self._records(rows)
        is_text = isinstance(records.values, pa.Array)
        stored = records.values.nbytes if is_text else records.values.size
        rows.note(("sizes",), times=np.array([len(records), stored, records.nbytes]))
        if "key" in self.names:
            keys = rows.values[self.names.index("key")]
            if (read := as_keys(keys)).type != pa.int64() or read.cast(pa.string()) != keys:
                rows.note(("text keys",))

    def _records(self, rows: Rows) -> Records:
        values = dict(zip(self.names, rows.values, strict=True))
        tags = {"number": np.arange(len(rows)), "key": values.get("key", rows.places() + 1)}
        if "group" in values:
            tags["group"] = in_one_spelling(as_keys(values["group"]).cast(pa.string()))
        if "priority" in values:
            exact = values["priority"].reshape(-1)
            rounded = np.nan_to_num(exact.astype(np.float64), nan=-np.inf)
            lost = (
                exact - np.minimum(rounded, 2.0**63 - 1024).astype(np.int64)
                if exact.dtype.kind == "i"
                else 0
            )
            tags |= {"priority": rounded, "remainder": np.full(len(rows), lost, np.int16)}
        records = Records(values["values"], pa.table(tags))
        return records.take(np.flatnonzero(self._has_content(records.values)))

    def _has_content(self, values: Any) -> np.ndarray:
        if isinstance(values, pa.Array):
            return finds(values, r"[^\s\pZ\x00\x0b\x1c-\x1f\x85]")
        if sp.issparse(values):
            return np.diff(values.indptr) > 0
        return values.any(axis=1) if self.directions else np.ones(len(values), bool)

    def chunk(self, rows: Rows) -> _Chunk:
        return _Chunk(rows.split, self._records(rows), rows.good_rows() if self.carries else None)


def read_tables(
    job: Job, chosen: list[RecordColumns], directions: bool, carries: bool = False
) -> list[RecordTable]:
    """Read and check tables that are to be compared. One that `carries` its rows caches them."""
    sparse = any(it.sparse for it in chosen)
    return [_read(job, it, sparse, directions, carries) for it in chosen]


def _read(
    job: Job, columns: RecordColumns, sparse: bool, directions: bool, carries: bool
) -> RecordTable:
    table, features, requests = columns.table, columns.features, columns.requests()
    names = [name for name in requests if name != "unused"]
    titles = {
        name: f"column {quoted(table.names[requests[name].columns[0]], 40)}" for name in names
    }
    builder = _Builder(names, titles, sparse, directions, carries)
    carried, limit = range(len(table.columns) if carries else 0), table.options.bad_rows
    pieces = scan_pieces(
        job, table, [*requests.values()], builder.chunk, limit, builder.check, carried
    )
    report = pieces.report
    if features:
        features.check(table, report)
    if not report.rows and table.options.bad_rows:  # a DataFrame may be empty
        raise InputError(f"{table} is empty: it has no rows of data.")
    is_text = columns.key is not None and (
        ("text keys",) in report.findings or table.columns[columns.key].kind in ("text", "other")
    )
    key_type = pa.string() if is_text else pa.int64()
    before = report.rows_before() if columns.key is None else None

    def numbered(placed: tuple[int, _Chunk]) -> Iterator[Records]:
        first, (split, records, _) = placed
        keys = records.tags["key"].cast(key_type)
        keys = keys if before is None else pc.add(keys, before[split])
        tags = records.tags.set_column(0, "number", [records.numbers + first])
        if len(records):
            yield Records(records.values, tags.set_column(1, "key", keys))

    count, values, nbytes = report.findings["sizes",].times.tolist() if report.rows else (0, 0, 0)
    blocks, dimensions = pieces.placed().flatMap(numbered), features.dimensions if features else 0
    largest = min(nbytes, pieces.most_rows * (nbytes // max(count, 1)), 4 * CHUNK_BYTES)
    sizes = count, report.rows, dimensions, values, nbytes, largest
    records = RecordSet(blocks, *sizes, sparse, grouped=columns.within is not None)
    return RecordTable(columns, records, key_type, pieces)
