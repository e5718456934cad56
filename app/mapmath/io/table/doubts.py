"""Doubts about columns and lines that only the whole input can settle.

Each `note_` function runs on a chunk in a task. Its `check_` runs on the driver, and raises.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapmath.errors import InputError, listing, quoted
from mapmath.io.table.columns import Column
from mapmath.io.table.report import BadRow, ReadReport
from mapmath.io.table.rows import Finding, Rows
from mapmath.io.values import numbers
from mapmath.io.values.strings import mask, matches

_SAMPLE = 1024
_FEW_WORDS = 3  # a column with no more words than this uses them in the place of numbers
_NAMES_SHARE = 0.2  # below this, the numbers among varied text are names, like the novel 1984
_N = rf"(?:{numbers.NUMBER})"
_SIGNS = r"[%\\\p{Sc}\p{Cf}▲▼△↑↓\s\x{a0}]"
_HOLDS_NUMBERS = "|".join(
    [
        numbers.VECTOR,
        rf'(?:[<>≤≥~≈]=? ?|ca\.? ?|about |="|b?\')?{_N}[+*"\']?',  # <5, 10+, ="007"
        rf"{_N} ?(?:[a-zµ°/²³]{{1,6}}|[A-Za-z°]{{1,3}}(?:/[a-z]+)?|\p{{Han}}{{1,2}})\.?",  # 3.5 kg
        rf"{_N} [a-z]{{1,12}}(?: [a-z]{{1,6}})?\.?",  # 12 minutes, 800 sq ft
        rf"(?:{_N} ?(?:[dhms]|(?:day|h|hr|hour|min|sec|ft|in|lb|oz)[a-z]*),? ?){{2,4}}",
        rf"P(?:[0-9]+D)?T(?:{_N}[HMS])+",  # 1h 59m, PT4M13S
        r"[0-9]{1,3}(?:\.[0-9]+)? ?/ ?[0-9]{1,3}|[0-9]+ [0-9]/[0-9]{1,2}",  # 7/10, 120/80, 1 1/2
        r"-?[0-9]+ days?,? \+?[0-9:.]+|INTERVAL '.*",  # as pandas and Spark write durations
        rf"{_N} ?(?:(?:±|\+/?-) ?{_N}|\[\w+\])",  # with an error, or a footnote
        rf"\[?[A-Za-z][\w.]*\([\[' ]*{_N}(?s:.*)[)\]]",  # tensor(0.5) and [np.float64(0.5), …]
        rf"\pL{{1,3}}\.? {_N}[.,][0-9]+|{_N}(?: \pL{{1,3}}| ?\p{{Cyrillic}}{{1,4}})\.?",  # money
        r"\pL{1,3}\.?/? ?[0-9]{1,3}(?:[.,][0-9]{3})+(?:[.,][0-9]{2})?",  # Rp432,000
        rf"{_SIGNS}+{_N}{_SIGNS}*|{_N}{_SIGNS}+",  # %12,5 and ▲4.57
        rf"{_N} ?\({_N}\)|[0-9]' ?[0-9]{{1,2}}\"?",  # with a share or an error; feet and inches
        rf"\{{.*: ?{_N}[,}}].*",  # a structure
        rf"\(?{_N}[+\-]{_N}[ij]\)?",  # complex
        rf"[\[(]+{_N}|{_N}[\])]+",  # an end of a list that a separator has cut off
        r"-?[0-9]*\.[0-9]+(?:[,; ]+-?[0-9.eE\-]+)+|-?[0-9]+(?:[,; ]+-?[0-9.]+){4,}",  # bare lists
        r"-?[0-9.]+(?:e[+\-]?[0-9]+)?(?:[,;|] ?-?[0-9.]+(?:e[+\-]?[0-9]+)?)+",  # 1;2 and 3|5|8
        r"\([0-9]+, ?\[.*\]\)|\[\[.*[0-9]\]\]",  # Spark's sparse vectors, and lists of lists
    ]
)
_NAMES_WITH_DIGITS = f"[0-9]+(st|nd|rd|th)|[2-6](X[LS]|G)|{numbers.CODE}"
_BAND = r"\$?[0-9]+[kK]? ?(?:-|–|to) ?\$?[0-9]+[kK]?(?: \pL+)?"  # 18-24 or 1-2 years
_OPEN_BAND = r"(?:[<>≤≥]=? ?\$?[0-9]+[kK]?|\$?[0-9]+[kK]?\+)(?: \pL+)?"  # and the 65+ among them


def note_numbers_in_text(rows: Rows, column: int, fields: pa.Array) -> None:
    """Count the numbers and the words in a column that was left out as text."""
    step = len(fields) // _SAMPLE + 1
    if step > 1 and len(pc.unique(fields[::step])) <= _SAMPLE // 16:
        step = 1  # a few values repeat, so all can be counted at little cost
    counted = pc.value_counts(fields[::step].drop_null())
    values = pc.utf8_trim_whitespace(counted.field("values"))
    times = counted.field("counts").to_numpy() * step
    numeric = matches(values, _HOLDS_NUMBERS) & ~matches(values, _NAMES_WITH_DIGITS)
    if matches(values, _BAND).any():
        numeric &= ~matches(values, _OPEN_BAND)
    words = ~numeric & ~numbers.are_missing(values)
    if numeric.any():
        example = counted.field("values")[int(numeric.argmax())]
        row = pc.index(fields, example).as_py()
        rows.note(("numbers in text", column), row, example.as_py(), int(times[numeric].sum()))
    if words.any():
        rows.note(("words", column), times=int(times[words].sum()))
        distinct = values.filter(words)
        for word in range(_FEW_WORDS + 1) if len(distinct) > _FEW_WORDS else distinct.to_pylist():
            rows.note(("word", column, str(word)[:40]))


def check_numbers_in_text(
    report: ReadReport, columns: Sequence[Column], remedy: Callable[[str], str]
) -> None:
    """`remedy` is given a column's name."""
    findings = report.findings
    for column, example in _by_column(report, "numbers in text").items():
        words = findings["words", column].times if ("words", column) in findings else 0
        known = [topic[2] for topic in findings if topic[:2] == ("word", column)]
        if len(known) <= _FEW_WORDS or example.times >= _NAMES_SHARE * (example.times + words):
            name = columns[column].name or str(column + 1)
            late = "is empty in the first rows, and so " * (columns[column].kind == "empty")
            beside = f", beside {listing(sorted(known))}" if 0 < len(known) <= _FEW_WORDS else ""
            is_list = re.fullmatch(r"[^\[(]+([,; ][-0-9.e]+){2,}", example.text)
            brackets = " A list needs brackets to be a vector." if is_list else ""
            raise InputError(
                f"{report.where(example)}: column {quoted(name, 40)} {late}could be text, or hold "
                f"numbers such as {quoted(example.text, 40)}{beside}.{brackets} {remedy(name)}"
            )


