"""Choose how to multiply: a pure function of sizes, with no Spark in it.

An a × b × c grid (rows, columns, inner) shuffles b·|LEFT| + a·|RIGHT|, and c·|result| if c > 1.
A broadcast sends one operand to every core, and shuffles the other at most once. Of the plans
that fit a task's memory and can occupy the cores, the one that should end soonest is taken.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from mapmath import limits
from mapmath.data.matrix import band_count, tile_bytes
from mapmath.errors import LimitError, option
from mapmath.limits import in_bytes
from mapmath.matmul.planner.problem import Problem, largest_share
from mapmath.spark.resources import Resources

# Rough costs in seconds. Only their ratios matter, and only to rank plans.
_TASK, _STAGE, _SHUFFLED_BYTE, _BROADCAST_BYTE, _HELD_BYTE = 0.02, 0.1, 4e-9, 2e-9, 3e-10
_TRANSPOSING = 1.3  # the extra cost of a product whose strips must be turned over
_ENTRIES_A_TASK = 250_000  # with fewer, another task is not worth starting
_AUTO = option("--strategy auto")
_MIRRORED_ROWS = 4096  # for each task; with fewer, its share of the blocks is too uneven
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
    repartitions: bool = False  # the other operand is first shuffled into whole rows
    mirrored: bool = False  # the product is symmetric, and one triangle is computed
    in_place: bool = False  # each tile is multiplied by its own transpose, with no shuffle
    reducers: int = 0  # tasks of a second shuffle, which brings the result's rows together
    shuffle_bytes: int = 0
    task_bytes: int = 0  # the peak of a task's arrays
    seconds: float = 0.0

    @property
    def tasks(self) -> int:
        return self.a * self.b * self.c

    @property
    def whole_rows(self) -> bool:
        """Whether each strip that a task makes has all of its rows' columns."""
        return self.b == 1 and self.side != "left"


