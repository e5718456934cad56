"""What a task notes of a chunk, for `totals.py` to tell whether some row sums up the others."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapmath.io.table import names
from mapmath.io.table.rows import Rows
from mapmath.io.values.strings import finds

SUMMED_COLUMNS = 64
LEVELS = 1, 2, 3  # of totals: the grand one, and two of subtotals
TELLING = 1000  # from this on, one column whose sum agrees is enough
FOOTER_ROWS = 8  # as pandas' describe has
SHORT = 10_000  # rows; of a longer split, only the likeliest are searched
_SHORT_BYTES = 1 << 20
_LAST_ROWS = 3  # a total, an average and a footnote
_SEP = r"[\t,;|:\x01]"
_TEXT = r'[^\t,;|\x01"]*'


def _field(label: str, first: bool = False) -> str:
    """The pattern of a line that has this label for a whole field."""
    return rf'{"^" if first else f"(^|{_SEP})"} *"?({label})"?( *{_SEP}| +[-0-9])'


# Patterns of lines.
TOTAL = f"{names.TOTAL}|{_field('All')}"
MAY_HOLD_MEANS = _field(
    rf"{_SEP}*(All|ALL|{_TEXT}({names.TOTAL}|{names.AVERAGE}){_TEXT})", first=True
)
MIDDLE = _field(rf"All|{_TEXT}({names.TOTAL}|{names.AVERAGE}){_TEXT}|(?i:std\.? ?d?ev)", first=True)
_SPREAD = _field(r"(?i:count|min(imum)?|max(imum)?|sd|std\.?|25%|50%|75%)", first=True)
STATISTIC = f"{MIDDLE}|{_SPREAD}"
_YARDSTICK = _field(names.YARDSTICK, first=True)
NAMELESS = rf'^((""|NULL|NA)?{_SEP})+[-+0-9.eE,;|\t ]*$'
_HAS_BLANK = rf'(^|{_SEP})(""|NULL)?[\t,;|\x01]'
LABELLED = "|".join([TOTAL, MAY_HOLD_MEANS, STATISTIC, _HAS_BLANK])


@dataclass(frozen=True)
class Sums:
    rows: int
    values: np.ndarray  # for each column

    def __add__(self, other: Sums) -> Sums:
        return Sums(self.rows + other.rows, self.values + other.values)

    def __sub__(self, other: Sums) -> Sums:
        return Sums(self.rows - other.rows, self.values - other.values)


def note_totals(rows: Rows, values: np.ndarray | None = None) -> None:
    """Note the columns' sums, and the rows that call themselves totals or are as large."""
    values = rows.values[0] if values is None and len(rows) else values
    if not len(rows) or not isinstance(values, np.ndarray) or not values.size:
        return
    width, values = values.shape[1], values[:, :SUMMED_COLUMNS]
    is_short = not rows.lines_before and len(rows) <= SHORT
    if is_short:
        _note_ends(rows, values[-1])
    with np.errstate(all="ignore"):
        if np.isnan(sums := np.ones(len(rows)) @ values).any():
            _note_titles(rows, np.flatnonzero(np.isnan(values).all(axis=1)), width)
            sums = (values := np.nan_to_num(values)).sum(axis=0)
        rows.note(("sums",), times=Sums(len(rows), sums))
        largest = int(values[:, 0].argmax())
        for row in {0, len(rows) - 1, largest}:
            own = values[row].astype(float)
            large = np.abs(own) * 1.001 * max(LEVELS) >= np.abs(sums - own)
            if large.all() or (large & (np.abs(own) >= TELLING)).any():
                rows.note(("large", rows.split, rows.lines_before, row), row, times=Sums(1, own))
        last = range(len(rows))[-_LAST_ROWS:]
        for row in _statistics(values.astype(float)) if is_short and len(rows) > 10 else ():
            rows.note(("derived",), row, rows.text(rows.at[row]) or "")
        for row, in_order in ((0, values), (len(rows) - 1, values[::-1])) if is_short else ():
            if (size := _group_size(in_order)) > 2 and _group_size(in_order[size:]):
                rows.note(("derived",), row, rows.text(rows.at[row]) or "")
        if rows.lines is not None:
            likeliest = [0, largest, *last]
            if is_short:
                likeliest.append(int(np.abs(values * len(rows) / sums - 1).sum(axis=1).argmin()))
            if is_short and len(rows) > 5 and rows.lines.nbytes < _SHORT_BYTES:
                _note_rollup(rows, fields := _as_fields(rows.good_lines()))
                _note_sole_nameless(rows, fields, values)
            _note_labelled(rows, rows.lines, values, np.unique(likeliest), is_short)


