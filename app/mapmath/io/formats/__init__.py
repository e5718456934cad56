"""The registry of formats. Each is one module of this package, with a `FORMAT` in it."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from mapmath.data.matrix import TiledMatrix
from mapmath.errors import InputError, option
from mapmath.io.formats import catalog, delimited, foreign, jsonl, libsvm, mtx, npy, orc, parquet
from mapmath.io.formats.base import Format, Preview
from mapmath.io.listing import Input
from mapmath.io.matrix.operand import Operand, OperandOptions
from mapmath.io.matrix.read import read_table
from mapmath.io.matrix.stored import check_whole, empty_result, for_result, with_stored_labels
from mapmath.io.matrix.write import WriteOptions, write_with
from mapmath.io.options import ReadOptions
from mapmath.io.output import Output
from mapmath.io.table.base import Table
from mapmath.spark.job import Job

# In the order in which they are tried: binary ones first, and last the one that takes any text.
FORMATS = [it.FORMAT for it in (parquet, orc, npy, foreign, mtx, jsonl, libsvm, delimited)]
_WRITERS = {name: writer for format in FORMATS for name, writer in format.writers.items()}


def _recognize(preview: Preview) -> Format:
    return next(format for format in FORMATS if format.recognizes(preview))


def open_table(job: Job, source: Input, options: ReadOptions) -> Table:
    """An input of any format as a table, with its columns known and no row read yet."""
    if source.table:
        return catalog.open_table(job, source, options)
    if not source.files:
        raise InputError(f"{source} is empty.")
    preview = Preview(source, options)
    table = _recognize(preview).open_table(job, preview)
    source.mark_labels(table.columns, table.named)
    return table


def read_matrix(job: Job, source: Input, options: OperandOptions) -> Operand:
    """An input of any format as a matrix, checked in full. Its tiles stay cached during the job."""
    options = for_result(source, options)
    if source.table:
        return read_table(job, open_table(job, source, options.read), options)
    if not source.files:
        return empty_result(job, source)
    preview = Preview(source, options.read)
    format = _recognize(preview)
    if options.format not in (None, "cells", "rows", format.name):
        raise InputError(f"{source} does not begin as a {options.format} file does.")
    if format.read_matrix:
        operand = format.read_matrix(job, preview, options)
    else:
        operand = read_table(job, open_table(job, source, options.read), options)
    check_whole(source, operand.matrix, options)
    if source.summary and not (options.columns or operand.wide):
        operand = replace(operand, matrix=with_stored_labels(job, operand, source.summary))
    if options.shape and tuple(options.shape) != operand.matrix.shape:
        has, says = ("{} × {}".format(*shape) for shape in (operand.matrix.shape, options.shape))
        raise InputError(f"{source} is {has}, and {option(f'--{options.side}-shape')} says {says}.")
    return operand


def write_matrix(
    job: Job, matrix: TiledMatrix, options: WriteOptions, output: Output
) -> dict[str, Any]:
    """Write the files, and return what the summary says of them."""
    return write_with(_WRITERS[options.format], job, matrix, options, output)
