"""The options that every command takes, and small parsers for option values."""

from __future__ import annotations

import csv
import math
from typing import Annotated, Any

import typer


def option(
    panel: str,
    help: str,
    *names: str,
    metavar: str = " ",
    min: int | None = None,
    max: float = math.inf,
) -> Any:
    """The range is checked here, since Typer would print it in the help."""

    def checked(value: Any) -> Any:
        if not (value is None or min is None or min <= value <= max):
            raise typer.BadParameter(
                f"It must be {min} or more" + (f", and {max:,} at most." if max < math.inf else ".")
            )
        return value

    return typer.Option(
        *names,
        help=help,
        metavar=metavar,
        rich_help_panel=panel,
        show_default=False,
        callback=checked,
    )


def argument(metavar: str, help: str) -> Any:
    return typer.Argument(metavar=metavar, help=help, show_default=False)


def examples(*commands: str) -> str:
    return "\n\n".join(["[bold]Examples[/bold]", *(f"mapmath {command}" for command in commands)])


def names(text: str | None) -> tuple[str, ...]:
    """Split A,B into names. A name with a comma in it goes in double quotes."""
    return (*next(csv.reader([text], skipinitialspace=True)),) if text else ()


FEATURES, READING, WRITING, SPARK = "Features", "Reading", "Output", "Spark"

Input = Annotated[
    str,
    argument(
        "INPUT",
        "CSV, Parquet, JSON lines, ORC, LIBSVM, npy or mtx: a file, folder or glob. Or table:NAME.",
    ),
]
IndexBase = Annotated[
    int | None, option(READING, "The first index of LIBSVM input.", metavar="0|1", min=0, max=1)
]
Columns = Annotated[
    str | None,
    option(
        FEATURES,
        "The features, by name or position. Default: the number columns, less identifiers.",
        metavar="A,B",
    ),
]
Ignore = Annotated[str | None, option(FEATURES, "Columns that are not features.", metavar="A,B")]
NoReport = Annotated[bool, option(WRITING, "Skip report.html.", "--no-report")]
Output = Annotated[str, argument("OUTPUT", "A folder for the result.")]
Overwrite = Annotated[bool, option(WRITING, "Replace an earlier result at OUTPUT.", "--overwrite")]
Verbose = Annotated[
    bool, option(WRITING, "Show counters, plan and Spark's log.", "-v", "--verbose")
]
Quiet = Annotated[bool, option(WRITING, "Show nothing but errors.", "-q", "--quiet")]
MaxBadRows = Annotated[
    str,
    option(
        READING,
        "Skip up to this many unreadable rows, into OUTPUT/_rejected. Default 0.",
        metavar="N|P%",
    ),
]
Sep = Annotated[
    str | None, option(READING, "The separator: marks, 'tab', or ' ' for blanks.", metavar="MARKS")
]
Decimal = Annotated[str | None, option(READING, "The decimal mark.", metavar=".|,")]
Header = Annotated[
    bool | None, option(READING, "Whether the first line is a header.", "--header/--no-header")
]
Encoding = Annotated[str, option(READING, "The text's encoding. Default UTF-8.", metavar="NAME")]
Skip = Annotated[
    int | None, option(READING, "Drop so many lines from the top of each file.", metavar="N")
]
Quotes = Annotated[
    str | None,
    option(READING, 'csv (a quote in a field is ""), spark (it is \\"), or none.', metavar="STYLE"),
]
AllRows = Annotated[
    bool, option(READING, "Keep rows that look like totals of the others.", "--all-rows")
]
Master = Annotated[
    str | None, option(SPARK, r"Default: Spark's configuration, else local\[*].", metavar="URL")
]
Conf = Annotated[
    list[str] | None, option(SPARK, "Any Spark setting; repeatable.", metavar="KEY=VALUE")
]
Partitions = Annotated[
    int | None, option(SPARK, "Default: by data size and cores.", metavar="N", min=1, max=1_000_000)
]
