"""mapmath matmul: read two matrices, plan, multiply and write."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from mapmath.data.ordered import keyed_by_header
from mapmath.io.formats import read_matrix, write_matrix
from mapmath.io.listing import is_table
from mapmath.io.matrix.operand import Operand, OperandOptions
from mapmath.io.matrix.write import WriteOptions
from mapmath.io.rejected import write_rejected
from mapmath.matmul.conflicts import check_ids_shown
from mapmath.matmul.evaluation import Evaluation
from mapmath.matmul.expression import Leaf, Node, Times, Transposed, with_square_axes
from mapmath.matmul.product import Product, ProductOptions
from mapmath.pipelines.common import FileJob, Files, file_job
from mapmath.progress import Progress
from mapmath.spark.failures import explained
from mapmath.spark.paths import Path
from mapmath.spark.shipping import ship_package

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


@dataclass(frozen=True)
class OperandArgument:
    path: str
    options: OperandOptions = field(default_factory=OperandOptions)
    transpose: bool = False


@dataclass(frozen=True)
class MatmulCommand:
    left: OperandArgument
    right: OperandArgument
    files: Files
    options: ProductOptions = field(default_factory=ProductOptions)
    to: str | None = None
    keep_zeros: bool = False
    exclude: OperandArgument | None = None
    only: OperandArgument | None = None


def run_matmul(spark: SparkSession, command: MatmulCommand, progress: Progress) -> dict[str, Any]:
    """Run the command. Returns the summary that it wrote."""
    inputs = (it.path for it in (command.left, command.right, command.exclude, command.only) if it)
    with file_job(spark, command.files, *inputs) as job:
        operands, product, writing = _plan(job, command, progress)
        with progress.phase("multiply", "Multiplying into {:,} × {:,}".format(*product.shape)):
            summary = write_matrix(job, product.run(), writing, job.output)
            for name, operand in operands.items():
                if (pieces := operand.pieces) and pieces.report.bad:
                    write_rejected(pieces.reader, pieces.report, job.output, f"{name}-")
        summary["notes"] = product.notes(summary["nonzeros"])
        summary["notes"] += writing.notes(product.left.rows, product.right.cols)
        summary["plan"] = product.describe()
        summary["columns"] = {name: it.features for name, it in operands.items() if it.features}
        summary["counters"] = _counters(job, operands, product)
        summary["seconds"] = progress.timings("read", "plan", "multiply")
        return job.commit(summary)


def explain_matmul(
    spark: SparkSession, command: MatmulCommand, progress: Progress
) -> dict[str, Any]:
    """Read and plan, and leave OUTPUT alone."""
    with explained(), FileJob(spark, None) as job:
        ship_package(spark)
        _, product, writing = _plan(job, command, progress)
        return {"format": writing.format, "plan": product.describe()}


def _plan(
    job: FileJob, command: MatmulCommand, progress: Progress
) -> tuple[dict[str, Operand], Product, WriteOptions]:
    operands: dict[str, Operand] = {}

    def read(name: str, side: OperandArgument) -> Operand:
        with progress.phase("read", f"Reading {side.path}"):
            operands[name] = read_matrix(job, job.find(side.path), side.options)
        return operands[name]

    def is_at(side: OperandArgument, other: OperandArgument) -> bool:
        paths = side.path, other.path
        return len({it if is_table(it) else Path.of(job.spark, it).real() for it in paths}) == 1

    sides, first = [command.left, command.right], read("left", command.left)
    is_one = is_at(*sides) and command.left.options == command.right.options
    both = [first] if is_one else [first, read("right", command.right)]
    if first.wide and not is_one:
        both[1] = _numbered_from(both[1], command.right.options.base)
    wide = any(it.wide for it in both)
    lists_cells = (command.to or first.format) in ("cells", "parquet") and not first.vectors
    # In a list of cells, positions would pass for the ids in a header.
    stored = [_node(it, wide or (lists_cells and it.matrix.cols.has_ids_for_header)) for it in both]
    if is_one and command.left.transpose == command.right.transpose and not first.matrix.full:
        stored = [with_square_axes(stored[0])]
    nodes = [Transposed(stored[at]) if sides[at].transpose else stored[at] for at in (0, -1)]

    def mask(name: str, side: OperandArgument | None) -> Node | None:
        if side is None:
            return None
        is_told = side.options.columns or side.options.key
        same = [at for at in (0, 1) if is_at(side, sides[at]) and not is_told]
        if same:
            return nodes[min(same, key=lambda at: sides[at].transpose)]
        return _node(read(name, side), keyed=False)

    masks = mask("exclude", command.exclude), mask("only", command.only)
    with progress.phase("plan", "Planning"):
        product = Evaluation(job, Times(nodes[0], nodes[1], command.options, *masks)).plan()
        ranked = command.options.pruning.top is not None
        writing = WriteOptions(first.format, vectors=first.vectors, ranked=ranked, wide=wide)
        writing = writing.for_result(command.to, command.keep_zeros, product.full)
        check_ids_shown(product.left.rows, product.right.cols, writing.format)
        writing.check(product.left.rows, product.right.cols, product.entries)
    return operands, product, writing


def _numbered_from(operand: Operand, base: int | None) -> Operand:
    """Beside a table with keys, RIGHT's positions show in the result, so a stated base counts."""
    axes = operand.matrix.rows, operand.matrix.cols
    shifts = [0 if base is None or it.kind != "position" else base - it.first for it in axes]
    return replace(operand, matrix=operand.matrix.shifted(*shifts).measured())


def _node(operand: Operand, keyed: bool) -> Node:
    """Beside a table with keys, the names in any header come back too."""
    leaf = Leaf(keyed_by_header(operand.matrix).measured() if keyed else operand.matrix)
    return with_square_axes(leaf) if operand.edges else leaf


def _counters(job: FileJob, operands: dict[str, Operand], product: Product) -> dict[str, Any]:
    by_file = sum((Counter(operand.records) for operand in operands.values()), Counter[str]())
    lines: Counter[str] = Counter(bad_rows=0)
    for operand in operands.values():
        lines.update(operand.pieces.report.counters() if operand.pieces else {})
    counted = {
        **lines,
        "map_input_records": by_file.total(),
        "map_input_records_per_file": dict(by_file),
    }
    if product.plan.strategy == "cells":
        for name in "map_output_records", "reduce_input_groups":
            counted[name] = job.counters.totals()[name]
    return counted
