"""Which line of a file's head, if any, names the columns."""

from __future__ import annotations

import itertools
import re

from mapmath.errors import InputError, counted, quoted
from mapmath.io.options import BLANKS, ReadOptions
from mapmath.io.text.dialect import MARKED
from mapmath.io.text.numeric_header import are_years, doubt_about_numbers, is_header_of_years
from mapmath.io.text.separators import Reading, is_value, is_word
from mapmath.io.text.syntax import Syntax
from mapmath.io.values import numbers

ENDS_LEVELS = "it ends a header of several lines, as pandas writes for a MultiIndex"
_PLACEHOLDER = re.compile(r"(?i)[\W_]{1,3}|none|nil|n\.[ad]\.?|nat|missing|unknown|error")


def find_header(reading: Reading, options: ReadOptions, file: str) -> int | None:
    """The index of the header among the reading's rows. If that is in doubt, a question."""
    if options.header is False:
        return None
    rows = reading.rows
    numeric = reading.number_columns or [i for i, it in enumerate(reading.numeric) if it is None]
    # What each line has in the number columns; nothing, if it is of another width.
    above = [[row[i] for i in numeric] if len(row) == reading.width else [] for row in rows]
    is_data = (any(map(is_value, it)) and not any(map(is_word, it)) for it in above)
    top = next((i for i, yes in enumerate(is_data) if yes), len(rows))

    def is_header(i: int) -> bool:
        last, wordy = i + 1 == top, not any(map(is_value, rows[i]))
        has_names = wordy or options.header or reading.records[i].text.startswith('"')
        if len(rows[i]) == reading.width - 1 and last and has_names:
            return _has_row_names(reading, top, file, options)
        if not any(map(is_word, above[i])) or (reading.syntax.key_commas and not wordy):
            return False
        # An index has no name. Other gaps make it a title, unless data comes next.
        return all(above[i][numeric[0] == 0 :]) or (last and sum(map(bool, rows[i])) > 1)

    def ask(i: int, header: str) -> InputError:
        line, text = reading.records[i]
        return InputError(
            f"{file}, line {line + 1}: {quoted(text, 40)} could be data, or {header}. "
            f"{options.header_remedy}."
        )

    if found := [i for i in range(top) if is_header(i)]:
        # An empty line ends a title, even one that is as wide as the table.
        lines = [record.line for record in reading.records]
        after_gap = [
            i for i in found if i and lines[i] > lines[i - 1] + 1 and all(map(is_word, above[i]))
        ]
        header = after_gap[-1] if after_gap else found[0]
        is_sure = options.header or options.known_name in rows[header]
        if not is_sure and (doubt := _doubt_about_words(above[header], above[top:])):
            raise ask(header, doubt)
        _check_printed_index(reading, header, file)
        _check_levels(reading, header, numeric, file, options)
        return header
    if options.header:
        if len(rows[0]) != reading.width:
            raise InputError(
                f"{file}, line {reading.records[0].line + 1}: the header has "
                f"{counted(len(rows[0]), 'name')}, and the rows below have "
                f"{counted(reading.width, 'field')}. If lines lie above the header, drop them with "
                f"{options.remedy('--skip N')}."
            )
        return 0
    if top + 1 < len(rows) and not reading.syntax.key_commas:
        if reading.width > 1 and rows[top] == ["", *map(str, range(reading.width - 1))]:
            return top  # pandas, with its index
        below = [row for row in rows[top + 1 :] if len(row) == reading.width]
        is_sure = options.known_name in rows[top] or _alone_quotes_numbers(reading, top)
        if is_sure or is_header_of_years(rows[top], below, numeric):
            return top
        if doubt := doubt_about_numbers(rows[top], below, numeric, reading.sep):
            raise ask(top, doubt)
    return None


def _alone_quotes_numbers(reading: Reading, top: int) -> bool:
    """R puts names in quotes, also where they are numbers, and leaves values bare."""
    first, second = (it.text.rstrip() for it in reading.records[top : top + 2])
    has_numbers_last = reading.numeric[-1] and not second.endswith('"')
    return bool(
        has_numbers_last and first.startswith('""') and first.count('"') == 2 * reading.width
    )


def _check_levels(
    reading: Reading, header: int, numeric: list[int], file: str, options: ReadOptions
) -> None:
    """Ask if the next line tells repeated names apart, as with pandas' columns of two levels."""
    first, *below = reading.rows[header : header + 4]
    if len(below) < 2 or len(below[0]) != reading.width or len(first) != reading.width:
        return
    names, seconds = [first[i] for i in numeric], [below[0][i] for i in numeric]
    if len(set(names)) == len(names) or len({*zip(names, seconds, strict=True)}) < len(names):
        return
    line, text = reading.records[header + 1]
    index_width = next(at for at, name in enumerate(first) if name) or 1
    ends = [at for at, row in enumerate(below) if at and row[0] and not any(row[index_width:])]
    if ends and (not first[0] or all(map(is_word, seconds))):  # the line that names the index
        last = reading.records[header + 1 + ends[0]].line + 1
        raise InputError(f"{file}, line {last}: {ENDS_LEVELS}. {remedy_for_levels(last, options)}")
    if not options.header and (
        not all(first + below[0]) or any(map(is_word, seconds)) or len(first) == len(numeric)
    ):
        raise InputError(
            f"{file}, line {line + 1}: {quoted(text, 40)} could be a row, or go on with the "
            f"header, whose names repeat. For a row pass {options.remedy('--header')}; else "
            f"both {options.remedy('--header')} and {options.remedy(f'--skip {line}')}."
        )


