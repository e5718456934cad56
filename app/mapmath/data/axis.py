"""What the keys along one side of a matrix mean."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pyarrow as pa

from mapmath.data.keys import NO_KEYS, is_text, union_keys
from mapmath.errors import InputError, option

if TYPE_CHECKING:
    from pyspark import RDD, SparkContext

_FIRST_NAMES = 1000


class Rank(IntEnum):
    """How likely some labels are to be meant as names. The likeliest come first."""

    ID = 0  # a header, or a column of ids
    TEXT = 1
    INDEX = 2  # an index without a name, which has been filtered or shuffled
    COUNTER = 3  # one that only counts
    SPARE = 4  # any other column of whole numbers that is no feature
    VALUES = 5  # a feature, with no sign of being a key


@dataclass(frozen=True, eq=False)
class Labels:
    """Names for the positions along an axis: a table's header, or one of its columns."""

    title: str  # for messages
    column: str | None  # its name, in lower case
    rank: Rank
    # Reads runs of names, each after its first position from 0. A stored result may have lost them.
    load: Callable[[], RDD[tuple[int, Any]]] | None
    header: list[Any] | None = None  # all the names, if they are a header's
    are_keys: bool = False  # the axis is keyed by them, so there is nothing to load
    head: Callable[[], Sequence[Any]] | None = None  # gives the first names, at little cost
    table: str = ""  # where they are from

    def first_names(self) -> list[str]:
        return [*map(str, self.head()[:_FIRST_NAMES])] if self.head else []

    @property
    def are_at_hand(self) -> bool:
        return self.are_keys or self.load is not None

    @classmethod
    def of_header(cls, sc: SparkContext, title: str, names: list[Any], table: str = "") -> Labels:
        rank = Rank.COUNTER if names == [*range(len(names))] else Rank.ID

        def load() -> RDD[tuple[int, Any]]:
            return sc.parallelize([(0, pa.array(names))], 1)

        return cls(title, None, rank, load, names, head=lambda: names, table=table)


@dataclass(frozen=True)
class Axis:
    """What the keys along one side mean.

    position: the format has no numbers of its own (rows, npy) or fixes them (mtx, vectors)
    index:    numbers from a cell list
    key:      integers that the user chose as keys, and that come back as they are
    name:     strings, negative integers, or a wide table's keys; `size` counts the distinct ones

    Unless the user asks for them as keys, a header or a column of ids are `labels` of positions.
    """

    kind: Literal["position", "index", "key", "name"]
    size: int
    base: int | None = None  # the first key, if that is certain
    extent: Literal["stated", "listed", None] = None  # else `size` is only the largest key's place
    text: bool = False  # the keys are written as strings, even if they are all digits
    names: RDD[np.ndarray] | None = field(default=None, compare=False)  # of names, or of ids
    labels: tuple[Labels, ...] = ()
    column: str | None = None  # the name of the column of keys
    by_order: bool = field(default=False, compare=False)  # nobody named that column
    # A table's first column of values, if it could as well be the rows' keys.
    lead: Labels | None = field(default=None, compare=False)
    left_out: tuple[str, ...] = field(default=(), compare=False)  # columns taken for identifiers
    count: int | None = None  # of the ids, where integer keys are those
    order: tuple[Any, ...] | None = None  # of names that have their own, as a header's do
    title: str = ""  # of that header, for messages
    # The order in which users see names that have none of their own, if they are not sorted.
    shown: tuple[Any, ...] | None = field(default=None, compare=False)

    @classmethod
    def ordered(cls, sc: SparkContext, keys: Sequence[Any], title: str) -> Axis:
        """For distinct keys that are all strings, or all integers."""
        axis = cls("name", len(keys), order=tuple(keys), title=title)
        return replace(axis, text=is_text(axis.keys()), names=sc.parallelize([axis.keys()], 1))

    @classmethod
    def positions(cls, size: int, base: int = 1) -> Axis:
        return cls("position", size, base, "stated")

    @property
    def first(self) -> int:
        """The first key. A list that has no 0 counts from 1."""
        return 1 if self.base is None else self.base

    @property
    def counted(self) -> int:
        """The size, less any gaps between ids."""
        return self.size if self.count is None else self.count

    @property
    def header(self) -> Labels | None:
        return next((it for it in self.labels if it.header and it.rank == Rank.ID), None)

    @property
    def has_keys(self) -> bool:
        """As against positions, and indices that may stand for those."""
        return self.kind in ("key", "name") or self.names is not None

    @property
    def lost_labels(self) -> Labels | None:
        """Names that a stored result once had."""
        return next((it for it in self.labels if not it.are_at_hand), None)

    @property
    def listed_names(self) -> Labels | None:
        """A header, or else the names of a vector's values."""
        return next((it for it in self.labels if it.header and it.rank <= Rank.TEXT), None)

    @property
    def has_ids_for_header(self) -> bool:
        labels = self.header
        return bool(labels and labels.header and isinstance(labels.header[0], int))

    def with_base(self, base: int | None) -> Axis:
        """The axis with that base, if it has none. Its last key stays, or else its stated size."""
        if base is None or self.base is not None or self.kind == "name":
            return self
        if self.extent == "stated" or base == 1 or not self.size:
            return replace(self, base=base)
        return replace(self, base=base, size=self.size + 1, extent=None)

    def shifted(self, by: int) -> Axis:
        """Once they are shifted, ids are mere indices."""
        return replace(self, base=self.first + by, names=None, count=None) if by else self

    def ids_as_names(self) -> Axis:
        """The axis with just the ids that are in use, and no place for the gaps between them."""
        if self.kind == "name" or self.names is None:
            return self
        return replace(self, kind="name", size=self.counted, base=None, count=None)

    def require_positions(self) -> None:
        """Ask for the base, if the keys fit the stated size both from 0 and from 1."""
        if self.base is None and self.extent == "stated":
            raise InputError(
                f"The indices fit the stated size {self.size} whether they count from 0 or from 1. "
                f"Pass {option('--index-base 0')} or {option('--index-base 1')}."
            )

    def keys(self) -> np.ndarray:
        """A sorted key for each of `size`, on the driver. The caller checks that they fit."""
        if self.kind != "name":
            return np.arange(self.first, self.first + self.size)
        return np.sort(self.in_order())

    def in_order(self) -> np.ndarray:
        """The `counted` keys as users see them: in their own order, or else sorted."""
        if (order := self.shown or self.order) is not None:
            return np.array(order, object if order and isinstance(order[0], str) else np.int64)
        if self.names is None:
            return np.arange(self.first, self.first + self.size)
        return union_keys(self.names.collect() or [NO_KEYS])[0]
