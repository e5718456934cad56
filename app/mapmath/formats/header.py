"""Which line of a file's head, if any, is the header."""

from __future__ import annotations

import itertools
import re

from mapmath.formats.dialect import TextOptions
from mapmath.formats.separators import Reading, is_number, is_text
from mapmath.runtime.errors import InputError, counted, quoted


def find_header(reading: Reading, options: TextOptions, file: str, at: list[int]) -> int | None:
    """Which of the reading's rows is the header. `at` has their line numbers, from 0."""
    rows, width = reading.rows, reading.width
    if options.header is False:
        return None
    numeric = [i for i, verdict in enumerate(reading.numeric) if verdict]
    numeric = numeric or [i for i, verdict in enumerate(reading.numeric) if verdict is None]
    # What each line has in the number columns; nothing, if it is of another width.
    above = [[row[i] for i in numeric] if len(row) == width else [] for row in rows]
    is_data = (any(map(is_number, it)) and not any(map(is_text, it)) for it in above)
    top = next((i for i, yes in enumerate(is_data) if yes), len(rows))

    def is_header(i: int) -> bool:
        last, wordy = i + 1 == top, not any(map(is_number, rows[i]))
        if len(rows[i]) == width - 1 and last and wordy:
            return _has_row_names(reading, top, file, options)
        if not any(map(is_text, above[i])) or (reading.key_commas and not wordy):
            return False
        # An index has no name. Other gaps make it a title, unless data comes next.
        return all(above[i][numeric[0] == 0 :]) or (last and sum(map(bool, rows[i])) > 1)

    def ask(i: int, other: str) -> InputError:
        line = f"{file}, line {at[i] + 1}: {quoted(reading.lines[i], 40)}"
        return InputError(f"{line} could be data, or {other}. Pass --header or --no-header.")

    if found := [i for i in range(top) if is_header(i)]:
        # An empty line ends a title, even one that is as wide as the table.
        after_gap = [
            i for i in found if i and at[i] > at[i - 1] + 1 and all(map(is_text, above[i]))
        ]
        header = after_gap[-1] if after_gap else found[0]
        if not options.header and not _could_be_names(above[header]):
            raise ask(header, "a header: it has both text and numbers above the number columns")
        return header
    if options.header:
        if len(rows[0]) != width:
            raise InputError(
                f"{file}, line {at[0] + 1}: the header has {counted(len(rows[0]), 'name')}, and "
                f"the rows below have {counted(width, 'field')}."
            )
        return 0
    if width > 2 and top + 1 < len(rows) and not reading.key_commas:
        if rows[top] == ["", *map(str, range(width - 1))]:  # pandas, with its index
            return top
        if rows[top] == [*map(str, range(width))]:
            raise ask(top, "the column names that pandas writes")
        if len(numeric) > 1 and _are_years(above[top]) and not _are_years(above[top + 1]):
            raise ask(top, "a header of years")
    return None


def _are_years(names: list[str]) -> bool:
    return names == sorted(set(names)) and all(re.fullmatch("(19|20)[0-9]{2}", it) for it in names)


def _could_be_names(names: list[str]) -> bool:
    """Numbers that name columns are years, or rise evenly. Others suggest a flawed row."""
    numbers = [name for name in names if is_number(name)]
    if _are_years(numbers):
        return True
    values = [float(it) for it in numbers if re.fullmatch(r"[0-9]+(\.[0-9]+)?", it)]
    steps = {round(b - a, 6) for a, b in itertools.pairwise(values)}
    evenly = len(values) == len(numbers) and len(steps) == 1 and min(steps) > 0
    return evenly and (len(values) > 2 or steps == {1}) and (is_text(names[0]) or values[0] == 0)


def _has_row_names(reading: Reading, top: int, file: str, options: TextOptions) -> bool:
    """R's write.table leaves the first column, of row names, out of the header."""
    names = [row[0] for row in reading.rows[top:]]
    quoted_names = all(line.lstrip().startswith('"') for line in reading.lines[top:])
    numbered = names == [str(i + 1) for i in range(len(names))]
    if reading.sep == "," and reading.width == 2 and not quoted_names and not options.sep:
        raise InputError(
            f"{file} has one name above lines like {quoted(reading.lines[top], 40)}. "
            "Pass --decimal , if those are decimal commas, or name both columns."
        )
    return len(set(names)) == len(names) and (quoted_names or numbered or not reading.numeric[0])
