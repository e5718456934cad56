"""mapmath's exceptions, and the wording that their messages share."""

import json
import re
from collections.abc import Sequence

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


def quoted(text: str, limit: int = 80) -> str:
    """A user's text as a message shows it: short, with control characters spelled out."""
    return repr(text if len(text) <= limit else text[:limit] + "…")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(names: Sequence[str], most: int = 12) -> str:
    """The first few names in quotes, and how many more there are."""
    shown = ", ".join(quoted(name, 40) for name in names[:most])
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")