def choose_plan(problem: Problem, resources: Resources, strategy: str = "auto") -> Plan:
    """The plan of that strategy that should end soonest. Raises LimitError if none fits."""
    if strategy == "cells":
        return _cells(problem, resources)
    sides = () if strategy == "grid" else ("right", "left")
    plans = [plan for side in sides for plan in _broadcasts(problem, resources, side)]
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
    """A plan for each grid that is worth trying."""
    left, right, cores = problem.left, problem.right, resources.cores
    tiles = (left.nbytes + right.nbytes + problem.result_bytes) // tile_bytes(resources)
    most = min(8 * cores + 64 * tiles, _MOST_TASKS)
    # For each number of bands, the largest band's share of the entries.
    rows = {a: largest_share(left.row_counts, a) for a in _ladder(len(left.row_counts), cores)}
    cols = {b: largest_share(right.col_counts, b) for b in _ladder(len(right.col_counts), cores)}
    inner = {c: problem.inner_shares(c) for c in _ladder(len(problem.inner_counts), cores)}
    strips = {b: _STRIPS * problem.strip_bytes(resources, share) for b, share in cols.items()}
    if problem.gram and right.entries:
        held = right.largest_tile * (right.workspace + right.expansion * problem.right_digits)
        c = max(2, -(-right.nbytes // right.largest_tile))
        plan = Plan("grid", c=c, in_place=True, task_bytes=int(held + strips[1]))
        yield _completed(plan, problem, resources, 1 / min(c, right.partitions))
    for a, b, c in itertools.product(rows, cols, inner):
        if a * b * c > most:
            continue
        from_left = left.block_bytes(rows[a], inner[c][0])
        from_right = right.block_bytes(inner[c][1], cols[b])
        # Each side is put together in turn, and the right one is then kept in digits.
        held = max(
            from_left + from_right * (right.workspace + problem.right_digits - 1),
            from_left * left.workspace + from_right * right.expansion * problem.right_digits,
        )
        if problem.searched and c == 1:
            held = max(held, from_left * left.workspace + from_right * problem.index_growth)
        held += problem.mask_task_bytes(rows[a] * cols[b])
        moved = b * left.nbytes + a * right.nbytes + c * problem.mask_bytes
        plan = Plan("grid", a, b, c, shuffle_bytes=moved, task_bytes=int(held + strips[b]))
        yield _completed(plan, problem, resources, rows[a] * cols[b] * max(inner[c]))


def _broadcasts(problem: Problem, resources: Resources, side: str) -> Iterator[Plan]:
    """The plans that broadcast `side`. LEFT is planned as RIGHT of the transposed product."""
    turned = problem if side == "right" else problem.T
    streamed, sent = turned.left, turned.right
    held = sent.factor_bytes * turned.right_digits * (1 + problem.only)  # also by columns
    if max(held, sent.nbytes) > resources.driver_memory // 2 or not sent.entries:
        return
    if problem.searched:
        held = int(sent.nbytes * (turned.index_growth if side == "right" else 2))
    # For a dense tile that lacks some inner keys, the kernel copies the rows that do match.
    held += held if streamed.dense and not streamed.full else held // 5
    held += _STRIPS * turned.strip_bytes(resources)
    moves = 3  # it is collected, sent, and loaded by each task
    plan = Plan("broadcast", side=side, seconds=moves * sent.nbytes * _BROADCAST_BYTE)

    def in_tasks(tasks: int, share: float, tile: float, **more: Any) -> Plan:
        a, b = (tasks, 1) if side == "right" else (1, tasks)
        indexed = problem.searched and side == "left"
        growth = 1 + problem.index_growth if indexed else streamed.workspace
        peak = held + tile * growth + problem.mask_task_bytes(share)
        sized = replace(plan, a=a, b=b, task_bytes=int(peak), **more)
        return _completed(sized, problem, resources, share)

    if problem.symmetric and problem.searched and side == "right" and sent.by_blas:
        kept = 64 * sent.cols * min(problem.top or 0, sent.cols)  # a task has the best of all rows
        tasks = min(resources.cores, sent.cols // _MIRRORED_ROWS)
        mirrored = replace(plan, b=tasks, mirrored=True, task_bytes=held + kept)
        yield from [_completed(mirrored, problem, resources, 1 / tasks)] if tasks > 1 else []
    if streamed.whole_rows and not problem.mask:
        yield in_tasks(streamed.partitions, 1 / streamed.partitions, streamed.largest_tile)
    for tasks in _ladder(len(streamed.row_counts), resources.cores):
        share, moved = largest_share(streamed.row_counts, tasks), streamed.nbytes
        yield in_tasks(
            tasks, share, moved * share, repartitions=True, shuffle_bytes=moved + problem.mask_bytes
        )


def _completed(plan: Plan, problem: Problem, resources: Resources, largest: float) -> Plan:
    """Add the second shuffle and the time. `largest` is the busiest task's share of the work."""
    partial = reducers = 0
    peak = max(plan.task_bytes, problem.map_bytes)
    if plan.c > 1 or (problem.top and not plan.whole_rows):
        partial = problem.partial_bytes(plan.b, plan.c)
        final = problem.result_bytes if plan.c > 1 else partial
        reducers = band_count(final * (1 if problem.left.dense else 3), resources)
        peak = max(peak, problem.reducer_bytes(final // reducers, plan.b, plan.c))
    moving = (plan.shuffle_bytes + partial) * _SHUFFLED_BYTE
    computing = problem.compute_seconds * (_TRANSPOSING if plan.side == "left" else 1)
    if problem.searched and plan.c == 1:
        computing = problem.search_seconds * (0.6 if plan.mirrored else 1)
    waves = math.ceil(plan.tasks / resources.cores)
    seconds = (
        moving / resources.cores  # on the side that sends
        + (moving + computing) * max(largest, waves / plan.tasks)
        + waves * _TASK
        + (bool(plan.shuffle_bytes) + bool(reducers)) * _STAGE
        + peak * _HELD_BYTE
    )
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
    most = limits.ENCRYPTED_CELLS_RECORDS if resources.encrypted else limits.CELLS_RECORDS
    if max(records, rows, cols) > most:
        raise LimitError(
            f"{option('--strategy cells')} would shuffle {records:,} records for this "
            f"{rows:,} × {cols:,} result, and its limit is {most:,}. Use {_AUTO}."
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
    other = f", or use {_AUTO}" if strategy != "auto" else ""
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
