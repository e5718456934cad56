"""Numbers as people write them. The patterns serve both Python's `re` and Arrow."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapmath.io.values.strings import finds, holds, mask, matches

MISSING = frozenset({"", "na", "n/a", "nan", "null", "?", ".", "\\n", "<na>"})
OTHER_MARK = {".": ",", ",": "."}
_GROUPERS = "\u00a0\u202f\u2009'\u2019"
_GAP = "[ \u00a0\u202f]*"
CURRENCY = r"(?:[A-Z]{0,2}\$|[£¥฿₠-₿￡￥￦]|USD|EUR|GBP|JPY|CHF|CNY|CAD|AUD|INR|zł|Kč|kr|Rs\.?)"
_DIGIT = "[0-9\uff10-\uff19\u0660-\u0669]"  # also full-width and Arabic, which are then refused
_EXPONENT = r"[eEdD][+\-−]?[0-9]+"  # Fortran writes a D
_DIGITS = (
    rf"(?:{_DIGIT}+(?:[.,]{_DIGIT}*)?|[.,]{_DIGIT}+"
    rf"|[0-9]{{1,3}}(?:,[0-9]{{2}})*(?:[., {_GROUPERS}][0-9]{{3}})+(?:[.,][0-9]*)?)"
    rf"(?:{_EXPONENT})?"
)

# What was surely meant as a number. It makes its column numeric even where it cannot be read,
# so that it is reported and not left out as text.
NUMBER = (
    rf"\(?[+\-−]?(?:{CURRENCY}{_GAP}\(?[+\-−]?)?{_DIGITS}[\-)]?(?:{_GAP}(?:{CURRENCY}|%)\)?)?"
    rf"|{CURRENCY}{_GAP}-|-{_GAP}{CURRENCY}"
    r"|(?i:[+\-]?inf(?:inity)?|true|false|#(?:n/a|div/0!|value!|ref!|num!|name\?|null!))"
)
_AS_ARROW_READS = r"[+\-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+\-]?[0-9]+)?"
_OCTET = "(?:25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])"
# What could pass for a number: an IPv4 address, a phone number with dots, and a seat like 10D1.
CODE = rf"{_OCTET}(?:\.{_OCTET}){{3}}|[0-9]{{3}}\.[0-9]{{3}}\.[0-9]{{4}}|[0-9]+[dD][0-9]+"
_ITEMS = r"\s*(?:[+\-]?\.?[0-9]|nan|NaN|null)[0-9eE+\-.,\snaNulif]*"
VECTOR = rf"\[{_ITEMS}\]|\({_ITEMS}\)|\{{{_ITEMS}\}}"
_NUMBER, _VECTOR, _CODE = re.compile(NUMBER), re.compile(VECTOR), re.compile(CODE)


def is_missing(field: str) -> bool:
    return len(field) < 5 and field.lower() in MISSING


def are_missing(fields: pa.Array) -> np.ndarray:
    return mask(pc.is_in(pc.utf8_lower(pc.utf8_trim_whitespace(fields)), pa.array([*MISSING])))


def is_number(field: str) -> bool:
    return _NUMBER.fullmatch(field) is not None and not _CODE.fullmatch(field)


def is_vector(field: str) -> bool:
    """`(1,234)` is none: it is an accountant's negative number."""
    return _VECTOR.fullmatch(field) is not None and not is_number(field)


def vector_length(field: str) -> int:
    return len(field[1:-1].replace(",", " ").split())


def is_whole(field: str) -> bool:
    try:
        return float(field.replace(",", ".")).is_integer()
    except ValueError:
        return False


def plain(decimal: str) -> str:
    """The pattern of a number with that decimal mark."""
    return rf"[+\-−]?([0-9]+([{decimal}][0-9]*)?|[{decimal}][0-9]+)({_EXPONENT})?"


def _group_marks(decimal: str) -> str:
    """A plain space groups digits only beside a decimal comma: it may separate two numbers."""
    return OTHER_MARK[decimal] + _GROUPERS + " " * (decimal == ",")


def grouped(decimal: str) -> str:
    """The pattern of a number whose digits come in groups of three."""
    marks = _group_marks(decimal)
    return rf"[+\-−]?[1-9][0-9]{{0,2}}([{marks}][0-9]{{3}})+([{decimal}][0-9]*)?"


