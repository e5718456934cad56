"""The first lines of a file, which suggest how the rest is read."""

from __future__ import annotations

import codecs
import re
from dataclasses import dataclass

from mapmath import limits
from mapmath.errors import InputError, LimitError
from mapmath.io.listing import Input, InputFile
from mapmath.io.options import ReadOptions
from mapmath.spark.failures import java_reason

_HEAD_BYTES = 128 << 10
_PLAINLY_NO_DATA = re.compile(r"[\s,;|\x1a]*$|\s*[#%]+(\s|$)")


@dataclass(frozen=True)
class Head:
    file: str
    lines: list[str]  # those that --skip drops are empty
    encoding: str = "utf-8"
    newline: str = "\n"
    skipped_bytes: int = 0

    @property
    def content(self) -> list[str]:
        """The lines that are neither empty nor begin as a comment does."""
        return [line for line in self.lines if not re.match(r"\s*($|[#%])", line)]


def first_bytes(file: InputFile, size: int) -> bytes:
    """The start of a file, decompressed if its name says so."""
    try:
        return file.readable.head(size)
    except Exception as error:
        reason = java_reason(error)
        if "native" in reason:  # as for .zst, unless Hadoop's native libraries are installed
            reason += " Decompress the file, or compress it with gzip."
        raise InputError(f"{file.path} cannot be read: {reason}") from None


def read_head(source: Input, options: ReadOptions) -> Head:
    """The head of the first file that has more than a header; failing that, any line at all."""
    lone: list[Head] = []
    for file in source.files:
        head, lines = _head_of(file, options)
        if lines > 1:
            return head
        lone += [head] * lines
        if len(lone) == 50:  # so these are files of one row each
            break
    if not lone:
        raise InputError(f"{source} is empty: it has no line of data.")
    return lone[0]


def _head_of(file: InputFile, options: ReadOptions) -> tuple[Head, int]:
    """A head with twenty lines of data, or two if they are very long; and how many it has."""
    size = _HEAD_BYTES
    while True:
        raw = first_bytes(file, size)
        head = decode_head(str(file.path), raw, options, whole=len(raw) < size)
        lines = sum(not _PLAINLY_NO_DATA.match(line) for line in head.lines)
        enough = 20 if size < 4 << 20 else 2 if size <= limits.LINE_BYTES else 1
        if len(raw) < size or lines >= enough:
            return head, lines
        if size > limits.LINE_BYTES:
            raise LimitError(
                f"{file.path} has no line of data in its first {limits.in_bytes(size)}, and a "
                f"line may be {limits.in_bytes(limits.LINE_BYTES)} at most."
            )
        size = min(size * 6, limits.LINE_BYTES + _HEAD_BYTES)


def decode_head(file: str, raw: bytes, options: ReadOptions, whole: bool = True) -> Head:
    """The lines of a file's first bytes. Unless those are the `whole` file, the last is dropped."""
    name = codecs.lookup(options.encoding).name.removesuffix("-sig")
    if name in ("utf-16", "utf-32"):  # splits are decoded apart, so the byte order is fixed now
        name += "-be" if raw.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)) else "-le"
    try:
        text = codecs.getincrementaldecoder(name)().decode(raw, final=whole).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = raw.count("\n".encode(name), 0, error.start) + 1
        raise InputError(f"{file}, line {line}: {not_decodable(name, options)}.") from None
    lines = re.split(r"\r\n|\r|\n", text)
    lines, skip = lines if whole else lines[:-1], options.skip or 0
    newline = found[0] if (found := re.search(r"\r\n?|\n", text)) else "\n"
    skipped = len("\r\n".join(lines[:skip]).encode(name))
    return Head(file, [""] * len(lines[:skip]) + lines[skip:], name, newline, skipped)


def not_decodable(encoding: str, options: ReadOptions) -> str:
    return (
        f"it is binary, or is text in another encoding than {encoding}. Name that, as in "
        f"{options.remedy('--encoding cp1252')} or, for Excel's Unicode Text, utf-16. To leave a "
        "file out, name the others with a glob"
    )
