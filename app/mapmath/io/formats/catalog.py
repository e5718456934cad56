"""`table:NAME`: a table or view of Spark's catalog, and so of Hive, Delta or Iceberg."""

from __future__ import annotations

from mapmath.io.listing import Input, catalog_frame
from mapmath.io.options import ReadOptions
from mapmath.io.parts import WRITER_SETTINGS
from mapmath.io.table.frame import FrameTable
from mapmath.spark import internals
from mapmath.spark.job import Job
from mapmath.spark.scoped import private_session, quietly


def open_table(job: Job, source: Input, options: ReadOptions) -> FrameTable:
    from pyspark import StorageLevel

    settings = {**WRITER_SETTINGS, "spark.sql.execution.arrow.useLargeVarTypes": "false"}
    frame = catalog_frame(private_session(job.spark, settings), str(source))
    if internals.repartitions(frame):  # where a row goes would depend on the columns of each pass
        job.callback(quietly, frame.persist(StorageLevel.DISK_ONLY).unpersist)
    table = FrameTable(frame, options=options)
    table.title = str(source)
    return table
