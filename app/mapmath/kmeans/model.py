"""A model: centres and the space they were found in. On disk, centers.tsv and _summary.json."""

from __future__ import annotations

import io
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mapmath.blocks.points import Values
from mapmath.kmeans.kernel import Finder, squared_distances
from mapmath.kmeans.space import Space
from mapmath.runtime.errors import InputError
from mapmath.runtime.output import SUMMARY, Output, read_summary
from mapmath.runtime.paths import Path

CENTERS = "centers.tsv"


@dataclass(frozen=True)
class Model:
    centers: np.ndarray  # (k, d), in the data's units
    space: Space

    @cached_property
    def finder(self) -> Finder:
        return Finder(self.space.enter(self.centers))

    @property
    def needs_direction(self) -> bool:
        """Whether a row of zeros is a bad row."""
        return self.space.cosine and self.space.scale is None

    def label(self, values: Values) -> tuple[np.ndarray, np.ndarray]:
        """Each row's cluster, and its distance to that centre."""
        points = self.space.enter(values)
        labels, _ = self.finder.nearest(points)
        return labels, self.space.distance(squared_distances(points, self.finder.centers, labels))

    def write(self, output: Output) -> dict[str, Any]:
        """Write the centres, and return the rest of the model, which belongs in the summary."""
        lines = ("\t".join(map(repr, center.tolist())) + "\n" for center in self.centers + 0.0)
        output.write(CENTERS, "".join(lines).encode())
        k, d = self.centers.shape
        return {"kind": "kmeans", "k": k, "dimensions": d, **self.space.to_summary()}


def load_model(folder: Path) -> tuple[Model, dict[str, Any]]:
    """The model in a kmeans OUTPUT, and that run's summary."""
    summary = read_summary(folder) if folder.is_folder() else None
    if not summary or summary.get("kind") != "kmeans" or not (folder / CENTERS).exists():
        raise InputError(
            f"{folder} is not a model. Name the OUTPUT folder of a kmeans run, which holds "
            f"{CENTERS} and {SUMMARY}."
        )
    try:
        centers = np.loadtxt(io.BytesIO((folder / CENTERS).read()), delimiter="\t", ndmin=2)
        if centers.shape != (summary["k"], summary["dimensions"]) or not np.isfinite(centers).all():
            raise ValueError(f"{CENTERS} is not {summary['k']} × {summary['dimensions']} numbers")
        return Model(centers, Space.from_summary(summary)), summary
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"The model in {folder} is damaged: {error}") from None
