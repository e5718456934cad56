"""Choose how to multiply: a pure function of sizes, with no Spark in it.

An a × b × c grid (rows, columns, inner) shuffles b·|A| + a·|B|, and c·|C| more if c > 1.
A broadcast sends one operand to every core, and shuffles the other at most once. Of the plans
that fit a task's memory and can occupy the cores, the one that should end soonest is taken.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from mapmath.blocks.matrix import band_count, tile_bytes
from mapmath.matmul.sizes import Problem
from mapmath.runtime import limits
from mapmath.runtime.cluster import Resources
from mapmath.runtime.errors import LimitError
from mapmath.runtime.limits import in_bytes

# Rough costs in seconds. Only their ratios matter, and only to rank plans.
_TASK, _STAGE, _SHUFFLED_BYTE, _BROADCAST_BYTE, _HELD_BYTE = 0.02, 0.1, 4e-9, 2e-9, 3e-10
_ENTRIES_A_TASK = 250_000  # with fewer, another task is not worth starting
_MOST_TASKS = 1_000_000
_STRIPS = 7  # a strip's bytes, times this, cover computing, pruning and writing it
_OVERHEAD = 24 << 20  # Arrow's and pickle's buffers


@dataclass(frozen=True)
class Plan:
    strategy: str
    a: int = 1
    b: int = 1
    c: int = 1
    side: str | None = None  # the operand that is broadcast
    regroups: bool = False  # the other operand is first shuffled into whole rows
    reducers: int = 0  # tasks of a second shuffle, which brings the result's rows together
    shuffle_bytes: int = 0
    task_bytes: int = 0  # the peak of a task's arrays
    seconds: float = 0.0

    @property
    def tasks(self) -> int:
        return self.a * self.b * self.c


def choose_plan(problem: Problem, resources: Resources, strategy: str = "auto") -> Plan:
    if strategy == "cells":
        return _cells(problem, resources)
    plans = [] if strategy == "grid" else [*_broadcasts(problem, resources)]
    plans += [] if strategy == "broadcast" else [*_grids(problem, resources)]
    if not (fitting := [plan for plan in plans if plan.task_bytes <= resources.task_memory]):
        raise LimitError(_refusal(problem, resources, strategy, plans))
    entries = problem.left.entries + problem.right.entries + problem.result_entries
    busy = min(resources.cores, entries // _ENTRIES_A_TASK)
    return min(fitting, key=lambda plan: (plan.tasks < busy, plan.seconds))


def _ladder(most: int, cores: int) -> list[int]:
    """Band counts worth trying: steps of about a quarter, and small multiples of the cores."""
    steps = {round(1.26**power) for power in range(60)} | {cores * n for n in (1, 2, 3, 4)}
    return sorted({min(step, max(most, 1)) for step in steps})


def _grids(problem: Problem, resources: Resources) -> Iterator[Plan]:
    left, right, cores = problem.left, problem.right, resources.cores
    work = (left.nbytes + right.nbytes + problem.result_bytes) // tile_bytes(resources)
    most = min(8 * cores + 64 * work, _MOST_TASKS)
    ladders = [
        _ladder(min(len(s), most), cores)
        for s in (left.row_counts, right.col_counts, problem.inner_counts)
    ]
    rows, cols = (
        {n: problem.share(side, n) for n in ladder}
        for side, ladder in zip(("rows", "cols"), ladders, strict=False)
    )
    inners = {c: problem.inner_shares(c) for c in ladders[2]}
    for a, b in itertools.product(rows, cols):
        for c in itertools.takewhile(lambda c: a * b * c <= most, inners):  # noqa: B023
            from_left = left.block_bytes(rows[a], inners[c][0])
            from_right = right.block_bytes(inners[c][1], cols[b])
            # Each side is put together in turn, and the right one is then kept in digits.
            held = max(
                from_left + from_right * (right.workspace + problem.right_digits - 1),
                from_left * left.workspace + from_right * right.expansion * problem.right_digits,
            )
            held += _STRIPS * problem.strip_bytes(resources, cols[b])
            moved = b * left.nbytes + a * right.nbytes
            largest = rows[a] * cols[b] * max(inners[c])
            plan = Plan("grid", a, b, c, shuffle_bytes=moved, task_bytes=int(held))
            yield _completed(plan, problem, resources, largest, whole_rows=b == 1)


def _broadcasts(problem: Problem, resources: Resources) -> Iterator[Plan]:
    for side, streamed, sent, axis, digits in (
        ("right", problem.left, problem.right, "rows", problem.right_digits),
        ("left", problem.right.T, problem.left.T, "cols", problem.left_digits),
    ):
        held = sent.factor_bytes * digits
        if max(held, sent.nbytes) > resources.driver_memory // 2 or not sent.entries:
            continue
        strips = _STRIPS * problem.strip_bytes(resources, flipped=side == "left")
        bands = band_count(max(streamed.nbytes, min(problem.result_bytes, 8 << 20)), resources)
        options = [
            (n, True)
            for n in _ladder(len(streamed.row_counts), resources.cores)
            if n >= min(bands, len(streamed.row_counts))
        ]
        for tasks, regroups in options + [(streamed.partitions, False)] * streamed.whole_rows:
            share = problem.share(axis, tasks) if regroups else 1 / tasks
            tile = streamed.nbytes * share if regroups else streamed.largest_tile
            plan = Plan(
                "broadcast",
                *((tasks, 1) if side == "right" else (1, tasks)),
                side=side,
                regroups=regroups,
                shuffle_bytes=streamed.nbytes * regroups,
                # A dense tile that lacks some inner keys meets a copy of the rest.
                task_bytes=int(
                    held * (1.2 if streamed.full or not streamed.dense else 2)
                    + tile * streamed.workspace
                    + strips
                ),
                seconds=3 * sent.nbytes * _BROADCAST_BYTE,  # to the driver, out again, and in
            )
            yield _completed(plan, problem, resources, share, whole_rows=side == "right")


def _completed(
    plan: Plan, problem: Problem, resources: Resources, largest: float, whole_rows: bool
) -> Plan:
    """Add the second shuffle, the strips and the time. `largest` is the busiest task's share."""
    partial = reducers = 0
    peak = max(plan.task_bytes, problem.map_bytes)
    if plan.c > 1 or (problem.top and not whole_rows):
        partial = problem.partial_bytes(plan.b, plan.c)
        final = problem.result_bytes if plan.c > 1 else partial
        reducers = band_count(final, resources)
        peak = max(peak, int(problem.reducer_bytes(final, reducers, resources)))
    turned = plan.side == "left"  # every strip is then transposed
    work = (
        problem.compute_seconds * (1 + 0.3 * turned)
        + (plan.shuffle_bytes + partial) * _SHUFFLED_BYTE
    )
    waves = math.ceil(plan.tasks / resources.cores)
    seconds = work * max(largest, waves / plan.tasks) + waves * _TASK + peak * _HELD_BYTE
    seconds += _STAGE * (bool(plan.shuffle_bytes) + bool(reducers))
    seconds += (plan.shuffle_bytes + partial) * _SHUFFLED_BYTE / resources.cores
    return replace(
        plan,
        reducers=reducers,
        shuffle_bytes=plan.shuffle_bytes + partial,
        task_bytes=peak + _OVERHEAD,
        seconds=plan.seconds + seconds,
    )


