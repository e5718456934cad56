"""The first lines of a file, which settle how the rest is read."""

from __future__ import annotations

import codecs
import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass

from mapmath.runtime import limits
from mapmath.runtime.errors import InputError, LimitError
from mapmath.runtime.inputs import Input, InputFile
from mapmath.runtime.paths import Path

_HEAD_BYTES = 128 << 10
_MAGIC = {b"PAR1": "parquet", b"\x93NUMPY": "npy"}
_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive or an Excel workbook. Save the table in it as CSV",
    b"\x1f\x8b": "gzip data. Give it a name that ends in .gz",
    b"BZh91AY": "bzip2 data. Give it a name that ends in .bz2",
    b"\x93NUMPY": "a NumPy array. Save it as text or Parquet",
    b"PAR1": "Parquet, where text was expected",
}


@dataclass(frozen=True)
class Head:
    file: str
    lines: list[str]
    encoding: str = "utf-8"
    newline: str = "\n"


def _first_bytes(file: Path, size: int) -> bytes:
    try:
        return file.head(size)
    except Exception as error:
        reason = str(getattr(error, "java_exception", error)).splitlines()[0]
        raise InputError(f"{file} cannot be read: {reason}") from None


def container(source: Input) -> str:
    """parquet, npy, mtx or text, by the first file's first bytes."""
    start = _first_bytes(source.files[0].readable, 64) if source.files else b""
    if start.removeprefix(codecs.BOM_UTF8).lstrip().lower().startswith(b"%%matrixmarket"):
        return "mtx"
    return next((kind for magic, kind in _MAGIC.items() if start.startswith(magic)), "text")


def read_head(source: Input, encoding: str, is_noise: Callable[[str], object]) -> Head:
    """The head of the first file that has more than a header; failing that, any line at all."""
    lone: list[Head] = []
    for file in source.files:
        head = _head_of(file, encoding, is_noise)
        lines = itertools.islice(itertools.filterfalse(is_noise, head.lines), 2)
        if (count := len([*lines])) == 2:
            return head
        lone += [head] * count
        if len(lone) == 50:  # so these are files of one row each
            break
    if not lone:
        raise InputError(f"{source} is empty: it has no line of data.")
    return lone[0]


def _head_of(file: InputFile, encoding: str, is_noise: Callable[[str], object]) -> Head:
    """Twenty lines; or two, if they are very long."""
    size = _HEAD_BYTES
    while True:
        raw = _first_bytes(file.readable, size)
        head = decode_head(str(file.path), raw, encoding, whole=len(raw) < size)
        content = sum(not is_noise(line) for line in head.lines[-2000:])
        enough = 20 if size < 4 << 20 else 2 if size <= limits.LINE_BYTES else 1
        if len(raw) < size or content >= enough:
            return head
        if size > limits.LINE_BYTES:
            raise LimitError(
                f"{file.path} has no line of data in its first {limits.in_bytes(size)}, and a "
                f"line may be {limits.in_bytes(limits.LINE_BYTES)} at most."
            )
        size = min(size * 6, limits.LINE_BYTES + _HEAD_BYTES)


def decode_head(file: str, raw: bytes, encoding: str, whole: bool = True) -> Head:
    try:
        name = codecs.lookup(encoding).name.removesuffix("-sig")
        "".encode(name)
    except LookupError:
        raise InputError(f"--encoding: {encoding!r} is not a text encoding.") from None
    if name in ("utf-16", "utf-32"):  # each line is decoded alone, so the byte order is fixed now
        name += "-be" if raw.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)) else "-le"
    for magic, what in _NOT_TEXT.items():
        if raw.startswith(magic):
            raise InputError(f"{file} is binary: it is {what}.")
    text = raw.decode(name, errors="replace").removeprefix("\ufeff")
    if len(re.findall(r"[\x00-\x08\x0e-\x1a]", text[:4096])) > 2 + len(text[:4096]) // 20:
        raise InputError(
            f"{file} is binary, or is text in another encoding than {name}. mapmath reads text "
            "tables and Parquet; for Excel's Unicode Text, pass --encoding utf-16."
        )
    lines = re.split(r"\r\n|\r|\n", text)
    return Head(file, lines if whole else lines[:-1], name, "\r\n" if "\r\n" in text else "\n")
