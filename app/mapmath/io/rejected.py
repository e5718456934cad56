"""_rejected/: the input read once more, for its bad rows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import pyarrow as pa

from mapmath.io import parts
from mapmath.io.output import Output
from mapmath.io.table.base import Reader
from mapmath.io.table.report import ReadReport, bad_rows_of


def write_rejected(reader: Reader, report: ReadReport, output: Output, prefix: str = "") -> None:
    """Write a JSON object for each bad row, if there is any."""
    decode = reader.decode

    def texts(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for rows in decode(batches):
            if rows.rejects:
                yield parts.text_batch(rows.split, report.to_json_lines(bad_rows_of(rows)))

    files = parts.write_text(reader.frame.mapInArrow(texts, parts.TEXT_SCHEMA), output)
    parts.add_parts(output, files, f"_rejected/{prefix}", ".jsonl")
