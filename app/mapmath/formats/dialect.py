"""How a text table is written."""

from __future__ import annotations

import csv
import re
from dataclasses import dataclass

from mapmath.runtime.errors import InputError

BLANKS = " "  # as a separator: any run of spaces and tabs
# For Python and for Arrow. A spreadsheet's error value is no comment, nor is a column named #.
COMMENT = r"^[ \t]*#"
NOT_COMMENT = r"^#(N/A|DIV/0!|VALUE!|REF!|NUM!|NAME\?|[,;])"
EMPTY = r'^[\s,;|"\x1a]*$'
_SEP_NAMES = {"tab": "\t", "\\t": "\t", "space": BLANKS, "blanks": BLANKS}


@dataclass(frozen=True)
class TextOptions:
    """What the user says about a file; None leaves it to the file."""

    sep: str | None = None
    decimal: str | None = None
    header: bool | None = None
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        object.__setattr__(self, "sep", _SEP_NAMES.get(self.sep or "", self.sep))
        if self.sep is not None and not re.fullmatch(r"[\t -!#-/:-@\[-`{-~\x01]", self.sep):
            raise InputError(f"--sep takes one punctuation mark, 'tab' or ' ', not {self.sep!r}.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal takes '.' or ',', not {self.decimal!r}.")


@dataclass(frozen=True)
class Dialect:
    sep: str
    width: int
    decimal: str = "."
    thousands: bool = False  # digits come in groups of three
    header: str | None = None  # the line itself
    titles: int = 0  # lines above the header, besides comments and empty ones
    encoding: str = "utf-8"
    newline: str = "\n"
    comment: str = COMMENT
    key_commas: int = 0  # the first so many commas separate too, as in `i,j<TAB>v`
    text_first: bool = False  # so a line that begins with # might be a row
    padded: bool = True  # blanks around a value are not part of it


def is_noise(line: str, comment: str = COMMENT) -> bool:
    return bool(
        re.match(EMPTY, line) or (re.match(comment, line) and not re.match(NOT_COMMENT, line))
    )


def split_line(line: str, sep: str, key_commas: int = 0) -> list[str]:
    """One line's fields, bare. Arrow splits the body of a file; this is for its head."""
    line = line.replace(",", sep, key_commas)
    if '"' not in line:
        return line.split() if sep == BLANKS else [field.strip() for field in line.split(sep)]
    if sep == BLANKS:
        line = line.replace("\t", " ").strip()
    try:
        return [
            field.strip()
            for field in next(csv.reader([line], delimiter=sep, skipinitialspace=True))
        ]
    except csv.Error:  # a field too long to be one
        return [line]


def fit(fields: list[str], width: int, sep: str) -> list[str]:
    """A line that is too wide, without its trailing separators or its doubled tabs."""
    if len(fields) > width and not any(fields[width:]):
        return fields[:width]
    if len(fields) > width and sep == "\t":
        return fields[:1] + [field for field in fields[1:] if field]
    return fields
