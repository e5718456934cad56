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
from pyspark.sql import DataFrame

from mapmath.errors import InputError
from mapmath.io.options import BadRowLimit, ReadOptions
from mapmath.io.table.features import Features, features_at
from mapmath.io.table.frame import FrameTable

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
    kRange: Param[list[int]] = Param(
        Params._dummy(),
        "kRange",
        "the lowest and highest k to try, in place of k; the best silhouette wins",
        TypeConverters.toListInt,
    )
    standardize: Param[bool] = Param(
        Params._dummy(), "standardize", "cluster on z-scores", TypeConverters.toBoolean
    )
    handleInvalid: Param[str] = Param(
        Params._dummy(),
        "handleInvalid",
        "for a row with a null, NaN or otherwise unusable feature: error, or skip",
        TypeConverters.toString,
    )
    distanceCol: Param[str] = Param(
        Params._dummy(),
        "distanceCol",
        "a column for each row's distance to its centre",
        TypeConverters.toString,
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
        self._setDefault(standardize=False, handleInvalid="error")

    def getK(self) -> int:
        return self.getOrDefault(self.k)

    def getDistanceMeasure(self) -> str:
        return self.getOrDefault(self.distanceMeasure)

    def getFeaturesCols(self) -> list[str]:
        return self.getOrDefault(self.featuresCols)

    def getInitialCenters(self) -> list[list[float]]:
        return self.getOrDefault(self.initialCenters)

    def getKRange(self) -> list[int]:
        return self.getOrDefault(self.kRange)

    def getStandardize(self) -> bool:
        return self.getOrDefault(self.standardize)

    def getHandleInvalid(self) -> str:
        return self.getOrDefault(self.handleInvalid)

    def getDistanceCol(self) -> str:
        return self.getOrDefault(self.distanceCol)

    def setHandleInvalid(self: P, value: str) -> P:
        return self._set(handleInvalid=value)

    def setDistanceCol(self: P, value: str) -> P:
        return self._set(distanceCol=value)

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

    def _skips_invalid(self) -> bool:
        if (how := self.getHandleInvalid()) not in ("error", "skip"):
            raise InputError(f"handleInvalid is 'error' or 'skip', not {how!r}.")
        return how == "skip"

    def _training_table(self, dataset: DataFrame) -> tuple[FrameTable, Features]:
        """The DataFrame as a table, and the features and weight that the params name in it."""
        skipping = BadRowLimit(share=1) if self._skips_invalid() else None
        table = FrameTable(dataset, options=ReadOptions(bad_rows=skipping))
        columns = [table.find(name, "The features") for name in self._feature_names()]
        name = self._given(self.weightCol)
        return table, features_at(table, columns, table.find(name, "weightCol") if name else None)
