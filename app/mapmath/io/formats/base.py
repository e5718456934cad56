"""What a format's module provides, and what it is shown of an input."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from mapmath.errors import InputError
from mapmath.io.listing import Input
from mapmath.io.matrix.operand import Operand, OperandOptions
from mapmath.io.matrix.write import Writer
from mapmath.io.options import ReadOptions
from mapmath.io.table.base import Table
from mapmath.io.text.head import Head, first_bytes, read_head
from mapmath.spark.failures import java_reason
from mapmath.spark.job import Job


@dataclass
class Preview:
    """The start of an input, each view of it read once and only if a format asks."""

    source: Input
    options: ReadOptions

    @cached_property
    def stored(self) -> bytes:
        """The first file's first bytes as they are stored."""
        file = self.source.files[0]
        try:
            return file.readable.read_at(0, 16)
        except Exception as error:
            raise InputError(f"{file.path} cannot be read: {java_reason(error)}") from None

    @cached_property
    def start(self) -> bytes:
        """The same, decompressed."""
        return first_bytes(self.source.files[0], 16)

    @cached_property
    def head(self) -> Head:
        return read_head(self.source, self.options)

    def begins_as_binary(self, magic: bytes, suffix: str) -> bool:
        """Text may begin with the same letters, as the header `PAR1,PAR2` does."""
        rest = self.stored[len(magic) :]
        is_text = all(byte >= 32 or byte in b"\t\r\n" for byte in rest)
        named_so = suffix in self.source.files[0].path.name.lower()
        return self.stored.startswith(magic) and (named_so or not is_text)


@dataclass(frozen=True)
class Format:
    name: str
    recognizes: Callable[[Preview], bool]
    open_table: Callable[[Job, Preview], Table]
    # Only for a format that is more than a table to a product.
    read_matrix: Callable[[Job, Preview, OperandOptions], Operand] | None = None
    writers: Mapping[str, Writer] = field(default_factory=dict)  # of products, by `--to`
