"""From a delimited table's lines to typed columns, a chunk at a time."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapmath.errors import counted, quoted
from mapmath.io.options import ReadOptions
from mapmath.io.table.rows import Rows
from mapmath.io.text.dialect import MARKED, SEP_LINE, SPACED, Dialect, Fields
from mapmath.io.text.header import names_in_comment
from mapmath.io.text.lines import constants, is_top, skip_empty, unusual
from mapmath.io.text.quick import QuickReader
from mapmath.io.text.records import opening_lines
from mapmath.io.text.separators import is_word
from mapmath.io.values import numbers
from mapmath.io.values.convert import Converter
from mapmath.io.values.strings import finds, holds, mask, row_by_row

_CANDIDATES = 16  # of a chunk's lines, for another header


@dataclass(frozen=True)
class DelimitedDecoder:
    dialect: Dialect
    convert: Converter
    options: ReadOptions
    quick: QuickReader
    hive: Sequence[Sequence[str]] = ((),)  # for each file, the values of its partition columns

    def __call__(self, chunks: Iterable[Rows]) -> Iterator[Rows]:
        last_line = None
        for rows in chunks:
            self._skip_all_but_rows(rows)
            if self.dialect.header is not None:
                above = last_line if rows.lines_before else None
                self._skip_repeated_header(rows, self.dialect.header, above)
            last_line = rows.text(rows.count - 1) if rows.count else None
            lines = self.dialect.syntax.with_one_separator(rows.good_lines())
            plainly_quoted = self._note_quotes(rows, lines)
            if len(lines) > len(rows):
                lines = self.dialect.syntax.with_one_separator(rows.good_lines())
            if not (plainly_quoted and self._read_quickly(rows, lines)):
                self._read_any(rows, lines)
            yield rows

    def _skip_all_but_rows(self, rows: Rows) -> None:
        dialect = self.dialect
        if is_top(rows) and re.match(SEP_LINE, rows.text(0) or ""):
            rows.skip(rows.at == 0, "preamble")
        if is_top(rows) and self._skips_rows(rows):
            rows.note(("skipped rows",))
        if dialect.width == 1 and self.convert.allows_gaps:
            _ask_about_empty_lines(rows)
        skip_empty(rows)
        if dialect.comments != "none" and (marked := unusual(rows, MARKED)).any():
            rows.skip(self._comments(rows, marked), "comment")
        quote = '"' * (dialect.width > 1)  # alone in its line, "" is how pandas writes a gap
        bare = unusual(rows, rf"^[\s{quote}{dialect.syntax.marks}]*$")
        if is_top(rows) and dialect.header is not None:
            bare = self._skip_header(rows, dialect.header, bare)
        if bare.any():
            first = int(bare.argmax())
            rows.note(("bare separators",), first, rows.text(int(rows.at[first])) or "")
            rows.skip(bare, "empty")

    def _skip_repeated_header(self, rows: Rows, header: str, line_above: str | None) -> None:
        """As in files that have been joined. One of mere numbers may be a row, though."""
        if not (again := mask(pc.equal(rows.good_lines(), header))).any():
            return
        names = self.dialect.syntax.fields([header])[0]
        lines = pa.concat_arrays([pa.array([line_above], pa.string()), rows.lines])
        above = lines.take(rows.at[again])
        if finds(above, r"^[\s,;|]*$").any():
            reason = "it could begin another table. Split the file, or delete the empty line above"
            rows.reject(again, lambda _: reason, fatal=True)
        elif not all(map(numbers.is_number, names)):
            rows.skip(again, "header")
        elif self.quick.floats or max(map(len, names)) > 2:  # among small integers, no surprise
            reason = "it could be the header again, or a row. Delete it, or write the row otherwise"
            rows.reject(again, lambda _: reason, fatal=True)

    def _skips_rows(self, rows: Rows) -> bool:
        """Whether all the lines that --skip has dropped could be rows."""
        if not (self.options.skip and self.dialect.numeric and len(rows)) or rows.lines is None:
            return False
        return bool(self.dialect.are_rows(rows.lines[: self.options.skip]).all())

    def _comments(self, rows: Rows, marked: np.ndarray) -> np.ndarray:
        dialect, comments = self.dialect, marked.copy()
        comments[marked] = dialect.are_comments(rows.good_lines().filter(marked))
        self._note_marked_keys(rows, comments)
        if not is_top(rows):
            return comments
        above = np.cumsum(~marked) == 0
        if not dialect.numeric:
            comments |= above & unusual(rows, SPACED)
        if dialect.comment_names and (last := np.flatnonzero(above & comments)[-1:]).size:
            text = rows.text(int(rows.at[last[0]])) or ""
            names = names_in_comment(text, dialect.syntax, dialect.width)
            is_last = np.arange(len(rows)) == last[0]
            if names == [*dialect.comment_names]:
                rows.skip(is_last, "header")
            elif set(names) & set(dialect.comment_names):
                self._differs(rows, is_last, dialect.syntax.sep.join(dialect.comment_names))
            return comments[~is_last] if len(rows) < len(comments) else comments
        return comments

    def _note_marked_keys(self, rows: Rows, comments: np.ndarray) -> None:
        """`#1001,10,5` is a row as it stands, unless the first column is needed as a number."""
        uses = {it.kind for it in self.convert.requests if 0 in it.columns}
        if 0 not in self.dialect.numeric or uses - {"key", "text"} or not comments.any():
            return
        at = np.flatnonzero(comments & ~unusual(rows, SPACED))
        bare = pc.replace_substring_regex(rows.good_lines().take(at), MARKED + "+", "")
        if len(at) and len(at := at[self.dialect.are_rows(bare)]):
            topic = "marked", "key" if uses else "unused"
            rows.note(topic, at[0], rows.text(rows.at[at[0]]) or "", len(at))

    def _skip_header(self, rows: Rows, header: str, bare: np.ndarray) -> np.ndarray:
        """Skip the header and all above it. Returns `bare` for the rows that remain."""

        def names(fields: list[str]) -> list[str]:
            while fields and not fields[-1]:
                fields.pop()
            return [re.sub(r"\r\n?", "\n", name) for name in fields]

        candidates = np.flatnonzero(~bare)[: self.dialect.titles + 1]
        lines = [header, *rows.good_lines().take(candidates).to_pylist()]
        expected, *found = map(names, self.dialect.syntax.fields(lines))
        order = np.arange(len(rows))
        if expected in found:
            at = candidates[found.index(expected)]
            rows.skip(order < at, "preamble")
            rows.skip(order[at:] == at, "header")
            return bare[at + 1 :]
        if len(candidates):
            self._differs(rows, order == candidates[-1], header)
            return np.delete(bare, candidates[-1])
        return bare

    def _differs(self, rows: Rows, where: np.ndarray, header: str) -> None:
        reason = (
            f"it is not the header of the first file, {quoted(header)}. Give every file that "
            "header, or read them apart"
        )
        rows.reject(where, lambda _: reason, fatal=True)

    def _note_quotes(self, rows: Rows, lines: pa.Array) -> bool:
        """Note quotes that call for another way of reading. True if Arrow can take the lines."""
        syntax = self.dialect.syntax
        if not syntax.has_quotes(lines):
            return True
        if syntax.well_quoted(lines.filter(pc.match_substring(lines, '"')), padding=False).all():
            return syntax.quotes == "csv" or not holds(lines, "\\")
        may_span = not (self.dialect.spans_lines or syntax.key_commas)
        if may_span and (opens := opening_lines(lines, self.dialect)).any():
            rows.note(("line break",), int(opens.argmax()))
        odd = ~syntax.well_quoted(lines)
        if syntax.quotes == "csv" and (odd & mask(pc.match_substring(lines, '\\"'))).any():
            rows.note(("backslash quotes",))
        if syntax.quotes == "spark" and self.options.quotes is None:
            csv, spark, none = (
                self.options.remedy(f"--quotes {it}") for it in ("csv", "spark", "none")
            )
            reason = (
                'its quotes do not fit the \\" that other lines have. Pass '
                f'{spark} if a quote in a field is \\", {csv} if it is "", or {none}'
            )
            rows.reject(odd, lambda _: reason, fatal=True)
        return False

    def _read_quickly(self, rows: Rows, lines: pa.Array) -> bool:
        """False, with no row taken out, unless the only flaws are missing numbers."""
        if (arrays := self.quick.read(rows, lines)) is None:
            return False
        if (flawed := self.quick.lack_values(arrays, len(rows))).any():
            apart = Rows(rows.split, rows.lines_before, rows.count, rows.lines)
            apart.at, rows.at = rows.at[flawed], rows.at[~flawed]
            self._read_any(apart, lines.filter(flawed))  # which rejects each, with its reason
            assert not len(apart)
            rows.rejects += apart.rejects
            arrays = {i: array.filter(~flawed) for i, array in arrays.items()}
        self.convert(rows, lambda columns: [arrays[i] for i in columns])
        return True

    def _read_any(self, rows: Rows, lines: pa.Array) -> None:
        fields, width = Fields.split(lines, self.dialect), self.dialect.width
        widths = fields.widths
        if (widths != width).any() and self._needs_backslashes(lines.filter(widths != width)):
            rows.note(("backslash quotes",))
        rows.reject(widths != width, lambda i: f"it has {counted(widths[i], 'field')}, not {width}")
        self._note_other_header(rows, fields)

        def fetch(columns: Sequence[int]) -> pa.Array:
            if max(columns) < width:
                return fields.bare(columns)
            hive = constants(self.hive[rows.split[0]], len(rows))
            return row_by_row([fields.bare([i]) if i < width else hive[i - width] for i in columns])

        self.convert(rows, fetch)

    def _needs_backslashes(self, misfits: pa.Array) -> bool:
        """Whether Spark's quotes would mend a line, in which a separator follows a \\"."""
        escaped = misfits.filter(pc.match_substring(misfits, '\\"'))
        if self.dialect.syntax.quotes != "csv" or not len(escaped):
            return False
        fields = replace(self.dialect.syntax, quotes="spark").split(escaped)
        return bool(mask(pc.equal(pc.list_value_length(fields), self.dialect.width)).any())

    def _note_other_header(self, rows: Rows, fields: Fields) -> None:
        """Note a line that has a column's name where a number belongs, or new names for all those
        columns. It is no mere bad row."""
        header, numeric = self.dialect.header, self.dialect.numeric
        if header is None or not numeric or not len(rows):
            return
        names = pa.array(filter(is_word, self.dialect.syntax.fields([header])[0]), pa.string())
        first = fields.bare(numeric[:1])
        wordy = np.flatnonzero(finds(first, r"^\pL"))[:_CANDIDATES]
        wordy = wordy[~numbers.are_missing(first.take(wordy))]
        found = np.flatnonzero(mask(pc.is_in(first, names)))[:1].tolist()
        for row in (found or [it for it in wordy.tolist() if self._has_new_names(rows, it)])[:1]:
            rows.note(("other header",), row, rows.text(int(rows.at[row])) or "")

    def _has_new_names(self, rows: Rows, row: int) -> bool:
        """Just below the header, such a line has units."""
        line, numeric = int(rows.at[row]), self.dialect.numeric
        is_far_down = rows.lines_before + line > (self.options.skip or 0) + self.dialect.titles + 2
        fields = self.dialect.syntax.fields([rows.text(line) or ""])[0]
        words = {fields[at] for at in numeric if at < len(fields) and is_word(fields[at])}
        return is_far_down and len(words) == len(numeric) > 2


def _ask_about_empty_lines(rows: Rows) -> None:
    """Between the rows of a single column, an empty line may be a gap that is to be filled in."""
    is_empty = finds(rows.good_lines(), "^$")
    above = np.cumsum(~is_empty)
    reason = "it could be an empty line, or a missing number. Delete it, or write NA"
    rows.reject(is_empty & (above > 0) & (above < above[-1:]), lambda _: reason, fatal=True)
