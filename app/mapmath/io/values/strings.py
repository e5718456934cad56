"""Small operations on Arrow arrays of strings, with NumPy masks for results."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def mask(booleans: pa.Array) -> np.ndarray:
    return booleans.fill_null(False).to_numpy(zero_copy_only=False)


def finds(strings: pa.Array, pattern: str) -> np.ndarray:
    """Which of the strings have the pattern somewhere."""
    return mask(pc.match_substring_regex(strings, pattern))


def matches(strings: pa.Array, pattern: str) -> np.ndarray:
    """Which of the strings match the pattern as a whole."""
    return finds(strings, f"^(?:{pattern})$")


def layout(strings: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Where each string starts and the last one ends, in their bytes; and those bytes."""
    if not len(strings):
        return np.zeros(1, np.int32), np.empty(0, np.uint8)
    _, offsets, data = strings.buffers()
    starts = np.frombuffer(offsets, np.int32)[strings.offset : strings.offset + len(strings) + 1]
    return starts - starts[0], np.frombuffer(data or b"", np.uint8)[starts[0] : starts[-1]]


def holds(strings: pa.Array, character: str) -> bool:
    """Whether any of the strings may hold the character: a quick look at their bytes."""
    return bool((layout(strings)[1] == character.encode()[0]).any())


def joined(lines: pa.Array, newline: str | bytes = "\n") -> pa.Buffer:
    """The lines as one buffer, with no newline after the last."""
    whole = pa.ListArray.from_arrays([0, len(lines)], lines)
    return pc.binary_join(whole, pa.scalar(newline).cast(lines.type))[0].as_buffer()


def row_by_row(columns: Sequence[pa.Array]) -> pa.Array:
    """One array with the first value of each column, then the second of each, and so on."""
    if len(columns) == 1:
        return columns[0]
    order = np.arange(len(columns) * len(columns[0])).reshape(len(columns), -1).T.ravel()
    return pa.concat_arrays(columns).take(order)
