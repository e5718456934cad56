"""What every input with columns offers, whatever its format."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol
from unicodedata import normalize

import numpy as np
import pyarrow as pa

from mapmath.data.points import Split
from mapmath.errors import InputError, listing, quoted
from mapmath.io.listing import Input
from mapmath.io.options import ReadOptions
from mapmath.io.table.columns import Column, ColumnRequest
from mapmath.io.table.report import BadRow, ReadReport, SplitCounts
from mapmath.io.table.rows import Rows
from mapmath.io.values import numbers, spelling
from mapmath.io.values.convert import Converter
from mapmath.io.values.vectors import VectorShape

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

Decode = Callable[[Iterable[pa.RecordBatch]], Iterator[Rows]]
ANY_NUMBER_OF_ROWS = 1 << 30


@dataclass(frozen=True)
class Reader:
    """One pass over a table: a DataFrame, and the function that turns its batches into Rows."""

    frame: DataFrame
    decode: Decode

    def numbered(self) -> Reader:
        """The same pass, with each chunk told how many rows of its split came before it."""

        def number(chunks: Iterable[Rows]) -> Iterator[Rows]:
            before: Counter[Split] = Counter()
            for rows in chunks:
                rows.rows_before = before[rows.split]
                before[rows.split] += len(rows) + sum(len(it.at) for it in rows.rejects)
                yield rows

        return self.through(number)

    def held_to(self, report: ReadReport) -> Reader:
        """The same pass, which fails unless it finds the values that an earlier one did."""
        verifier = report.verifier()

        def verify(chunks: Iterable[Rows]) -> Iterator[Rows]:
            seen = []
            for rows in chunks:
                seen.append(SplitCounts.of(rows))
                yield rows
            verifier.check(seen)

        return self.through(verify)

    def through(self, step: Callable[[Iterable[Rows]], Iterator[Rows]]) -> Reader:
        """The same pass, with a further step that sees all of a partition's chunks."""
        decode = self.decode
        return Reader(self.frame, lambda batches: step(decode(batches)))

    def then(self, step: Callable[[Rows], None]) -> Reader:
        """The same pass, with a further step that checks or changes each chunk's rows."""

        def stepped(chunks: Iterable[Rows]) -> Iterator[Rows]:
            for rows in chunks:
                step(rows)
                yield rows

        return self.through(stepped)


class LineWriter(Protocol):
    """Writes a table's rows back as text, each with some added columns."""

    suffix: str
    encoding: str
    newline: str
    header: str | None

    def lines(self, rows: Rows, *added: pa.Array) -> pa.Array: ...