def split_units(fields: pa.Array) -> tuple[pa.Array, pa.Array | None]:
    """The fields as bare digits, and each one's currency or percent sign; None if none has one."""
    odd = finds(fields, r"[^0-9eE+\-.,]|[0-9]-$")
    if not odd.any():
        return fields, None
    if finds(fields.filter(odd), "(?i)^(true|false)$").any():
        lower = pc.ascii_lower(fields)
        fields = pc.if_else(pc.equal(lower, "true"), "1", fields)
        fields = pc.if_else(pc.equal(lower, "false"), "0", fields)
    if finds(fields.filter(odd), "-$").any():  # as SAP writes a negative number
        fields = pc.replace_substring_regex(fields, r"^([0-9.,]*[.,][0-9]+)-$", r"-\1")
    if holds(fields, "("):  # an accountant's negative number, but not the pair (1,2)
        bracketed = r"^\(([0-9.]+|[1-9][0-9]{0,2}(?:,[0-9]{3})+(?:\.[0-9]*)?)(%?)\)$"
        fields = pc.replace_substring_regex(fields, bracketed, r"-\1\2")
    marked = np.zeros(len(fields), bool)
    marked[odd] = finds(fields.filter(odd), f"{CURRENCY}|%")
    if not marked.any():
        return fields, None
    some, where = fields.filter(marked), pa.array(marked)
    units = pc.extract_regex(some, f"(?P<unit>{CURRENCY}|%)").field("unit")
    negative = rf"^({CURRENCY}{_GAP})?\(([^%]*)\)$"  # an accountant's ($5) or $(5)
    digits = pc.replace_substring_regex(some, negative, r"-\1\2")
    digits = pc.replace_substring_regex(digits, rf"^([+\-−]?){CURRENCY}{_GAP}", r"\1")
    digits = pc.replace_substring_regex(digits, f"{_GAP}(?:{CURRENCY}|%)$", "")
    digits = pc.replace_substring_regex(digits, "^-$", "0")  # and an accountant's $ -
    no_units = pa.repeat("", len(fields))
    return pc.replace_with_mask(fields, where, digits), pc.replace_with_mask(no_units, where, units)


def respell(digits: pa.Array, decimal: str) -> pa.Array:
    """The numbers as Arrow wants them, with "nan" for what is unreadable."""
    readable = matches(digits, plain(decimal))
    if not readable.all():
        in_groups = matches(digits, grouped(decimal))
        bare = pc.replace_substring_regex(
            digits.filter(in_groups), f"[{_group_marks(decimal)}]", ""
        )
        digits = pc.replace_with_mask(digits, pa.array(in_groups), bare)
        digits = pc.if_else(pa.array(readable | in_groups), digits, "nan")
    for written, meant in ((",", "."), ("−", "-"), ("+", ""), ("d", "e"), ("D", "e")):
        if holds(digits, written):
            digits = pc.replace_substring(digits, written, meant)
    return digits


def parse(digits: pa.Array, integers: bool) -> np.ndarray:
    """Numbers with a decimal point, and NaN for anything else. As int64 if asked and all are."""
    if integers and not holds(digits, "x") and not holds(digits, "X"):  # Arrow would take 0x1F
        with suppress(pa.ArrowInvalid):
            return digits.cast(pa.int64()).to_numpy()
    try:
        return digits.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        readable = pa.array(matches(digits, _AS_ARROW_READS))
        return pc.if_else(readable, digits, "nan").cast(pa.float64()).to_numpy()


def roughly(fields: Sequence[str | None]) -> np.ndarray:
    """A few fields as numbers or NaN, before their decimal mark is settled: a point, if it fits."""
    digits, _ = split_units(pa.array(fields, pa.string()).fill_null(""))
    with_point, with_comma = (parse(respell(digits, mark), integers=False) for mark in ".,")
    return np.where(np.isnan(with_point), with_comma, with_point)


def why_unreadable(text: str, decimal: str) -> str:
    if is_missing(text):
        return "is a missing value"
    if re.fullmatch(rf"[+-]?inf(inity)?|{plain(decimal)}", text, re.IGNORECASE):
        return "is infinite"
    if text in ("-", "–", "—", "--"):
        return "could stand for 0, or for a missing value, which is written NA"
    if re.fullmatch("[0-9]+-", text):
        return f"could be a grade, or the number -{text[:-1]}"
    other = OTHER_MARK[decimal]
    if re.fullmatch(f"{plain(other)}|{grouped(other)}", text):
        return f"is not a number with the decimal mark '{decimal}'"
    if re.fullmatch(rf"\(?({plain('.')})?[+-]?({plain('.')})[ij]\)?", text):
        return "is complex, and only real numbers are supported"
    return "is not a number"


def to_text(numbers: np.ndarray, decimal: str = ".") -> pa.Array:
    """The shortest digits that read back as the same numbers."""
    numbers = numbers.astype(np.float64) if numbers.dtype == np.float32 else numbers
    text = pa.array(numbers).cast(pa.string())
    return text if decimal == "." else pc.replace_substring(text, ".", decimal)
