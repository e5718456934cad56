"""The params that KMeans and KMeansModel share, named as in pyspark.ml.clustering."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
import scipy.sparse as sp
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

from mapmath.api.session import names_of
from mapmath.errors import InputError, listing
from mapmath.io.options import BadRowLimit, ReadOptions
from mapmath.io.table.features import FeatureChoice, Features, features_at
from mapmath.io.table.frame import FrameTable

P = TypeVar("P", bound="KMeansParams")


def as_array(vector: Any) -> np.ndarray:
    vector = np.ma.filled(vector.astype(float), np.nan) if np.ma.is_masked(vector) else vector
    vector = vector.toArray() if hasattr(vector, "toArray") else vector
    return np.asarray(vector.toarray() if sp.issparse(vector) else vector, np.float64)


def _to_centers(centers: Any) -> list[Any]:
    """Plain lists, or dicts where the values have names, because params are saved as JSON."""
    listed = [] if hasattr(centers, "columns") else [*centers]  # a DataFrame lists its names
    rows = np.array([as_array([*it.values()] if isinstance(it, dict) else it) for it in listed])
    if rows.ndim != 2 or not rows.size:
        raise TypeError("initialCenters takes a list of centres, each a list of numbers")
    names = ([*it] if isinstance(it, dict) else names_of(it) for it in listed)
    return [
        dict(zip(map(str, own), row, strict=True)) if len(set(own)) == len(row) else row
        for own, row in zip(names, rows.tolist(), strict=True)
    ]


def in_order(center: Any, names: Sequence[str] | None) -> list[float]:
    """One of `initialCenters`, by its names if it shares any with the features."""
    if not isinstance(center, dict):
        return center
    if not names or center.keys().isdisjoint(names):
        return [*center.values()]
    if center.keys() != {*names}:
        raise InputError(f"initialCenters has {listing([*center])}, not {listing(names)}.")
    return [center[it] for it in names]


def _param(name: str, doc: str, converter: Callable[[Any], Any]) -> Param[Any]:
    return Param(Params._dummy(), name, doc, converter)


class UnusedParams(Params):
    """MLlib's, so that its programs run. They have no effect."""

    initMode = _param("initMode", "no effect", TypeConverters.toString)
    initSteps = _param("initSteps", "no effect", TypeConverters.toInt)
    solver = _param("solver", "no effect", TypeConverters.toString)
    maxBlockSizeInMB = _param("maxBlockSizeInMB", "no effect", TypeConverters.toFloat)
    intermediateStorageLevel = _param(
        "intermediateStorageLevel", "no effect", TypeConverters.toString
    )

    def __init__(self) -> None:
        super().__init__()
        self._setDefault(initMode="k-means||", initSteps=2, solver="auto", maxBlockSizeInMB=0.0)
        self._setDefault(intermediateStorageLevel="MEMORY_AND_DISK")

    def getInitMode(self) -> str:
        return self.getOrDefault(self.initMode)

    def getInitSteps(self) -> int:
        return self.getOrDefault(self.initSteps)

    def getSolver(self) -> str:
        return self.getOrDefault(self.solver)

    def getMaxBlockSizeInMB(self) -> float:
        return self.getOrDefault(self.maxBlockSizeInMB)

    def getIntermediateStorageLevel(self) -> str:
        return self.getOrDefault(self.intermediateStorageLevel)


class KMeansParams(
    UnusedParams, HasFeaturesCol, HasPredictionCol, HasWeightCol, HasMaxIter, HasTol, HasSeed
):
    k = _param("k", "the number of clusters", TypeConverters.toInt)
    kRange = _param(
        "kRange", "the lowest and highest k to try, in place of k", TypeConverters.toListInt
    )
    distanceMeasure = _param("distanceMeasure", "euclidean or cosine", TypeConverters.toString)
    featuresCols = _param(
        "featuresCols", "number columns, in place of featuresCol", TypeConverters.toListString
    )
    categoryCols = _param(
        "categoryCols", "columns of categories, to be one-hot", TypeConverters.toListString
    )
    logCols = _param(
        "logCols", "skewed columns, to cluster by their logs", TypeConverters.toListString
    )
    missing = _param("missing", "for a null or NaN: fail, mean or median", TypeConverters.toString)
    standardize = _param("standardize", "cluster on z-scores", TypeConverters.toBoolean)
    minSize = _param("minSize", "the fewest rows in a cluster", TypeConverters.toInt)
    maxSize = _param("maxSize", "the most rows in a cluster", TypeConverters.toInt)
    balanced = _param("balanced", "sizes differ by one row at most", TypeConverters.toBoolean)
    initialCenters = _param(
        "initialCenters", "centres to start from, in place of the search", _to_centers
    )
    handleInvalid = _param(
        "handleInvalid", "for a row that cannot be used: error, or skip", TypeConverters.toString
    )
    distanceCol = _param(
        "distanceCol", "a column for each row's distance to its centre", TypeConverters.toString
    )
    tol = _param(
        "tol",
        "stop when, in every cluster, weight × the centre's squared move <= tol × its inertia",
        TypeConverters.toFloat,
    )

    def __init__(self) -> None:
        super().__init__()
        self._setDefault(k=2, distanceMeasure="euclidean", maxIter=300, tol=1e-4, seed=0)
        self._setDefault(standardize=False, handleInvalid="error", missing="fail", balanced=False)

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

    def getCategoryCols(self) -> list[str]:
        return self.getOrDefault(self.categoryCols)

    def getLogCols(self) -> list[str]:
        return self.getOrDefault(self.logCols)

    def getMissing(self) -> str:
        return self.getOrDefault(self.missing)

    def getMinSize(self) -> int:
        return self.getOrDefault(self.minSize)

    def getMaxSize(self) -> int:
        return self.getOrDefault(self.maxSize)

    def getBalanced(self) -> bool:
        return self.getOrDefault(self.balanced)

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
        if self._given(self.categoryCols) and not self.isSet(self.featuresCol):
            return self._given(self.featuresCols) or []
        return self._given(self.featuresCols) or [self.getFeaturesCol()]

    def _skips_invalid(self) -> bool:
        if (how := self.getHandleInvalid()) not in ("error", "skip"):
            raise InputError(f"handleInvalid is 'error' or 'skip', not {how!r}.")
        return how == "skip"

    def _training_table(self, dataset: DataFrame) -> tuple[FrameTable, Features]:
        """The DataFrame as a table, and the features and weight that the params name in it."""
        skipping = BadRowLimit(share=1) if self._skips_invalid() else None
        table = FrameTable(dataset, options=ReadOptions(bad_rows=skipping, all_rows=True))
        categories = [table.find(it, "categoryCols") for it in self._given(self.categoryCols) or []]
        if not self._feature_names() and self.getFeaturesCol() in table.names:
            raise InputError(
                f"categoryCols goes with number columns, and cannot be added to the vectors in "
                f"{self.getFeaturesCol()!r}. Name those in featuresCols; or, to use the categories "
                "alone, drop that column."
            )
        columns = [
            at
            for it in self._feature_names()
            if (at := table.find(it, "The features")) not in categories
        ]
        weight = table.find(name, "weightCol") if (name := self._given(self.weightCol)) else None
        features = features_at(table, columns, weight, None, FeatureChoice(categories=categories))
        return table, features.prepared(table, categories, gaps=self.getMissing() != "fail")
