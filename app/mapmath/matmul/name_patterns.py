"""What the names along an axis show without an exact match: a numbering, or a common order."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from mapmath.data.spellings import month_in


def numbers_in(names: Sequence[str]) -> list[int]:
    """The number that ends each name, or its month, if the names differ in nothing else."""
    for split in _number_at_end, month_in:
        found = [*map(split, names)]
        if all(found) and len({it[0] for it in found if it}) == 1:
            return [it[1] for it in found if it]
    return []


def _number_at_end(name: str) -> tuple[str, int] | None:
    found = re.fullmatch(r"([^0-9-]*)([0-9]{1,18})", name)
    return (found[1], int(found[2])) if found else None


def are_shuffled_positions(names: Sequence[str], size: int) -> bool:
    """Whether the first names of an axis number its positions, from 0 or 1, but out of order."""
    if not len(numbers := np.array(numbers_in(names), int)):
        return False
    fit = numbers.max() < size + min(1, numbers.min()) and len(set(numbers)) == len(numbers)
    return bool(fit and (np.diff(numbers) != 1).any())


def are_distinctive(names: Sequence[str]) -> bool:
    """Whether most names differ, and they do more than count from 0 or 1."""
    counts = numbers_in(names) in ([*range(len(names))], [*range(1, len(names) + 1)])
    return not counts and 2 * len(set(names)) > len(names) > 1


def are_alike_in_order(ours: Sequence[str], theirs: Sequence[str]) -> bool:
    """Whether one side only adds to each name of the other, as `num__age` does to `Age`."""
    sides = [[*map(_words, it)] for it in (ours, theirs)]
    return any(
        all(_is_part(name, longer) for name, longer in zip(short, long, strict=False))
        for short, long in (sides, sides[::-1])
    )


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def _is_part(name: list[str], longer: list[str]) -> bool:
    """17 is a part of store17, and not of 170; nor is x one of max."""
    is_same = "".join(name) == "".join(longer)
    return bool(name) and (is_same or f" {' '.join(name)} " in f" {' '.join(longer)} ")