def _by_column(report: ReadReport, name: str) -> dict[int, Finding]:
    return dict(sorted((t[1], found) for t, found in report.findings.items() if t[0] == name))


def note_units(
    rows: Rows, columns: Sequence[int], fields: pa.Array, units: pa.Array, values: np.ndarray
) -> None:
    """Note each column's currency and percent signs. `values` is (rows, columns)."""
    counts = (np.isfinite(values) & (values != 0)).ravel()
    for column in columns if len(rows) else ():
        rows.note(("rows with units", column), times=len(rows))
    for unit in pc.unique(units).to_pylist():
        has = (mask(pc.equal(units, unit)) & counts).reshape(values.shape)
        for at in np.flatnonzero(has.any(axis=0)).tolist():
            row = int(has[:, at].argmax())
            rows.note(("unit", columns[at], unit), row, fields[row * len(columns) + at].as_py())


def check_units(report: ReadReport, names: Sequence[str]) -> None:
    """Refuse a column that mixes currencies, or percents and plain numbers."""
    seen: dict[int, dict[str, Finding]] = defaultdict(dict)
    for topic, example in report.findings.items():
        if topic[0] == "unit":
            seen[topic[1]][topic[2]] = example
    for column, examples in seen.items():
        if "%" not in examples:
            examples.pop("", None)  # a sum of money without its sign
        elif report.findings["rows with units", column].times < report.rows:
            raise InputError(
                f"{report.where(examples['%'])}: column {quoted(names[column], 40)} has "
                f"{quoted(examples['%'].text, 40)} here, and no percent sign in another part of "
                "the input. Write the column in one unit."
            )
        if len(examples) > 1:
            first, second = sorted(examples.values())[:2]
            raise InputError(
                f"{report.where(second)}: column {quoted(names[column], 40)} has "
                f"{quoted(second.text, 40)} here and {quoted(first.text, 40)} above, which are in "
                "different units. Write the column in one unit."
            )


def check_gaps(report: ReadReport) -> None:
    """Refuse a line of bare separators above the last row, where rows go by their position."""
    last = max(((it.split, it.last_row) for it in report.splits if it.rows), default=None)
    gap = report.findings.get(("bare separators",))
    if gap and last and gap[:2] < last:
        reason = "it has no values, and passing over it would renumber the rows below"
        raise report.error(
            BadRow(gap.split, gap.line, reason, gap.text), "Fill it in, or delete it."
        )
