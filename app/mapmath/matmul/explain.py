"""A plan, and the order of an expression's products, in words."""

from __future__ import annotations

import operator
from typing import Any

from mapmath.limits import in_bytes
from mapmath.matmul.evaluation import Evaluation
from mapmath.matmul.expression import Cellwise, Leaf, Mapped, Node, Transposed

_SIGNS = {operator.add: "+", operator.sub: "-", operator.mul: "*"}


def plan_lines(plan: dict[str, Any], written_as: str | None = None) -> list[str]:
    """From what `Product.describe` gives."""
    how = {
        "cells": "cells",
        "broadcast": f"broadcast the {plan['broadcast']} operand",
        "grid": "grid {} × {} × {} (rows × columns × inner)".format(*plan["grid"]),
    }[plan["strategy"]]
    facts = {
        side: "{:,} × {:,}, {:,} entries, {}".format(
            *it["shape"], it["entries"], in_bytes(it["bytes"])
        )
        for side in ("left", "right", "exclude", "only")
        if (it := plan.get(side))
    }
    facts |= {
        "result": "{:,} × {:,}, {}, about {:,} entries".format(
            *plan["shape"], plan["dtype"], plan["estimated_entries"]
        )
        + (f", as {written_as}" if written_as else ""),
        "strategy": how,
        "tasks": f"{plan['tasks']:,}"
        + (f", then {plan['reduce_tasks']:,} to reduce" if plan["reduce_tasks"] else ""),
        "shuffled": in_bytes(plan["shuffle_bytes"]),
        "peak task memory": " of ".join(
            in_bytes(plan[it]) for it in ("peak_task_bytes", "task_memory")
        ),
    }
    return [f"{name:<17} {fact}" for name, fact in facts.items()]


def explain(evaluation: Evaluation, root: Node) -> str:
    """Runs all but the last step, since each plan rests on the real sizes of its operands."""
    evaluation.evaluate()
    names: dict[Node, str] = {}
    leaves: list[str] = []

    def named(node: Node) -> str:
        if isinstance(node, Transposed):
            return f"{named(node.inner)}.T"
        if isinstance(node, Cellwise):
            return f"({named(node.left)} {_SIGNS[node.operation]} {named(node.right)})"
        if isinstance(node, Mapped):
            return node.spelt.format(named(node.inner))
        if isinstance(node, Leaf) and node not in names:
            names[node] = f"M{len(leaves) + 1}"
            leaves.append("{} is {:,} × {:,}".format(names[node], *node.matrix.counted_shape))
        return names[node]

    waiting = [root]
    while waiting:  # so that the leaves are numbered as they were written
        if isinstance(node := waiting.pop(), Leaf):
            named(node)
        waiting += [] if node in names else reversed(node.children)
        names.setdefault(node, "")
    steps = []
    for number, (written, run, product) in enumerate(evaluation.products, 1):
        masks = (
            f", {name}={named(it)}"
            for name, it in (("exclude", run.exclude), ("only", run.only))
            if it
        )
        steps += ["", f"P{number} = {named(run.left)} @ {named(run.right)}{''.join(masks)}"]
        steps += [f"  {line}" for line in plan_lines(product.describe())]
        names[written] = f"P{number}"
    return "\n".join([*leaves, *steps, "", f"The result is {named(root)}."])
