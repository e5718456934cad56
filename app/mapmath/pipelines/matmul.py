"""mapmath matmul: read two matrices, plan, multiply and write."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from mapmath.io.formats import read_matrix, write_matrix
from mapmath.io.matrix.operand import Operand, OperandOptions
from mapmath.io.matrix.write import WriteOptions
from mapmath.io.rejected import write_rejected
from mapmath.matmul.expression import Evaluation, Leaf, Times, Transposed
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


def run_matmul(spark: SparkSession, command: MatmulCommand, progress: Progress) -> dict[str, Any]:
    """Run the command. Returns the summary that it wrote."""
    with file_job(spark, command.files, command.left.path, command.right.path) as job:
        operands, product, writing = _plan(job, command, progress)
        with progress.phase("multiply", "Multiplying into {:,} × {:,}".format(*product.shape)):
            summary = write_matrix(job, product.run(), writing, job.output)
            for name, operand in operands.items():
                if (pieces := operand.pieces) and pieces.report.bad:
                    write_rejected(pieces.reader, pieces.report, job.output, f"{name}-")
        summary["notes"] = product.notes(summary["nonzeros"])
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
        return {
            "shape": [*product.shape],
            "dtype": "int64" if product.integer else "float64",
            "format": writing.format,
            "plan": product.describe(),
        }


def _plan(
    job: FileJob, command: MatmulCommand, progress: Progress
) -> tuple[dict[str, Operand], Product, WriteOptions]:
    def read(side: OperandArgument) -> Operand:
        with progress.phase("read", f"Reading {side.path}"):
            return read_matrix(job, job.find(side.path), side.options)

    operands = {"left": read(command.left)}
    places = {Path.of(job.spark, side.path).real() for side in (command.left, command.right)}
    if len(places) > 1 or command.left.options != command.right.options:
        operands["right"] = read(command.right)
    with progress.phase("plan", "Planning"):
        first, leaves = operands["left"], [Leaf(it.matrix) for it in operands.values()]
        left = Transposed(leaves[0]) if command.left.transpose else leaves[0]
        right = Transposed(leaves[-1]) if command.right.transpose else leaves[-1]
        product = Evaluation(job).plan(Times(left, right, command.options))
        ranked = command.options.pruning.top is not None
        writing = WriteOptions(
            command.to or first.format, command.keep_zeros, first.vectors, ranked
        )
        writing.check(product.left.rows, product.right.cols, product.entries)
    return operands, product, writing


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
