"""KMeans, an Estimator that takes the place of pyspark.ml.clustering.KMeans."""

from __future__ import annotations

from typing import Any

import numpy as np
from pyspark import keyword_only
from pyspark.ml import Estimator
from pyspark.ml.util import DefaultParamsReadable, DefaultParamsWritable
from pyspark.sql import DataFrame

from mapmath.api.model import KMeansModel, TrainingData
from mapmath.api.params import KMeansParams, in_order
from mapmath.api.persistence import EstimatorReader
from mapmath.api.session import library_job, require_dataframe
from mapmath.api.training import read_training
from mapmath.errors import InputError
from mapmath.kmeans.checkpoint import Checkpoints
from mapmath.kmeans.fit import fit
from mapmath.kmeans.settings import Settings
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
        kRange: tuple[int, int] | None = None,
        standardize: bool = False,
        handleInvalid: str = "error",
        distanceCol: str | None = None,
        missing: str = "fail",
        categoryCols: list[str] | None = None,
        logCols: list[str] | None = None,
        minSize: int | None = None,
        maxSize: int | None = None,
        balanced: bool = False,
        initMode: str = "k-means||",
        initSteps: int = 2,
        solver: str = "auto",
        maxBlockSizeInMB: float = 0.0,
        intermediateStorageLevel: str = "MEMORY_AND_DISK",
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

    def setKRange(self, value: tuple[int, int]) -> KMeans:
        return self._set(kRange=value)

    def setStandardize(self, value: bool) -> KMeans:
        return self._set(standardize=value)

    def setCategoryCols(self, value: list[str]) -> KMeans:
        return self._set(categoryCols=value)

    def setLogCols(self, value: list[str]) -> KMeans:
        return self._set(logCols=value)

    def setMissing(self, value: str) -> KMeans:
        return self._set(missing=value)

    def setMinSize(self, value: int) -> KMeans:
        return self._set(minSize=value)

    def setMaxSize(self, value: int) -> KMeans:
        return self._set(maxSize=value)

    def setBalanced(self, value: bool) -> KMeans:
        return self._set(balanced=value)

    def setInitMode(self, value: str) -> KMeans:
        return self._set(initMode=value)

    def setInitSteps(self, value: int) -> KMeans:
        return self._set(initSteps=value)

    def setSolver(self, value: str) -> KMeans:
        return self._set(solver=value)

    def setMaxBlockSizeInMB(self, value: float) -> KMeans:
        return self._set(maxBlockSizeInMB=value)

    def setIntermediateStorageLevel(self, value: str) -> KMeans:
        return self._set(intermediateStorageLevel=value)

    @classmethod
    def read(cls) -> EstimatorReader:
        return EstimatorReader(cls)

    def _fit(self, dataset: DataFrame) -> KMeansModel:
        settings, progress = self._settings(), Progress()
        require_dataframe(dataset)
        with library_job(dataset.sparkSession) as job:
            table, features = self._training_table(dataset)
            centers = self._given(self.initialCenters)
            given = centers and np.array([in_order(it, features.names(table)) for it in centers])
            read = read_training(
                job, table, features, self._given(self.logCols) or [], settings, given
            )
            fitted = fit(
                job, read.rows, read.columns, read.settings, given, progress, Checkpoints()
            )
        summary = {**fitted.to_summary(), **features.to_summary(table)}
        summary["counters"] = read.report.counters()
        summary["seconds"] = progress.timings("prepare", "init", "iterate", "measure")
        training = TrainingData(
            dataset, read.source, read.report, fitted.bounded, {**self._paramMap}
        )
        model = KMeansModel(fitted.model, summary, training)._resetUid(self.uid)  # for param maps
        return self._copyValues(model)._set(k=summary["k"])

    def _settings(self) -> Settings:
        if (metric := self.getDistanceMeasure()) not in ("euclidean", "cosine"):
            raise InputError(f"distanceMeasure is 'euclidean' or 'cosine', not {metric!r}.")
        loop = self.getMaxIter(), self.getTol() if self.isSet(self.tol) else None, self.getSeed()
        return Settings(
            self._ks(),
            *loop,
            metric == "cosine",
            self.getStandardize(),
            missing=self.getMissing(),
            min_size=self._given(self.minSize),
            max_size=self._given(self.maxSize),
            balanced=self.getBalanced(),
        )

    def _ks(self) -> range:
        if not self.isSet(self.kRange):
            left_to_centers = self.isSet(self.initialCenters) and not self.isSet(self.k)
            return range(0) if left_to_centers else range(self.getK(), self.getK() + 1)
        ends = self.getKRange()
        if self.isSet(self.k) or len(ends) != 2 or ends[0] > ends[1]:
            raise InputError("kRange takes the lowest and the highest k, and goes in place of k.")
        return range(ends[0], ends[1] + 1)
