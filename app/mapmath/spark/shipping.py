"""Getting this package onto the executors."""

from __future__ import annotations

import threading
import weakref
import zipfile
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from mapmath.errors import SetupError
from mapmath.spark import internals
from mapmath.spark.resources import is_local
from mapmath.spark.scoped import quietly

if TYPE_CHECKING:
    from pyspark import SparkContext
    from pyspark.sql import SparkSession

DAEMON = "mapmath.spark.local.daemon"
_prepared: weakref.WeakSet[SparkContext] = weakref.WeakSet()


def ship_package(spark: SparkSession) -> None:
    """Ship mapmath to the executors, once for each SparkContext."""
    if type(spark).__module__.startswith("pyspark.sql.connect"):
        raise SetupError(
            "mapmath needs RDDs, which Spark Connect does not have. Use a classic session "
            "(spark-submit, or SparkSession.builder.master(...))."
        )
    sc = spark.sparkContext
    if sc in _prepared:
        return
    installed = sc.parallelize([0], 1).map(lambda _: find_spec("mapmath") is not None)
    if sc.getConf().get("spark.python.daemon.module") == DAEMON:
        # It has the package. The job only starts it, while the driver looks at the input.
        # Whatever is wrong, the first real job will say so.
        threading.Thread(target=quietly, args=[installed.collect], daemon=True).start()
    elif not (is_local(str(sc.master)) and installed.collect()[0]):
        package = Path(__file__).parents[1]
        archive = internals.temp_folder(sc) / "mapmath-package.zip"
        if package.is_dir():  # else it came as a zip, through --py-files
            with zipfile.ZipFile(archive, "w", strict_timestamps=False) as zipped:
                for file in package.rglob("*.py"):
                    zipped.write(file, file.relative_to(package.parent))
            sc.addPyFile(str(archive))
    _prepared.add(sc)
