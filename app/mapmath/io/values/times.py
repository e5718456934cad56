"""Dates and times as numbers that can be compared."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapmath.data.spellings import in_one_spelling
from mapmath.io.values import numbers
from mapmath.io.values.strings import mask, matches

_TIME = r"[0-9]{4}-(0[1-9]|1[0-2])-[0-3][0-9]( [0-2][0-9]:[0-5][0-9](:[0-5][0-9](\.[0-9]{1,9})?)?)?"
_UNIX_TIMES = 8e8, 2.2e9  # in seconds, from 1995 to 2039


def are_unix_times(values: np.ndarray) -> bool:
    """Whether all could be recent times, in seconds or in thousandths, millionths or billionths."""
    low, high = _UNIX_TIMES
    return len(values) > 0 and any(
        low * unit <= values.min() and values.max() < high * unit for unit in (1, 1e3, 1e6, 1e9)
    )


def as_seconds(times: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """ISO 8601 times as seconds, with NaN where there is none; and which are something else."""
    times = in_one_spelling(pc.utf8_trim_whitespace(times))
    missing = numbers.are_missing(times) | mask(pc.equal(times, "NaT"))
    days = pc.strptime(pc.utf8_slice_codeunits(times, 0, 10), "%Y-%m-%d", "s", error_is_null=True)
    seconds = days.cast(pa.int64()).to_numpy(zero_copy_only=False).astype(float)
    for start, stop, unit in (11, 13, 3600), (14, 16, 60), (17, 99, 1):
        field = numbers.parse(pc.utf8_slice_codeunits(times, start, stop), integers=False)
        seconds += unit * np.nan_to_num(field)
    return seconds, ~missing & ~(matches(times, _TIME) & np.isfinite(seconds))
