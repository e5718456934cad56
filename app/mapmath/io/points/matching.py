"""Finds a model's features in the table that it is to label."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from mapmath.errors import InputError, listing, quoted
from mapmath.io.table.base import Table
from mapmath.io.table.features import (
    FeatureChoice,
    Features,
    check_renamed,
    choose_features,
    features_at,
)
from mapmath.io.table.first_values import FirstValues
from mapmath.io.table.suspects import fill_value


def match_features(table: Table, model: dict[str, Any]) -> Features:
    """The features in a model's summary: by name where both have names, else by position."""
    table.expect(model)
    table.has_fixed_features = True
    names, weight, at = model["features"], model["weight"], model["positions"]
    by_name, gaps = _goes_by_name(table, model), model.get("fills") is not None
    numbers = len(names) - len(model.get("categories", {}))

    def at_positions(chosen: list[int], weight: int | None) -> Features:
        choice = FeatureChoice(categories=chosen[numbers:])
        return features_at(table, chosen[:numbers], weight, None, choice).prepared(
            table, chosen[numbers:], gaps
        )

    if model.get("assembled_from") and table.named and not _has_vectors(table):
        names, by_name, numbers = model["assembled_from"], True, len(model["assembled_from"])
    if by_name:
        chosen = [_find(table, name, model) for name in names]
        weighted = table.find(weight, "weight") if weight and table.has(weight) else None
        features = at_positions(chosen, weighted)
    elif _has_same_layout(table, model):
        features = at_positions(at["features"], at["weight"])
    else:
        _check_order(table, model)
        remedy = "Give it the training data's columns, or its header."
        choice = FeatureChoice(gaps=gaps and not _has_vectors(table), remedy=remedy)
        features = choose_features(table, choice)
    if (
        features.dimensions != (len(names) if numbers < len(names) else model["dimensions"])
        or len(features.categories) != len(names) - numbers
    ):
        used = listing([table.columns[i].name for i in features.columns])
        raise InputError(
            f"The model has {model['dimensions']} features ({listing(names)}), and {table} has "
            f"{features.dimensions} ({used})."
        )
    check_renamed(table, features, features.columns + features.categories, "drop the other one")
    return features.in_order_of(table, dimension_names(model))


def _find(table: Table, name: str, model: dict[str, Any]) -> int:
    at = table.find(name, "The model's features")
    if table.columns[at].role == "earlier label" and not model.get("on_labels"):
        raise InputError(f"{table} has {quoted(name)} only as a label of an earlier run.")
    return at


def dimension_names(model: dict[str, Any]) -> list[str] | None:
    """A name for each of the model's dimensions, if its training data had them."""
    if model["vector"]:
        return model.get("assembled_from")
    return model["features"] if model["named"] else None


def check_fill_values(table: Table, features: Features, model: dict[str, Any]) -> None:
    """Ask about an extreme like -9999, if the training data had nothing like it."""
    head, profile = FirstValues(table), model.get("profile") or []
    may_have_some = not (features.vector or table.options.all_rows)
    for at, known in zip(features.columns, profile, strict=False) if may_have_some else ():
        low, high = known.get("range", (-math.inf, math.inf))
        if (fill := fill_value(head, at)) and not 2 * low - high <= float(fill) <= 2 * high - low:
            raise InputError(
                f"{table}: column {quoted(table.names[at], 40)} holds {fill}, which could be a "
                "value, or stand for an empty field. Write those fields empty, or pass "
                "--all-rows to keep it."
            )


