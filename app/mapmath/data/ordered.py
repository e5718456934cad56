"""Between the two ways to hold a header: as labels of positions, and as keys in a stated order."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mapmath.data.axis import Axis, Labels
from mapmath.data.matrix import TiledMatrix
from mapmath.errors import InputError, quoted


def keyed_by_header(matrix: TiledMatrix, labels: Labels | None = None) -> TiledMatrix:
    """The matrix with the names of its columns, if it has them, for their keys.

    Names that only count from 0, and a vector's, are taken if they are given as `labels`.
    """
    labels = labels or matrix.cols.header
    if matrix.cols.kind != "position" or not labels:
        return matrix
    assert labels.header is not None
    if len(set(labels.header)) < len(labels.header):
        twice = next(it for at, it in enumerate(labels.header) if it in labels.header[:at])
        raise InputError(f"{quoted(str(twice))} is twice in {labels.title}, so it cannot be a key.")
    axis, first = Axis.ordered(matrix.tiles.context, labels.header, labels.title), matrix.cols.first
    names = axis.in_order()
    return _with_cols(matrix, axis, lambda positions: names[positions - first])


def labelled_by_keys(matrix: TiledMatrix) -> TiledMatrix:
    """The other way round."""
    if (order := matrix.cols.order) is None:
        return matrix
    labels = Labels.of_header(matrix.tiles.context, matrix.cols.title, [*order])
    names = matrix.cols.in_order()
    places = np.argsort(names)
    axis = replace(Axis.positions(len(order)), labels=(labels,))
    return _with_cols(matrix, axis, lambda keys: 1 + places[names[places].searchsorted(keys)])


def _with_cols(
    matrix: TiledMatrix, axis: Axis, rekey: Callable[[np.ndarray], np.ndarray]
) -> TiledMatrix:
    tiles = matrix.tiles.map(lambda tile: tile.with_cols(rekey(tile.cols)))
    cols = replace(axis, left_out=matrix.cols.left_out)
    return replace(matrix, tiles=tiles, cols=cols, known=None)
