"""What a DataFrame's column of integer keys says of them, in the metadata that Spark keeps."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from mapmath.data.axis import Axis, Labels
from mapmath.data.stats import AxisStats
from mapmath.errors import quoted
from mapmath.io.matrix.numbering import named_axis
from mapmath.io.table.frame import FrameTable

if TYPE_CHECKING:
    from pyspark import RDD

    from mapmath.data.tile import Tile

MOST_NAMES = 100_000  # in a schema, which every plan carries


def axis_to_metadata(axis: Axis) -> dict[str, Any]:
    """The names that its positions stand for, or that its integers are ids."""
    labels = axis.listed_names if axis.kind == "position" and axis.size <= MOST_NAMES else None
    if labels and labels.header and isinstance(labels.header[0], str):
        return {"mapmath": {"names": labels.header, "first": axis.first}}
    return {"mapmath": {"ids": True}} if axis.kind == "name" and not axis.text else {}


def as_described(
    axis: Axis, table: FrameTable, column: int, tiles: RDD[Tile], side: str, stats: AxisStats
) -> Axis:
    """The axis as `axis_to_metadata` has described it, if its keys still fit."""
    described = table.fields[column].metadata.get("mapmath", {})
    if axis.kind == "name" or axis.extent == "stated" or stats.low is None:
        return axis
    if described.get("ids"):
        ids = named_axis(tiles, side, stats)
        return replace(axis, kind="key", names=ids.names, count=ids.size)
    names, first = described.get("names", []), described.get("first", 0)
    if not first <= stats.low <= stats.high < first + len(names):
        return axis
    title = f"the names of column {quoted(table.names[column])} of {table}"
    labels = Labels.of_header(tiles.context, title, names)
    return replace(Axis.positions(len(names), first), labels=(labels,))