def check_units_as_trained(
    model: dict[str, Any], units: list[str], profile: list[dict[str, Any]] | None
) -> None:
    """Refuse a feature in another currency or unit of time than the model's; and one with a percent
    sign on one side only, if its size on the other side is that of percents too."""
    for at, signs in enumerate(zip(model.get("units", [""] * len(units)), units, strict=False)):
        differ = signs[0] != signs[1] and (all(signs) or "duration" in "".join(signs))
        if profile and signs.count("%") == 1 and not differ:
            sizes = [abs(it[at]["mean"]) + it[at]["std"] for it in (model["profile"], profile)]
            differ = sizes[signs.index("")] > 10 * sizes[signs.index("%")]
        if differ:
            then, now = (quoted(it) if it else "no unit" for it in signs)
            name = (model.get("assembled_from") or model["features"])[at]
            raise InputError(
                f"The feature {quoted(name, 40)} had {then} in training and has {now} here, so it "
                "could be in another unit. Write it as in training."
            )


def check_thousands(model: dict[str, Any], profile: list[dict[str, Any]]) -> None:
    """For text with numbers like 48.774: ask if a feature is a thousandth of what it was."""
    for then, now in zip(model["profile"], profile, strict=True):
        if abs(then.get("mean", 0)) > 999 and 3e-4 < now["mean"] / then["mean"] < 3e-3:
            raise InputError(
                f"The points in {quoted(now['name'], 40)} could mark decimals; or thousands, as "
                f"its mean in training was {then['mean']:,.0f}. Pass --decimal . for decimals, or "
                "write the thousands without points."
            )


def check_swapped(model: dict[str, Any], profile: list[dict[str, Any]]) -> None:
    """For columns that meet by position: refuse those whose means have changed places."""
    trained = [it for it in model["profile"] if "mean" in it]
    means, stds = (np.array([it[key] for it in trained]) for key in ("mean", "std"))
    new, rows = (np.array([it[key] for it in profile[: len(trained)]]) for key in ("mean", "rows"))
    stds = np.maximum(stds, 1e-9 * np.abs(means) + 1e-100)
    shifts = np.abs(new - means) / stds
    far = np.flatnonzero((shifts > 1) & (shifts * np.sqrt(rows) > 5))
    if len(far) < 2:
        return
    from scipy.optimize import linear_sum_assignment  # it takes a while to import

    costs = np.abs(new[far, None] - means[far]) / stds[far]
    own, best = linear_sum_assignment(costs)
    moved = own != best
    if moved.any() and (costs[own, best] < np.minimum(1, shifts[far] / 5))[moved].all():
        raise InputError(
            f"The values in the place of {quoted(trained[far[moved][0]]['name'], 40)} are like "
            "those of another feature, and the other way round. Put the columns in the order of "
            f"{listing([it['name'] for it in trained])}."
        )


def _check_order(table: Table, model: dict[str, Any]) -> None:
    """Nameless columns could follow either the training file or the order of --columns."""
    positions = model["positions"]["features"]
    if "input" in model and not model.get("categories") and positions != sorted(positions):
        raise InputError(
            f"The model's features ({listing(model['features'])}) are in another order than in its "
            f"training data, and {table} could have either. Give it the training data's columns, "
            "or train with --columns in the order of the file."
        )


def _has_vectors(table: Table) -> bool:
    return any(column.kind == "vector" for column in table.columns)


def _goes_by_name(table: Table, model: dict[str, Any]) -> bool:
    """One vector may stand for another, unless the training data had both. One from Python may
    also be columns, assembled."""
    if not (table.named and table.carries_columns and model["named"]):
        return False
    others = {it.name for it in table.columns if it.kind == "vector"}
    others -= {it["column"] for it in model["left_out"]}
    has_stand_in = model["vector"] and (
        bool(others) or not ("input" in model or _has_vectors(table))
    )
    return table.has(model["features"][0]) or not has_stand_in


def _has_same_layout(table: Table, model: dict[str, Any]) -> bool:
    width = sum(column.role != "earlier label" for column in table.columns)
    if (
        model["vector"]
        or _has_vectors(table)
        or width != len(model["features"] + model["left_out"])
    ):
        return False
    return not any(table.columns[i].is_identifier for i in model["positions"]["features"])
