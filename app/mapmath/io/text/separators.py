"""Which separator makes a table of a file's head."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import pyarrow as pa

from mapmath.io.options import BLANKS, ReadOptions
from mapmath.io.text.dialect import MARKED, SPACED, Dialect
from mapmath.io.text.records import find_spans
from mapmath.io.text.syntax import Syntax
from mapmath.io.values import numbers
from mapmath.io.values.strings import finds

_SEPARATORS = "\x01", "\t", "::", ";", "|", ","  # the rarer in text, the sooner it is believed
_EMPTY = re.compile(r'[\s,;|"\x1a]*')


def is_value(field: str) -> bool:
    return numbers.is_number(field) or numbers.is_vector(field)


def is_word(field: str) -> bool:
    return not numbers.is_missing(field) and not is_value(field)


class Record(NamedTuple):
    line: int  # its first, from 0
    text: str


class Reading:
    """The head as it looks under one syntax."""

    def __init__(self, lines: list[str], syntax: Syntax, quotes_given: bool = False) -> None:
        records = _records(lines, syntax)
        if not quotes_given and _has_backslash_quotes(lines, records, syntax):
            records = _records(lines, syntax := replace(syntax, quotes="spark"))
        self.syntax, self.sep = syntax, syntax.sep
        records = [it for it in records if not _EMPTY.fullmatch(it.text)]
        plain = [it for it in records if not re.match(MARKED, it.text)]
        unspaced = [it for it in records if not re.match(SPACED, it.text)]
        # The lines without a mark show what a row is like, unless they are only a header.
        self._take(plain or unspaced)
        if len(self.records) == 1 and not any(map(is_value, self.rows[0])):
            self._take(unspaced)
        self.comments = self._comments([it for it in records if re.match(MARKED, it.text)])
        if len(records) - len(self.comments) != len(self.records):
            self._take(sorted(set(records) - set(self.comments)) or self.records)

    def _take(self, records: list[Record]) -> None:
        rows = self.syntax.fields([it.text for it in records]) or [[""]]
        self.records, self.width = records, _width(rows, self.sep)
        self.rows = [_fitted(row, self.width, self.sep) for row in rows]
        self.full = [row for row in self.rows if len(row) == self.width]
        vars(self).pop("numeric", None)

    def _comments(self, marked: list[Record]) -> list[Record]:
        if not marked:
            return []
        dialect = Dialect(self.syntax, self.width, self.number_columns)
        verdicts = dialect.are_comments(pa.array([it.text for it in marked]))
        if not dialect.numeric and self.records:  # among text, any line of its width is a row
            verdicts |= [_is_spaced_above(it, self.records[0]) for it in marked]
        return [it for it, is_comment in zip(marked, verdicts, strict=True) if is_comment]

    @cached_property
    def numeric(self) -> list[bool | None]:
        """For each column: True unless most of its values are words; None if it has no value."""
        verdicts = []
        for column in zip(*(self.full[1:] or self.full), strict=True):
            present = [field for field in column if not numbers.is_missing(field)]
            verdicts.append(2 * sum(map(is_value, present)) >= len(present) if present else None)
        return verdicts

    @property
    def number_columns(self) -> list[int]:
        return [i for i, verdict in enumerate(self.numeric) if verdict]

    @property
    def is_table(self) -> bool:
        return self.width > 1 and 2 * self.width * len(self.full) >= sum(map(len, self.rows))

    @property
    def misfits(self) -> int:
        """The lines of the records that have another width."""
        rows = zip(self.records, self.rows, strict=False)
        return sum(1 + it.text.count("\n") for it, row in rows if len(row) != self.width)

    def words(self) -> list[str]:
        """The last row's fields in the columns of text."""
        return [
            f for f, numeric in zip(self.full[-1], self.numeric, strict=True) if numeric is False
        ]


def _is_spaced_above(marked: Record, first: Record) -> bool:
    return marked.line < first.line and re.match(SPACED, marked.text) is not None


def _records(lines: list[str], syntax: Syntax) -> list[Record]:
    """The lines, with those joined that a well-formed quoted field spans."""
    array = pa.array(lines, pa.string())
    records = dict(enumerate(lines))
    if syntax.has_quotes(array) and not syntax.key_commas:
        opens = syntax.ends_in_quotes(array) & ~finds(array, SPACED)
        for first, last in find_spans(array, syntax, opens):
            text = "\n".join(lines[first : last + 1])
            if last < len(lines) and syntax.well_quoted(pa.array([text]))[0]:
                records |= {first: text, **dict.fromkeys(range(first + 1, last + 1), "")}
    return [Record(*it) for it in records.items()]


