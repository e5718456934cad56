"""From a chunk of raw bytes to the lines that should be rows: no comments, titles or headers."""

from __future__ import annotations

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapmath.formats import numbers
from mapmath.formats.chunks import Chunk, mask
from mapmath.formats.dialect import BLANKS, EMPTY, NOT_COMMENT, Dialect, split_line
from mapmath.formats.table import Rows
from mapmath.runtime import limits
from mapmath.runtime.errors import quoted

_PLAIN = np.array([chr(byte).isalnum() or chr(byte) in "+-." for byte in range(256)])


def data_lines(chunk: Chunk, dialect: Dialect) -> Rows:
    raw = chunk.batch.column(0)
    lines, garbled = _decode(raw, dialect.encoding)
    at_top = chunk.split[1] == chunk.first == 0
    if at_top:
        lines = pa.concat_arrays([pc.utf8_ltrim(lines[:1], "\ufeff"), lines[1:]])
    rows = Rows(chunk, lines)
    if len(suspects := np.flatnonzero(~_starts_plainly(lines))):
        few, noise = lines.take(suspects), np.zeros(len(lines), bool)
        comments = _finds(few, dialect.comment) & ~_finds(few, NOT_COMMENT)
        noise[suspects], rows.comments = comments | _finds(few, EMPTY), int(comments.sum())
        if dialect.text_first and dialect.sep != BLANKS:
            like_rows = np.zeros(len(lines), bool)
            like_rows[suspects] = comments & _like_rows(few, dialect)
            rows.comments -= int(like_rows.sum())
            reason = "it could be a comment or a row. Put a blank after the #, or quote the field"
            rows.reject(like_rows, lambda _: reason)
        rows.drop(noise[rows.at])
    if dialect.header is not None:
        if at_top:
            _drop_header(rows, dialect, dialect.header)
        if re.search(r"[^\W\d]", dialect.header):  # parts that were joined with cat
            rows.drop(mask(pc.equal(lines, dialect.header))[rows.at])
    too_long = pc.binary_length(raw).to_numpy()[rows.at] > limits.LINE_BYTES
    rows.reject(too_long, lambda _: f"it is longer than {limits.in_bytes(limits.LINE_BYTES)}", True)
    rows.reject(
        garbled[rows.at],
        lambda _: f"it is not {dialect.encoding}. Name the encoding, such as --encoding cp1252",
    )
    return rows


def _finds(lines: pa.Array, pattern: str) -> np.ndarray:
    return mask(pc.match_substring_regex(lines, pattern))


def _like_rows(lines: pa.Array, dialect: Dialect) -> np.ndarray:
    """Such as a colour, #ff0000,255,0,0."""
    full = pc.count_substring(lines, dialect.sep).to_numpy() == dialect.width - 1
    return full & _finds(lines, rf"^#\w.*\x{ord(dialect.sep):02x} *[-+.]?[0-9]")


def _starts_plainly(lines: pa.Array) -> np.ndarray:
    """With a digit, a letter or a sign: such a line is neither empty nor a comment."""
    starts, data = numbers.layout(lines)
    if not len(data):
        return np.zeros(len(lines), bool)
    return _PLAIN[data.take(starts[:-1], mode="clip")] & (np.diff(starts) > 0)


def _decode(raw: pa.Array, encoding: str) -> tuple[pa.Array, np.ndarray]:
    """The lines as UTF-8, and which of them had bytes that the encoding does not have."""
    try:
        if encoding == "utf-8":
            return raw.cast(pa.string()), np.zeros(len(raw), bool)
        text = "\n".encode(encoding).join(raw.to_pylist()).decode(encoding)
        lines = pc.split_pattern(pa.array([text]), "\n").flatten()
        if len(lines) == len(raw):
            return pc.utf8_rtrim(lines, "\r"), np.zeros(len(raw), bool)
    except (pa.ArrowInvalid, UnicodeError):
        pass
    pieces = raw.to_pylist()
    texts = [piece.decode(encoding, errors="replace") for piece in pieces]
    garbled = [t.encode(encoding, "ignore") != p for t, p in zip(texts, pieces, strict=True)]
    return pc.utf8_rtrim(pa.array(texts, pa.string()), "\r"), np.array(garbled)


def _drop_header(rows: Rows, dialect: Dialect, header: str) -> None:
    def names(line: str) -> list[str]:
        fields = split_line(line, dialect.sep, dialect.key_commas)
        while fields and not fields[-1]:
            fields.pop()
        return fields

    expected, order = names(header), np.arange(len(rows.at))
    for i, at in enumerate(rows.at[: dialect.titles + 1].tolist()):
        if names(rows.text(at) or "") == expected:
            rows.drop(order <= i)
            return
    reason = f"its header differs from the first file's, {quoted(header)}. Read such files apart"
    rows.reject(order == min(dialect.titles, len(order) - 1), lambda _: reason, fatal=True)