class Table(ABC):
    """An input whose columns are known. It lives on the driver; its Readers go to tasks."""

    format: str
    named = True  # if not, the names are positions: "1", "2", ...
    unit = "row"  # what a fault's place is counted in
    splittable = False  # whether Spark can share one of its files evenly among tasks
    carries_columns = False  # whether labels can be written beside its own columns
    sep: str | None = None
    title = "the DataFrame"  # if there are no files
    has_fixed_features = False  # a model has chosen them
    _comma_expected = False

    def __init__(self, source: Input | None, columns: list[Column], options: ReadOptions) -> None:
        self.source, self.columns, self.options = source, columns, options
        self.successions: list[tuple[int, int]] = []  # a column that ends, and one that then begins
        self.units: dict[int, str] = {}  # of the columns whose type states one
        files = range(len(self.files))
        self.marks = dict.fromkeys(files, options.decimal) if options.decimal else {}

    def __str__(self) -> str:
        return str(self.source or self.title)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def files(self) -> list[str]:
        return [str(file.path) for file in self.source.files] if self.source else [str(self)]

    @abstractmethod
    def reader(self, requests: Sequence[ColumnRequest], most_rows: int) -> Reader:
        """A pass that decodes the requested columns, in chunks of up to about `most_rows`."""

    def converter(self, requests: Sequence[ColumnRequest]) -> Converter:
        return Converter(self.names, requests, dict(self.marks))

    def settle(self, report: ReadReport) -> bool:
        """Adopt what a whole pass has shown of the input. True if it must then be read again."""
        unknown = [file for file in report.by_file if file not in self.marks]
        for file in unknown:
            sep = ";" if self._comma_expected else self.sep  # either one suggests a decimal comma
            self.marks[file] = spelling.settle_mark(report, file, sep, self.options)
        return any(spelling.needs_rereading(report, file, self.marks[file]) for file in unknown)

    def question_about(self, fault: BadRow, report: ReadReport) -> InputError | None:
        """A better error for the first bad row, if that may be no row at all."""
        return None

    def text_report(self, columns: Sequence[int], report: ReadReport) -> ReadReport:
        """The report that says whether these `unused` columns hold numbers."""
        return report

    def vector_shape(self, column: int) -> VectorShape:
        """The size of a column's vectors, to which all are held, and how full they are."""
        vectors = [*filter(numbers.is_vector, self.columns[column].sample)]
        size = Counter(map(numbers.vector_length, vectors)).most_common(1)[0][0]
        return VectorShape(size, size)

    def taken_names(self, kept: Sequence[int], report: ReadReport) -> list[str]:
        """The names that a column may not have, if it is added to the kept ones."""
        return [self.names[at] for at in kept]

    def line_writer(self, kept: Sequence[int], added: Sequence[str]) -> LineWriter:
        """For a text format that `carries_columns`: a writer of the kept ones, then the added."""
        raise NotImplementedError

    def has_fractions(self, column: int) -> bool:
        """Whether a number column's first values include one that is not whole."""
        is_float = self.columns[column].kind == "float"
        return is_float and bool((self.first_numbers([column])[0] % 1 > 0).any())

    def first_values(self, columns: Sequence[int]) -> list[Sequence[str]]:
        """Some values from the top of each of those columns, as text."""
        return [self.columns[at].sample for at in columns]

    def first_numbers(self, columns: Sequence[int]) -> list[np.ndarray]:
        """Those of the `first_values` that are numbers."""
        parsed = map(numbers.roughly, self.first_values(columns))
        return [values[np.isfinite(values)] for values in parsed]

    def assembled_from(self, column: int) -> list[str] | None:
        """The names of a vector's positions, if all have one."""
        return None

    def renamed(self) -> list[tuple[int, int]]:
        """Pairs of columns of one kind, of which the second may stand in for the first."""
        twins = [(it[0], it[1]) for it in self._folded.values() if it[1:]]
        pairs = self.successions + twins * (self.format != "delimited")
        kinds = ["number" if it.numeric else it.kind for it in self.columns]
        return [(old, new) for old, new in pairs if kinds[old] == kinds[new]]

    def has_text_form(self, column: int) -> bool:
        """Whether a column's values can be requested as text."""
        return True

    def to_summary(self) -> dict[str, Any]:
        """What a model must store, for `expect` to read another table in the same way."""
        return {}

    def expect(self, model: dict[str, Any]) -> None:
        """Take from a model's summary what this table's format leaves open."""
        self._comma_expected = model.get("decimal") == ","

    def agree_with(self, other: Table) -> None:
        """Settle what the format leaves open, for this table and one that it is compared with."""
        return

    def has(self, name: str) -> bool:
        return self.named and _fold(name) in self._folded

    @cached_property
    def _folded(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            positions.setdefault(_fold(name), []).append(position)
        return positions

    def find(self, name: str | int, option: str) -> int:
        """A column by its name, or else by its position from 1."""
        found = self._folded.get(_fold(name), []) if isinstance(name, str) else []
        found = [i for i in found if self.columns[i].name == name] or found
        if len(found) > 1:
            raise InputError(
                f"{self} has {len(found)} columns named {quoted(str(name))}. "
                "Rename one, or give its position where an option takes that."
            )
        if found:
            return found[0]
        if re.fullmatch("[0-9]{1,9}", str(name)) and 1 <= int(name) <= len(self.columns):
            return int(name) - 1
        raise InputError(
            f"{option}: {self} has no column {quoted(str(name))}. It has {listing(self.names)}."
        )

    def find_one(self, name: str | int, option: str) -> int:
        first, *more = self.find_all([name], option)
        if more:
            raise InputError(f"{option} takes one column.")
        return first

    def find_all(self, names: Sequence[str | int], option: str) -> list[int]:
        """The columns that a user has given by name, by position, or as a range such as 2..9."""
        self._check_numbers(names, option)
        found: list[int] = []
        for name in names:
            ends = re.fullmatch(r"([0-9]+)\.\.([0-9]+)", str(name))
            if ends and not self.has(str(name)):
                first, last = (self.find(int(end), option) for end in ends.groups())
                if first > last:
                    raise InputError(f"{option}: the range {name} runs backwards.")
                found += range(first, last + 1)
            else:
                found.append(self.find(name, option))
        return found

    def _check_numbers(self, names: Sequence[str | int], option: str) -> None:
        """Ask about numbers that could be either names in a file's header, or positions."""
        places = [int(it) if re.fullmatch("[1-9][0-9]{0,8}", str(it)) else 0 for it in names]
        if not (self.source and all(0 < it <= len(self.columns) for it in places)):
            return
        for name, place in zip(names, places, strict=True):
            if (named := self.find(name, option) + 1) != place:
                raise InputError(
                    f"{option}: {name} could be a position in {self}, or the name of its column "
                    f"{named}. Write {place}..{place} for the position, or {named}..{named} for "
                    "the column of that name."
                )


def _fold(name: str) -> str:
    """A name without its case, its padding, or the mark of a header that is a comment."""
    return re.sub(r"^[#%]\s*(?=\S)", "", normalize("NFC", name).strip().casefold())
