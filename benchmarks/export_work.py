"""The case of speed.py for a raw export: prepare, fit, label, and predict; and its contestants."""

from __future__ import annotations

import functools
import json
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import data
from contestants import facts, mllib_session
from race import OUT, mapmath, race, script
from real_work import Rows
from tables import Versus

peer = functools.partial(script, file="export_work.py")
NUMBERS, CATEGORIES, K = ["income", *(f"x{i}" for i in range(9))], ["plan", "region"], 8


def _export(work: Path, rows: int) -> Path:
    """Customers with an id, a skewed income, gaps in every number column, and two categories."""

    def write(to: Path) -> None:
        rng = np.random.default_rng(1)
        table = pd.DataFrame(data.blobs(rows, len(NUMBERS), K), columns=NUMBERS)
        table["income"] = (40_000 * np.exp(table["income"])).round(2)
        table = table.mask(rng.random(table.shape) < 0.02)
        table["plan"] = rng.choice(["free", "plus", "pro"], rows)
        table["region"] = rng.choice([f"region {letter}" for letter in "ABCDEFGHIJKL"], rows)
        table.to_csv(to, index_label="id")

    return data.made(work / f"export-{rows}.csv", write)


def exports(work: Path, rounds: int) -> Rows:
    options = f"-k {K} --missing median --categories plan,region --log income --standardize"
    for rows in 10_000, 2_000_000:
        path = _export(work, rows)
        fits = race(
            work,
            rounds,
            fitted=mapmath("kmeans", path, options=f"{options} --no-report"),
            mllib_fitted=peer("mllib_fit", path, OUT),
            sklearn_fitted=peer("sklearn_fit", path, OUT),
        )
        ours, mllib, sklearn = fits.values()
        predictions = race(
            work,
            rounds,
            ours=mapmath("predict", ours["out"], path, options="--no-report"),
            mllib=peer("mllib_predict", mllib["out"], path, OUT),
            sklearn=peer("sklearn_predict", sklearn["out"], path, OUT),
        )
        assert predictions["ours"]["sizes"] == ours["sizes"]
        assert ours["inertia"] < 1.01 * sklearn["inertia"]
        for what, (own, *peers) in ("k-means", fits.values()), ("predict", predictions.values()):
            for name, run in zip(("MLlib", "scikit-learn"), peers, strict=True):
                note = (
                    f"inertia {run['inertia'] / own['inertia'] - 1:+.2%}"
                    if "inertia" in run
                    else ""
                )
                work_done = f"{what}, an export of {rows:,} rows, process"
                yield Versus(work_done, own["process"], name, run["process"], note)


CASES = (exports,)
_SCHEMA = ", ".join(
    ["id long", *(f"{it} double" for it in NUMBERS), *(f"{it} string" for it in CATEGORIES)]
)


def mllib_fit(path: str, out: str) -> None:
    from pyspark.ml import Pipeline, feature
    from pyspark.ml.clustering import KMeans

    filled, indexed = [f"{it}_" for it in NUMBERS], [f"{it}_" for it in CATEGORIES]
    hot = [f"{it}_hot" for it in CATEGORIES]
    with mllib_session({}) as spark:
        table = spark.read.csv(path, _SCHEMA, header=True).cache()
        stages = [
            feature.Imputer(strategy="median", inputCols=NUMBERS, outputCols=filled),
            feature.SQLTransformer(statement="select *, log1p(income_) as log from __THIS__"),
            feature.VectorAssembler(inputCols=["log", *filled[1:]], outputCol="numbers"),
            feature.StandardScaler(withMean=True, inputCol="numbers", outputCol="scaled"),
            feature.StringIndexer(inputCols=CATEGORIES, outputCols=indexed),
            feature.OneHotEncoder(inputCols=indexed, outputCols=hot, dropLast=False),
            feature.VectorAssembler(inputCols=["scaled", *hot], outputCol="features"),
            KMeans(k=K, seed=0),
        ]
        model = Pipeline(stages=stages).fit(table)
        model.save(f"{out}/model")
        labelled = model.transform(table).select(*table.columns, "prediction")
        labelled.write.csv(f"{out}/labels", header=True)
        facts["inertia"] = model.stages[-1].summary.trainingCost


def mllib_predict(fitted: str, path: str, out: str) -> None:
    from pyspark.ml import PipelineModel

    with mllib_session({}) as spark:
        table = spark.read.csv(path, _SCHEMA, header=True)
        labelled = PipelineModel.load(f"{fitted}/model").transform(table)
        labelled.select(*table.columns, "prediction").write.csv(out, header=True)


def _write_labels(table: pd.DataFrame, clusters: np.ndarray, out: str) -> None:
    import pyarrow.csv

    Path(out).mkdir()
    labelled = pyarrow.Table.from_pandas(table.assign(cluster=clusters))
    pyarrow.csv.write_csv(labelled, f"{out}/labels.csv")


def sklearn_fit(path: str, out: str) -> None:
    from sklearn import compose, impute, preprocessing
    from sklearn.cluster import KMeans
    from sklearn.pipeline import make_pipeline

    def scaled(*steps: object) -> object:
        filled = impute.SimpleImputer(strategy="median")
        return make_pipeline(filled, *steps, preprocessing.StandardScaler())

    prepared = compose.make_column_transformer(
        (scaled(preprocessing.FunctionTransformer(np.log1p)), NUMBERS[:1]),
        (scaled(), NUMBERS[1:]),
        (preprocessing.OneHotEncoder(sparse_output=False), CATEGORIES),
    )
    table = pd.read_csv(path, engine="pyarrow")
    model = make_pipeline(prepared, KMeans(K, random_state=0))
    _write_labels(table, model.fit_predict(table), out)
    facts["inertia"] = model[-1].inertia_
    del model[-1].labels_
    Path(out, "model").write_bytes(pickle.dumps(model))


def sklearn_predict(fitted: str, path: str, out: str) -> None:
    table = pd.read_csv(path, engine="pyarrow")
    _write_labels(table, pickle.loads(Path(fitted, "model").read_bytes()).predict(table), out)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
    print(json.dumps(facts))
