"""KMeansModel. On disk it is a kmeans OUTPUT, plus the metadata that Spark ML's loaders want."""

from __future__ import annotations

from dataclasses import dataclass, field
from os import PathLike
from typing import Any

import numpy as np
from pyspark import ml
from pyspark.ml.util import (
    DefaultParamsReader,
    DefaultParamsWriter,
    MLReadable,
    MLReader,
    MLWritable,
    MLWriter,
)
from pyspark.sql import DataFrame

from mapmath.api.params import KMeansParams, as_array
from mapmath.api.session import library_job, require_dataframe
from mapmath.api.transform import with_labels
from mapmath.data.arrays import dense
from mapmath.errors import InputError, listing
from mapmath.io import parts
from mapmath.io.output import open_output
from mapmath.io.points.centers import read_model, write_centers
from mapmath.io.points.labels import Label, refuse_bad_rows, refuse_other_size
from mapmath.io.points.read import PointSource, read_points
from mapmath.io.table.features import Features
from mapmath.io.table.frame import FrameTable
from mapmath.io.values.vectors import VectorShape
from mapmath.kmeans.model import Model
from mapmath.report.kmeans import kmeans_report
from mapmath.spark.failures import explained
from mapmath.spark.paths import Path


@dataclass(frozen=True)
class KMeansSummary:
    k: int
    trainingCost: float
    clusterSizes: list[int]
    numIter: int
    converged: bool
    featuresCol: str
    predictionCol: str
    silhouettes: dict[int, float]  # for each k of kRange
    _model: KMeansModel = field(repr=False)

    @property
    def predictions(self) -> DataFrame:
        """The training data with its clusters."""
        if self._model._training is None:
            raise InputError("A loaded model does not have its training data. Use transform.")
        return self._model.transform(self._model._training)

    @property
    def cluster(self) -> DataFrame:
        return self.predictions.select(self.predictionCol)


