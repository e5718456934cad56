"""A KMeansModel on disk, and as one of MLlib's.

On disk it is a kmeans OUTPUT, plus the metadata that Spark ML's loaders want.
"""

from __future__ import annotations

import re
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
from pyspark.ml import clustering
from pyspark.ml.util import DefaultParamsReader, DefaultParamsWriter, MLReader, MLWriter

from mapmath.data.arrays import dense
from mapmath.errors import InputError
from mapmath.io import parts
from mapmath.io.output import open_output
from mapmath.io.points.centers import read_model, write_centers
from mapmath.kmeans.model import Model
from mapmath.kmeans.space import Space
from mapmath.spark import internals
from mapmath.spark.failures import explained
from mapmath.spark.paths import Path

if TYPE_CHECKING:
    from mapmath.api.estimator import KMeans
    from mapmath.api.model import KMeansModel


_MLLIB = "org.apache.spark.ml.clustering"
_MLLIB_FILES = re.compile(r"(data|metadata)/\.?(part-|_SUCCESS)[^/]*")


def _saved_class(folder: Path) -> str | None:
    """The class that Spark ML's metadata names, if the folder has any."""
    found = [it.path for it in folder.matching("metadata/part-*") if it.size]
    with suppress(InputError):  # it is no JSON
        return found[0].read_json().get("class") if found else None
    return None


class EstimatorReader(DefaultParamsReader["KMeans"]):
    def load(self, path: str) -> KMeans:
        """MLlib's estimator opens too, with the params that were set in it."""
        if _saved_class(Path.of(self.sparkSession, str(path))) != f"{_MLLIB}.KMeans":
            return super().load(path)
        saved = DefaultParamsReader.loadMetadata(str(path), self.sc)
        return self.cls()._resetUid(saved["uid"]).setParams(**saved["paramMap"])  # type: ignore[attr-defined]


class Writer(MLWriter):
    def __init__(self, instance: KMeansModel) -> None:
        super().__init__()
        self._instance = instance

    def format(self, source: str) -> MLWriter:
        """Any format but the default, such as "pmml", is MLlib's to write."""
        if source == "internal":
            return self
        writer = as_mllib(self._instance).write().format(source)
        return writer.overwrite() if self.shouldOverwrite else writer

    def save(self, path: str) -> None:
        """Unlike MLWriter's, an overwrite deletes only a k-means model or a result of mapmath, and
        only at the end."""
        instance, model = self._instance, self._instance._model
        with explained():
            folder = Path.of(self.sparkSession, str(path))
            theirs = _MLLIB_FILES if _saved_class(folder) == f"{_MLLIB}.KMeansModel" else None
            with open_output(folder, overwrite=self.shouldOverwrite, replaces=theirs) as output:
                staged = output.scratch()
                DefaultParamsWriter.saveMetadata(instance, staged.uri, self.sc)
                # Written anew, since Spark's own file does not follow the user's umask.
                output.write(
                    "metadata/part-00000", b"".join(it.read() for it in parts.written(staged))
                )
                write_centers(output, model.centers, model.format_version)
                output.commit({**instance._facts, **model.to_summary()})


class Reader(MLReader["KMeansModel"]):
    def __init__(self, kind: type[KMeansModel]) -> None:
        super().__init__()
        self._kind = kind

    def load(self, path: str) -> KMeansModel:
        with explained():
            folder = Path.of(self.sparkSession, str(path))
            if _saved_class(folder) == f"{_MLLIB}.KMeansModel":
                return self._from_mllib(clustering.KMeansModel.load(folder.uri))
            centers, facts = read_model(folder)
            instance = self._kind(Model.from_summary(centers, facts), facts)
            if (metadata := folder / "metadata" / "part-00000").exists():
                saved = metadata.read_json()
                instance._resetUid(saved["uid"])
                DefaultParamsReader.getAndSetParams(instance, saved)
                return instance
        return instance._set(**_params_of(facts))

    def _from_mllib(self, theirs: clustering.KMeansModel) -> KMeansModel:
        """MLlib stores nothing of the training, so the figures are unknown."""
        model = Model(
            np.array(theirs.clusterCenters()), Space(theirs.getDistanceMeasure() == "cosine")
        )
        facts: dict[str, Any] = {
            **model.to_summary(),
            **dict.fromkeys(
                ("rows", "inertia", "sizes", "iterations", "converged", "scores", "weight")
            ),
            "features": [theirs.getFeaturesCol()],
            "named": True,
            "vector": True,
            "positions": {"features": [0], "weight": None},
            "left_out": [],
        }
        instance = self._kind(model, facts)._resetUid(theirs.uid)
        return instance._set(
            **{
                p.name: it
                for p, it in theirs.extractParamMap().items()
                if instance.hasParam(p.name)
            }
        )


def _params_of(facts: dict[str, Any]) -> dict[str, Any]:
    """Those that a run of the command stands for."""
    categories = [*facts.get("categories", ())]
    params = {
        "k": facts["k"],
        "distanceMeasure": facts["metric"],
        "maxIter": facts["max_iter"],
        "seed": facts["seed"],
        "tol": facts["tol"],
        "standardize": facts["standardize"] is not None,
        "missing": facts.get("missing"),
        "categoryCols": categories or None,
        "logCols": [facts["features"][at] for at in facts.get("log", ())] or None,
        "minSize": facts.get("min_size"),
        "maxSize": facts.get("max_size"),
        "balanced": facts.get("balanced"),
        "featuresCol": facts["features"][0] if facts["vector"] else None,
        "featuresCols": facts["features"] if facts["named"] and not facts["vector"] else None,
    }
    return {name: value for name, value in params.items() if value is not None}


def as_mllib(instance: KMeansModel) -> clustering.KMeansModel:
    model = instance._model
    if model.encoding or model.space.logs or model.space.scale is not None:
        raise InputError(
            "MLlib's model has only centres, and this one also prepares its features. Do that in "
            "earlier stages of a Pipeline, and fit without standardize, missing, categoryCols "
            "and logCols."
        )
    measure = instance.getDistanceMeasure()
    theirs = clustering.KMeansModel(
        internals.mllib_kmeans_model(instance.uid, dense(model.centers), measure)
    )
    names = "featuresCol", "predictionCol", "distanceMeasure", "seed", "maxIter"
    return theirs._set(**{name: instance.getOrDefault(name) for name in names}, k=max(model.k, 2))
