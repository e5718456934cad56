"""A product of ours as an operand: what its _summary.json says, and whether it is whole."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from mapmath.data.axis import Axis, Labels, Rank
from mapmath.data.matrix import TiledMatrix
from mapmath.data.stats import MatrixStats
from mapmath.data.tile import Tile
from mapmath.errors import InputError
from mapmath.io.listing import Input
from mapmath.io.matrix.operand import Operand, OperandOptions
from mapmath.spark.job import Job

if TYPE_CHECKING:
    from pyspark import RDD

_STORED_NAMES = 100_000


def axis_to_summary(axis: Axis) -> dict[str, Any]:
    return {
        "kind": axis.kind,
        "size": axis.size,
        "base": axis.first,
        "proved": axis.base is not None,
        "firm": axis.extent,
        "text": axis.text,
        "ids": axis.count if axis.kind == "key" else None,
        "labels": [
            _labels_to_summary(it)
            for it in axis.labels
            if it.rank <= Rank.INDEX and not it.are_keys
        ],
    }


def _labels_to_summary(labels: Labels) -> dict[str, Any]:
    """A header's names are kept. Those of rows grow with the data, so only their source is."""
    names = labels.header if len(labels.header or []) <= _STORED_NAMES else None
    return {"title": labels.title, "rank": int(labels.rank), "names": names}


def for_result(source: Input, options: OperandOptions) -> OperandOptions:
    """The options, with what the summary says if the source is a result of ours."""
    summary = source.summary
    if summary.get("dtype") == "float64":  # it has 5.0 as 5
        options = replace(options, floats=True)
    has_labels = any(axis.get("labels") for axis in summary.get("axes", ()))
    if not (options.columns and has_labels) or summary["wide"]:
        return options
    if ",".join(map(str, options.columns)) not in ("row,col,value", "1,2,3", "row,values"):
        raise InputError(
            f"{source} is a result whose positions stand for names, and "
            f"{options.option('columns')} would take them for keys. Leave that option out."
        )
    return replace(options, columns=())


def with_stored_labels(job: Job, operand: Operand, summary: dict[str, Any]) -> TiledMatrix:
    """A result of ours, with the labels that its summary has, or says that it once had."""
    matrix = operand.matrix
    if operand.features and (summary["format"] != "rows" or summary.get("wide")):
        return matrix

    def labelled(axis: Axis, stored: dict[str, Any], places: list[int] | None) -> Axis:
        def labels(title: str, rank: int, names: list[Any] | None) -> Labels:
            if names is None:
                return Labels(title, None, Rank(rank), load=None)
            names = names if places is None else [names[at] for at in places]
            return Labels.of_header(job.spark.sparkContext, title, names)

        return replace(axis, labels=(*(labels(**it) for it in stored.get("labels", [])),))

    rows, cols = summary["axes"]
    if "file_bytes" in summary:  # rows, mtx and npy get back the numbering of what was written
        axes = zip((matrix.rows, matrix.cols), (rows, cols), strict=True)
        shifts = [(it["base"] - own.first) * (own.kind == "position") for own, it in axes]
        matrix = matrix.shifted(*shifts).measured() if any(shifts) else matrix
    places = operand.features and operand.features["positions"]["features"]
    return replace(
        matrix,
        rows=labelled(matrix.rows, rows, None),
        cols=labelled(matrix.cols, cols, places or None),
    )


def stored_axes(summary: dict[str, Any]) -> tuple[Axis, Axis]:
    try:
        rows, cols = (
            Axis(
                it["kind"],
                it["size"],
                it["base"] if it["proved"] else None,
                it["firm"],
                it["text"],
                count=it.get("ids"),
            )
            for it in summary["axes"]
        )
    except (KeyError, TypeError, ValueError):
        raise InputError("The _summary.json of an operand is damaged: it has no axes.") from None
    return rows, cols


def empty_result(job: Job, source: Input) -> Operand:
    """A stored result that has no entries, as an operand. An axis of names is then empty."""
    rows, cols = (
        Axis("key", 0, text=axis.text) if axis.kind == "name" or axis.count else axis
        for axis in stored_axes(source.summary)
    )
    nothing: RDD[Tile] = job.spark.sparkContext.parallelize([], 1)
    integer = source.summary["dtype"] == "int64"
    operand = Operand(TiledMatrix(nothing, rows, cols, integer, known=MatrixStats.empty()), "cells")
    check_whole(source, operand.matrix, OperandOptions())
    return operand


def check_whole(source: Input, matrix: TiledMatrix, options: OperandOptions) -> None:
    """Refuse a result that has lost entries, where its summary is too old to give file sizes."""
    summary = source.summary
    if not summary or "file_bytes" in summary or options.columns or options.chooses_rows:
        return
    is_text = summary["format"] in ("cells", "rows", "mtx")
    cut = is_text and any(it.readable.read_at(it.size - 1, 1) != b"\n" for it in source.files)
    lost_rows = summary["format"] == "rows" and [*matrix.shape] != summary["shape"]
    if cut or lost_rows or matrix.stats.nonzeros != summary["nonzeros"]:
        raise InputError(f"{source} is not whole: a part of it has been cut short or changed.")
