"""Names that differ, and yet suggest an order: `part_3`, or `num__age` beside `Age (yr)`."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from unicodedata import combining, normalize

import numpy as np
import scipy.sparse as sp

_WORD = re.compile(r"[0-9]+|[A-Z]+(?![a-z])|[^\W\d_][^\W\dA-Z_]*")
_YEAR = re.compile("(?<![0-9])(19|20)[0-9]{2}(?![0-9])")
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]


def numbers_in(names: Sequence[str]) -> list[int]:
    """The number that ends each name, if the names differ in nothing else."""
    found = [re.fullmatch(r"([^0-9-]*)([0-9]{1,18})", name) for name in names]
    return [int(it[2]) for it in found if it] if len({it and it[1] for it in found}) == 1 else []


def near_miss(ours: Iterable[object], theirs: Iterable[object]) -> tuple[str, str] | None:
    """Two keys that differ only in case and padding, or in leading zeros. None if no key has an
    equal; nor where one side has such a pair itself, which shows that the difference matters."""
    sides = [{*map(str, it)} for it in (ours, theirs)]
    for fold in () if sides[0].isdisjoint(sides[1]) else (_without_case, _without_zeros):
        a, b = ({fold(key): key for key in keys} for keys in sides)
        pairs = [(a[it], b[it]) for it in a.keys() & b.keys() if a[it] != b[it]]
        if pairs and (len(a), len(b)) == (len(sides[0]), len(sides[1])):
            return min(pairs)
    return None


def _without_case(key: str) -> str:
    return key.strip().casefold()


def _without_zeros(key: str) -> str:
    return key.lstrip("0") if key.isdigit() else key


def are_shuffled_positions(names: Sequence[str], size: int) -> bool:
    """Whether the first names of an axis number its positions, from 0 or 1, but out of order."""
    if not len(numbers := np.array(numbers_in(names), int)):
        return False
    fit = numbers.max() < size + min(1, numbers.min()) and len(set(numbers)) == len(numbers)
    return bool(fit and (np.diff(numbers) != 1).any())


def misplaced_twins(
    ours: Sequence[str], theirs: Sequence[str], size: int
) -> tuple[str, str] | None:
    """Two names at different positions that share more words than any others do; provided that
    half of the names have such a twin, wherever it is.

    The lists are the first names of axes of that size.
    """
    if not (count := min(len(ours), len(theirs))):
        return None
    shared = _shared_words(ours[:count], theirs[:count])
    has_twin = (shared == shared.max(axis=1, keepdims=True)).sum(axis=1) == 1
    at, twins = np.flatnonzero(has_twin), shared.argmax(axis=1)[has_twin]
    moved = np.flatnonzero(shared[at, twins] > shared[at, at])
    expected = count * count / size  # twins among the first names, if the orders are unrelated
    if not len(moved) or len(at) < max(expected / 2, min(count // 2, 3)):
        return None
    pair = ours[at[moved[0]]], theirs[twins[moved[0]]]
    is_numbered = all(re.search("[0-9]", name) for name in pair)
    return None if is_numbered and np.ptp(twins - at) == 0 else pair  # x1, x2, x3 and f0, f1, f2


def dates_apart(ours: Sequence[str], theirs: Sequence[str]) -> tuple[str, str] | None:
    """Two names at one position, if all are dates and most pairs lie in different years."""
    pairs = [*zip(ours, theirs, strict=False)]
    years = [[_YEAR.search(_as_date(name)) for name in pair] for pair in pairs]
    if not all(map(all, years)) or min(map(len, [*ours, *theirs]), default=0) < 5:
        return None
    apart = [pair for pair, (a, b) in zip(pairs, years, strict=True) if a and b and a[0] != b[0]]
    return apart[0] if 2 * len(apart) > len(pairs) else None


def _shared_words(ours: Sequence[str], theirs: Sequence[str]) -> np.ndarray:
    """How many words and numbers each of our names shares with each of theirs."""
    each = [*_words_of_each(ours), *_words_of_each(theirs)]
    known = {word for words in each for word in words if word.isalpha()}
    for words in each:  # temperature is temp too, if some name has that
        words |= known & {word[:end] for word in words for end in range(3, len(word))}
    codes: dict[str, int] = {}
    cells = [
        (row, codes.setdefault(word, len(codes)))
        for row, words in enumerate(each)
        for word in words
    ]
    rows, cols = np.array(cells, int).reshape(-1, 2).T
    shape = len(ours) + len(theirs), len(codes) + 1
    has = sp.csr_array((np.ones(len(rows), np.int16), (rows, cols)), shape)
    return (has[: len(ours)] @ has[len(ours) :].T).toarray()


def _words_of_each(names: Sequence[str]) -> list[set[str]]:
    """Also those behind the letters that all names begin with; but none that all names have."""
    letters = zip(min(names), max(names), strict=False)
    start = len([*itertools.takewhile(lambda it: it[0] == it[1] and it[0].isalpha(), letters)])
    each = [_words(name) | _words(name[start:]) for name in names]
    common = set.intersection(*each) if len(each) > 1 else set()
    return [words - common for words in each]


def _words(name: str) -> set[str]:
    """Its numbers and its words. January is 1 too, and 2024 is 24."""
    bare = "".join(it for it in normalize("NFKD", _as_date(name[:200])) if not combining(it))
    found = (it.casefold() for it in _WORD.findall(bare))
    words = {re.sub("^(20(?=[0-9]{2}$))?0*", "", it) for it in found}
    starts = {word[:3] for word in words if word.isalpha()}
    months = {str(_MONTHS.index(it) + 1) for it in starts if it in _MONTHS}
    return words | months


def _as_date(name: str) -> str:
    """Beside itself, the date that a number may be: 20240131, or a Unix or a spreadsheet's time."""
    if re.fullmatch("(19|20)[0-9]{6}", name):
        return f"{name} {name[:4]} {name[4:6]} {name[6:]}"
    if re.fullmatch("1[0-9]{9}([0-9]{3})?", name):
        return f"{name} {datetime(1970, 1, 1) + timedelta(seconds=int(name[:10]))}"
    if re.fullmatch("4[0-9]{4}", name):
        return f"{name} {datetime(1899, 12, 30) + timedelta(int(name)):%Y %m %d}"
    return name
