"""Which line of a file's head, if any, is the header."""

from __future__ import annotations

from mapmath.formats.dialect import TextOptions
from mapmath.formats.separators import Reading, is_number, is_text
from mapmath.runtime.errors import InputError, quoted


def find_header(reading: Reading, options: TextOptions, file: str, at: list[int]) -> int | None:
    """Which of the reading's rows is the header. `at` has their line numbers, from 0."""
    rows, width = reading.rows, reading.width
    if options.header is False:
        return None
    numeric = [i for i, verdict in enumerate(reading.numeric) if verdict]
    numeric = numeric or [i for i, verdict in enumerate(reading.numeric) if verdict is None]

    def is_data(row: list[str]) -> bool:
        values = [row[i] for i in numeric] if len(row) == width else []
        return bool(values) and any(map(is_number, values)) and not any(map(is_text, values))

    def is_header(i: int) -> bool:
        if len(rows[i]) == width - 1 and i + 1 == top and not any(map(is_number, rows[i])):
            return _has_row_names(reading, top, file, options)
        names = [rows[i][column] for column in numeric] if len(rows[i]) == width else []
        return any(map(is_text, names)) and all(names[numeric[0] == 0 :])  # an index has no name

    top = next((i for i, row in enumerate(rows) if is_data(row)), len(rows))
    found = [i for i in range(top) if is_header(i)]
    if found:  # an empty line ends a title, even one that is as wide as the table
        return next((i for i in reversed(found) if i and at[i] > at[i - 1] + 1), found[0])
    if options.header:
        return next(i for i, row in enumerate(rows) if len(row) == width) if reading.full else 0
    if top == len(rows):
        return None
    first = rows[top]
    if width > 2 and first == ["", *map(str, range(width - 1))]:  # pandas, with its index
        return top
    if width > 2 and first == [*map(str, range(width))] and len(rows) > top + 1:
        raise InputError(
            f"{file}, line {at[top] + 1}: {quoted(reading.lines[top], 40)} could be data, or the "
            "column names that pandas writes. Pass --header or --no-header."
        )
    return None


def _has_row_names(reading: Reading, top: int, file: str, options: TextOptions) -> bool:
    """R's write.table leaves the first column, of row names, out of the header."""
    names = [row[0] for row in reading.rows[top:]]
    quoted_names = all(line.lstrip().startswith('"') for line in reading.lines[top:])
    counted = names == [str(i + 1) for i in range(len(names))]
    if reading.sep == "," and reading.width == 2 and not quoted_names and not options.sep:
        raise InputError(
            f"{file} has one name above lines like {quoted(reading.lines[top], 40)}. "
            "Pass --decimal , if those are decimal commas, or name both columns."
        )
    return len(set(names)) == len(names) and (quoted_names or counted or not reading.numeric[0])