def _note_titles(rows: Rows, empty: np.ndarray, width: int) -> None:
    """Of the rows without a number, note one that has only its first field, as a title has."""
    if rows.lines is None or not len(empty):
        return
    lines = rows.lines.take(rows.at[empty])
    only_first = r'^("[^"]*"|[^\t,;|]+)[\t,;|]'
    lacks_labels = finds(lines, rf"{only_first}{{{min(width, 999) + 1},}}$")
    is_footnote = finds(lines, f"{only_first}+$") & finds(lines, "[ :]") & (empty == len(rows) - 1)
    for topic, found in ("title", lacks_labels), ("footnote", is_footnote):
        if found.any() and width > 1:
            row = int(empty[found.argmax()])
            rows.note((topic, rows.split, rows.lines_before), row, rows.text(rows.at[row]) or "")


def _note_ends(rows: Rows, last: np.ndarray) -> None:
    """Note a yardstick at either end, and a last line like `EOF,60,,` that counts the rows."""
    present = last[~np.isnan(last)]
    for row in {0, len(rows) - 1}:
        line = rows.text(rows.at[row]) or ""
        counts = row > 9 and len(last) > 1 and {*present} == {row} and re.match(r'"?[^\W\d]', line)
        if counts or re.match(_YARDSTICK, line[:40]):
            rows.note(("derived",), row, line)


def _statistics(values: np.ndarray) -> Iterator[int]:
    """The last rows that hold the mean of all the rows above; the very last, another statistic."""
    last, first = len(values) - 1, max(10, len(values) - FOOTER_ROWS)
    above = values[:last]
    spread = above.std(axis=0, ddof=1)
    means = values.cumsum(axis=0)[first - 1 : last] / np.arange(first, last + 1)[:, None]
    others = [spread, spread**2, spread / last**0.5, above.min(axis=0), above.max(axis=0)]
    rows, expected = np.r_[first : last + 1, [last] * len(others)], np.vstack([means, *others])
    is_near = (np.abs(values[rows] - expected) < 0.02 * spread).any(axis=1)
    for row, statistic in zip(rows[is_near].tolist(), expected[is_near], strict=True):
        if _is_rounded_from(statistic, values[row], values[:row]):
            yield row


def _is_rounded_from(statistic: np.ndarray, row: np.ndarray, above: np.ndarray) -> bool:
    """Whether a row is the statistic to its last digit, and the digits are too many for chance."""
    is_exact = np.array([row.round(digits) == row for digits in range(7)])
    unit = np.where(is_exact.any(axis=0), 10.0 ** -is_exact.argmax(axis=0), 1e-6)
    if not (np.abs(row - statistic) <= 0.51 * unit + 1e-9 * np.abs(row)).all():
        return False
    chances, is_new = np.minimum(1, unit / above.std(axis=0)), (above != row).any(axis=1).all()
    return bool(is_new and chances.prod() < 1e-4 and chances.min() < 0.02)


def _group_size(values: np.ndarray) -> int:
    """How many rows from the first are a subtotal and those that it sums up; or 0."""
    if len(values) < 2 or np.abs(values[0]).max() < 100:
        return 0
    ends = np.flatnonzero(np.isclose(values[1:, 0].cumsum(), values[0, 0], rtol=1e-5, atol=0))[:1]
    adds_up = len(ends) and np.allclose(values[1 : ends[0] + 2].sum(axis=0), values[0], rtol=1e-5)
    return int(ends[0]) + 2 if adds_up else 0


