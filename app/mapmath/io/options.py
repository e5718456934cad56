"""What the user says about reading an input."""

from __future__ import annotations

import codecs
import re
from dataclasses import dataclass, field

from mapmath.errors import InputError, option

BLANKS = " "  # as a separator: any run of spaces and tabs
QUOTE_STYLES = "csv", "spark", "none"
_SEP_NAMES = {"tab": "\t", "\\t": "\t", "space": BLANKS, "blanks": BLANKS}


@dataclass(frozen=True)
class BadRowLimit:
    """How many bad rows may be skipped."""

    rows: int = 0
    share: float = 0.0

    @classmethod
    def parse(cls, text: str) -> BadRowLimit:
        if re.fullmatch(r"[0-9]+", text):
            return cls(rows=int(text))
        if re.fullmatch(r"[0-9]*\.?[0-9]+%", text) and float(text[:-1]) <= 100:
            return cls(share=float(text[:-1]) / 100)
        raise InputError(f"--max-bad-rows takes a count or a share such as 0.5%, not {text!r}.")

    def covers(self, bad: int, total: int) -> bool:
        return bad <= max(self.rows, self.share * total * (1 + 1e-12))


@dataclass(frozen=True)
class ReadOptions:
    """None leaves a matter to the file."""

    sep: str | None = None
    decimal: str | None = None
    header: bool | None = None
    encoding: str = "utf-8"
    skip: int | None = None
    quotes: str | None = None
    bad_rows: BadRowLimit | None = None  # None where the caller has no such option
    partitions: int | None = None
    index_base: int | None = None  # of LIBSVM points
    all_rows: bool = False  # none is a total of the others
    prose: str | None = None  # a column of free text, of which blanks and commas may be a part
    known_name: str | None = None  # of a column, which shows that a line with it is the header
    side: str | None = field(default=None, compare=False)  # if there is a second, other input

    def __post_init__(self) -> None:
        object.__setattr__(self, "sep", _SEP_NAMES.get(self.sep or "", self.sep))
        if self.sep is not None and not re.fullmatch(r'(?:[^\w"\r\n]|_){1,8}', self.sep):
            raise InputError(
                f"{option('--sep')} takes punctuation marks, 'tab' or ' ', not {self.sep!r}."
            )
        if self.decimal not in (None, ".", ","):
            raise InputError(f"{option('--decimal')} takes '.' or ',', not {self.decimal!r}.")
        if self.quotes not in (None, *QUOTE_STYLES):
            raise InputError(f"{option('--quotes')} takes csv, spark or none, not {self.quotes!r}.")
        if self.skip is not None and (not isinstance(self.skip, int) or self.skip < 0):
            raise InputError(f"{option('--skip')} takes a number of lines, not {self.skip!r}.")
        try:
            "".encode(codecs.lookup(self.encoding).name)
        except LookupError:
            raise InputError(
                f"{option('--encoding')} takes a text encoding, and {self.encoding!r} is none."
            ) from None

    def remedy(self, flag: str, python: str | None = None) -> str:
        """A reading option for a message. Of two operands, it names the one that needs it."""
        if self.side is None:
            return option(flag, python)
        own = re.sub("^--(no-)?", rf"--\1{self.side}-", flag)
        return f"{own} ({flag} for both operands)"

    @property
    def header_remedy(self) -> str:
        yes, no = self.remedy("--header", "header=True"), self.remedy("--no-header", "header=False")
        return f"Pass {yes} or {no}"
