"""KMeans, an Estimator that takes the place of pyspark.ml.clustering.KMeans."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from pyspark import keyword_only
from pyspark.ml import Estimator
from pyspark.ml.util import DefaultParamsReadable, DefaultParamsWritable
from pyspark.sql import DataFrame

from mapmath.api.model import KMeansModel
from mapmath.api.params import KMeansParams
from mapmath.api.session import guest_job, require_dataframe
from mapmath.errors import InputError
from mapmath.io.points.read import PointSource, read_points
from mapmath.io.table.features import features_at
from mapmath.io.table.frame import FrameTable
from mapmath.kmeans.fit import Settings, fit
from mapmath.progress import Progress


class KMeans(
    Estimator[KMeansModel], KMeansParams, DefaultParamsReadable["KMeans"], DefaultParamsWritable
):
    """K-means on a vector column, an array column, or several number columns.

    >>> model = KMeans(k=8, featuresCol="features").fit(df)  # doctest: +SKIP
    """

    __module__ = "mapmath"  # saved pipelines name the class, so it has its public name
    _input_kwargs: dict[str, Any]

    @keyword_only
    def __init__(
        self,
        *,
        featuresCol: str = "features",
        predictionCol: str = "prediction",
        k: int = 2,
        tol: float = 1e-4,
        maxIter: int = 300,
        seed: int | None = 0,
        distanceMeasure: str = "euclidean",
        weightCol: str | None = None,
        featuresCols: list[str] | None = None,
        initialCenters: Any = None,
    ) -> None:
        super().__init__()
        self.setParams(**self._input_kwargs)

    def setParams(self, **params: Any) -> KMeans:
        """None puts a param back to its default."""
        if "featuresCol" in params:
            params.setdefault("featuresCols", None)
        for name, value in params.items():
            if value is None:
                self.clear(self.getParam(name))
            else:
                self._set(**{name: value})
        return self

    def setK(self, value: int) -> KMeans:
        return self._set(k=value)

    def setTol(self, value: float) -> KMeans:
        return self._set(tol=value)

    def setMaxIter(self, value: int) -> KMeans:
        return self._set(maxIter=value)

    def setSeed(self, value: int) -> KMeans:
        return self._set(seed=value)

    def setDistanceMeasure(self, value: str) -> KMeans:
        return self._set(distanceMeasure=value)

    def setWeightCol(self, value: str) -> KMeans:
        return self._set(weightCol=value)

    def setInitialCenters(self, value: Any) -> KMeans:
        return self._set(initialCenters=value)

    def _fit(self, dataset: DataFrame) -> KMeansModel:
        centers = self._given(self.initialCenters)
        settings, progress = self._settings(centers), Progress()
        require_dataframe(dataset)
        with guest_job(dataset.sparkSession) as job:
            table, weight = FrameTable(dataset), self._given(self.weightCol)
            columns = [table.find(name, "The features") for name in self._feature_names()]
            features = features_at(
                table, columns, table.find(weight, "weightCol") if weight else None
            )
            settings.check(features.dimensions)
            points, report = read_points(job, PointSource(table, features, settings.cosine))
            given = None if centers is None else np.array(centers)
            model, facts = fit(points, settings, given, progress)
        summary = {**features.to_summary(table), **facts, "counters": report.counters()}
        summary["seconds"] = progress.timings("init", "iterate", "measure")
        fitted = self._copyValues(KMeansModel(model, summary, dataset))
        return fitted._set(k=settings.ks[0])

    def _settings(self, centers: list[list[float]] | None) -> Settings:
        k, metric = self.getK() if centers is None else len(centers), self.getDistanceMeasure()
        if self.isSet(self.k) and k != self.getK():
            raise InputError(f"k is {self.getK()}, and initialCenters holds {k}.")
        if k < 1 or self.getMaxIter() < 0 or not 0 <= self.getTol() < math.inf:
            raise InputError("k must be at least 1, and maxIter and tol at least 0.")
        if metric not in ("euclidean", "cosine"):
            raise InputError(f"distanceMeasure is 'euclidean' or 'cosine', not {metric!r}.")
        return Settings(
            range(k, k + 1), self.getMaxIter(), self.getTol(), self.getSeed(), metric == "cosine"
        )
