"""What a DataFrame's column of integer keys says of them, in the metadata that Spark keeps."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from mapmath.data.axis import Axis, Labels, Rank
from mapmath.data.stats import AxisStats
from mapmath.errors import quoted
from mapmath.io.matrix.numbering import named_axis
from mapmath.io.table.frame import FrameTable

if TYPE_CHECKING:
    from pyspark import RDD

    from mapmath.data.tile import Tile

MOST_NAMES = 100_000  # in a schema, which every plan carries


def axis_to_metadata(axis: Axis) -> dict[str, Any]:
    """That its integers are ids, or count from 0; or what names its positions stand for."""
    described: dict[str, Any] = {"first": 0} if axis.base == 0 and not axis.has_keys else {}
    if axis.kind == "name" and not axis.text:
        described = {"ids": True}
    elif axis.kind == "position" and any(it.rank <= Rank.INDEX for it in axis.labels):
        header = axis.listed_names if axis.size <= MOST_NAMES else None
        names = header and header.header  # those in a column grow with the data
        described = {"first": axis.first, "size": axis.size, "names": names}
    return {"mapmath": described} if described else {}


def as_described(
    axis: Axis, table: FrameTable, column: int, tiles: RDD[Tile], side: str, stats: AxisStats
) -> Axis:
    """The axis as `axis_to_metadata` has described it, if its keys still fit."""
    described = table.fields[column].metadata.get("mapmath", {})
    if axis.kind == "name" or stats.low is None or not described:
        return axis
    if described.get("ids") and axis.extent != "stated":
        ids = named_axis(tiles, side, stats)
        return replace(axis, kind="key", names=ids.names, count=ids.size)
    first, size, names = described.get("first"), described.get("size"), described.get("names")
    if axis.extent == "stated" or not (size and first <= stats.low <= stats.high < first + size):
        return axis.with_base(first)
    title = f"the names behind column {quoted(table.names[column])} of {table}"
    lost = Labels(title, None, Rank.TEXT, load=None)
    labels = Labels.of_header(tiles.context, title, names) if names else lost
    return replace(Axis.positions(size, first), labels=(labels,))
