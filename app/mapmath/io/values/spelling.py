"""Which decimal mark a file uses, judged from the columns in use.

Each chunk is read with the mark that its own numbers show, and notes what they showed. The driver
adds up the notes for each file. It then confirms the mark, has the file read again, or asks.
"""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapmath.errors import InputError, quoted
from mapmath.io.options import ReadOptions
from mapmath.io.table.report import ReadReport
from mapmath.io.table.rows import Finding, Rows, Topic
from mapmath.io.values.numbers import CURRENCY, OTHER_MARK, grouped, plain
from mapmath.io.values.strings import finds, holds, mask, matches

_NAMES = {".": "point", ",": "comma"}


def survey(
    rows: Rows, digits: pa.Array, adorned: pa.Array | None, width: int, of_rows: np.ndarray
) -> None:
    """Note what the digits show. They are `width` for each of the rows at the indices `of_rows`.

    `adorned` has them as they are written, if any has a currency or a percent sign.
    """

    def note(topic: Topic, found: np.ndarray) -> None:
        if found.any():
            first = int(found.argmax())
            rows.note(topic, of_rows[first // width], digits[first].as_py(), int(found.sum()))

    if not (holds(digits, ".") or holds(digits, ",")):
        return
    readable = {mark: matches(digits, f"{plain(mark)}|{grouped(mark)}") for mark in ".,"}
    if adorned is not None:  # $1,234 is thousands, but $1.234 may be pesos and 1,234 $ French
        readable[","] = readable[","] & ~(readable["."] & finds(adorned, r"^[ (+\-]*[$£].*,"))
    either, has_mark = readable["."] & readable[","], finds(digits, "[.,]")
    for mark, other in OTHER_MARK.items():
        sure = readable[mark] & ~either & has_mark
        note(("decimal mark", mark), sure)
        if sure.any() and holds(digits, other):
            has_other = mask(pc.match_substring(digits, other))
            note(("grouped", other), sure & has_other)
            note(("own mark", other), _like_decimals(digits, either & has_other, width))
    note(("either", ","), either & mask(pc.match_substring(digits, ",")))
    if (pointed := either & mask(pc.match_substring(digits, "."))).any():
        note(("either", "."), pointed)
        # No program writes 950 beside 1.050 for decimals: it would be 950.000, or 1.05.
        has_bare = matches(digits, r"[+\-]?[0-9]{1,3}").reshape(-1, width).any(axis=0)
        uneven = pointed & np.tile(has_bare, len(of_rows))
        note(("beside whole numbers",), uneven)
        note(("like thousands",), uneven & finds(digits, "0$"))
        if adorned is not None:
            note(("like thousands",), pointed & finds(adorned, CURRENCY))


def proves(digits: pa.Array, mark: str) -> bool:
    """Whether one of some plain numbers has the mark where it cannot group thousands."""
    marked = digits.filter(pc.match_substring(digits, mark))
    return not matches(marked, grouped(OTHER_MARK[mark])).all()


def _like_decimals(digits: pa.Array, either: np.ndarray, width: int) -> np.ndarray:
    """The fields of columns like 52.520, 48.137: all have three digits behind one mark, and few
    are round. Such a column may have a decimal mark of its own."""
    round_share = finds(digits, "00$").reshape(-1, width).mean(axis=0)
    columns = either.reshape(-1, width).all(axis=0) & (round_share < 0.2)
    return np.tile(columns, len(either) // width)


def likeliest_mark(findings: dict[Topic, Finding]) -> str:
    comma, point = (_times(findings, "decimal mark", mark) for mark in ",.")
    return "," if comma > point else "."


def _times(findings: dict[Topic, Finding], *topic: str) -> float:
    return findings[topic].times if topic in findings else 0


def settle_mark(report: ReadReport, file: int, sep: str | None, options: ReadOptions) -> str:
    """The file's decimal mark, or a question if its numbers can be read in two ways."""
    findings = report.findings_in(file)
    mark = likeliest_mark(findings)
    other, proofs = OTHER_MARK[mark], _times(findings, "decimal mark", mark)
    doubtful = None
    # A few stray numbers must not turn a column of decimals into thousands.
    outnumbered = _times(findings, "either", other) > 2 * proofs
    has_own_mark = ("own mark", other) in findings and (other == "." or sep == ";")
    if (outnumbered and ("grouped", other) not in findings) or has_own_mark:
        doubtful = other
    elif not proofs and ("either", ".") in findings:
        # Where the comma is the decimal mark, spreadsheets save with semicolons or tabs.
        suggestive = sep == ";" or (sep == "\t" and ("beside whole numbers",) in findings)
        suggestive |= ("decimal mark", ",") in report.findings  # in another file
        doubtful = "." if suggestive or ("like thousands",) in findings else None
    if doubtful is None:
        return mark
    example = findings.get(("own mark", doubtful)) or findings["either", doubtful]
    as_decimal, as_groups = (
        options.remedy(f"--decimal {it}") for it in (doubtful, OTHER_MARK[doubtful])
    )
    raise InputError(
        f"{report.where(example)}: the {_NAMES[doubtful]} in {quoted(example.text)} could mark "
        f"decimals or thousands. Pass {as_decimal} for {example.text.replace(',', '.')}, or "
        f"{as_groups} for {example.text.replace(doubtful, '')}."
    )


def needs_rereading(report: ReadReport, file: int, mark: str) -> bool:
    """Whether some chunk of the file was read with the other mark, to some effect."""
    return ("read with", OTHER_MARK[mark]) in report.findings_in(file)
