"""The `mapmath` command, and the entry point of the scripts in jobs/."""

from __future__ import annotations

import sys
from typing import Annotated

import typer

from mapmath import __version__
from mapmath.cli import kmeans, matmul, neighbors

app = typer.Typer(
    help="K-means and matrix multiplication for data that lives on Spark.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="rich",
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command(epilog=kmeans.KMEANS_EXAMPLES, no_args_is_help=True)(kmeans.kmeans)
app.command(epilog=kmeans.PREDICT_EXAMPLES, no_args_is_help=True)(kmeans.predict)
app.command(epilog=matmul.EXAMPLES, no_args_is_help=True)(matmul.matmul)
app.command(epilog=neighbors.NEAREST_EXAMPLES, no_args_is_help=True)(neighbors.nearest)
app.command(epilog=neighbors.DEDUP_EXAMPLES, no_args_is_help=True)(neighbors.dedup)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"mapmath {__version__}")
        raise typer.Exit


@app.callback()
def _top(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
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
