"""Text through the parsers alone. They are plain functions, so this needs no JVM."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pytest

from mapmath.errors import InputError, for_command
from mapmath.io.formats import delimited, jsonl
from mapmath.io.formats.base import Preview
from mapmath.io.listing import Input, InputFile
from mapmath.io.options import BadRowLimit, ReadOptions
from mapmath.io.table.chunks import Chunk
from mapmath.io.table.features import FeatureChoice, choose_features
from mapmath.io.table.report import ReadReport, SplitCounts, bad_rows_of, by_split
from mapmath.io.table.scan import check_report
from mapmath.io.table.total_notes import note_totals
from mapmath.io.text.head import decode_head
from mapmath.io.text.lines import LineDecoder


@dataclass
class Parsed:
    names: list
    values: list
    faults: dict  # line: reason
    table: object
    features: object
    report: ReadReport

    def check(self):
        """Raise what a run would."""
        check_report(self.table, self.report, BadRowLimit())
        self.features.check(self.table, self.report)
        return self


def read(text, tail="", columns=(), ignore=(), chunk=1000, gaps=False, **options):
    """Only `text` counts as the head of the file. A list becomes lines."""
    options = ReadOptions(**options)
    text = "".join(f"{line}\n" for line in text) if isinstance(text, list) else text
    raw = text if isinstance(text, bytes) else text.encode(options.encoding)
    preview = Preview(Input("t", [InputFile("t", len(raw), 0, {}, "t")]), options)
    preview.head = decode_head("t", raw, options)
    format = jsonl.FORMAT if jsonl.recognizes(preview) else delimited.FORMAT
    table = format.open_table(None, preview)
    features = choose_features(table, FeatureChoice(columns, ignore, gaps=gaps))
    raw += tail if isinstance(tail, bytes) else tail.encode()
    while True:
        decoded = [*table.parser(features.requests())(_chunks(table, raw, chunk))]
        for rows in decoded:
            note_totals(rows)
        report = ReadReport(by_split(map(SplitCounts.of, decoded)), ["t"], "line")
        if not table.settle(report):
            break
    found = {it.line + 1: for_command(it.reason) for rows in decoded for it in bad_rows_of(rows)}
    values = [rows.values[0] for rows in decoded if rows.values]
    values = np.concatenate(values).tolist() if values else []
    return Parsed(
        [table.names[i] for i in features.columns], values, found, table, features, report
    )


def _chunks(table, raw, size):
    """The lines as Spark splits them, the first chunk with room for a header."""
    ending = b"\r" if table.head.newline == "\r" else b"\n"
    lines = raw.removesuffix(ending).split(ending) if table.spans_lines else raw.splitlines()
    decode = LineDecoder(table.head.encoding, table.options, table.spans_lines)
    starts = [0, *range(table.top + 2 + size, len(lines), size)]
    for start, stop in zip(starts, [*starts[1:], len(lines)], strict=True):
        yield decode(Chunk((0, 0), start, pa.record_batch([lines[start:stop]], ["line"])))


def parse(text, tail="", **options):
    """(feature names, values, faults)."""
    parsed = read(text, tail, **options)
    return parsed.names, parsed.values, parsed.faults


def asks(text, message, tail="", **options):
    """The message of the error that reading ends in, which has `message` in it."""
    with pytest.raises(InputError) as raised:
        read(text, tail, **options).check()
    assert re.search(message, raised.value.for_command), raised.value.for_command
    return raised.value.for_command
