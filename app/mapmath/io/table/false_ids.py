"""Columns that are named like identifiers, and may yet be features."""

from __future__ import annotations

import re

import numpy as np

from mapmath.io.table import names
from mapmath.io.table.first_values import LEAST_ROWS, FirstValues, is_irregular, rises


def like_a_feature(head: FirstValues, at: int) -> str | None:
    """Why a column that is named like an identifier may be none."""
    name, others = head.columns[at].name, head.numeric_names
    if (at or name) and head.table.has_fractions(at):
        named = "is named like an identifier" if name else "has no name, like an index"
        return f"{named}, and holds fractions like a feature"
    if names.is_index(name) and _is_scattered(head.numbers(at)):
        return "could be an index, but repeats in no order like a feature"
    if not at:
        return None
    if name == "ID" and len(others) > 1 and all(re.fullmatch("[A-Z]{2}", it) for it in others):
        return "could be an identifier, or one more two-letter code"
    beside = [i for i in (at - 1, at + 1) if i < len(head.columns) and head.columns[i].numeric]
    is_one_of_many = beside and len(others) > 3  # as counts of words, or one-hot columns
    if is_one_of_many and all(_is_mostly_zero(head.numbers(i)) for i in (at, *beside)):
        return "is named like an identifier, and is mostly zeros like the features beside it"
    is_a_word = len(others) > 4 and others == sorted(others) and name.isalpha()
    if is_a_word and 2 * len(np.unique(head.numbers(at))) < len(head.numbers(at)):
        return "is named like an identifier, or is one more word among sorted ones"
    if _could_be_a_count(head, at):
        return "is named like an identifier, and could be a count of them, as a group-by leaves"
    return None


def like_a_measurement(head: FirstValues, at: int) -> str | None:
    """Why a column that pandas has stored as its index may be a feature."""
    column = head.columns[at]
    is_key = any(it(column.name) for it in (names.is_common, names.could_be_id, names.is_key))
    may_be = column.numeric and not is_key and _is_scattered(head.numbers(at))
    return "is an index, but repeats in no order like a feature" if may_be else None


def _could_be_a_count(head: FirstValues, at: int) -> bool:
    """A group-by has a row for each key, sorted or not, and leaves its counts in no order."""
    ids = head.numbers(at)
    if len(ids) < LEAST_ROWS or not 0 <= ids.min() < ids.max() < 1e6:
        return False
    text_keys = next(i for i, it in enumerate(head.columns) if it.numeric)  # how many
    keys = [*zip(*head.table.first_values(range(text_keys or 1)), strict=False)]
    if None in (it for key in keys for it in key) or len(set(keys)) < len(keys):
        return False
    is_sorted = keys == sorted(keys) if text_keys else rises(head.numbers(0))
    if is_sorted and (np.diff(ids) >= 0).all():
        return False
    distinct = len(np.unique(ids))
    are_pairs = text_keys > 1 and all(len(set(it)) < len(keys) for it in zip(*keys, strict=True))
    is_counted = are_pairs or names.is_id_of_event(head.columns[at].name)
    repeats = is_counted and distinct < 0.6 * len(ids)
    sums = [it for it in head.features_beside(at) if len(it) == len(ids) and np.ptp(it) > 0]
    rises_with_one = distinct >= LEAST_ROWS and any(
        0.7 < np.corrcoef(ids, it)[0, 1] < 0.999 for it in sums
    )
    are_codes = distinct >= 30 and len(f"{ids.min():.0f}") == len(f"{ids.max():.0f}")
    is_roster = distinct <= 5 or (
        distinct == len(ids) and (are_codes or np.ptp(ids) < 3 * distinct)
    )
    return repeats or rises_with_one or bool(text_keys and is_sorted and not is_roster)


def _is_scattered(values: np.ndarray) -> bool:
    """An index differs in every row, or counts up in runs, as after a concat or a stack."""
    repeats = len(values) >= LEAST_ROWS and len(np.unique(values)) < len(values)
    return repeats and is_irregular(values) and bool((np.diff(values) < 0).mean() > 0.3)


def _is_mostly_zero(values: np.ndarray) -> bool:
    return bool(2 * np.count_nonzero(values) < len(values))
