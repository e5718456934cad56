"""A table as a matrix: a list of cells, or dense rows with or without keys."""

from __future__ import annotations

from mapmath.errors import InputError
from mapmath.io.matrix.cells import read_cells
from mapmath.io.matrix.layouts import cell_layout
from mapmath.io.matrix.operand import Operand, OperandOptions
from mapmath.io.matrix.rows import read_rows
from mapmath.io.matrix.wide import read_stored_wide, read_wide
from mapmath.io.table.base import Table
from mapmath.spark.job import Job


def read_table(job: Job, table: Table, options: OperandOptions) -> Operand:
    stored = table.source and table.source.summary.get("wide")
    if stored and not (options.columns or options.chooses_rows):
        return read_stored_wide(job, table, options, stored)
    layout = cell_layout(table, options)
    if options.tag is not None and (layout is None or layout.tag is None):
        raise InputError(f"{options.option('tag')}: {table} has no column of tags.")
    if layout:
        return read_cells(job, table, layout, options)
    return (read_rows if options.key is None else read_wide)(job, table, options)
