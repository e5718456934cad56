"""Parquet and ORC files as a DataFrame."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from mapmath.errors import InputError
from mapmath.io.listing import Input, InputFile
from mapmath.spark.failures import explain

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession
    from pyspark.sql.types import StructType


def load_files(
    session: SparkSession,
    source: Input,
    format: str,
    schema: StructType | None = None,
    files: Sequence[InputFile] = (),
) -> DataFrame:
    """All the input's files, or some, as one DataFrame, with their Hive columns as written."""
    paths = [file.pattern for file in files or source.files]
    reader = session.read.format(format).options(recursiveFileLookup=True, mergeSchema=True)
    try:
        frame = (reader if schema is None else reader.schema(schema)).load(paths)
    except Exception as error:
        cause = str(explain(str(error))).removeprefix("Spark failed: ").partition(" SQLSTATE")[0]
        name = {"parquet": "Parquet"}.get(format, format.upper())
        raise InputError(f"Spark cannot read {source} as one {name} table: {cause}") from None
    schema = frame.schema
    if not (hive := [name for name in source.files[0].partition if name not in schema.names]):
        return frame
    for name in hive:  # left to itself, Spark would make 7 of shop=007
        values = {file.partition[name] for file in source.files}
        plain = all(re.fullmatch("0|[1-9][0-9]{0,8}", value) for value in values)
        schema = schema.add(name, "integer" if plain else "string")
    base = source.files[0].path.parent
    while "=" in base.name:
        base = base.parent
    return session.read.format(format).schema(schema).option("basePath", base.uri).load(paths)
