"""mapmath's exceptions, and how they find their way back from an executor."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from urllib.parse import unquote

_OPTION = re.compile("\x02(.*?)\x1f(.*?)\x03")


def option(flag: str, python: str | None = None) -> str:
    """An option as it stands in a message, for each front end to spell in its own way.

    `--left-format rows` is `format='rows'` in Python, unless `python` says otherwise.
    """
    if python is None:
        name, _, value = re.sub("^--(left-|right-)?", "", flag).partition(" ")
        placeholder = not value or value[0].isupper()
        shown = "" if placeholder else value if value.isdigit() else repr(value)
        python = f"{name.replace('-', '_')}={shown}"
    return f"\x02{flag}\x1f{python}\x03"


def for_command(message: str) -> str:
    return _OPTION.sub(r"\1", message)


def for_python(message: str) -> str:
    return _OPTION.sub(r"\2", message)


class MapmathError(Exception):
    """Any failure that mapmath can explain. As a string, it names options as Python does."""

    def __init__(self, message: str) -> None:
        super().__init__(for_python(message))
        self.for_command = for_command(message)


class InputError(MapmathError, ValueError):
    """The arguments or the data are at fault."""


class LimitError(InputError):
    """The job is past a stated limit, or cannot fit in memory."""


class SetupError(MapmathError, RuntimeError):
    """The machine or the cluster lacks something that the job needs."""


class TaskInputError(Exception):
    """An InputError inside a task. Spark hands the driver only a traceback's text."""

    def __init__(self, message: str) -> None:
        super().__init__(f"{for_python(message)}\nmapmath-input-error {json.dumps(message)}")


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
            "worker, or point spark.pyspark.python at a Python that has them."
        )
    if found := _OTHER_PYTHON.search(failure):
        return SetupError(
            f"An executor runs Python {found[1]}.{found[2]}, and the driver another version. "
            "Point spark.pyspark.python at a Python of the driver's version."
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


def quoted(text: str, limit: int = 80) -> str:
    """A user's text as a message shows it: short, with control characters spelled out."""
    return repr(text if len(text) <= limit else text[:limit] + "…")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(names: Sequence[str], most: int = 12) -> str:
    """The first few names in quotes, and how many more there are."""
    shown = ", ".join(quoted(name, 40) for name in names[:most])
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")


def java_reason(error: Exception) -> str:
    """The first line of what the JVM said."""
    return str(getattr(error, "java_exception", error)).splitlines()[0]
