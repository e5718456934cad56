"""Row and column keys: arrays of int64, or of Python strings."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

NO_KEYS = np.empty(0, np.int64)


def is_text(keys: np.ndarray) -> bool:
    return keys.dtype == object


def as_text(keys: np.ndarray) -> np.ndarray:
    return keys if is_text(keys) else keys.astype(str).astype(object)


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
