"""Keys and names that are written differently: those that are equal, and those that may be."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from unicodedata import normalize

import pyarrow as pa
import pyarrow.compute as pc

Spell = Callable[[pa.Array], pa.Array]

_BITS = {"true": "1", "false": "0"}
_ZONED = (
    r"^(?P<day>\d{4}-\d\d-\d\d)[ T](?P<minute>\d\d:\d\d)(?P<seconds>:\d\d(?:\.\d+)?)? ?"
    r"(?P<sign>[+-])(?P<hours>\d\d):?(?P<minutes>\d\d)?$"
)
_MONTH = re.compile(
    r"(?i)(?<![a-z])(?:(jan)(?:uary)?|(feb)(?:ruary)?|(mar)(?:ch)?|(apr)(?:il)?|(may)|(jun)e?"
    r"|(jul)y?|(aug)(?:ust)?|(sep)(?:t|tember)?|(oct)(?:ober)?|(nov)(?:ember)?|(dec)(?:ember)?)"
    r"(?![a-z])"
)


def in_one_spelling(keys: pa.Array) -> pa.Array:
    """Strings in which each time, and each truth value, has one form. A time with an offset is in
    UTC, and a midnight is its date."""
    keys, day = _in_utc(keys), r"^(\d{4}-\d\d-\d\d)[ T]"
    for pattern, replacement in (
        (day + r"([\d:]+)(?:(\.\d*[1-9])0*|\.0+)?(?:Z| ?UTC)?$", r"\1 \2\3"),
        (day + r"(\d\d:\d\d)$", r"\1 \2:00"),
        (day + "00:00:00$", r"\1"),
        ("^(True|TRUE)$", "true"),
        ("^(False|FALSE)$", "false"),
    ):
        keys = pc.replace_substring_regex(keys, pattern, replacement)
    return keys


def common_spelling(ours: pa.Array, theirs: pa.Array) -> Spell:
    """How to write keys like those of two sides, so that equal ones meet."""
    sides = ours, theirs
    if all(map(_are_numbers, sides)):
        few, many = sorted(map(_without_last_zeros, sides), key=len)
        if pc.all(pc.is_in(few, many)).as_py():  # else a match may be chance
            return _without_last_zeros
    return in_one_spelling


def _are_numbers(keys: pa.Array) -> bool:
    """As programs write them: all with as many decimals, or none with a last zero. Versions and
    sections, such as 3.9 and 3.10, are neither."""
    if not pc.all(pc.match_substring_regex(keys, r"^-?\d+(\.\d+)?$")).as_py():
        return False
    fractions = pc.extract_regex(keys, r"\.(?P<digits>\d+)").drop_null().field("digits")
    return len(pc.unique(pc.utf8_length(fractions))) < 2 or _without_last_zeros(keys).equals(keys)


def _without_last_zeros(keys: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(keys, r"^(-?\d+\.\d*[1-9])0+$", r"\1")


def _in_utc(keys: pa.Array) -> pa.Array:
    if not pc.any(pc.match_substring_regex(keys, _ZONED)).as_py():
        return keys
    day, minute, seconds, sign, hours, minutes = pc.extract_regex(keys, _ZONED).flatten()
    local = pc.binary_join_element_wise(day, minute, " ")
    local = pc.strptime(local, "%Y-%m-%d %H:%M", "s", error_is_null=True)
    hours, minutes = (pc.utf8_lpad(it, 2, "0").cast(pa.int64()) for it in (hours, minutes))
    offset = pc.add(pc.multiply(hours, 3600), pc.multiply(minutes, 60))
    offset = pc.if_else(pc.equal(sign, "-"), pc.negate(offset), offset)
    utc = pc.subtract(local, offset.cast(pa.duration("s"))).cast(pa.string())
    utc = pc.binary_join_element_wise(pc.utf8_slice_codeunits(utc, 0, 16), seconds, "")
    is_range = pc.match_substring_regex(keys, r" \d\d:\d\d ?-\d\d:\d\d$")  # as 09:00-17:00
    return pc.if_else(is_range, keys, pc.coalesce(utc, keys))


def month_in(name: str) -> tuple[str, int] | None:
    """If a name has an English month in it: the rest of the name, and the month from 1."""
    if not (found := _MONTH.search(name)):
        return None
    return name[: found.start()] + name[found.end() :], found.lastindex or 0


def near_miss(ours: Iterable[object], theirs: Iterable[object]) -> tuple[str, str] | None:
    """Two keys that differ only in case and padding, or in how a value is written. None where one
    side has such a pair itself, which shows that the difference matters."""
    sides = [{*map(str, it)} for it in (ours, theirs)]
    for fold in _without_case, _as_plain_value:
        a, b = ({fold(key): key for key in keys} for keys in sides)
        pairs = [(a[it], b[it]) for it in a.keys() & b.keys() if a[it] != b[it]]
        if pairs and (len(a), len(b)) == (len(sides[0]), len(sides[1])):
            return min(pairs)
    return None


def loosely(key: str) -> str:
    """The key without anything in which a near miss may differ."""
    return _as_plain_value(_without_case(key))


def _without_case(key: str) -> str:
    return normalize("NFKC", key).strip(" \t'").casefold()


def _as_plain_value(key: str) -> str:
    """A number without idle zeros, and a truth value as 1 or 0."""
    if re.fullmatch(r"-?[0-9]+[.,][0-9]+", key):
        return key.replace(",", ".").rstrip("0").rstrip(".")
    return (key.lstrip("0") or "0") if key.isdigit() else _BITS.get(key.lower(), key)
