"""What the pass that writes the labels learns of each cluster: its nearest rows, and its mix."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.accumulators import AccumulatorParam

from mapmath.io.points.read import PointSource
from mapmath.io.table.rows import Rows

EXAMPLES = 5
_MIXED_COLUMNS, _MIXED_VALUES = 4, 20
_LOOKED_AT = 50  # columns of text


@dataclass(frozen=True)
class Members:
    # `cluster`, `distance`, `place`, `file`, and the row as `text` or as its carried columns
    examples: pa.Table | None = None
    mixes: dict[Any, Counter[tuple[int, int, str]]] = field(default_factory=dict)  # by task

    def __add__(self, other: Members) -> Members:
        """A task that runs twice counts once."""
        tables = [it for it in (self.examples, other.examples) if it is not None]
        examples = _nearest(pa.concat_tables(tables)) if tables else None
        self.mixes.update(other.mixes)
        return Members(examples, self.mixes)

    def mix(self) -> dict[int, dict[int, dict[str, int]]]:
        """Rows by column, cluster and value. A column that turned out to have many is left out."""
        found: dict[int, dict[int, dict[str, int]]] = {}
        for (column, cluster, value), count in sum(self.mixes.values(), Counter()).items():
            found.setdefault(column, {}).setdefault(cluster, {})[value] = count
        few = (
            at
            for at, it in found.items()
            if -1 not in it and len(set().union(*it.values())) <= 2 * _MIXED_VALUES
        )
        return {at: found[at] for at in sorted(few)}

    def example_rows(self, at: np.ndarray) -> Rows:
        """Some of the examples, as rows that can be written again."""
        assert self.examples is not None
        some = self.examples.take(at).combine_chunks()
        rows = Rows(
            (some["file"][0].as_py(), 0), 0, len(some), known_places=some["place"].to_numpy()
        )
        if "text" in some.column_names:
            rows.lines = some["text"].chunk(0)
        elif carried := [name for name in some.column_names if name.startswith("carried")]:
            rows.batch = some.select(carried).to_batches()[0]
        return rows


class _Adding(AccumulatorParam[Members]):
    def zero(self, value: Members) -> Members:
        return Members()

    def addInPlace(self, value1: Members, value2: Members) -> Members:
        return value1 + value2


class Gatherer:
    """Watches labelled rows go by. What it keeps grows with k, and not with the rows."""

    def __init__(self, sc: Any, mixed: list[int], carried: int, before: Counter[Any]) -> None:
        self._total = sc.accumulator(Members(), _Adding())
        self._mixed, self._carried, self._before = mixed, carried, before

    @property
    def members(self) -> Members:
        return self._total.value

    def __call__(self, chunks: Iterable[Rows]) -> Iterator[Rows]:
        found, mix, task = Members(), Counter[tuple[int, int, str]](), None
        for rows in chunks:
            if len(rows):
                task = task or rows.split
                found += Members(self._examples(rows))
                for column, values in zip(self._mixed, rows.extras, strict=True):
                    mix.update(_mix(column, rows.values[0], values))
            yield rows
        self._total.add(Members(found.examples, {task: mix}))

    def _examples(self, rows: Rows) -> pa.Table:
        clusters, distances = rows.values
        # A sample bounds each cluster's distances, so that only a few rows are sorted.
        bars = np.full(clusters.max() + 1, np.inf)
        sample = _first_of_each(clusters[::16], distances[::16]) * 16
        enough = np.bincount(clusters[sample], minlength=len(bars)) == EXAMPLES
        bars[clusters[sample]] = np.where(enough[clusters[sample]], distances[sample], np.inf)
        near = np.flatnonzero(distances <= bars[clusters])
        at = np.sort(near[_first_of_each(clusters[near], distances[near])])
        chosen = rows.good_rows(at)
        columns = {
            "cluster": clusters[at],
            "distance": distances[at],
            "place": self._before[rows.split] + chosen.places(),
            "file": np.full(len(at), rows.split[0]),
        }
        if chosen.lines is not None:
            columns["text"] = chosen.lines
        elif chosen.batch is not None and self._carried:
            columns |= {
                f"carried{i}": it for i, it in enumerate(chosen.batch.columns[-self._carried :])
            }
        return pa.table(columns)


def _first_of_each(clusters: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """The indices of each cluster's nearest rows, in order. A tie goes to the first."""
    order = np.lexsort((distances, clusters))
    return order[np.arange(len(order)) - clusters[order].searchsorted(clusters[order]) < EXAMPLES]


def _nearest(examples: pa.Table) -> pa.Table:
    distinct = np.unique(examples["place"].to_numpy(), return_index=True)[1]
    clusters, distances = (examples[name].to_numpy()[distinct] for name in ("cluster", "distance"))
    return examples.take(distinct[_first_of_each(clusters, distances)])


def _mix(column: int, clusters: np.ndarray, values: pa.Array) -> dict[tuple[int, int, str], int]:
    encoded = values.dictionary_encode()
    if len(names := encoded.dictionary) > 2 * _MIXED_VALUES:
        return {(column, -1, ""): 1}
    counts = np.bincount(clusters.astype(np.int64) * len(names) + encoded.indices.to_numpy())
    names = [name[:100] for name in names.to_pylist()]
    return {
        (column, at // len(names), names[at % len(names)]): int(counts[at])
        for at in np.flatnonzero(counts).tolist()
    }


def mixed_columns(source: PointSource, kept: list[int]) -> list[int]:
    """The kept columns of text that seem to hold a few categories, and are no features."""
    table, used = source.table, source.features.columns + source.features.categories
    texts = [at for at in kept if table.columns[at].kind == "text" and at not in used]
    texts = [at for at in texts if not table.columns[at].is_identifier][:_LOOKED_AT]
    heads = zip(texts, table.first_values(texts), strict=True) if table.carries_columns else ()
    return [at for at, head in heads if len(set(head)) <= min(_MIXED_VALUES, len(head) / 2)][
        :_MIXED_COLUMNS
    ]
