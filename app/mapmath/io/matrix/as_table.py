"""A matrix as a table with one column of vectors, for formats that do not list it row by row."""

from __future__ import annotations

import pickle
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from mapmath import limits
from mapmath.data.matrix import TiledMatrix, band_count, repartition_by_range
from mapmath.data.tile import Tile
from mapmath.errors import LimitError
from mapmath.io.listing import Input
from mapmath.io.options import ReadOptions
from mapmath.io.table import chunks
from mapmath.io.table.base import Reader, Table
from mapmath.io.table.columns import Column, ColumnRequest
from mapmath.io.table.rows import Rows
from mapmath.io.values.vectors import VectorShape
from mapmath.spark.internals import rdd_frame
from mapmath.spark.job import Job


class MatrixTable(Table):
    """A row with no entry is a row of zeros."""

    format, splittable = "mtx", True

    def __init__(self, job: Job, source: Input, matrix: TiledMatrix, options: ReadOptions) -> None:
        super().__init__(source, [Column("values", "vector")], options)
        (m, n), stats = matrix.shape, matrix.stats
        if m > limits.FILLED_CELLS:
            raise LimitError(f"{source} has {m:,} rows; the limit is {limits.FILLED_CELLS:,}.")
        self._shape, self._matrix = VectorShape(n, stats.entries // max(m, 1)), matrix
        bands = options.partitions or band_count(stats.nbytes + 8 * m, job.resources)
        self._step = -(-m // bands) or 1
        self._session = chunks.reading_session(job, source, None)
        self._session.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", "1")

    def vector_shape(self, column: int) -> VectorShape:
        return self._shape

    def reader(self, requests: Sequence[ColumnRequest], most_rows: int) -> Reader:
        (m, n), step, convert = self._matrix.shape, self._step, self.converter(requests)

        def band(index: int, tiles: Iterable[Tile]) -> Iterator[tuple[int, bytes]]:
            """Its first row, and all its rows as CSR."""
            start = index * step
            values = sp.csr_array((min(step, m - start), n))
            for tile in tiles:
                rows, cols, data = tile.cells()
                values = sp.csr_array(
                    (data, (rows - 1 - start, cols - 1)), values.shape, np.float64
                )
            yield start, pickle.dumps(values)

        def decode(batches: Iterable[pa.RecordBatch]) -> Iterator[Rows]:
            for record in (record for batch in batches for record in batch.to_pylist()):
                values = pickle.loads(record["rows"])
                for first in range(0, values.shape[0], most_rows):
                    strip = values[first : first + most_rows]
                    rows = Rows((0, record["start"]), first, strip.shape[0])
                    convert(rows, lambda _: strip)  # noqa: B023
                    yield rows

        bands = repartition_by_range(self._matrix.tiles, np.arange(1 + step, 1 + m, step))
        records = bands.mapPartitionsWithIndex(band)
        return Reader(rdd_frame(self._session, records, "start long, rows binary"), decode)
