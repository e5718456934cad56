"""The nearest and dedup commands."""

from enum import Enum
from typing import Annotated

from mapmath.cli import options as o
from mapmath.cli import summaries
from mapmath.cli.options import examples, names, option
from mapmath.cli.run import Common, exit_status, session
from mapmath.errors import InputError

NEAREST_EXAMPLES = examples(
    "nearest embeddings.parquet out -n 10",
    "nearest invoices.csv out --in companies.csv --text name -n 1 --threshold 0.5",
    "nearest embeddings.parquet out --recall 0.9",
)
DEDUP_EXAMPLES = examples(
    "dedup posts.jsonl out --text body --threshold 0.8",
    "dedup embeddings.parquet out --threshold 0.95 --prefer quality --drop",
)

SEARCH, OTHER = "Search", "The other table"


class Metric(str, Enum):
    cosine = "cosine"
    euclidean = "euclidean"
    dot = "dot"


MetricName = Annotated[
    Metric, option(SEARCH, "cosine (the default), euclidean or dot.", metavar="NAME")
]
Within = Annotated[
    str | None, option(SEARCH, "Only among rows that share its value.", metavar="COLUMN")
]
Recall = Annotated[
    float,
    option(SEARCH, "Find this share of the true pairs, sooner. Default 1: exact.", metavar="R"),
]
Text = Annotated[
    str | None,
    option(o.FEATURES, "Compare this column's text, in place of features.", metavar="COLUMN"),
]
Key = Annotated[
    str | None,
    option(
        o.FEATURES, "Names the rows. Default: the one identifier, else 1, 2, …", metavar="COLUMN"
    ),
]


def nearest(
    input: o.Input,
    output: o.Output,
    n: Annotated[
        int, option(SEARCH, "Neighbours for each row. Default 10.", "-n", metavar="N")
    ] = 10,
    metric: MetricName = Metric.cosine,
    threshold: Annotated[
        float | None,
        option(SEARCH, "At least so similar; for euclidean, at most so far.", metavar="X"),
    ] = None,
    within: Within = None,
    recall: Recall = 1.0,
    columns: o.Columns = None,
    ignore: o.Ignore = None,
    text: Text = None,
    key: Key = None,
    other: Annotated[
        str | None, option(OTHER, "Look for them here, not in INPUT.", "--in", metavar="OTHER")
    ] = None,
    in_columns: Annotated[str | None, option(OTHER, "If its names differ.", metavar="A,B")] = None,
    in_text: Annotated[str | None, option(OTHER, "Likewise.", metavar="COLUMN")] = None,
    in_key: Annotated[str | None, option(OTHER, "Likewise.", metavar="COLUMN")] = None,
    max_bad_rows: o.MaxBadRows = "0",
    sep: o.Sep = None,
    decimal: o.Decimal = None,
    header: o.Header = None,
    encoding: o.Encoding = "utf-8",
    skip: o.Skip = None,
    quotes: o.Quotes = None,
    all_rows: o.AllRows = False,
    index_base: o.IndexBase = None,
    overwrite: o.Overwrite = False,
    verbose: o.Verbose = False,
    quiet: o.Quiet = False,
    master: o.Master = None,
    conf: o.Conf = None,
    partitions: o.Partitions = None,
) -> None:
    """Find each row's nearest rows, by its features or its text."""
    common = Common.among(locals())
    with exit_status(common):
        from mapmath.io.records.columns import RecordChoice
        from mapmath.io.table.features import FeatureChoice
        from mapmath.neighbors.settings import Search
        from mapmath.pipelines.neighbors import NearestCommand, run_nearest

        if other is None and (in_columns or in_text or in_key):
            raise InputError("--in-columns, --in-text and --in-key need --in.")
        command = NearestCommand(
            input,
            common.files(index_base),
            Search(
                "another table" if other else "the other rows", n, metric.value, threshold, recall
            ),
            RecordChoice(FeatureChoice(names(columns), names(ignore)), text, key, within),
            other,
            RecordChoice(FeatureChoice(names(in_columns)), in_text, in_key),
        )
        with session(common, "nearest") as (spark, terminal):
            summary = run_nearest(spark, command, terminal)
        common.show(summaries.nearest(summary, output, verbose))


def dedup(
    input: o.Input,
    output: o.Output,
    threshold: Annotated[
        float,
        option(SEARCH, "A duplicate is so similar; for euclidean, at most so far.", metavar="X"),
    ],
    metric: MetricName = Metric.cosine,
    within: Within = None,
    prefer: Annotated[
        str | None,
        option(
            SEARCH,
            "Higher values, or later times, rank first. Default: input order.",
            metavar="COLUMN",
        ),
    ] = None,
    recall: Recall = 1.0,
    columns: o.Columns = None,
    ignore: o.Ignore = None,
    text: Text = None,
    key: Key = None,
    max_bad_rows: o.MaxBadRows = "0",
    sep: o.Sep = None,
    decimal: o.Decimal = None,
    header: o.Header = None,
    encoding: o.Encoding = "utf-8",
    skip: o.Skip = None,
    quotes: o.Quotes = None,
    all_rows: o.AllRows = False,
    index_base: o.IndexBase = None,
    drop: Annotated[
        bool, option(o.WRITING, "Write kept/, without the duplicates, and no labels/.", "--drop")
    ] = False,
    no_report: o.NoReport = False,
    overwrite: o.Overwrite = False,
    verbose: o.Verbose = False,
    quiet: o.Quiet = False,
    master: o.Master = None,
    conf: o.Conf = None,
    partitions: o.Partitions = None,
) -> None:
    """Mark, or drop, the rows that nearly repeat an earlier one."""
    common = Common.among(locals())
    with exit_status(common):
        from mapmath.io.records.columns import RecordChoice
        from mapmath.io.table.features import FeatureChoice
        from mapmath.neighbors.settings import Search
        from mapmath.pipelines.neighbors import DedupCommand, run_dedup

        command = DedupCommand(
            input,
            common.files(index_base),
            Search("the earlier rows", 1, metric.value, threshold, recall),
            RecordChoice(FeatureChoice(names(columns), names(ignore)), text, key, within, prefer),
            drop,
            report=not no_report,
        )
        with session(common, "dedup", *["mapmath.report.dedup"] * command.report) as (
            spark,
            terminal,
        ):
            summary = run_dedup(spark, command, terminal)
        common.show(summaries.dedup(summary, output, verbose))
