"""The types in a Parquet file's footer, and how to read those that Spark lacks."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from mapmath.errors import InputError, quoted
from mapmath.io.listing import InputFile
from mapmath.io.table.spark_types import attribute_names

if TYPE_CHECKING:
    from pyspark.sql.types import StructType

_UUID = "regexp_replace(lower(hex({})), '(.{8})(.{4})(.{4})(.{4})', '$1-$2-$3-$4-')"
_MONTHS, _DAYS, _MILLISECONDS = (  # of an interval: three little-endian numbers
    f"conv(regexp_replace(hex(substring({{}}, {at}, 4)), '(..)(..)(..)(..)', '$4$3$2$1'), 16, 10)"
    for at in (1, 5, 9)
)
_INTERVAL = f"concat({_MONTHS}, ' months ', {_DAYS}, ' days ', {_MILLISECONDS}, ' milliseconds')"
_MICROSECONDS = {"ms": "bigint({}) * 1000", "us": "{}", "ns": "{} div 1000"}


class Mend(NamedTuple):
    """How to read a type that Spark lacks."""

    stored: pa.DataType  # what Spark is told that it is
    cast: str = "{}"  # SQL that makes the values of that
    nanos: bool = False  # they are nanoseconds, of which the cast loses the last three digits

    def of(self, value: str) -> str:
        return self.cast.replace("{}", value)


def mend(type: pa.DataType) -> Mend | None:
    if pa.types.is_timestamp(type) and type.unit == "ns":  # as pandas writes them
        zoned = "timestamp_micros(({} - pmod({}, 1000)) div 1000)"
        moment = zoned if type.tz else f"cast({zoned} as timestamp_ntz)"
        return Mend(pa.int64(), moment, nanos=True)
    if pa.types.is_time(type):
        moment = f"timestamp_micros({_MICROSECONDS[type.unit]})"
        stored = pa.int32() if type.unit == "ms" else pa.int64()
        return Mend(stored, f"replace(date_format({moment}, 'HH:mm:ss.SSSSSS'), '.000000', '')")
    if getattr(type, "extension_name", None) == "arrow.uuid":
        return Mend(pa.binary(), _UUID)
    if pa.types.is_interval(type):
        return Mend(pa.binary(), _INTERVAL)
    if is_half(type):
        return Mend(pa.binary() if type == pa.float16() else pa.list_(pa.binary()))
    if pa.types.is_list(type) or pa.types.is_large_list(type):
        each = _mend_nested(type.value_type)
        return each and Mend(pa.list_(each.stored), f"transform({{}}, x -> {each.of('x')})")
    return _mend_struct(type) if pa.types.is_struct(type) else None


def _mend_nested(type: pa.DataType) -> Mend | None:
    """Here nanoseconds always become text, as no column can be set aside for their last digits."""
    how = None if is_half(type) else mend(type)
    if not (how and how.nanos):
        return how
    day_and_time = f"date_format({how.cast}, 'yyyy-MM-dd HH:mm:ss.SSSSSS')"
    digits = f"concat({day_and_time}, lpad(string(pmod({{}}, 1000)), 3, '0'))"
    return Mend(how.stored, f"regexp_replace({digits}, '[.]?0{{1,9}}$', '')")


def _mend_struct(type: pa.StructType) -> Mend | None:
    mends = [_mend_nested(field.type) for field in type]
    if not any(mends):
        return None
    stored, members = [], []
    for field, how in zip(type, mends, strict=True):
        how = how or Mend(_as_spark_reads(field.type))
        stored.append((field.name, how.stored))
        # As escapes, whatever a name has in it stays text.
        name = "'" + re.sub("(....)", r"\\u\1", field.name.encode("utf-16-be").hex()) + "'"
        members.append(f"{name}, {how.of(f'{{}}[{name}]')}")
    return Mend(pa.struct(stored), f"if({{}} is null, null, named_struct({', '.join(members)}))")


def is_half(type: pa.DataType) -> bool:
    return getattr(type, "value_type", type) == pa.float16()


def read_schema(file: InputFile) -> pa.Schema:
    """The types as Parquet stores them, from the file's footer."""
    ending = file.readable.read_at(max(file.size - 8, 0), 8)
    length = int.from_bytes(ending[:4], "little") + 8
    try:
        footer = (
            file.readable.read_at(max(file.size - length, 0), length) if b"PAR" in ending else b""
        )
        metadata = pq.read_metadata(pa.BufferReader(b"PAR1" + footer))
    except (pa.ArrowException, OSError):
        is_parquet = ending.endswith(b"PAR1")
        why = "has a type like Int128 that Spark lacks" if is_parquet else "of another format"
        raise InputError(
            f"Spark cannot read {file.path} as one Parquet table: it is cut short or damaged, or "
            f"{why}."
        ) from None
    for i in range(metadata.num_columns if metadata.num_row_groups else 0):
        column = metadata.row_group(0).column(i)
        if column.compression in ("BROTLI", "LZO"):
            raise InputError(
                f"{file.path}: column {quoted(column.path_in_schema)} is compressed with "
                f"{column.compression}, which Spark lacks. Write the file with snappy or zstd."
            )
    schema = metadata.schema.to_arrow_schema()
    leaves = map(metadata.schema.column, range(metadata.num_columns))
    return pa.schema([_as_stored(field, leaves) for field in schema], schema.metadata)