def _has_backslash_quotes(lines: list[str], records: list[Record], syntax: Syntax) -> bool:
    """Whether the head has a `\\"` that only Spark's way of quoting explains."""

    def well_quoted(records: list[Record], syntax: Syntax) -> bool:
        escaped = [it.text for it in records if '\\"' in it.text]
        return not escaped or bool(syntax.well_quoted(pa.array(escaped)).all())

    spark = replace(syntax, quotes="spark")
    return not well_quoted(records, syntax) and well_quoted(_records(lines, spark), spark)


def _width(rows: list[list[str]], sep: str) -> int:
    """The width that covers most of the fields, less the empty columns at the end."""
    data = [row for row in rows if any(map(is_value, row))] or rows
    counts = Counter(map(len, data))
    width = max(counts, key=lambda width: counts[width] * min(width, 3))
    # Runs of tabs align the columns, unless every row has as many: then they are missing values.
    packed = {len(_fitted(row, 1, sep)) for row in data} if sep == "\t" else set()
    gaps = {tuple(map(bool, row)) for row in data}
    has_missing = len(counts) == 1 and len(gaps) > 1
    first_fits = len(rows[0]) != width or {len(_fitted(rows[0], 1, sep))} == packed
    if len(packed) == 1 and first_fits and not has_missing:
        width = packed.pop()
    full = [row for row in rows if len(row) >= width]
    while width > 1 and not any(row[width - 1] for row in full):
        width -= 1
    return max(width, 1)


def _fitted(fields: list[str], width: int, sep: str) -> list[str]:
    """One line's fields as `Fields.split` leaves them."""
    if len(fields) > width and not any(fields[width:]):
        return fields[:width]
    if len(fields) > width and sep == "\t":
        return fields[:1] + [field for field in fields[1:] if field]
    return fields


def separate(lines: list[str], options: ReadOptions) -> Reading:
    """The reading that makes the best table of the lines."""

    def read(sep: str) -> Reading:
        return Reading(lines, Syntax(sep, options.quotes or "csv"), options.quotes is not None)

    content = [line for line in lines if line.strip() and not re.match(MARKED, line)]
    if 2 * sum(numbers.is_vector(line.strip()) for line in content) > len(content):
        return read("\t")
    text = "\n".join(lines)
    tables = [it for sep in _SEPARATORS if sep in text and (it := read(sep)).is_table]
    if '"' not in "".join(content[1:]):  # commas between bare numbers are then the decimal marks
        tables = [it for it in tables if it.sep != options.decimal or any(map(is_word, it.full[0]))]
    if options.prose is not None:
        return _with_prose(tables, options.prose, content, read)
    best = max(tables, key=_merit, default=None)
    if best and not best.words() and not best.misfits:
        return best
    blanks = read(BLANKS)
    if blanks.is_table and not best:
        return blanks
    if blanks.is_table and best:  # "1 2<TAB>3", or decimal commas between blanks
        gains = len(best.words()) - len(blanks.words()), best.misfits - blanks.misfits
        # A tab beside a tab may stand for a missing value, which blanks would swallow.
        sound = not re.search("[,;|]", "".join(blanks.words())) and all(map(all, best.full))
        if (min(gains) >= 0 and max(gains) > 0 and sound) or _only_blanks_serve(best, blanks):
            return blanks
    # One column. With a comma for separator, a stray "2,5" is reported and not taken for 2.5.
    return best or read("\t" if options.decimal else ",")


def _with_prose(
    tables: list[Reading], column: str, content: list[str], read: Callable[[str], Reading]
) -> Reading:
    """Text is never split at blanks, nor at all if it is the only column."""
    is_alone = "".join(content[:1]).strip(' "').casefold() == column.casefold()
    tables = [it for it in tables if column != "1" or 10 * it.misfits <= len(it.rows)]
    if tables and not is_alone:
        return max(tables, key=_merit)
    commas = read(",")
    return commas if is_alone and commas.width == 1 and not commas.misfits else read("\t")


def _only_blanks_serve(best: Reading, blanks: Reading) -> bool:
    """As in a file of word vectors, whose words include the other separators."""
    return not best.number_columns and bool(blanks.number_columns) and blanks.misfits < best.misfits


def _merit(reading: Reading) -> tuple[int, ...]:
    numeric = len(reading.number_columns)
    return numeric > 0, -reading.misfits, reading.sep == "\t", numeric
