"""KMeansModel, and its summary."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

import numpy as np
from pyspark import ml
from pyspark.ml import clustering
from pyspark.ml.param import Param
from pyspark.ml.util import MLReadable, MLReader, MLWritable
from pyspark.sql import DataFrame, Row

from mapmath.api import persistence
from mapmath.api.params import KMeansParams, as_array
from mapmath.api.session import library_job, names_of, require_dataframe
from mapmath.api.transform import Label, with_labels
from mapmath.data.arrays import dense
from mapmath.data.points import Block
from mapmath.errors import InputError, listing
from mapmath.io.points.labels import LabelPass, labelled, labelled_frame
from mapmath.io.points.matching import dimension_names
from mapmath.io.points.read import PointSource, read_points
from mapmath.io.table.excerpts import shown_columns
from mapmath.io.table.features import Features
from mapmath.io.table.frame import FrameTable
from mapmath.io.table.report import ReadReport
from mapmath.io.values.vectors import VectorShape, reordered
from mapmath.kmeans.bounds.lloyd import Bounded
from mapmath.kmeans.model import Model
from mapmath.report.kmeans import ShownMembers, kmeans_report
from mapmath.spark.paths import Path


@dataclass(frozen=True)
class TrainingData:
    frame: DataFrame
    source: PointSource
    report: ReadReport
    bounded: Bounded | None
    params: dict[Param[Any], Any]  # those that were set for the fit


@dataclass(frozen=True)
class KMeansSummary:
    __module__ = "mapmath"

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
        """The training data with its clusters. These keep to any size bounds."""
        return self._model._labelled_training_data()

    @property
    def cluster(self) -> DataFrame:
        return self.predictions.select(self.predictionCol)


class KMeansModel(ml.Model, KMeansParams, MLReadable["KMeansModel"], MLWritable):
    """Made by `KMeans.fit`, or by `KMeansModel.load` from a saved model or a kmeans OUTPUT."""

    __module__ = "mapmath"  # saved pipelines name the class, so it has its public name

    def __init__(
        self, model: Model, facts: dict[str, Any], training: TrainingData | None = None
    ) -> None:
        super().__init__()
        self._model, self._facts, self._training = model, facts, training

    def __getstate__(self) -> dict[str, Any]:
        """A pickled model leaves its training data behind."""
        return {**vars(self), "_training": None}

    def __copy__(self) -> KMeansModel:
        vars(copied := object.__new__(type(self))).update(vars(self))
        return copied

    def __repr__(self) -> str:
        return (
            f"KMeansModel: uid={self.uid}, k={self._model.k}, "
            f"distanceMeasure={self.getDistanceMeasure()}, numFeatures={self.numFeatures}"
        )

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
        if self._facts["sizes"] is None:
            raise InputError("A model from MLlib has no summary.")
        facts = (self._facts[key] for key in ("inertia", "sizes", "iterations", "converged"))
        cost, sizes, iterations, converged = facts
        model = self.copy()
        if self._training:  # setters that were called since do not change the summary
            model._paramMap = dict(self._training.params)
        names = model.getFeaturesCol(), model.getPredictionCol()
        tried = {score["k"]: score["silhouette"] for score in self._facts["scores"] or []}
        return KMeansSummary(
            len(sizes), cost, [*sizes], iterations, converged, *names, tried, model
        )

    def predict(self, value: Any) -> Any:
        """The cluster of one vector, array or list; or an array of them, for a 2-D array's rows."""
        try:
            points = as_array(self._in_training_order(value))
        except InputError:
            raise
        except (TypeError, ValueError, IndexError) as error:
            raise self._refusal(value) from error
        rows, fills = np.atleast_2d(points).copy(), self._model.encoding.fills
        if rows.shape[1:] == (self.numFeatures,) and fills is not None:
            rows[:, : len(fills)] = np.where(
                np.isnan(rows[:, : len(fills)]), fills, rows[:, : len(fills)]
            )
        if rows.shape[1:] != (self.numFeatures,) or not np.isfinite(rows).all():
            raise self._refusal(value)
        if self._model.needs_direction and not rows.any(axis=1).all():
            raise InputError("A zero vector has no direction for the cosine metric.")
        (clusters,) = self._model.label(rows, distances=False)
        return clusters if points.ndim == 2 else int(clusters[0])

    def _refusal(self, value: Any) -> InputError:
        return InputError(f"predict takes {self.numFeatures} finite numbers, not {value!r:.80}.")

    def _in_training_order(self, value: Any) -> Any:
        """The features of a table or a row, by their names if it has any."""
        if fields := getattr(getattr(value, "dtype", None), "names", None):  # NumPy's records
            value = [Row(*fields)(*it) for it in value] if value.ndim else Row(*fields)(*value)
        if isinstance(value, Mapping) and len(value) > 1 and all(map(np.ndim, value.values())):
            value = [Row(*value)(*it) for it in zip(*value.values(), strict=True)]  # of columns
        if type(value) in (list, tuple) and value and _is_record(value[0]):
            return [*map(self._in_training_order, value)]
        if isinstance(value, Mapping):
            value = Row(**value)
        own, trained = names_of(value), dimension_names(self._facts)
        if not (trained and len(own) > 1 and all(isinstance(it, str) for it in own)):
            return value
        numbers = trained[: len(trained) - len(self._model.encoding.categories)]
        if own[: len(numbers)] == numbers and len(own) == self.numFeatures:
            return value
        if numbers != trained:
            raise InputError(
                "The model has categories. Use transform, or give predict them one-hot."
            )
        if not set(trained) <= set(own):
            raise InputError(
                f"The model's features are {listing(trained)}, not {listing(own)}. Use transform, "
                "or give predict an array."
            )
        return np.asarray(value, object)[..., [*map(own.index, trained)]]

    def _transform(self, dataset: DataFrame) -> DataFrame:
        require_dataframe(dataset)
        with library_job(dataset.sparkSession):
            table = FrameTable(dataset)
            features, added = self._features(table), self._added_columns(dataset)
            source = PointSource(table, features, self._model.needs_direction, as_given=True)
            label = self._labeller(table, features)
            return with_labels(dataset, source, label, added, self._model, self._skips_invalid())

    def _training_data(self) -> TrainingData:
        if self._training is None:
            raise InputError("A loaded model does not have its training data. Use transform.")
        return self._training

    def _labelled_training_data(self) -> DataFrame:
        data, model = self._training_data(), self._model
        table, bounded = data.source.table, data.bounded
        if bounded is None:
            return self.transform(data.frame)
        assert isinstance(table, FrameTable)
        everything = [*range(len(table.columns))]
        reader = data.source.reader(everything, again=True).held_to(data.report)
        reader = labelled(reader, lambda block: model.label_as_read(block, bounded))
        return labelled_frame(table, reader, everything, self._added_columns(data.frame))

    def _labeller(self, table: FrameTable, features: Features) -> Label:
        """The model's `label`, for a vector that may have its named values in any order."""
        model, order = self._model, features.in_order_of(table, dimension_names(self._facts)).order

        def label(values: Any, distances: bool) -> tuple[np.ndarray, ...]:
            return model.label(model.encoding(reordered(values, order)), distances)

        return label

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
        data, model = self._training_data(), self._model
        with library_job(data.frame.sparkSession) as job:
            file = Path.of(job.spark, str(path))
            if file.exists() and (file.is_folder() or not overwrite):
                raise InputError(
                    f"{file} exists. Name a new file, or pass overwrite=True for a file."
                )
            table, bounded = data.source.table, data.bounded

            def label(block: Block) -> tuple[np.ndarray, ...]:
                return model.label_as_read(block, bounded)

            everything = [*range(len(table.columns))]
            kept = everything if bounded else shown_columns(table, everything)
            rows, read = read_points(job, data.source, kept)
            (labels := LabelPass(data.source, read, label, kept, gathers=True, mixes=True)).run()
            members = ShownMembers.of(labels.members, table, kept, self._facts["sizes"])
            summary = {**self._facts, "input": "a DataFrame", "from_python": True}
            points = rows.encoded(job, model.encoding)
            file.write(kmeans_report(points, model, bounded, summary, members))

    def _features(self, table: FrameTable) -> Features:
        """The model's features in the table, found from its schema alone so that no job runs."""
        names, has = self._feature_names(), {column.name for column in table.columns}
        from_file = "input" in self._facts  # the command's model names the file's columns
        if from_file and not has & {*names} and self.getFeaturesCol() in has:
            names = [self.getFeaturesCol()]
        if sorted(names) == sorted(trained := dimension_names(self._facts) or []):
            names = trained
        encoding = self._model.encoding
        categories = [table.find(name, "The model's categories") for name in encoding.categories]
        columns = [
            at
            for name in names
            if (at := table.find(name, "The model's features")) not in categories
        ]
        if len(columns) == 1 and table.columns[columns[0]].kind == "vector":
            vectors = Features(columns, None, [], VectorShape(self.numFeatures, stored=0))
            return vectors.prepared(table, categories, gaps=False)
        if len(columns) != (expected := self.numFeatures - encoding.one_hot_columns):
            raise InputError(f"The model has {expected} features, not {len(columns)}.")
        return Features(columns, None, [], None).prepared(
            table, categories, encoding.fills is not None
        )

    def to_mllib(self) -> clustering.KMeansModel:
        """The same centres as a model of MLlib's, which can also be written as PMML."""
        return persistence.as_mllib(self)

    def write(self) -> persistence.Writer:
        return persistence.Writer(self)

    @classmethod
    def read(cls) -> MLReader[KMeansModel]:
        return persistence.Reader(cls)


def _is_record(value: Any) -> bool:
    return isinstance(value, Mapping) or bool(names_of(value))
