"""Formats that are recognised only to be refused by name, with a remedy."""

from __future__ import annotations

import re
from typing import NoReturn

from mapmath.errors import InputError
from mapmath.io.formats.base import Format, Preview
from mapmath.spark.job import Job

_MAGIC = {
    b"PK\x03\x04": "a zip archive or an Excel workbook. Save the table in it as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel workbook. Save the table in it as CSV",
    b"\x1f\x8b": "gzip data. Give it a name that ends in .gz",
    b"BZh91AY": "bzip2 data. Give it a name that ends in .bz2",
    b"\x28\xb5\x2f\xfd": "zstd data. Decompress it",
    b"\xfd7zXZ": "xz data. Decompress it",
    b"PAR1\x15": "Parquet that has been compressed as a whole. Decompress it",
    b"ARROW1": "an Arrow or Feather file. Save it as Parquet",
    b"Obj\x01": "Avro. Save it as Parquet",
    b"SEQ\x06": "a Hadoop SequenceFile. Save it as text or Parquet",
}
_OF_PANDAS = "one JSON document, as pandas writes them. Save it with orient='records', lines=True"
_FIRST_LINES = {
    r".{257}ustar": "a tar archive. Unpack it",
    r"(?i)(insert into|create table) [^,;]*\(|pragma \w+=": "SQL. Export it as CSV",
    r"\[\[ *[-0-9.e+]+ +[-0-9]": "an array as NumPy prints it, with few digits. Use numpy.save",
    r"(Row\(\w+=|\([('\[]|\([^()]*, ['(\[]).*\)$": (
        "Python's tuples, as saveAsTextFile writes them. Save them as a DataFrame"
    ),
    r"\[\s*([\[{]|$)|\{$": (
        "one JSON document, and mapmath reads JSON lines: a record on each line. "
        "`jq -c '.[]'` makes those of an array"
    ),
    r'\{"(columns":\[.*?\],"(index|data)|schema":\{"fields)":\[': _OF_PANDAS,
}


def _refusal(preview: Preview) -> str | None:
    for magic, what in _MAGIC.items():
        if preview.start.startswith(magic):
            return f"{preview.source.files[0].path} is {what}."
    head = preview.head
    first = "".join(head.content[:1]).strip()
    if first.lower().startswith("@relation"):
        return _arff(preview)
    last = "".join(head.content[-1:]).strip()
    if re.fullmatch(r"\[[0-9]+ rows x [0-9]+ columns\]|only showing top [0-9]+ rows?", last):
        return f"{head.file} is a table as it is printed, and may be cut short. Save it as CSV."
    if len(head.content) == 1 and re.match(r'\{"[^"]*":\{("[^"]*"):[^{}]*\},"[^"]*":\{\1:', first):
        return f"{head.file} is {_OF_PANDAS}."
    if head.content[3:] and all(re.match(r" *\w+ = ", line) for line in head.content[:20]):
        return f"{head.file} has a line for each field, and not for each row. Save it as CSV."
    for pattern, what in _FIRST_LINES.items():
        if re.match(pattern, first):
            return f"{head.file} is {what}."
    return None


def _arff(preview: Preview) -> str:
    """The refusal of an ARFF file. Its remedy gives the numeric attributes by position."""
    lines = [line.strip() for line in preview.head.lines]
    data = next((n for n, line in enumerate(lines, 1) if line.lower().startswith("@data")), None)
    if data is None or any(line.startswith("{") for line in lines[data:]):
        return f"{preview.head.file} is ARFF, which mapmath does not read. Save it as CSV."
    attributes = [line for line in lines[:data] if line.lower().startswith("@attribute")]
    features = [
        str(position)
        for position, line in enumerate(attributes, 1)
        if re.search(r"(?i)\s(numeric|real|integer)\b[^'\"]*$", line)
        and not re.search(r"(?i)[\s'\"_]id['\"]?\s", line)
    ]
    return (
        f"{preview.head.file} is ARFF, which mapmath does not read. Its data is a table, so pass "
        f"{preview.options.remedy(f'--skip {data}')} --no-header --columns {','.join(features)}."
    )


def _refuse(job: Job, preview: Preview) -> NoReturn:
    raise InputError(_refusal(preview) or "")


FORMAT = Format("foreign", lambda preview: _refusal(preview) is not None, _refuse)
