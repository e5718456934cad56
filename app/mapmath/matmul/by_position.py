"""Questions for operands that would meet by position, though their labels suggest another order."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from mapmath.data.axis import Axis, Labels, Rank
from mapmath.data.matrix import TiledMatrix
from mapmath.errors import InputError, option, quoted

BY_POSITION = f"{option('--align positions')} to match them in their order"
BY_KEY = f"{option('--left-key or --right-key', 'key=')} to say which column names the rows"
_COMPARED = 2000  # names from the start of each axis
_WORD = re.compile(r"[0-9]+|[A-Z]+(?![a-z])|[^\W\d_][^\W\dA-Z_]*")


def check_key_among_features(inner: Axis, table: TiledMatrix) -> None:
    """Ask if a table would be multiplied by a column that has the name of the inner key."""
    header = table.cols.header
    if not (inner.column and header and table.rows.kind == "position"):
        return
    if inner.column.casefold() in (str(name).casefold() for name in header.header or ()):
        raise InputError(
            f"{quoted(inner.column)} is one operand's inner key, and a column of values in "
            f"{header.title}. Pass {BY_KEY}, or {BY_POSITION}."
        )


def check_ids(own: Axis, other: Axis) -> None:
    """Ask if ids are the positions of a nameless axis, but come in another order."""
    if other.labels or not own.kind == other.kind == "position":
        return
    for ids in own.labels:
        if ids.rank == Rank.ID and _are_shuffled(ids, own.size):
            raise InputError(
                f"The ids in {ids.title} could be positions in the other operand, and are not in "
                f"order. Put the table in their order, or pass {BY_POSITION}."
            )


def _are_shuffled(labels: Labels, size: int) -> bool:
    """Whether names are the numbers of that many positions, from 0 or 1, but out of order."""

    def extremes(run: tuple[int, pa.Array]) -> tuple[float, float, bool]:
        if run[1].type != pa.int64():
            return -np.inf, np.inf, False
        ids = run[1].to_numpy()
        return ids.min(), ids.max(), not np.isin(ids - run[0] - np.arange(len(ids)), (0, 1)).all()

    def both(a: Any, b: Any) -> tuple[float, float, bool]:
        return min(a[0], b[0]), max(a[1], b[1]), a[2] or b[2]

    if labels.load is None:
        return False
    low, high, moved = labels.load().map(extremes).reduce(both)
    return moved and low in (0, 1) and high - low == size - 1


def check_resemblance(ours: Labels, theirs: Labels, size: int) -> None:
    """Ask if names that are all different could be the same ones, spelt and ordered otherwise."""
    if pair := misplaced_twins(_first_names(ours), _first_names(theirs), size):
        raise InputError(
            f"There is no name in common to {ours.title} and {theirs.title}, but "
            f"{quoted(pair[0], 40)} could be {quoted(pair[1], 40)}, which is at another position. "
            f"Write them alike, or pass {BY_POSITION}."
        )


def _first_names(labels: Labels) -> list[str]:
    assert labels.load is not None
    runs = labels.load().filter(lambda run: run[0] < _COMPARED)
    heads = runs.map(lambda run: (run[0], run[1][: _COMPARED - run[0]].to_pylist())).collect()
    return [str(name) for _, names in sorted(heads) for name in names]


def misplaced_twins(ours: list[str], theirs: list[str], size: int) -> tuple[str, str] | None:
    """Two names at different positions that share more words than any others do, such as
    `num__age` and `Age (yr)`; if half of the names have such a twin, wherever it is.

    The lists are the first names of axes of that size.
    """
    count = min(len(ours), len(theirs))
    shared = _shared_words(ours[:count], theirs[:count])
    has_twin = (shared == shared.max(axis=1, keepdims=True)).sum(axis=1) == 1
    at, twins = np.flatnonzero(has_twin), shared.argmax(axis=1)[has_twin]
    moved = np.flatnonzero(shared[at, twins] > shared[at, at])
    if not len(moved) or 2 * len(at) * size < count * count:
        return None
    pair = ours[at[moved[0]]], theirs[twins[moved[0]]]
    is_numbered = all(re.search("[0-9]", name) for name in pair)
    return None if is_numbered and np.ptp(twins - at) == 0 else pair  # x1, x2, x3 and f0, f1, f2


def _shared_words(ours: Sequence[str], theirs: Sequence[str]) -> np.ndarray:
    """How many words and numbers each of our names shares with each of theirs."""
    codes: dict[str, int] = {}
    cells = [
        (row, codes.setdefault(word, len(codes)))
        for row, name in enumerate([*ours, *theirs])
        for word in _words(name)
    ]
    rows, cols = np.array(cells, int).reshape(-1, 2).T
    shape = len(ours) + len(theirs), len(codes) + 1
    has = sp.csr_array((np.ones(len(rows), np.int16), (rows, cols)), shape)
    return (has[: len(ours)] @ has[len(ours) :].T).toarray()


def _words(name: str) -> set[str]:
    """Its numbers, its words, and the start of each word: Jan is as January."""
    words = {it.casefold().lstrip("0") for it in _WORD.findall(normalize("NFKC", name[:200]))}
    return words | {f"{word[:3]}…" for word in words if word.isalpha()}