class KMeansModel(ml.Model, KMeansParams, MLReadable["KMeansModel"], MLWritable):
    """Made by `KMeans.fit`, or by `KMeansModel.load` from a saved model or a kmeans OUTPUT."""

    __module__ = "mapmath"  # saved pipelines name the class, so it has its public name

    def __init__(
        self, model: Model, facts: dict[str, Any], training: DataFrame | None = None
    ) -> None:
        super().__init__()
        self._model, self._facts, self._training = model, facts, training

    def clusterCenters(self) -> list[np.ndarray]:
        return list(dense(self._model.centers.copy()))

    @property
    def numFeatures(self) -> int:
        return self._model.centers.shape[1]

    @property
    def hasSummary(self) -> bool:
        """False for a loaded model, whose summary has the figures but not the predictions."""
        return self._training is not None

    @property
    def summary(self) -> KMeansSummary:
        facts = (self._facts[key] for key in ("inertia", "sizes", "iterations", "converged"))
        cost, sizes, iterations, converged = facts
        names = self.getFeaturesCol(), self.getPredictionCol()
        tried = {score["k"]: score["silhouette"] for score in self._facts["scores"] or []}
        return KMeansSummary(len(sizes), cost, [*sizes], iterations, converged, *names, tried, self)

    def predict(self, value: Any) -> int:
        """The cluster of one vector, array or list."""
        point = as_array(value)
        if point.shape != (self.numFeatures,) or not np.isfinite(point).all():
            raise InputError(f"predict takes {self.numFeatures} finite numbers, not {value!r:.80}.")
        if self._model.needs_direction and not point.any():
            raise InputError("A zero vector has no direction for the cosine metric.")
        return int(self._model.label(point[None])[0][0])

    def _transform(self, dataset: DataFrame) -> DataFrame:
        require_dataframe(dataset)
        with library_job(dataset.sparkSession):
            table = FrameTable(dataset)
            features = self._features(table)
            source = PointSource(table, features, self._model.needs_direction, as_given=True)
            skips, label = self._skips_invalid(), self._labeller(table, features)
            check = refuse_other_size if skips else refuse_bad_rows
            return with_labels(dataset, source, label, check, self._added_columns(dataset), skips)

    def _labeller(self, table: FrameTable, features: Features) -> Label:
        """The model's `label`, for a vector that may have the command's columns in any order."""
        label, trained = self._model.label, self._facts["features"]
        names = table.assembled_from(features.columns[0])
        if not names or names == trained or self._facts["vector"] or not self._facts["named"]:
            return label
        if sorted(names) != sorted(trained):
            raise InputError(
                f"The model's features are {listing(trained)}, and the vector has {listing(names)}."
            )
        order = [*map(names.index, trained)]
        return lambda values, distances: label(values[:, order], distances)

    def _added_columns(self, dataset: DataFrame) -> list[str]:
        added: list[str] = []
        for param in self.predictionCol, self.distanceCol:
            if (name := self._given(param)) is None:
                continue
            if name.lower() in map(str.lower, [*dataset.columns, *added]):  # as Spark compares
                raise InputError(f"There is already a column {name!r}. Set {param.name}.")
            added.append(name)
        return added

    def report(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write the HTML page of `mapmath kmeans` to a file. It reads the training data again."""
        if self._training is None:
            raise InputError("A loaded model does not have its training data to report on.")
        with library_job(self._training.sparkSession) as job:
            file = Path.of(job.spark, str(path))
            if file.exists() and (file.is_folder() or not overwrite):
                raise InputError(
                    f"{file} exists. Name a new file, or pass overwrite=True for a file."
                )
            table, features = self._training_table(self._training)
            points, _ = read_points(job, PointSource(table, features, self._model.needs_direction))
            summary = {**self._facts, "input": "a DataFrame", "from_python": True}
            file.write(kmeans_report(points, self._model, summary))

    def _features(self, table: FrameTable) -> Features:
        """The model's features in the table, found from its schema alone so that no job runs."""
        names, has = self._feature_names(), {column.name for column in table.columns}
        from_file = "input" in self._facts  # the command's model names the file's columns
        if from_file and not has & {*names} and self.getFeaturesCol() in has:
            names = [self.getFeaturesCol()]
        columns = [table.find(name, "The model's features") for name in names]
        if len(columns) == 1 and table.columns[columns[0]].kind == "vector":
            return Features(columns, None, [], VectorShape(self.numFeatures, stored=0))
        if len(columns) != self.numFeatures:
            raise InputError(f"The model has {self.numFeatures} features, not {len(columns)}.")
        return Features(columns, None, [], None)

    def write(self) -> MLWriter:
        return _Writer(self)

    @classmethod
    def read(cls) -> MLReader[KMeansModel]:
        return _Reader()


class _Writer(MLWriter):
    def __init__(self, instance: KMeansModel) -> None:
        super().__init__()
        self._instance = instance

    def save(self, path: str) -> None:
        """Unlike MLWriter's, an overwrite deletes only a result of mapmath, and only at the end."""
        instance = self._instance
        with explained():
            folder = Path.of(self.sparkSession, str(path))
            with open_output(folder, overwrite=self.shouldOverwrite) as output:
                staged = output.scratch()
                DefaultParamsWriter.saveMetadata(instance, staged.uri, self.sc)
                # Written anew, since Spark's own file does not follow the user's umask.
                output.write(
                    "metadata/part-00000", b"".join(it.read() for it in parts.written(staged))
                )
                write_centers(output, instance._model.centers)
                output.commit({**instance._facts, **instance._model.to_summary()})


class _Reader(MLReader[KMeansModel]):
    def load(self, path: str) -> KMeansModel:
        with explained():
            folder = Path.of(self.sparkSession, str(path))
            centers, facts = read_model(folder)
            instance = KMeansModel(Model.from_summary(centers, facts), facts)
            if (metadata := folder / "metadata" / "part-00000").exists():
                saved = metadata.read_json()
                instance._resetUid(saved["uid"])
                DefaultParamsReader.getAndSetParams(instance, saved)
                return instance
        instance._set(
            k=facts["k"],
            distanceMeasure=facts["metric"],
            maxIter=facts["max_iter"],
            seed=facts["seed"],
            standardize=facts["standardize"] is not None,
        )
        if facts["tol"] is not None:
            instance._set(tol=facts["tol"])
        if facts["vector"]:
            return instance.setFeaturesCol(facts["features"][0])
        return instance.setFeaturesCols(facts["features"]) if facts["named"] else instance