def _cells(problem: Problem, resources: Resources) -> Plan:
    rows, cols = problem.shape
    records = problem.left.entries * cols + problem.right.entries * rows
    if max(records, rows, cols) > limits.CELLS_RECORDS:
        raise LimitError(
            f"--strategy cells would shuffle {records:,} records for this {rows:,} × {cols:,} "
            f"result, and its limit is {limits.CELLS_RECORDS:,}. Use --strategy auto."
        )
    reducers = band_count(12 * min(records, rows * cols), resources)
    in_python = min(200 * records // resources.cores, 512 << 20)  # where PySpark starts to spill
    return Plan(
        "cells",
        resources.cores,
        reducers=reducers,
        shuffle_bytes=30 * records,
        task_bytes=in_python + _OVERHEAD,
    )


def _refusal(problem: Problem, resources: Resources, strategy: str, plans: list[Plan]) -> str:
    sizes = f"LEFT takes {in_bytes(problem.left.nbytes)} and RIGHT {in_bytes(problem.right.nbytes)}"
    other = ", or use --strategy auto" if strategy != "auto" else ""
    if not plans:
        return (
            f"Neither operand can be broadcast: {sizes}, and the driver may hold "
            f"{in_bytes(resources.driver_memory // 2)}. Raise spark.driver.memory and "
            f"spark.driver.maxResultSize{other}."
        )
    return (
        f"No plan fits: {sizes}, the smallest plan needs "
        f"{in_bytes(min(plan.task_bytes for plan in plans))} in a task, and a task has "
        f"{in_bytes(resources.task_memory)}. Raise spark.mapmath.taskMemory{other}."
    )
