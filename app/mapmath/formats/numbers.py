"""Numbers as people write them."""

from __future__ import annotations

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapmath.formats.chunks import mask

MISSING = frozenset({"", "na", "n/a", "nan", "null", "?"})
INTEGER = r"[+-]?[0-9]+"
_OTHER_MARK = {".": ",", ",": "."}
_GROUPERS = "\u00a0\u202f\u2009'\u2019"  # a plain space is not one: it may separate two numbers

# What was surely meant as a number. It makes its column numeric even where it cannot be read,
# so that it is reported and not quietly left out as text.
LOOKS_NUMERIC = re.compile(
    rf"\(?[+\-−]?(\d+([.,]\d*)?|[.,]\d+|\d{{1,3}}([., {_GROUPERS}]\d{{3}})+([.,]\d*)?)"
    r"([ed][+\-−]?\d+)?[\-)]?|[+\-]?inf(inity)?|#(n/a|div/0!|value!|ref!|num!|name\?)",
    re.IGNORECASE,
)


def plain(decimal: str) -> str:
    """A pattern, for Python and for Arrow. Fortran writes its exponents with a D."""
    return rf"[+\-−]?([0-9]+([{decimal}][0-9]*)?|[{decimal}][0-9]+)([eEdD][+\-−]?[0-9]+)?"


def grouped(decimal: str) -> str:
    marks = _OTHER_MARK[decimal] + _GROUPERS
    return rf"[+\-−]?[1-9][0-9]{{0,2}}([{marks}][0-9]{{3}})+([{decimal}][0-9]*)?"


def matches(strings: pa.Array, pattern: str) -> np.ndarray:
    return mask(pc.match_substring_regex(strings, f"^(?:{pattern})$"))


def to_floats(strings: pa.Array, decimal: str, thousands: bool) -> np.ndarray:
    """With NaN for what is unreadable."""
    if decimal == ".":
        with suppress(pa.ArrowInvalid):
            return strings.cast(pa.float64()).to_numpy()
    return _respelled(strings, decimal, thousands).cast(pa.float64()).to_numpy()


def to_integers(strings: pa.Array, decimal: str, thousands: bool) -> np.ndarray | None:
    """None unless all are written as integers. One of over 64 bits raises OverflowError."""
    with suppress(pa.ArrowInvalid):
        return strings.cast(pa.int64()).to_numpy()
    strings = _respelled(strings, decimal, thousands)
    try:
        return strings.cast(pa.int64()).to_numpy() if matches(strings, INTEGER).all() else None
    except pa.ArrowInvalid:
        raise OverflowError from None


def _respelled(strings: pa.Array, decimal: str, thousands: bool) -> pa.Array:
    """As Arrow wants its numbers."""
    if thousands:
        bare = pc.replace_substring_regex(strings, f"[{_OTHER_MARK[decimal]}{_GROUPERS}]", "")
        strings = pc.if_else(pa.array(matches(strings, grouped(decimal))), bare, strings)
    strings = pc.if_else(pa.array(matches(strings, plain(decimal))), strings, "nan")
    for written, meant in ((",", "."), ("−", "-"), ("+", ""), ("d", "e"), ("D", "e")):
        if holds(strings, written):
            strings = pc.replace_substring(strings, written, meant)
    return strings


def layout(strings: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Where each string starts and the last one ends, in their bytes; and those bytes."""
    _, offsets, data = strings.buffers()
    starts = np.frombuffer(offsets, np.int32)[strings.offset : strings.offset + len(strings) + 1]
    return starts - starts[0], np.frombuffer(data or b"", np.uint8)[starts[0] : starts[-1]]


def holds(strings: pa.Array, character: str) -> bool:
    """Whether any of the strings may hold the character: a quick look at their bytes."""
    return len(strings) > 0 and bool((layout(strings)[1] == character.encode()[0]).any())


def why_unreadable(text: str, decimal: str) -> str:
    if text.lower() in MISSING:
        return "is a missing value"
    if re.fullmatch(rf"[+-]?inf(inity)?|{plain(decimal)}", text, re.IGNORECASE):
        return "is infinite"
    other = _OTHER_MARK[decimal]
    if re.fullmatch(f"{plain(other)}|{grouped(other)}", text):
        return f"is not a number with the decimal mark '{decimal}' (see --decimal)"
    if re.fullmatch(rf"\(?({plain('.')})?[+-]?({plain('.')})[ij]\)?", text):
        return "is complex, and only real numbers are supported"
    return "is not a number"


def to_text(numbers: np.ndarray, decimal: str = ".") -> pa.Array:
    """The shortest digits that read back as the same numbers."""
    text = pa.array(numbers).cast(pa.string())
    return text if decimal == "." else pc.replace_substring(text, ".", decimal)


def joined(lines: pa.Array, newline: str = "\n") -> pa.Buffer:
    """The lines as one buffer, with no newline after the last."""
    whole = pa.ListArray.from_arrays([0, len(lines)], lines)
    return pc.binary_join(whole, pa.scalar(newline).cast(lines.type))[0].as_buffer()
