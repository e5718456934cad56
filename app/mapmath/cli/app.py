"""The `mapmath` command, and the entry point of the scripts in jobs/."""

from __future__ import annotations

import sys
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from mapmath import __version__
from mapmath.cli import kmeans, matmul, neighbors


def _untyped(option: Any) -> Any:
    """Typer would list --help as taking a <bool>."""
    option.metavar = " "
    return option


class _Command(TyperCommand):
    def get_help_option(self, ctx: Any) -> Any:
        return _untyped(super().get_help_option(ctx))


class _Group(TyperGroup):
    def get_help_option(self, ctx: Any) -> Any:
        return _untyped(super().get_help_option(ctx))


app = typer.Typer(
    cls=_Group,
    help="K-means and matrix multiplication for data that lives on Spark.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="rich",
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _job, _examples in (
    (kmeans.kmeans, kmeans.KMEANS_EXAMPLES),
    (kmeans.predict, kmeans.PREDICT_EXAMPLES),
    (matmul.matmul, matmul.EXAMPLES),
    (neighbors.nearest, neighbors.NEAREST_EXAMPLES),
    (neighbors.dedup, neighbors.DEDUP_EXAMPLES),
):
    app.command(cls=_Command, epilog=_examples, no_args_is_help=True)(_job)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"mapmath {__version__}")
        raise typer.Exit


@app.callback()
def _top(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, metavar=" ", help="Print the version."),
    ] = False,
) -> None:
    pass


def main(*command: str) -> None:
    """It returns on success: a platform that runs a script itself takes any exit for a failure."""
    try:
        app([*command, *sys.argv[1:]], prog_name="mapmath")
    except SystemExit as ended:
        if ended.code:
            raise
