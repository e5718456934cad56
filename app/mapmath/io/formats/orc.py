"""ORC, through Spark's reader."""

from __future__ import annotations

from mapmath.io.formats.base import Format, Preview
from mapmath.io.table.chunks import reading_session
from mapmath.io.table.columnar import load_files
from mapmath.io.table.frame import FrameTable
from mapmath.spark.job import Job
from mapmath.spark.scoped import tune


def recognizes(preview: Preview) -> bool:
    return preview.begins_as_binary(b"ORC", ".orc")


def open_table(job: Job, preview: Preview) -> FrameTable:
    source, options = preview.source, preview.options
    session = reading_session(job, source, options.partitions)
    tune(session, {"spark.sql.orc.columnarReaderBatchSize": 1024})  # rows may be long vectors
    return FrameTable(load_files(session, source, "orc"), source, options, "orc")


FORMAT = Format("orc", recognizes, open_table)
