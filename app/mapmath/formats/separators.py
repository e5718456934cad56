"""Which separator makes a table of a file's head."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from mapmath.formats import numbers
from mapmath.formats.dialect import BLANKS, TextOptions, fit, split_line

_SEPARATORS = "\t;|,"  # the rarer in running text, the sooner it is believed


def is_number(field: str) -> bool:
    return numbers.LOOKS_NUMERIC.fullmatch(field) is not None


def is_text(field: str) -> bool:
    return field.lower() not in numbers.MISSING and not is_number(field)


def numeric_columns(rows: list[list[str]]) -> list[bool | None]:
    """True unless most present values are text; None where no value is present."""
    verdicts = []
    for column in zip(*rows, strict=True):
        present = [field for field in column if field.lower() not in numbers.MISSING]
        verdicts.append(2 * sum(map(is_number, present)) >= len(present) if present else None)
    return verdicts


@dataclass
class Reading:
    """The head as it looks under one separator."""

    lines: list[str]
    sep: str
    key_commas: int = 0

    def __post_init__(self) -> None:
        rows = [split_line(line, self.sep, self.key_commas) for line in self.lines]
        data = [row for row in rows if any(map(is_number, row))] or rows
        self.width = Counter(map(len, data)).most_common(1)[0][0]
        if self.sep == "\t" and len(packed := {len(fit(row, 1, "\t")) for row in data}) == 1:
            # Runs of tabs align the columns, unless the first line names the empty ones.
            first = rows[0]
            if len(first) != self.width or {len(fit(first, 1, "\t"))} == packed:
                self.width = packed.pop()
        full = [row for row in rows if len(row) >= self.width]
        while self.width > 1 and not any(row[self.width - 1] for row in full):
            self.width -= 1
        self.rows = [fit(row, self.width, self.sep) for row in rows]
        self.full = [row for row in self.rows if len(row) == self.width]

    @cached_property
    def numeric(self) -> list[bool | None]:
        return numeric_columns(self.full[1:] or self.full)

    @property
    def is_table(self) -> bool:
        return self.width > 1 and 2 * len(self.full) >= len(self.rows)

    def texts(self) -> list[str]:
        return [
            f for f, numeric in zip(self.full[-1], self.numeric, strict=True) if numeric is False
        ]


def separate(lines: list[str], options: TextOptions) -> Reading:
    text = "\n".join(lines)
    marks = [sep for sep in _SEPARATORS if sep in text and (sep != options.decimal or '"' in text)]
    tables = [reading for sep in marks if (reading := Reading(lines, sep)).is_table]
    best = max(tables, key=_merit, default=None)
    if best and not best.texts() and len(best.full) == len(lines):
        return best
    blanks = Reading(lines, BLANKS)
    if blanks.is_table and not best:
        return blanks
    if blanks.is_table and best:  # "1 2<TAB>3", or decimal commas between blanks
        gains = len(best.texts()) - len(blanks.texts()), len(blanks.full) - len(best.full)
        # A tab beside a tab may stand for a missing value, which blanks would swallow.
        sound = not re.search("[,;|]", "".join(blanks.texts())) and all(map(all, best.full))
        if min(gains) >= 0 and max(gains) > 0 and sound:
            return blanks
    # One column. With a comma for separator, a stray "2,5" is reported and not taken for 2.5.
    return best or Reading(lines, "\t" if options.decimal else ",")


def _merit(reading: Reading) -> tuple[int, ...]:
    numeric = reading.numeric.count(True)
    return numeric > 0, len(reading.full), reading.sep == "\t", numeric
