"""The kmeans and predict commands."""

import re
from enum import Enum
from typing import Annotated

from mapmath.cli import options as o
from mapmath.cli import summaries
from mapmath.cli.options import argument, examples, names, option
from mapmath.cli.run import Common, exit_status, session
from mapmath.errors import InputError

KMEANS_EXAMPLES = examples(
    "kmeans points.tsv out -k 3",
    "kmeans customers.csv out -k 2..10 --standardize --ignore zip",
    "kmeans embeddings.parquet out -k 1000 --metric cosine --keep id",
)
PREDICT_EXAMPLES = examples("predict out new-customers.csv labelled --keep customer_id")

CLUSTERS = "Clusters"
Keep = Annotated[
    str | None, option(o.WRITING, "Only these input columns in labels/.", metavar="A,B")
]
NoLabels = Annotated[bool, option(o.WRITING, "Skip labels/.", "--no-labels")]


class Metric(str, Enum):
    euclidean = "euclidean"
    cosine = "cosine"


class Missing(str, Enum):
    fail = "fail"
    mean = "mean"
    median = "median"


class Strategy(str, Enum):
    blocks = "blocks"
    classic = "classic"


def kmeans(
    input: o.Input,
    output: o.Output,
    k: Annotated[
        str | None,
        option(
            CLUSTERS, "How many; a range keeps the best by silhouette.", "-k", metavar="K|LOW..HIGH"
        ),
    ] = None,
    centers: Annotated[
        str | None,
        option(CLUSTERS, "Start from these centres: a table or an earlier OUTPUT.", metavar="PATH"),
    ] = None,
    min_size: Annotated[
        int | None, option(CLUSTERS, "The fewest rows in a cluster.", metavar="N")
    ] = None,
    max_size: Annotated[
        int | None, option(CLUSTERS, "The most rows in a cluster.", metavar="N")
    ] = None,
    balanced: Annotated[
        bool, option(CLUSTERS, "Sizes differ by one row at most.", "--balanced")
    ] = False,
    max_iter: Annotated[
        int, option(CLUSTERS, "The most iterations. Default 300.", metavar="N", min=0)
    ] = 300,
    tol: Annotated[
        float | None,
        option(
            CLUSTERS,
            "Stop once no cluster gains this share of its inertia. Default: 1e-4, or sooner "
            "if passes are costly.",
            metavar="T",
            min=0,
        ),
    ] = None,
    seed: Annotated[int, option(CLUSTERS, "Default 0.", metavar="S")] = 0,
    sample: Annotated[
        int | None, option(CLUSTERS, "Fit on about N rows, then label all.", metavar="N", min=1)
    ] = None,
    strategy: Annotated[
        Strategy,
        option(
            CLUSTERS,
            "blocks (the default), or classic: point by point, to check against.",
            metavar="NAME",
        ),
    ] = Strategy.blocks,
    columns: o.Columns = None,
    ignore: o.Ignore = None,
    weight: Annotated[
        str | None, option(o.FEATURES, "A column with each row's weight.", metavar="COLUMN")
    ] = None,
    categories: Annotated[
        str | None,
        option(o.FEATURES, "Columns of categories, to be one-hot features.", metavar="A,B"),
    ] = None,
    missing: Annotated[
        Missing,
        option(
            o.FEATURES, "For a missing number: fail (the default), mean or median.", metavar="HOW"
        ),
    ] = Missing.fail,
    log: Annotated[
        str | None, option(o.FEATURES, "Skewed columns, to cluster by their logs.", metavar="A,B")
    ] = None,
    standardize: Annotated[
        bool, option(o.FEATURES, "Cluster on z-scores.", "--standardize")
    ] = False,
    metric: Annotated[
        Metric, option(o.FEATURES, "euclidean (the default) or cosine.", metavar="NAME")
    ] = Metric.euclidean,
    max_bad_rows: o.MaxBadRows = "0",
    sep: o.Sep = None,
    decimal: o.Decimal = None,
    header: o.Header = None,
    encoding: o.Encoding = "utf-8",
    skip: o.Skip = None,
    quotes: o.Quotes = None,
    all_rows: o.AllRows = False,
    index_base: o.IndexBase = None,
    keep: Keep = None,
    no_labels: NoLabels = False,
    no_report: o.NoReport = False,
    overwrite: o.Overwrite = False,
    verbose: o.Verbose = False,
    quiet: o.Quiet = False,
    master: o.Master = None,
    conf: o.Conf = None,
    partitions: o.Partitions = None,
) -> None:
    """Cluster a table's rows, and write centres, labels and a report."""
    common = Common.among(locals())
    with exit_status(common):
        from mapmath.io.table.features import FeatureChoice
        from mapmath.kmeans.settings import Settings
        from mapmath.pipelines.kmeans import KMeansCommand, run_kmeans

        if k is None and centers is None:
            raise InputError(
                "Say how many clusters with -k, or give starting centres with --centers."
            )
        loop = (
            _ks(k),
            max_iter,
            tol,
            seed,
            metric is Metric.cosine,
            standardize,
            sample,
            strategy.value,
        )
        gaps = missing is not Missing.fail
        command = KMeansCommand(
            input,
            common.files(index_base),
            Settings(*loop, missing.value, min_size, max_size, balanced),
            centers,
            FeatureChoice(names(columns), names(ignore), weight, None, names(categories), gaps),
            names(keep),
            labels=not no_labels,
            report=not no_report,
            logs=names(log),
        )
        report = ["mapmath.report.page"] * command.report
        with session(common, "kmeans", *report) as (spark, terminal):
            summary = run_kmeans(spark, command, terminal)
        common.show(summaries.kmeans(summary, output, verbose))


def predict(
    model: Annotated[str, argument("MODEL", "The OUTPUT of a kmeans run.")],
    input: o.Input,
    output: o.Output,
    max_bad_rows: o.MaxBadRows = "0",
    sep: o.Sep = None,
    decimal: o.Decimal = None,
    header: o.Header = None,
    encoding: o.Encoding = "utf-8",
    skip: o.Skip = None,
    quotes: o.Quotes = None,
    all_rows: o.AllRows = False,
    index_base: o.IndexBase = None,
    keep: Keep = None,
    no_labels: NoLabels = False,
    no_report: o.NoReport = False,
    overwrite: o.Overwrite = False,
    verbose: o.Verbose = False,
    quiet: o.Quiet = False,
    master: o.Master = None,
    conf: o.Conf = None,
    partitions: o.Partitions = None,
) -> None:
    """Label new rows with the clusters of an earlier kmeans run, and say what has drifted."""
    common = Common.among(locals())
    with exit_status(common):
        from mapmath.pipelines.predict import PredictCommand, run_predict

        command = PredictCommand(
            model, input, common.files(index_base), names(keep), not no_labels, not no_report
        )
        with session(common, "predict", *["mapmath.report.drift"] * command.report) as (
            spark,
            terminal,
        ):
            summary = run_predict(spark, command, terminal)
        common.show(summaries.predict(summary, output, verbose))


def _ks(text: str | None) -> range:
    if text is None:
        return range(0)
    found = re.fullmatch(r"([0-9]{1,18})(?:\.\.([0-9]{1,18}))?", text.strip())
    ks = range(int(found[1]), int(found[2] or found[1]) + 1) if found else range(0)
    if not ks or ks[0] < 1:
        raise InputError(f"-k takes a number from 1, or a range such as 2..10, not {text!r}.")
    return ks
