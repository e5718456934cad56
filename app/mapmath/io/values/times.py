"""Dates and times as numbers that can be compared."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapmath.data.keys import in_one_spelling
from mapmath.io.values import numbers
from mapmath.io.values.strings import mask, matches

_TIME = r"[0-9]{4}-(0[1-9]|1[0-2])-[0-3][0-9]( [0-2][0-9]:[0-5][0-9](:[0-5][0-9](\.[0-9]{1,9})?)?)?"
_OFFSET = r"(?P<time>.*?:[0-9.]+)(?P<hours>[+\-][01][0-9]):?(?P<minutes>[0-5][0-9])?$"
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
    zoned = pc.extract_regex(times, _OFFSET)
    local = pc.replace_substring(pc.coalesce(pc.struct_field(zoned, "time"), times), "T", " ")
    hours, minutes = (pc.struct_field(zoned, it).fill_null("") for it in ("hours", "minutes"))
    east = np.nan_to_num(numbers.parse(pc.utf8_ltrim(hours, "+"), integers=False))
    east = east + np.copysign(np.nan_to_num(numbers.parse(minutes, integers=False)), east) / 60
    days = pc.strptime(pc.utf8_slice_codeunits(local, 0, 10), "%Y-%m-%d", "s", error_is_null=True)
    seconds = days.cast(pa.int64()).to_numpy(zero_copy_only=False).astype(float) - 3600 * east
    for start, stop, unit in (11, 13, 3600), (14, 16, 60), (17, 99, 1):
        field = numbers.parse(pc.utf8_slice_codeunits(local, start, stop), integers=False)
        seconds += unit * np.nan_to_num(field)
    return seconds, ~missing & ~(matches(local, _TIME) & np.isfinite(seconds))
