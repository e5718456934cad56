"""What sets each cluster apart: its centre against the overall mean, in standard deviations."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mapmath.kmeans.space import Space
from mapmath.report.wording import feature_name

MAX_FEATURES = 20
MAX_TRAITS = 3
MIN_TRAIT = 0.3  # standard deviations


@dataclass(frozen=True)
class Trait:
    name: str
    deviation: float


@dataclass(frozen=True)
class Feature:
    """One line of the heat map. All but `deviations` is in the data's units."""

    name: str
    constant: bool
    mean: float
    std: float
    values: list[float]
    deviations: list[float]
    logged: bool


def deviations(summary: Mapping[str, Any], centers: np.ndarray) -> np.ndarray:
    """Z-scores of centres (n, d) that are in the clustered space; 0 in a constant feature."""
    mean, std = _moments(summary)
    return np.divide(centers - mean, std, out=np.zeros_like(centers), where=std > 0)


def traits(summary: Mapping[str, Any], z: np.ndarray) -> list[Trait]:
    """The features, out of all of them, in which one centre's z-scores (d,) are most extreme."""
    strength = np.abs(z)
    return [
        Trait(feature_name(summary, j), float(z[j]))
        for j in _top(strength, MAX_TRAITS)
        if strength[j] >= MIN_TRAIT
    ]


def telling_features(
    summary: Mapping[str, Any], centers: np.ndarray, z: np.ndarray, sizes: np.ndarray
) -> list[Feature]:
    """The features that best separate some clusters, best first.

    `centers` (n, d) are in the data's units, `z` (n, d) are their deviations, `sizes` is (n,).
    """
    mean, std = _moments(summary)
    usual = usual_row(summary)
    above = Space.from_summary(summary).inverse_transform((mean + std)[None])[0]
    spread = above - usual
    return [
        Feature(
            name=feature_name(summary, j),
            constant=bool(std[j] == 0),
            mean=_snapped(usual[j], spread[j]),
            std=float(spread[j]),
            values=[_snapped(value, spread[j]) for value in centers[:, j]],
            deviations=z[:, j].tolist(),
            logged=j in summary.get("log", ()),
        )
        for j in _top(sizes @ np.square(z), MAX_FEATURES)
    ]


def usual_row(summary: Mapping[str, Any]) -> np.ndarray:
    """The overall mean of the clustered space, in the data's units."""
    return Space.from_summary(summary).inverse_transform(_moments(summary)[0][None])[0]


def _moments(summary: Mapping[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    mean, std = np.asarray(summary["mean"], float), np.asarray(summary["std"], float)
    # Summing a constant column leaves a deviation of a few ulps, which must not be divided by.
    return mean, np.where(std > 1e-14 * np.abs(mean), std, 0.0)


def _snapped(value: float, std: float) -> float:
    """The values with rounding noise set to 0, so that a mean reads 0 and not 3.1e−17."""
    return float(value) if abs(value) > 1e-12 * std else 0.0


def _top(scores: np.ndarray, n: int) -> list[int]:
    """Indices of the n highest scores, highest first, without sorting them all."""
    best = np.argpartition(-scores, n)[:n] if len(scores) > n else np.arange(len(scores))
    return best[np.lexsort((best, -scores[best]))].tolist()
