"""A delimited table: CSV, TSV and their kin."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from dataclasses import replace

from mapmath.errors import InputError, counted, quoted
from mapmath.io.listing import Input
from mapmath.io.options import BLANKS, ReadOptions
from mapmath.io.table.columns import Column, ColumnRequest
from mapmath.io.table.report import BadRow, ReadReport
from mapmath.io.text.decoder import DelimitedDecoder
from mapmath.io.text.head import Head
from mapmath.io.text.header import ENDS_LEVELS, remedy_for_levels
from mapmath.io.text.lines import LineTable, Parse
from mapmath.io.text.quick import QuickReader
from mapmath.io.text.records import Joiner
from mapmath.io.text.separators import is_word
from mapmath.io.text.sniff import Sniffed
from mapmath.io.text.writer import DelimitedWriter
from mapmath.io.values.convert import Converter
from mapmath.spark.job import Job


class DelimitedTable(LineTable):
    format, carries_columns = "delimited", True

    def __init__(
        self, job: Job, source: Input, head: Head, sniffed: Sniffed, options: ReadOptions
    ) -> None:
        super().__init__(job, source, head, sniffed.columns, options, sniffed.top)
        self.dialect, self.named, self._misfits = sniffed.dialect, sniffed.named, sniffed.misfits
        self.sep = self.dialect.syntax.sep
        self._quotes_settled = options.quotes is not None or self.dialect.syntax.quotes != "csv"

    @property
    def spans_lines(self) -> bool:
        return self.dialect.spans_lines

    def converter(self, requests: Sequence[ColumnRequest]) -> Converter:
        return replace(super().converter(requests), empty_keys=not self.dialect.syntax.padded)

    def parser(self, requests: Sequence[ColumnRequest]) -> Parse:
        convert = self.converter(requests)
        quick = QuickReader.of(self.dialect, convert, self.columns)
        decode = DelimitedDecoder(self.dialect, convert, self.options, quick, self.hive)
        if not self.spans_lines:
            return decode
        join = Joiner(self.dialect, self.options, "\r" if self.head.newline == "\r" else "\n")
        return lambda chunks: decode(join(chunks))

    def settle(self, report: ReadReport) -> bool:
        """As `Table.settle`. Quotes are settled first, since the fields depend on them."""
        dialect = self.dialect
        if ("line break",) in report.findings and not dialect.spans_lines:
            self.dialect = replace(dialect, spans_lines=True)
        elif ("backslash quotes",) in report.findings and not self._quotes_settled:
            syntax, self._quotes_settled = replace(dialect.syntax, quotes="spark"), True
            self.dialect = replace(dialect, syntax=syntax, spans_lines=False)
        if self.dialect != dialect:
            return True
        self._ask_about_size_line(report)
        self._check_skipped(report)
        self._ask_about_marked_keys(report)
        if other := report.findings.get(("other header",)):
            raise InputError(
                f"{report.where(other)}: {quoted(other.text, 40)} is another header, so the rows "
                "below it may have other columns. Split the file there, and read the parts apart."
            )
        return super().settle(report)

    def _check_skipped(self, report: ReadReport) -> None:
        """--skip applies to every file, so it must not take rows from those with no preamble."""
        lost = [report.findings_in(file).get(("skipped rows",)) for file in report.by_file]
        if any(lost) and not all(lost):
            raise InputError(
                f"{report.files[next(filter(None, lost)).split[0]]} has no preamble, as other "
                f"files have, so {self.options.remedy('--skip')} would drop rows. Read them apart, "
                "or delete the preambles."
            )

    def _ask_about_marked_keys(self, report: ReadReport) -> None:
        """Where the first column is not in use, a few such lines count as comments."""
        found, unused = (report.findings.get(("marked", it)) for it in ("key", "unused"))
        if unused and unused.times > max(2, report.rows / 10):
            found = unused
        if found:
            raise InputError(
                f"{report.where(found)}: {quoted(found.text, 40)} could be a comment, or a row "
                "whose id has that mark. Put a blank after the mark of each comment, or take the "
                "marks off the ids."
            )

    def _ask_about_size_line(self, report: ReadReport) -> None:
        """Ask if the first row could count the others, as `rows 2` or `m n entries` does."""
        stated = self.named or self.options.header is not None or self.options.skip is not None
        first, others = "".join(self.head.content[:1]), report.rows - 1
        sizes = rf"{others}\s+2" if self.dialect.width == 2 else rf"[0-9]+\s+[0-9]+\s+{others}"
        if self.dialect.width == 2 and _starts_with_largest(self.columns[0]):
            sizes += rf"|[0-9]+\s+{others}"  # a graph's nodes and edges
        is_largest = all(map(_starts_with_largest, self.columns[:2]))
        by_chance = others < (3 if is_largest else 4 if self.dialect.width == 2 else 10)
        if not (stated or by_chance) and re.fullmatch(sizes, first.strip()):
            line = self.head.lines.index(first) + 1
            raise InputError(
                f"{self.head.file}, line {line}: {quoted(first)} could be a row, or count the "
                f"{others:,} rows below. Pass {self.options.remedy(f'--skip {line}')} to drop it, "
                f"or {self.options.remedy('--skip 0')} to keep it."
            )

    def question_about(self, fault: BadRow, report: ReadReport) -> InputError | None:
        """Ask about a preamble or a longer header, if the bad row is at the top of every file."""
        line, syntax = report.locate(fault)[1], self.dialect.syntax
        if syntax.sep == BLANKS and re.fullmatch(r"[-=+|─-╿ ]{8,}", fault.text or ""):
            reason = "it is a rule of a printed table, whose values may have blanks in them"
            return report.error(fault._replace(reason=reason), "Save the table as CSV.")
        only_a_name = not any(syntax.fields([fault.text or ""])[0][1:]) and self.dialect.width > 2
        is_index = not self.names[0] or self.columns[0].numeric
        names_index = only_a_name and is_index and re.match(r"\W?[^\W\d]", fault.text or "")
        if self.named and line <= self.top + 3 and names_index:
            remedy = remedy_for_levels(line, self.options)
            return report.error(fault._replace(reason=ENDS_LEVELS), remedy)
        if self.named and line == self.top + 1 and (words := self._lines_of_words(self.top)):
            reason = "it has no number, so it could be the header, or give the units"
            remedy = (
                f"If line {self.top + words} is the header, pass "
                f"{self.options.remedy(f'--skip {self.top + words - 1}')}. Else delete the "
                f"{counted(words, 'line')} below the header."
            )
            return report.error(fault._replace(reason=reason), remedy)
        firsts = [
            next((it.fault for it in its if it.fault), None) for its in report.by_file.values()
        ]
        if not all(first and report.locate(first)[1] <= self._misfits for first in firsts):
            return None
        printed = " If it is the header of a printed table, save that as CSV to keep the names."
        return InputError(
            f"{report.where(fault)}: {quoted(fault.text or '', 40)} could be a preamble, or a "
            f"flawed row: {fault.reason}. Pass {self.options.remedy(f'--skip {self._misfits}')} to "
            f"drop {counted(self._misfits, 'line')} from the top, or correct the row."
            + (printed if syntax.sep == BLANKS else "")
        )

    def _lines_of_words(self, start: int) -> int:
        """How many lines from that one on have a word in every number column."""
        width, numeric = self.dialect.width, self.dialect.numeric
        rows = self.dialect.syntax.fields(self.head.lines[start : start + 100])
        wordy = (len(it) == width and all(is_word(it[at]) for at in numeric) for it in rows)
        return len([*itertools.takewhile(bool, wordy)]) if len(numeric) > 1 else 0

    def line_writer(self, kept: Sequence[int], added: Sequence[str]) -> DelimitedWriter:
        head = self.head
        newline = "\r\n" if head.newline == "\r\n" else "\n"
        writer = DelimitedWriter(
            self.dialect, [*kept], self.hive, self.marks, head.encoding, newline
        )
        writer.header = writer.header_line(self.names, added) if self.named else None
        return writer


def _starts_with_largest(column: Column) -> bool:
    indices = [int(it) for it in column.sample if it.isascii() and it.isdigit()]
    return bool(indices) and len(indices) == len(column.sample) and indices[0] == max(indices)