def _as_stored(field: pa.Field, leaves: Iterator[pq.ColumnSchema]) -> pa.Field:
    """The field without Arrow's guesses. It takes one of the `leaves` for each of its own."""
    type = getattr(field.type, "storage_type", field.type)
    if pa.types.is_nested(type):
        members = [type.field(at) for at in range(type.num_fields)]
        stored = [_as_stored(it, leaves) for it in members]
        if stored == members or pa.types.is_map(type):
            return field
        return field.with_type(pa.struct(stored) if pa.types.is_struct(type) else pa.list_(*stored))
    leaf = next(leaves)
    if leaf.logical_type.type == "UUID":
        return field.with_type(pa.uuid())
    if leaf.physical_type == "INT96":  # Spark's own timestamps
        return field.with_type(pa.timestamp("us", "UTC"))
    if leaf.converted_type == "INTERVAL":  # DuckDB's, which Arrow takes for bytes
        return field.with_type(pa.month_day_nano_interval())
    return field


def _as_spark_reads(type: pa.DataType) -> pa.DataType:
    if pa.types.is_unsigned_integer(type):
        return {8: pa.int16(), 16: pa.int32(), 32: pa.int64()}.get(
            type.bit_width, pa.decimal128(20)
        )
    if hasattr(type, "storage_type"):  # an extension, such as pandas' periods
        return _as_spark_reads(type.storage_type)
    if pa.types.is_dictionary(type):
        return _as_spark_reads(type.value_type)
    if pa.types.is_struct(type):
        return pa.struct([(it.name, _as_spark_reads(it.type)) for it in type])
    if hasattr(type, "value_field"):  # any kind of list
        return pa.list_(_as_spark_reads(type.value_type))
    if pa.types.is_duration(type):
        return pa.int64()
    same = {pa.large_string(): pa.string(), pa.large_binary(): pa.binary(), pa.null(): pa.int32()}
    return next((ours for theirs, ours in same.items() if type == theirs), type)


def spark_schema(schema: pa.Schema, file: InputFile) -> StructType:
    """The file's columns, with those that Spark lacks as what they are stored as."""
    from pyspark.sql.pandas.types import from_arrow_type
    from pyspark.sql.types import StructType

    fields = StructType()
    for field in schema:
        stored = how.stored if (how := mend(field.type)) else _as_spark_reads(field.type)
        try:
            fields.add(field.name, from_arrow_type(stored, prefer_timestamp_ntz=True))
        except TypeError:
            raise InputError(
                f"{file.path}: column {quoted(field.name)} is {field.type}, which Spark cannot "
                "read. Write the file without it, or with that column as text."
            ) from None
    return fields


def times_as_integers(schema: pa.Schema) -> set[str]:
    """The columns of times, durations and periods, which Spark may take for whole numbers."""
    described = (schema.pandas_metadata or {}).get("columns", [])
    periods = {it["field_name"] for it in described if it["numpy_type"].startswith("period")}
    elements = {field.name: getattr(field.type, "value_type", field.type) for field in schema}
    return periods | {name for name, type in elements.items() if pa.types.is_temporal(type)}


def durations(schema: pa.Schema) -> dict[str, str]:
    """Each such column, with a type that says its unit."""
    kinds = pa.types.is_duration, pa.types.is_interval
    return {it.name: str(it.type) for it in schema if any(kind(it.type) for kind in kinds)}


def vector_names(schema: pa.Schema) -> dict[str, list[str]]:
    """For each column that Spark has assembled, the names of its values."""
    stored = (schema.metadata or {}).get(b"org.apache.spark.sql.parquet.row.metadata", "{}")
    fields = json.loads(stored).get("fields", [])
    return {it["name"]: names for it in fields if (names := attribute_names(it["metadata"]))}
