"""nearest and dedup on DataFrames."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from mapmath.api.session import as_names, library_job, require_dataframe
from mapmath.errors import InputError
from mapmath.io.records.columns import RecordChoice, choose_columns, match_columns
from mapmath.io.records.read import read_tables
from mapmath.io.records.write import marked_frame, marked_rows, neighbors_frame
from mapmath.io.table.features import FeatureChoice
from mapmath.io.table.frame import FrameTable
from mapmath.neighbors.find import find_neighbors
from mapmath.neighbors.settings import Search
from mapmath.progress import Progress
from mapmath.spark.shuffle import materialize

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def nearest(
    df: DataFrame,
    other: DataFrame | None = None,
    *,
    n: int = 10,
    key: str | None = None,
    columns: str | Sequence[str] = (),
    text: str | None = None,
    metric: str = "cosine",
    threshold: float | None = None,
    within: str | None = None,
    recall: float = 1.0,
    other_key: str | None = None,
    other_columns: str | Sequence[str] = (),
    other_text: str | None = None,
) -> DataFrame:
    """Each row's n nearest, in `other` or among the other rows: `key`, `neighbor`, `rank`, `score`.

    The keywords are the options of `mapmath nearest`. The search runs now, and only once.
    """
    among = "the other rows" if other is None else "another table"
    search = Search(among, n, metric, threshold, recall)  # type: ignore[arg-type]
    choice = RecordChoice(FeatureChoice(as_names(columns)), text, key, within)
    own = RecordChoice(FeatureChoice(as_names(other_columns)), other_text, other_key)
    if other is None and own != RecordChoice():
        raise InputError("other_key=, other_columns= and other_text= need another DataFrame.")
    for given in df, df if other is None else other:
        require_dataframe(given)
    with library_job(df.sparkSession, lasting=True) as job:
        chosen = [choose_columns(FrameTable(df), choice)]
        if other is not None:
            chosen.append(match_columns(FrameTable(other), chosen[0], own.or_else(choice)))
        tables = read_tables(job, chosen, directions=metric == "cosine")
        found = find_neighbors(job, [it.records for it in tables], search, Progress())
        return neighbors_frame(job, materialize(found.neighbors()), tables)


def dedup(
    df: DataFrame,
    threshold: float,
    *,
    key: str | None = None,
    columns: str | Sequence[str] = (),
    text: str | None = None,
    metric: str = "cosine",
    within: str | None = None,
    recall: float = 1.0,
    prefer: str | None = None,
) -> DataFrame:
    """Every row, with `duplicate_of` and `score` from its nearest earlier row, or nulls.

    The keywords are the options of `mapmath dedup`. The search runs now, and only once.
    """
    if threshold is None:
        raise InputError("dedup needs a threshold.")
    search = Search("the earlier rows", 1, metric, threshold, recall)
    choice = RecordChoice(FeatureChoice(as_names(columns)), text, key, within, prefer)
    require_dataframe(df)
    with library_job(df.sparkSession, lasting=True) as job:
        chosen = choose_columns(FrameTable(df), choice)
        (table,) = read_tables(job, [chosen], directions=metric == "cosine", carries=True)
        found = find_neighbors(job, [table.records], search, Progress())
        marked = marked_rows(job, table, found.duplicates(), drop=False)
        return marked_frame(job, table, materialize(marked))
