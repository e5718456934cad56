"""The params that KMeans and KMeansModel share, named as in pyspark.ml.clustering."""

from __future__ import annotations

from typing import Any, TypeVar

import numpy as np
from pyspark.ml.param import Param, Params, TypeConverters
from pyspark.ml.param.shared import (
    HasFeaturesCol,
    HasMaxIter,
    HasPredictionCol,
    HasSeed,
    HasTol,
    HasWeightCol,
)

P = TypeVar("P", bound="KMeansParams")


def as_array(vector: Any) -> np.ndarray:
    return np.asarray(vector.toArray() if hasattr(vector, "toArray") else vector, np.float64)


def _to_centers(centers: Any) -> list[list[float]]:
    """Plain lists, because params are saved as JSON."""
    rows = np.array([as_array(center) for center in centers])
    if rows.ndim != 2 or not rows.size:
        raise TypeError("initialCenters takes a list of centres, each a list of numbers")
    return rows.tolist()


class KMeansParams(HasFeaturesCol, HasPredictionCol, HasWeightCol, HasMaxIter, HasTol, HasSeed):
    k: Param[int] = Param(Params._dummy(), "k", "the number of clusters", TypeConverters.toInt)
    distanceMeasure: Param[str] = Param(
        Params._dummy(), "distanceMeasure", "euclidean or cosine", TypeConverters.toString
    )
    featuresCols: Param[list[str]] = Param(
        Params._dummy(),
        "featuresCols",
        "number columns, in place of featuresCol",
        TypeConverters.toListString,
    )
    initialCenters: Param[list[list[float]]] = Param(
        Params._dummy(),
        "initialCenters",
        "centres to start from, in place of the search",
        _to_centers,
    )
    tol: Param[float] = Param(
        Params._dummy(),
        "tol",
        "stop when, in every cluster, weight × the centre's squared move <= tol × its inertia",
        TypeConverters.toFloat,
    )

    def __init__(self) -> None:
        super().__init__()
        self._setDefault(k=2, distanceMeasure="euclidean", maxIter=300, tol=1e-4, seed=0)

    def getK(self) -> int:
        return self.getOrDefault(self.k)

    def getDistanceMeasure(self) -> str:
        return self.getOrDefault(self.distanceMeasure)

    def getFeaturesCols(self) -> list[str]:
        return self.getOrDefault(self.featuresCols)

    def getInitialCenters(self) -> list[list[float]]:
        return self.getOrDefault(self.initialCenters)

    def setFeaturesCol(self: P, value: str) -> P:
        self.clear(self.featuresCols)
        return self._set(featuresCol=value)

    def setFeaturesCols(self: P, value: list[str]) -> P:
        return self._set(featuresCols=value)

    def setPredictionCol(self: P, value: str) -> P:
        return self._set(predictionCol=value)

    def _given(self, param: Param[Any]) -> Any:
        return self.getOrDefault(param) if self.isDefined(param) else None

    def _feature_names(self) -> list[str]:
        return self._given(self.featuresCols) or [self.getFeaturesCol()]
