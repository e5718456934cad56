"""Row and column keys: arrays of int64, or of Python strings."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

NO_KEYS = np.empty(0, np.int64)
_ZONED = (
    r"^(?P<day>\d{4}-\d\d-\d\d)[ T](?P<minute>\d\d:\d\d)(?P<seconds>:\d\d(?:\.\d+)?)? ?"
    r"(?P<sign>[+-])(?P<hours>\d\d):?(?P<minutes>\d\d)?$"
)
_MONTH = re.compile(
    r"(?i)(?<![a-z])(?:(jan)(?:uary)?|(feb)(?:ruary)?|(mar)(?:ch)?|(apr)(?:il)?|(may)|(jun)e?"
    r"|(jul)y?|(aug)(?:ust)?|(sep)(?:t|tember)?|(oct)(?:ober)?|(nov)(?:ember)?|(dec)(?:ember)?)"
    r"(?![a-z])"
)


def is_text(keys: np.ndarray) -> bool:
    return keys.dtype == object


def as_text(keys: np.ndarray) -> np.ndarray:
    return keys if is_text(keys) else keys.astype(str).astype(object)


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


def common_spelling(*sides: pa.Array) -> Callable[[pa.Array], pa.Array]:
    """How to write keys like those of some sides, so that equal ones meet. 0.10 becomes 0.1 if all
    are numbers, and no side has both, as one of versions or sections would."""
    are_numbers = all(
        pc.all(pc.match_substring_regex(it, r"^-?\d+(\.\d+)?$")).as_py() for it in sides
    )
    if are_numbers and all(len(pc.unique(_without_last_zeros(it))) == len(it) for it in sides):
        return _without_last_zeros
    return in_one_spelling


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


def key_bytes(keys: np.ndarray) -> int:
    if not is_text(keys) or not len(keys):
        return keys.nbytes
    some = keys[:: len(keys) // 32 + 1]
    return len(keys) * (64 + sum(map(len, some)) // len(some))


def factorize(keys: Any) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys in order, and each key's index among them. Takes Arrow arrays too."""
    if isinstance(keys, pa.Array) and keys.type == pa.int64():
        keys = keys.to_numpy()
    if isinstance(keys, pa.Array) or is_text(keys):
        encoded = pc.dictionary_encode(
            keys if isinstance(keys, pa.Array) else pa.array(keys, pa.string())
        )
        order = pc.sort_indices(encoded.dictionary).to_numpy()
        ranks = np.empty(len(order), np.int32)
        ranks[order] = np.arange(len(order))
        distinct = encoded.dictionary.take(order).to_numpy(zero_copy_only=False)
        return distinct, ranks[encoded.indices.to_numpy()]
    if len(keys) and (span := int(keys.max()) - (low := int(keys.min())) + 1) <= 8 * len(keys):
        present, offsets = np.zeros(span, bool), keys - low  # close together: no sort is needed
        present[offsets] = True
        return np.flatnonzero(present) + low, (np.cumsum(present, dtype=np.int32) - 1)[offsets]
    distinct, codes = np.unique(keys, return_inverse=True)
    return distinct.astype(np.int64), codes.astype(np.int32)


def union_keys(key_sets: Sequence[np.ndarray]) -> tuple[np.ndarray, list[np.ndarray]]:
    """The union of sorted key sets, and where each set's keys lie in it."""
    first = key_sets[0]
    if all(other is first or np.array_equal(other, first) for other in key_sets):
        return first, [np.arange(len(first), dtype=np.int32)] * len(key_sets)
    union, codes = factorize(np.concatenate(key_sets))
    return union, np.split(codes, np.cumsum([len(keys) for keys in key_sets[:-1]]))


def locate(keys: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Each key's index in the sorted `among`, or −1."""
    if not len(among):
        return np.full(len(keys), -1)
    at = np.minimum(among.searchsorted(keys), len(among) - 1)
    return np.where(among[at] == keys, at, -1)


def take(keys: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """`keys[indices]` of sorted keys, with no look-up where they run without a gap."""
    if len(keys) and not is_text(keys) and int(keys[-1]) - int(keys[0]) == len(keys) - 1:
        return np.add(indices, keys[0], dtype=np.int64)
    return keys[indices]


def splitmix64(integers: np.ndarray, salt: Any = 0) -> np.ndarray:
    """64 well-mixed bits for each: SplitMix64 (Steele, Lea and Flood, 2014)."""
    bits = (integers.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits += np.uint64(salt)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def hashes(keys: np.ndarray) -> np.ndarray:
    if not is_text(keys):
        return splitmix64(keys)
    digests = (hashlib.blake2b(key.encode(), digest_size=8).digest() for key in keys)
    return np.frombuffer(b"".join(digests), np.uint64)