def _as_fields(lines: pa.Array) -> pa.Array:
    """Lines of JSON as their bare values, so that they look like any others."""
    if not finds(lines[:1], r'^\s*\{\s*"').any():
        return lines
    keys = pc.count_substring(lines, '":')
    values = pc.replace_substring_regex(lines, r'^\s*\{| ?"[^"]*": ?|\}\s*$', "")
    with_gap = pc.replace_substring_regex(values, r'^((?:"[^"]*",)*)', r"\1,", max_replacements=1)
    values = pc.if_else(pc.less(keys, pc.max(keys)), with_gap, values)  # Spark omits a null label
    return pc.replace_substring_regex(values, r"\bnull\b", "")


def _note_rollup(rows: Rows, lines: pa.Array) -> None:
    """Note where each first label has just one row that lacks the second, as subtotals do."""
    first = rf'^(?P<label>"?[^\t,;|\x01"]+"?){_SEP}'
    lacks_second = np.flatnonzero(
        finds(lines, rf'{first}"?(?i:null|\(?all\)?|total)?"?[\t,;|\x01]')
    )
    if 1 < len(lacks_second) <= len(lines) / 2:
        labels = pc.extract_regex(lines, first).flatten()[0]
        groups = len(pc.unique(labels.drop_null()))
        if groups == len(lacks_second) == len(pc.unique(labels.take(lacks_second))):
            row = int(lacks_second[0])
            rows.note(("derived",), row, rows.text(rows.at[row]) or "")


def _note_sole_nameless(rows: Rows, lines: pa.Array, values: np.ndarray) -> None:
    """Note the only row with no label, if each of its values is an extreme or a middle."""
    nameless = np.flatnonzero(finds(lines, NAMELESS))
    if len(nameless) != 1 or len(lines) < 12:
        return
    own, rest = values[row := int(nameless[0])], np.delete(values, row, axis=0)
    middles = np.array([rest.mean(axis=0), np.median(rest, axis=0)])
    is_middle = (np.abs(own - middles) < rest.std(axis=0) / 5).any(axis=0)
    if (is_middle | (own >= rest.max(axis=0)) | (own <= rest.min(axis=0))).all():
        rows.note(("derived",), row, rows.text(rows.at[row]) or "")


def _note_labelled(
    rows: Rows, lines: pa.Array, values: np.ndarray, likeliest: np.ndarray, is_short: bool
) -> None:
    """Note each of the likeliest rows that has a total's label or lacks one, and all together."""

    def among(some: np.ndarray) -> np.ndarray:
        return some[finds(_as_fields(lines.take(rows.at[some])), LABELLED)]

    if not len(singles := among(likeliest)):
        return
    labelled = among(np.arange(len(rows))) if is_short else singles
    texts = _as_fields(lines.take(rows.at[labelled]))
    together = Sums(len(labelled), values[labelled].sum(axis=0, dtype=float))
    rows.note(("all labelled",), labelled[0], texts[0].as_py(), together)
    rows.note(("statistics",), times=int(finds(texts, f"{STATISTIC}|{MAY_HOLD_MEANS}").sum()))
    nameless = labelled[finds(texts, NAMELESS)]
    rows.note(("nameless",), times=len(nameless))
    is_tail = is_short and len(nameless) and nameless[0] == len(rows) - len(nameless) > 3
    if is_tail and finds(_as_fields(lines.take(rows.at[:1])), r'^"?\pL').all():
        rows.note(("nameless tail",), nameless[0], rows.text(rows.at[nameless[0]]) or "")
    rows.note(("nonzeros",), times=np.count_nonzero(np.delete(values, labelled, axis=0), axis=0))
    for row in singles.tolist():
        line, own = texts[int(labelled.searchsorted(row))].as_py(), values[row].astype(float)
        rows.note(("labelled", rows.split, rows.lines_before, row), row, line, Sums(1, own))
