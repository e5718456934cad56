"""Texts as counts of their character 3-grams.

Method: all the texts become one array of code points. Three of those fit an int64, so a 3-gram is
its own column index, and no vocabulary or hash is needed.
"""

from __future__ import annotations

import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

COLUMNS = np.iinfo(np.int64).max
_BITS = 21  # of a code point
_BLANK, _END = ord(" "), 0x110000  # which is no code point
_IS_BLANK = np.array([chr(point).isspace() for point in range(0x3002)])


def count_trigrams(texts: pa.Array) -> sp.csr_array:
    """(texts, COLUMNS). Case and runs of blanks are folded, and a blank goes at either end."""
    points = _code_points(texts)
    is_blank = points == _BLANK
    points = points[~(is_blank & np.append(False, is_blank[:-1]))].astype(np.int64)
    grams = (points[:-2] << 2 * _BITS) | (points[1:-1] << _BITS) | points[2:]
    is_end = points == _END
    within = ~(is_end[:-2] | is_end[1:-1] | is_end[2:])
    lengths = np.diff(np.flatnonzero(is_end), prepend=-1) - 1
    starts = np.append(0, np.cumsum(np.maximum(lengths - 2, 0)))
    parts = np.ones(starts[-1]), grams[within], starts
    counts = sp.csr_array(parts, shape=(len(texts), COLUMNS))
    counts.sum_duplicates()
    return counts


def _code_points(texts: pa.Array) -> np.ndarray:
    """Each text between blanks, and then _END. An accent is one character with its letter."""
    listed = pa.ListArray.from_arrays([0, len(texts)], pc.replace_substring(texts, "\0", " "))
    whole = f" {pc.binary_join(listed, ' ' + chr(0) + ' ')[0].as_py()} \0"
    folded = unicodedata.normalize("NFC", whole.casefold())
    points = np.frombuffer(folded.encode("utf-32-le"), np.uint32)
    plain = np.where(_IS_BLANK[np.minimum(points, len(_IS_BLANK) - 1)], _BLANK, points)
    return np.where(points == 0, _END, plain)
