"""Run a job in a session of its own, and turn its end into an exit status."""

from __future__ import annotations

import logging
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

import typer

from mapmath.cli.terminal import Terminal
from mapmath.errors import InputError, MapmathError
from mapmath.spark.session import spark_session

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from mapmath.pipelines.common import Files


@dataclass(frozen=True)
class Common:
    """The options that every command takes, as they were typed."""

    output: str
    overwrite: bool
    max_bad_rows: str
    sep: str | None
    decimal: str | None
    header: bool | None
    encoding: str
    skip: int | None
    quotes: str | None
    all_rows: bool
    master: str | None
    conf: list[str] | None
    partitions: int | None
    verbose: bool
    quiet: bool

    @classmethod
    def among(cls, arguments: dict[str, Any]) -> Common:
        return cls(**{name: arguments[name] for name in cls.__dataclass_fields__})

    def files(self, index_base: int | None = None) -> Files:
        from mapmath.io.options import BadRowLimit, ReadOptions
        from mapmath.pipelines.common import Files

        text = self.sep, self.decimal, self.header, self.encoding, self.skip, self.quotes
        bad_rows = BadRowLimit.parse(self.max_bad_rows)
        read = ReadOptions(*text, bad_rows, self.partitions, index_base, self.all_rows)
        return Files(self.output, self.overwrite, read)

    def settings(self) -> dict[str, str]:
        pairs = [setting.partition("=") for setting in self.conf or []]
        for key, equals, value in pairs:
            if not (key and equals):
                raise InputError(f"--conf takes KEY=VALUE, not {key + equals + value!r}.")
        return {key: value for key, _, value in pairs}

    def show(self, lines: list[str]) -> None:
        if not self.quiet:
            print(*lines, sep="\n")


def _has_signals() -> bool:
    """A platform may run a script in another thread."""
    return threading.current_thread() is threading.main_thread()


@contextmanager
def exit_status(common: Common) -> Iterator[None]:
    """Exit with 2 for a fault in the arguments or data, 130 if interrupted, and else 1."""
    for stream in sys.stdout, sys.stderr:  # a name that the terminal cannot show is no error
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    interrupts: list[int] = []

    def interrupt(number: int, frame: object) -> None:
        interrupts.append(number)
        if len(interrupts) == 1:  # the clean-up is not itself interrupted
            raise KeyboardInterrupt

    with ExitStack() as restore:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) if _has_signals() else ():
            if signal.getsignal(number) != signal.SIG_IGN or number == signal.SIGINT:  # nohup
                restore.callback(signal.signal, number, signal.signal(number, interrupt))
        if not common.verbose:
            logging.disable(logging.CRITICAL)  # Py4J and PySpark log what they also raise
            restore.callback(logging.disable, logging.NOTSET)
            restore.enter_context(warnings.catch_warnings())
            warnings.simplefilter("ignore")
        try:
            yield
        except BaseException as error:
            if interrupts:
                print("mapmath: interrupted", file=sys.stderr)
                raise typer.Exit(130) from None
            if not isinstance(error, MapmathError):
                raise
            if common.verbose and error.__context__ and not isinstance(error, InputError):
                traceback.print_exception(error.__context__)
            print(f"mapmath: {error.for_command}", file=sys.stderr)
            raise typer.Exit(2 if isinstance(error, InputError) else 1) from None


@contextmanager
def session(
    common: Common, name: str, *needed_later: str
) -> Iterator[tuple[SparkSession, Terminal]]:
    """Start Spark and the progress display. `needed_later` is imported while the JVM starts."""
    import pyspark.sql  # noqa: F401  (two threads must not import its circular modules at once)

    modules = "pandas", *needed_later  # mapInArrow asks for pandas
    importing = threading.Thread(target=lambda: [*map(import_module, modules)], daemon=True)
    importing.start()
    settings, handler = common.settings(), signal.getsignal(signal.SIGINT)
    with Terminal(common.quiet) as terminal:
        terminal.begin("Starting Spark")
        with spark_session(f"mapmath {name}", common.master, settings, common.verbose) as spark:
            if _has_signals():
                signal.signal(signal.SIGINT, handler)  # PySpark has put its own in place
            importing.join()
            terminal.watch(spark.sparkContext)
            try:
                yield spark, terminal
            finally:
                terminal.watch(None)
