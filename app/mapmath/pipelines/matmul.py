"""mapmath matmul: read two matrices, plan, multiply and write."""

from __future__ import annotations

from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from mapmath.formats.labels import write_rejected
from mapmath.formats.matrices import read_matrix
from mapmath.formats.operand import Operand, Spec
from mapmath.formats.results import Target, write_matrix
from mapmath.matmul.product import Options, Product
from mapmath.pipelines.common import Files, job_output
from mapmath.runtime.cluster import resources
from mapmath.runtime.counters import Counters
from mapmath.runtime.errors import explained
from mapmath.runtime.inputs import find_input
from mapmath.runtime.output import Output
from mapmath.runtime.paths import Path
from mapmath.runtime.progress import Progress
from mapmath.runtime.shipping import prepare

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


@dataclass(frozen=True)
class Side:
    path: str
    spec: Spec = field(default_factory=Spec)
    transpose: bool = False


@dataclass(frozen=True)
class MatmulJob:
    left: Side
    right: Side
    files: Files
    options: Options = field(default_factory=Options)
    to: str | None = None
    keep_zeros: bool = False


def run_matmul(spark: SparkSession, job: MatmulJob, progress: Progress) -> dict[str, Any]:
    with (
        job_output(spark, job.files, job.left.path, job.right.path) as output,
        ExitStack() as scope,
    ):
        operands, product, target = _plan(spark, job, progress, scope, output)
        with progress.phase("multiply", "Multiplying into {:,} × {:,}".format(*product.shape)):
            counters = Counters(spark.sparkContext)
            result = product.run(counters, scope)
            summary = write_matrix(spark, result, target, output, counters)
            for name, operand in operands.items():
                if (scan := operand.scan) and scan.ledger.bad:
                    write_rejected(scan.frame, scan.decode, scan.ledger, output, f"{name}-")
        summary["plan"] = product.describe()
        summary["columns"] = {name: it.features for name, it in operands.items() if it.features}
        summary["counters"] = _counters(operands, counters, product)
        summary["seconds"] = progress.timings("read", "plan", "multiply")
        return output.commit(summary)


def explain_matmul(spark: SparkSession, job: MatmulJob, progress: Progress) -> dict[str, Any]:
    """Read and plan, and leave OUTPUT alone."""
    with explained(), ExitStack() as scope:
        prepare(spark)
        _, product, target = _plan(spark, job, progress, scope, None)
        dtype = "int64" if product.integer else "float64"
        return {
            "shape": [*product.shape],
            "dtype": dtype,
            "format": target.format,
            "plan": product.describe(),
        }


def _plan(
    spark: SparkSession, job: MatmulJob, progress: Progress, scope: ExitStack, output: Output | None
) -> tuple[dict[str, Operand], Product, Target]:
    def read(side: Side) -> Operand:
        with progress.phase("read", f"Reading {side.path}"):
            source = find_input(spark, side.path, output.scratch if output else None)
            return read_matrix(spark, source, side.spec, scope)

    operands = {"left": read(job.left)}
    places = {Path.of(spark, side.path).real() for side in (job.left, job.right)}
    if len(places) > 1 or job.left.spec != job.right.spec:
        operands["right"] = read(job.right)
    with progress.phase("plan", "Planning"):
        first, second = operands["left"], operands.get("right", operands["left"])
        left = first.matrix.T if job.left.transpose else first.matrix
        right = second.matrix.T if job.right.transpose else second.matrix
        product = Product(left, right, job.options, resources(spark))
        ranked = job.options.pruning.top is not None
        target = Target(job.to or first.format, job.keep_zeros, first.vectors, ranked)
        target.check(product.left.rows, product.right.cols, product.entries)
    return operands, product, target


def _counters(operands: dict[str, Operand], counters: Counters, product: Product) -> dict[str, Any]:
    by_file = sum((Counter(operand.records) for operand in operands.values()), Counter[str]())
    counted = {
        "map_input_records": by_file.total(),
        "map_input_records_per_file": dict(by_file),
        "bad_rows": sum(it.scan.ledger.bad for it in operands.values() if it.scan),
    }
    if product.plan.strategy == "cells":
        for name in "map_output_records", "reduce_input_groups":
            counted[name] = counters.totals()[name]
    return counted
