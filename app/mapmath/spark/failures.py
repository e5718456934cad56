"""Turns Spark's failures, which reach the driver as text, into mapmath's errors."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import unquote

from mapmath.errors import InputError, MapmathError, SetupError

_FROM_TASK = re.compile(r'mapmath-input-error ("(?:[^"\\]|\\.)*")')
_NO_MODULE = re.compile(r"ModuleNotFoundError: No module named '(\w+)")
_OTHER_PYTHON = re.compile(r"Python in worker has different version:? \(?(\d+)[., ]+(\d+)")
_UNREADABLE = re.compile(r"error while reading file (?:file:/*(?=/))?(\S+)\.\s")
_CAUSE = re.compile(r"^(?:: |Caused by: |\t?)[\w.$]*(?:Exception|Error): (.+)$", re.MULTILINE)


def explain(failure: str) -> MapmathError:
    """Turn the text of a Spark failure into the one message that matters."""
    if found := _FROM_TASK.search(failure):
        return InputError(json.loads(found[1]))
    if found := _NO_MODULE.search(failure):
        return SetupError(
            f"An executor's Python has no {found[1]}. Install numpy, scipy and pyarrow on every "
            "worker, and numba for nearest, dedup and a pruned product. Or point "
            "spark.pyspark.python at a Python that has them."
        )
    if found := _OTHER_PYTHON.search(failure):
        return SetupError(
            f"An executor runs Python {found[1]}.{found[2]}, and the driver another version. "
            "Point spark.pyspark.python at a Python of the driver's version."
        )
    if "sun.misc.Unsafe or java.nio.DirectByteBuffer" in failure:
        return SetupError(
            "This Spark's Arrow does not run on this Java, as with PySpark 3.5 on Java 21. Point "
            "JAVA_HOME at Java 17, or install PySpark 4."
        )
    if "No space left on device" in failure:
        return MapmathError(
            "A disk is full. Free some space at OUTPUT and under spark.local.dir, and run again."
        )
    if "OutOfMemoryError" in failure:
        return MapmathError(
            "Spark's JVM ran out of memory. Raise spark.executor.memory "
            "(spark.driver.memory on a local master)."
        )
    causes = _CAUSE.findall(failure) or failure.strip().splitlines() or ["no reason given"]
    if found := _UNREADABLE.search(failure):
        return InputError(f"{unquote(found[1])} cannot be read: {causes[-1][:600]}")
    if "Unexpected end of input stream" in failure:  # Spark 3.5 does not name the file
        return InputError("A .gz input cannot be read: it is cut short.")
    return MapmathError(f"Spark failed: {causes[-1][:600]}")


@contextmanager
def explained() -> Iterator[None]:
    """Let Spark's failures leave as MapmathErrors. The original stays in `__context__`."""
    from py4j.protocol import Py4JError
    from pyspark.errors import PySparkException

    try:
        yield
    except (Py4JError, PySparkException) as error:
        raise explain(str(error)) from None


def java_reason(error: Exception) -> str:
    """The first line of what the JVM said."""
    return str(getattr(error, "java_exception", error)).splitlines()[0]
