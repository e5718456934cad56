"""NumPy's .npy: one array in a file."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from mapmath import limits
from mapmath.data.matrix import TiledMatrix
from mapmath.errors import InputError, LimitError
from mapmath.io.formats.base import Format, Preview
from mapmath.io.listing import InputFile
from mapmath.io.matrix import arrays
from mapmath.io.matrix.operand import Operand, OperandOptions
from mapmath.io.matrix.write import WriteOptions, counted_tiles
from mapmath.io.output import Output
from mapmath.io.table import chunks
from mapmath.io.table.base import Reader, Table
from mapmath.io.table.columns import Column, ColumnRequest
from mapmath.io.table.rows import Rows
from mapmath.spark.job import Job

_MAGIC = b"\x93NUMPY"
_TASK_BYTES = 256 << 20


class _Header(NamedTuple):
    shape: tuple[int, int]
    order: Any  # "C" or "F"
    dtype: np.dtype[Any]
    offset: int

    @classmethod
    def of(cls, file: InputFile, alone: bool = True) -> _Header:
        stream, formats = io.BytesIO(file.readable.read_at(0, 1 << 14)), np.lib.format
        try:
            old = formats.read_magic(stream) == (1, 0)
            read = formats.read_array_header_1_0 if old else formats.read_array_header_2_0
            shape, fortran, dtype = read(stream)
        except ValueError:
            raise InputError(f"{file.path} is not a plain .npy file. Decompress it.") from None
        if len(shape) == 1 and not alone:
            raise InputError(
                f"{file.path} has one dimension, so it could be a row or a part of a column. Save "
                "each array with two, or all of them as one with np.stack."
            )
        shape = (*shape, 1) if len(shape) == 1 else shape
        arrays.check_type(shape, dtype, str(file.path))
        if stream.tell() + shape[0] * shape[1] * dtype.itemsize != file.size:
            raise InputError(f"{file.path} is cut short, or holds more than one array.")
        return cls((shape[0], shape[1]), "F" if fortran else "C", dtype, stream.tell())

    def view(self, content: Any) -> np.ndarray:
        return np.ndarray(self.shape, self.dtype, content, self.offset, order=self.order)


class NpyTable(Table):
    """Rows of an array, or of several. Tasks map a local file, and get any other from Spark."""

    format, named = "npy", False

    def __init__(self, job: Job, preview: Preview) -> None:
        self._job, source = job, preview.source
        self._headers = [_Header.of(file, len(source.files) == 1) for file in source.files]
        self.splittable, width = source.root.is_local, self._headers[0].shape[1]
        for file, header in zip(source.files, self._headers, strict=True):
            if header.shape[1] != width:
                raise InputError(f"{file.path} has {header.shape[1]} columns, not {width}.")
            if not self.splittable and file.size > limits.REMOTE_NPY_BYTES:
                raise LimitError(
                    f"{file.path} is past the limit of {limits.in_bytes(limits.REMOTE_NPY_BYTES)} "
                    "for a .npy file that is not local. Split it into a folder of arrays."
                )
        if not 0 < width <= limits.COLUMNS:
            raise LimitError(f"{source} has {width:,} columns, not 1 to {limits.COLUMNS:,}.")
        super().__init__(
            source, [Column(str(i + 1), "float") for i in range(width)], preview.options
        )

    def reader(self, requests: Sequence[ColumnRequest], most_rows: int) -> Reader:
        assert self.source is not None
        source, headers, convert = self.source, self._headers, self.converter(requests)
        session = chunks.reading_session(self._job, source, self.options.partitions)
        if self.splittable:
            tasks = self.options.partitions or self._job.cores * (1 + source.size // _TASK_BYTES)
            frame, paths = session.range(tasks, numPartitions=tasks), self.files

            def pieces(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[int, int, np.ndarray]]:
                for task in (it for batch in batches for it in batch.column(0).to_pylist()):
                    for file, start, stop in _share([it.shape[0] for it in headers], task, tasks):
                        content = np.memmap(paths[file], mode="r")
                        yield file, start, headers[file].view(content)[start:stop]

        else:
            session.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", "1")
            files = session.read.format("binaryFile").option("recursiveFileLookup", "true")
            frame = files.load([file.pattern for file in source.files])
            frame, chunker = (
                frame.select(*chunks.position(source), "content"),
                chunks.Chunker(source, 1),
            )

            def pieces(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[int, int, np.ndarray]]:
                for (file, _), _, batch in chunker(batches):
                    yield file, 0, headers[file].view(batch.column(0)[0].as_buffer())

        def decode(batches: Iterable[pa.RecordBatch]) -> Iterator[Rows]:
            for file, start, array in pieces(batches):
                for first in range(0, len(array), most_rows):
                    strip = array[first : first + most_rows]
                    rows = Rows((file, start), first, len(strip))
                    convert(rows, lambda columns: _columns(strip, columns))  # noqa: B023
                    yield rows

        return Reader(frame, decode)


def _share(sizes: list[int], task: int, tasks: int) -> Iterator[tuple[int, int, int]]:
    """(file, first row, end) for each file's part of a task's even share of all the rows."""
    start, stop = (sum(sizes) * n // tasks for n in (task, task + 1))
    for file, size in enumerate(sizes):
        if max(start, 0) < min(stop, size):
            yield file, max(start, 0), min(stop, size)
        start, stop = start - size, stop - size


def _columns(strip: np.ndarray, columns: Sequence[int]) -> np.ndarray:
    narrow = strip.dtype.kind == "f" and strip.dtype.itemsize <= 4
    chosen = strip if [*columns] == [*range(strip.shape[1])] else strip[:, columns]
    return np.array(chosen, np.float32 if narrow else np.float64, order="C")


def read_matrix(job: Job, preview: Preview, options: OperandOptions) -> Operand:
    """The array as an operand. It passes through the driver, so its size has a limit."""
    source = preview.source
    options.refuse_choices(source, "npy")
    if len(source.files) > 1:
        raise InputError(
            f"{source} is {len(source.files)} files, and npy is one array in one file."
        )
    arrays.check_fits_driver(source.size, str(source))
    try:
        array = np.load(io.BytesIO(source.files[0].readable.read()), allow_pickle=False)
    except (ValueError, EOFError) as error:
        raise InputError(f"{source} is not a NumPy array of numbers: {error}") from None
    array = arrays.checked(array[:, None] if array.ndim == 1 else array, str(source))
    matrix = arrays.from_array(job, array.astype(np.float64) if options.floats else array, base=1)
    return Operand(matrix, "npy", {str(source): array.size})


def write(job: Job, matrix: TiledMatrix, options: WriteOptions, output: Output) -> None:
    np.save(content := io.BytesIO(), arrays.to_numpy(matrix, counted_tiles(job, matrix)))
    output.write("product.npy", content.getvalue())


FORMAT = Format(
    "npy", lambda preview: preview.start.startswith(_MAGIC), NpyTable, read_matrix, {"npy": write}
)
