"""The matmul command."""

import re
from dataclasses import replace
from enum import Enum
from typing import TYPE_CHECKING, Annotated, Any

from mapmath.cli import options as o
from mapmath.cli import summaries
from mapmath.cli.options import argument, examples, names, option
from mapmath.cli.run import Common, exit_status, session
from mapmath.errors import InputError

if TYPE_CHECKING:
    from mapmath.io.options import ReadOptions
    from mapmath.pipelines.matmul import OperandArgument

EXAMPLES = examples(
    "matmul M_1_2 N_2_3 out",
    "matmul edges.txt edges.txt two-hops --format cells",
    "matmul ratings.csv ratings.csv similar --left-columns item,user,rating "
    "--right-columns user,item,rating --normalize --no-diagonal --top 10",
)

OPERANDS, PRODUCT, ONE_SIDE = "Operands", "Product", "Reading one operand"
Format = Enum("Format", {name: name for name in ("cells", "rows", "mtx", "parquet", "npy")})  # type: ignore[misc]
Strategy = Enum("Strategy", {name: name for name in ("auto", "cells", "broadcast", "grid")})  # type: ignore[misc]
Duplicates = Enum("Duplicates", {name: name for name in ("fail", "sum")})  # type: ignore[misc]
Dtype = Enum("Dtype", {name: name for name in ("int64", "float64")})  # type: ignore[misc]
Align = Enum("Align", {name: name for name in ("names", "positions")})  # type: ignore[misc]

OneFormat = Annotated[Format | None, option(OPERANDS, "For this operand alone.", metavar="F")]
Columns = Annotated[
    str | None,
    option(
        OPERANDS, "ROW,COL,VALUE or ROW,COL or ROW,VECTOR: keys may be strings.", metavar="A,B,C"
    ),
]
Features = Annotated[
    str | None, option(OPERANDS, "Of dense rows: the columns to use.", metavar="A,B")
]
Key = Annotated[
    str | None,
    option(
        OPERANDS, "Of a wide table: its keys, which come back with its names.", metavar="COLUMN"
    ),
]
Ignore = Annotated[
    str | None, option(OPERANDS, "Of dense rows: columns to leave out.", metavar="A,B")
]
OneSkip = Annotated[int | None, option(ONE_SIDE, "As --skip.", metavar="N")]
OneDecimal = Annotated[str | None, option(ONE_SIDE, "As --decimal.", metavar=".|,")]
OneEncoding = Annotated[str | None, option(ONE_SIDE, "As --encoding.", metavar="NAME")]
OneQuotes = Annotated[str | None, option(ONE_SIDE, "As --quotes.", metavar="STYLE")]
Shape = Annotated[
    str | None, option(OPERANDS, "Before any transpose. Default: from the file.", metavar="RxC")
]
Tag = Annotated[str | None, option(OPERANDS, "Where one file holds both operands.", metavar="TAG")]


