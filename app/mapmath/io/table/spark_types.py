"""What kind of column each of Spark's types is, and the forms in which tasks get the odd ones."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from mapmath.io.table.columns import Kind
from mapmath.io.values import vectors
from mapmath.io.values.strings import layout

if TYPE_CHECKING:
    from pyspark.sql import Column as SparkColumn
    from pyspark.sql.types import DataType

_WHOLE = re.compile(r"decimal\((1[0-8]|[1-9]),0\)")  # within int64


def vector_parts(column: str, is_udt: bool) -> SparkColumn:
    """An ML vector as a struct with no null `indices`, on which Spark's Arrow writer is slow."""
    from pyspark.sql import functions as F

    vector = F.unwrap_udt(F.expr(column)) if is_udt else F.expr(column)
    parts = {name: vector[name] for name in vectors.PARTS}
    parts["indices"] = F.coalesce(parts["indices"], F.array().cast("array<int>"))
    return F.when(vector.isNotNull(), F.struct(*(it.alias(name) for name, it in parts.items())))


def kind_of(data_type: DataType) -> Kind:
    name, parts = data_type.typeName(), getattr(data_type, "names", None)
    if name in ("boolean", "byte", "short", "integer", "long"):
        return "integer"
    if name in ("float", "double", "decimal"):
        return "integer" if _WHOLE.fullmatch(data_type.simpleString()) else "float"
    if name == "vectorudt" or parts == vectors.PARTS:
        return "vector"
    if name == "array":
        inner = kind_of(data_type.elementType)  # type: ignore[attr-defined]
        return {"integer": "vector", "float": "vector", "vector": "nested"}.get(inner, "other")  # type: ignore[return-value]
    if name == "map":
        return "other" if kind_of(data_type.valueType) in ("text", "other") else "nested"  # type: ignore[attr-defined]
    if name == "struct":
        kinds = {kind_of(field.dataType) for field in data_type}  # type: ignore[attr-defined]
        return "other" if kinds <= {"text", "other"} else "nested"
    return "text" if name == "string" else "other"


def portable(type: Any) -> DataType:
    """The type, with strings for times of day and for intervals that have months."""
    from pyspark.sql.types import ArrayType, MapType, StringType, StructField, StructType

    if isinstance(type, StructType):
        return StructType(
            [StructField(it.name, portable(it.dataType), it.nullable, it.metadata) for it in type]
        )
    if isinstance(type, ArrayType):
        return ArrayType(portable(type.elementType), type.containsNull)
    if isinstance(type, MapType):
        return MapType(type.keyType, portable(type.valueType), type.valueContainsNull)
    return StringType() if type.typeName() in ("yearmonthinterval", "interval", "time") else type


def attribute_names(metadata: dict[str, Any]) -> list[str] | None:
    """The names of a vector's values, as a VectorAssembler leaves them."""
    described = metadata.get("ml_attr", {})
    attributes = [it for kind in described.get("attrs", {}).values() for it in kind]
    names = {it["idx"]: it["name"] for it in attributes if "name" in it}
    is_whole = names and len(names) == described.get("num_attrs")
    return [names[at] for at in sorted(names)] if is_whole else None


def from_halves(array: pa.Array) -> pa.Array:
    """float32 for each two bytes, in a column of them or of lists of them."""
    if pa.types.is_list(array.type):
        return pa.ListArray.from_arrays(
            array.offsets, from_halves(array.values), mask=array.is_null()
        )
    values = layout(array.fill_null(b"\0\0"))[1].view("<f2").astype(np.float32)
    return pa.array(values, mask=array.is_null().to_numpy(zero_copy_only=False))


def exact_time(at: int) -> str:
    """SQL for a column of times as text, with the nanoseconds that `by_position` has set aside."""
    micros = f"date_format(c{at}, 'yyyy-MM-dd HH:mm:ss.SSSSSS')"
    return f"regexp_replace(concat({micros}, lpad(string(n{at}), 3, '0')), '[.]?0{{1,9}}$', '')"
