"""PySpark's worker daemon with the imports done once, before it forks. For a local master.

Left to itself, every worker compiles PySpark from a zip and then imports NumPy, SciPy and
PyArrow, which is a second or two for each of them.
"""

import functools
import gc
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any


class _NoPandas:
    """PyArrow imports pandas if it can, and no task needs it."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def _until_hung_up(worker: Callable[..., int], *arguments: object) -> int:
    """As Spark stops, it closes an idle worker's Unix socket, and that is worth no traceback."""
    try:
        return worker(*arguments)
    except BrokenPipeError:
        return 1


def main() -> None:
    for archive in [Path(entry) for entry in sys.path if entry.endswith("pyspark.zip")]:
        if (archive.parents[2] / "__init__.py").exists():  # pip's PySpark, which is compiled
            sys.path[:] = [
                entry for entry in sys.path if not entry.startswith(f"{archive.parents[2]}/")
            ]
            sys.path.append(str(archive.parents[3]))
    sys.meta_path.insert(0, _NoPandas())
    if not hasattr(
        import_module("pyspark.sql.functions"), "arrow_udf"
    ):  # `transform` then needs it
        del sys.meta_path[0]
    import_module("pyspark.worker")
    for job in "kmeans", "matmul", "neighbors":
        import_module(f"mapmath.pipelines.{job}")
    daemon: Any = import_module("pyspark.daemon")
    daemon.worker = functools.partial(_until_hung_up, daemon.worker)
    gc.freeze()
    daemon.manager()


if __name__ == "__main__":
    main()