def matmul(
    left: Annotated[str, argument("LEFT", "A matrix: a file, a folder or a glob.")],
    right: Annotated[str, argument("RIGHT", "Another, or the same.")],
    output: o.Output,
    format: Annotated[
        Format | None,
        option(OPERANDS, "cells, rows, mtx, parquet or npy. Default: from the files.", metavar="F"),
    ] = None,
    left_format: OneFormat = None,
    right_format: OneFormat = None,
    left_columns: Columns = None,
    right_columns: Columns = None,
    left_features: Features = None,
    right_features: Features = None,
    left_ignore: Ignore = None,
    right_ignore: Ignore = None,
    left_key: Key = None,
    right_key: Key = None,
    left_shape: Shape = None,
    right_shape: Shape = None,
    left_tag: Tag = None,
    right_tag: Tag = None,
    index_base: Annotated[
        str | None, option(OPERANDS, "0 or 1, for both or for left and right.", metavar="B|B,B")
    ] = None,
    align: Annotated[
        Align | None,
        option(OPERANDS, "How inner labels that differ meet: names or positions.", metavar="HOW"),
    ] = None,
    transpose_left: Annotated[
        bool, option(OPERANDS, "Multiply by LEFT's transpose.", "--transpose-left")
    ] = False,
    transpose_right: Annotated[
        bool, option(OPERANDS, "Multiply by RIGHT's transpose.", "--transpose-right")
    ] = False,
    duplicates: Annotated[
        Duplicates | None,
        option(OPERANDS, "A cell listed twice. Default fail; sum for mtx.", metavar="fail|sum"),
    ] = None,
    dtype: Annotated[
        Dtype | None,
        option(PRODUCT, "int64 (exact) or float64. Default int64 for integers.", metavar="TYPE"),
    ] = None,
    normalize: Annotated[
        bool, option(PRODUCT, "Rows and columns at length 1: cosine similarity.", "--normalize")
    ] = False,
    no_diagonal: Annotated[
        bool, option(PRODUCT, "Drop entries whose two keys are equal.", "--no-diagonal")
    ] = False,
    exclude: Annotated[
        str | None, option(PRODUCT, "Leave out the cells that it lists.", metavar="PATH")
    ] = None,
    only: Annotated[
        str | None, option(PRODUCT, "Compute only the cells that it lists.", metavar="PATH")
    ] = None,
    mask_columns: Annotated[
        str | None, option(PRODUCT, "The columns of those cells.", metavar="ROW,COL")
    ] = None,
    mask_key: Annotated[
        str | None, option(PRODUCT, "Or the column of keys of a wide table.", metavar="COLUMN")
    ] = None,
    threshold: Annotated[
        float | None, option(PRODUCT, "Keep entries of at least X.", metavar="X")
    ] = None,
    top: Annotated[
        int | None, option(PRODUCT, "Keep each row's N largest.", metavar="N", min=1, max=2**31)
    ] = None,
    strategy: Annotated[
        Strategy, option(PRODUCT, "auto (the default), cells, broadcast or grid.", metavar="NAME")
    ] = Strategy["auto"],
    explain: Annotated[
        bool, option(PRODUCT, "Print the plan, and stop before multiplying.", "--explain")
    ] = False,
    max_bad_rows: o.MaxBadRows = "0",
    sep: o.Sep = None,
    decimal: o.Decimal = None,
    header: o.Header = None,
    encoding: o.Encoding = "utf-8",
    skip: o.Skip = None,
    quotes: o.Quotes = None,
    all_rows: o.AllRows = False,
    left_header: Annotated[
        bool | None, option(ONE_SIDE, "As --header.", "--left-header/--no-left-header")
    ] = None,
    right_header: Annotated[
        bool | None, option(ONE_SIDE, "As --header.", "--right-header/--no-right-header")
    ] = None,
    left_skip: OneSkip = None,
    right_skip: OneSkip = None,
    left_decimal: OneDecimal = None,
    right_decimal: OneDecimal = None,
    left_encoding: OneEncoding = None,
    right_encoding: OneEncoding = None,
    left_quotes: OneQuotes = None,
    right_quotes: OneQuotes = None,
    to: Annotated[
        Format | None, option(o.WRITING, "The result's format. Default: LEFT's.", metavar="F")
    ] = None,
    keep_zeros: Annotated[
        bool, option(o.WRITING, "List every cell of the result.", "--keep-zeros")
    ] = False,
    overwrite: o.Overwrite = False,
    verbose: o.Verbose = False,
    quiet: o.Quiet = False,
    master: o.Master = None,
    conf: o.Conf = None,
    partitions: o.Partitions = None,
) -> None:
    """Multiply two matrices: dense, sparse, or keyed by strings."""
    common = Common.among(arguments := dict(locals()))
    with exit_status(common):
        from mapmath.kernels.pruning import Pruning
        from mapmath.matmul.product import ProductOptions
        from mapmath.pipelines.matmul import MatmulCommand, explain_matmul, run_matmul

        files, bases = common.files(), _bases(index_base)
        sides = (
            _side("left", arguments, files.read, bases[0]),
            _side("right", arguments, files.read, bases[-1]),
        )
        pruning = Pruning(no_diagonal, threshold, top)
        options = ProductOptions(strategy.value, _value(dtype), normalize, pruning, _value(align))
        if mask_columns and (len(names(mask_columns)) != 2 or not (exclude or only)):
            raise InputError("--mask-columns takes ROW,COL, and goes with --exclude or --only.")
        if mask_key and (mask_columns or not (exclude or only)):
            raise InputError(
                "--mask-key goes with --exclude or --only, and without --mask-columns."
            )
        how = names(mask_columns), mask_key, files.read, bases[0]
        masks = (_mask(path, *how) for path in (exclude, only))
        command = MatmulCommand(*sides, files, options, _value(to), keep_zeros, *masks)
        with session(common, "matmul") as (spark, terminal):
            summary = (explain_matmul if explain else run_matmul)(spark, command, terminal)
        if explain:
            print(*summaries.plan(summary), sep="\n")
        else:
            common.show(summaries.matmul(summary, output, verbose))


def _side(
    side: str, arguments: dict[str, Any], read: "ReadOptions", base: int | None
) -> "OperandArgument":
    """One operand, from the options for both and those that begin with its `side`."""
    from mapmath.io.matrix.operand import OperandOptions
    from mapmath.pipelines.matmul import OperandArgument

    own = {
        key.removeprefix(f"{side}_"): it
        for key, it in arguments.items()
        if key.startswith(f"{side}_")
    }
    reading = {
        key: own[key]
        for key in ("header", "skip", "decimal", "encoding", "quotes")
        if own[key] is not None
    }
    options = OperandOptions(
        replace(read, side=None if arguments["left"] == arguments["right"] else side, **reading),
        format=_value(own["format"] or arguments["format"]),
        columns=names(own["columns"]),
        features=names(own["features"]),
        ignore=names(own["ignore"]),
        key=own["key"],
        shape=_shape(own["shape"], side),
        base=base,
        tag=own["tag"],
        duplicates=_value(arguments["duplicates"]),
        floats=_value(arguments["dtype"]) == "float64",
        side=side,
    )
    return OperandArgument(arguments[side], options, arguments[f"transpose_{side}"])


def _mask(
    path: str | None,
    columns: tuple[str, ...],
    key: str | None,
    read: "ReadOptions",
    base: int | None,
) -> "OperandArgument | None":
    from mapmath.io.matrix.operand import OperandOptions
    from mapmath.pipelines.matmul import OperandArgument

    options = OperandOptions(
        read, columns=columns, key=key, base=base, duplicates="sum", side="mask"
    )
    return None if path is None else OperandArgument(path, options)


def _value(choice: Enum | None) -> str | None:
    return None if choice is None else choice.value


def _bases(text: str | None) -> list[int | None]:
    if text is not None and not re.fullmatch("[01](,[01])?", text):
        raise InputError(f"--index-base takes 0 or 1, or two such as 0,1, not {text!r}.")
    return [None] if text is None else [*map(int, text.split(","))]


def _shape(text: str | None, side: str) -> tuple[int, int] | None:
    found = re.fullmatch("([1-9][0-9]{0,17})[xX×]([1-9][0-9]{0,17})", text or "")
    if text is not None and not found:
        raise InputError(f"--{side}-shape takes rows and columns, such as 3x4, not {text!r}.")
    return (int(found[1]), int(found[2])) if found else None