def remedy_for_levels(last_line: int, options: ReadOptions) -> str:
    skip, nameless = map(options.remedy, (f"--skip {last_line}", "--no-header"))
    return (
        f"Write the table with one; or, if columns may go by position, drop it with {skip} and "
        f"{nameless}."
    )


def _check_printed_index(reading: Reading, header: int, file: str) -> None:
    """pandas' to_string leaves its index unnamed, and a name with a blank in it hides that."""
    (line, text), below = reading.records[header], reading.records[header + 1 :]
    starts = (re.match(rf"{row}\s", it.text) for row, it in enumerate(below))
    fits = len(reading.rows[header]) == reading.width
    if fits and text.startswith("  ") and len(below) > 1 and all(starts):
        raise InputError(
            f"{file}, line {line + 1}: {quoted(text, 40)} looks like a printed table, whose names "
            "have blanks in them. Save it with a separator, as CSV."
        )


def _doubt_about_words(names: list[str], below: list[list[str]]) -> str | None:
    """Why a first line with words above the number columns may yet be a flawed row."""
    lengths = {len(field) for row in below for field in row if field.isdigit()}
    if names and all(_is_code(name) and len(name) in lengths for name in filter(is_word, names)):
        return "a header: it has codes like those below, but with letters"
    words = [*filter(is_word, names)]
    if words and all(map(_PLACEHOLDER.fullmatch, words)) and not any(map(is_value, names)):
        return "a header: its words could stand for missing values"
    values = [name for name in names if is_value(name)]
    if not values or are_years(values) or len(set(words)) > max(2, len(values)):
        return None
    plain = [float(it) for it in values if re.fullmatch(r"[0-9]+(\.[0-9]+)?", it)]
    steps = {round(b - a, 6) for a, b in itertools.pairwise(plain)}
    evenly = len(plain) == len(values) and len(steps) == 1 and min(steps) > 0
    if evenly and (len(plain) > 2 or steps == {1}) and (not is_value(names[0]) or plain[0] == 0):
        return None
    return "a header: it has both text and numbers above the number columns"


def _is_code(field: str) -> bool:
    return len(field) > 4 and field.isalnum() and 2 * sum(map(str.isdigit, field)) > len(field)


def _has_row_names(reading: Reading, top: int, file: str, options: ReadOptions) -> bool:
    """R's write.table and pandas' to_string leave the row names out of the header."""
    names = [row[0] for row in reading.rows[top:]]
    in_quotes = all(record.text.lstrip().startswith('"') for record in reading.records[top:])
    numbered = any(names == [str(i + base) for i in range(len(names))] for base in (0, 1))
    line, text = reading.records[top - 1]
    above = f"{file}, line {line + 1}: {quoted(text, 40)} could be a title, or a header"
    skip = options.remedy(f"--skip {line + 1}")
    if reading.sep == "," and reading.width == 2 and not in_quotes and not options.sep:
        decimal = options.remedy("--decimal ,")
        raise InputError(f"{above} above decimal commas. Pass {skip}, or {decimal}.")
    if len(set(names)) < len(names):
        return False
    # A title hardly has just that many tabs or commas in it.
    is_r_header = numbered and reading.sep != BLANKS and reading.width > 3
    if in_quotes or options.header or is_r_header or not reading.numeric[0]:
        return numbered or in_quotes or not reading.numeric[0] or all(map(str.isdigit, names))
    if all(map(str.isdigit, names)) and (numbered or reading.width > 2):
        header = options.remedy("--header", "header=True")
        raise InputError(
            f"{above} with no name for the first column. Pass {skip}; or {header}, if that column "
            "only names the rows."
        )
    return False


def names_in_comment(comment: str, syntax: Syntax, width: int) -> list[str]:
    """The names in a comment that has one for each column; else none."""
    text = re.sub(rf"{MARKED}+(?! of )[ \t]*((?i:columns?|fields?):\s+)?", "", comment).rstrip()
    for names in syntax.fields([text])[0], re.split(r"\s*[,;\t]\s*", text), text.split():
        names = [name.rstrip(",;") for name in names]  # as in `# a, b` above blanks
        if len(names) == width > 0 and not any(map(numbers.is_number, names)):
            if names[0] == "" and all(names[1:]) and width > 1:  # the mark is itself a name
                return [comment.strip()[0], *names[1:]]
            if all(re.search(r"\w", name) for name in names):
                return names
    return []
