"""Properties of reading: what others write we read, and what we write others read."""

import csv
import io
import itertools

import duckdb
import numpy as np
import pandas as pd
import polars
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pytest
import scipy.io
import scipy.sparse as sp
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sklearn.datasets import dump_svmlight_file

from mapmath import InputError, Matrix
from parsing import asks, read
from support import as_cells, cell_lines

AWKWARD = ["a", "b c", "ü東", "#", "% ", '"', "'", ",", ";", "\t", "|", "::", "\\", "\n", "7", "$"]
texts = st.lists(st.sampled_from(AWKWARD), max_size=4).map("".join)
numbers = st.integers(-2000, 2000) | st.integers(-(10**7), 10**7).map(lambda it: it / 1000)
rows = st.lists(st.tuples(texts, numbers, numbers, texts), min_size=2, max_size=8)


def frame_of(rows, text_first):
    frame = pd.DataFrame(rows, columns=["name", "x", "y", "note"])
    return frame if text_first else frame[["x", "name", "note", "y"]]


def assert_same_or_asks(text, frame):
    try:
        parsed = read(text, chunk=2).check()
    except InputError:
        assume(False)
    assert parsed.values == frame[["x", "y"]].to_numpy(float).tolist()


@pytest.mark.slow
@settings(max_examples=250)
@given(
    rows,
    st.booleans(),
    st.sampled_from([(",", "."), ("\t", "."), ("|", "."), (";", "."), (";", ","), ("\t", ",")]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),  # the last is R's
    st.booleans(),
    st.sampled_from(["\n", "\r\n"]),
)
def test_a_table_from_pandas_or_r(rows, text_first, marks, quoting, index, newline):
    frame, (sep, decimal) = frame_of(rows, text_first), marks
    style = {"sep": sep, "decimal": decimal, "quoting": quoting, "lineterminator": newline}
    assert_same_or_asks(frame.to_csv(index=index, **style), frame)


@given(
    st.lists(st.tuples(numbers, numbers), min_size=2, max_size=8),
    st.sampled_from([" ", ",", "\t"]),
    st.sampled_from(["%.18e", "%.10g", "%12.3f"]),
    st.booleans(),
)
def test_a_table_from_numpy(rows, sep, format, named):
    np.savetxt(text := io.StringIO(), rows, format, sep, header=f"x{sep}y" * named)
    assert_same_or_asks(text.getvalue(), pd.DataFrame(rows, columns=["x", "y"]))


@settings(max_examples=30)
@given(rows, st.booleans(), st.sampled_from(",\t;"))
def test_a_table_from_spark(spark, tmp_path_factory, rows, text_first, sep):
    frame, out = frame_of(rows, text_first), tmp_path_factory.mktemp("csv") / "t"
    writer = spark.createDataFrame(pa.Table.from_pandas(frame).to_pylist()).coalesce(1).write
    writer.csv(str(out), header=True, sep=sep)
    assert_same_or_asks(next(out.glob("part-*")).read_bytes(), frame)


EXTRAS = {
    "index": lambda t: t.reset_index(),
    "row numbers": lambda t: t.assign(nr=range(1, len(t) + 1)),
    "times": lambda t: t.assign(t=1_700_000_000 + 3600 * np.arange(len(t))),
    **{
        how: lambda t, how=how: pd.concat([t, t[[*"abc"]].agg([how]).assign(name=how)])
        for how in ("sum", "mean", "median", "std", "min", "max")
    },
}


@given(st.integers(0, 2**32), st.integers(12, 80), st.sampled_from([*EXTRAS]), st.booleans())
def test_what_a_program_adds_to_a_table_is_no_data(seed, size, extra, as_json):
    values = np.random.default_rng(seed).normal(50, 20, (size, 3)).round(4)
    table = pd.DataFrame(values, columns=[*"abc"])
    table.insert(0, "name", [f"shop {it}" for it in range(size)])

    def text(it):
        return it.to_json(orient="records", lines=True) if as_json else it.to_csv(index=False)

    assert read(text(table)).check().values == values.tolist()
    if extra == "index":
        assert read(text(EXTRAS[extra](table))).check().values == values.tolist()
    else:
        asks(text(EXTRAS[extra](table)), "could (be a row|number the rows|be dates)")


KINDS = {
    "rows": ["1,a,2", '3,"b, c",4.5', "5,#,6"],
    "comment_lines": ["# a note", "#7,d,8", "%"],
    "empty_lines": ["", "  ", ",,"],
    "bad_rows": ["9,e", "x1,f,NA", "#N/A,g,1", "1,h,2,3"],
    "continued_lines": ['1,"i\nj",2'],
}


@given(
    st.integers(0, 2),
    st.lists(st.sampled_from([(kind, it) for kind in KINDS for it in KINDS[kind]]), max_size=20),
    st.integers(1, 5),
)
def test_every_line_is_accounted_for(titles, body, chunk):
    head = ["A title"] * titles + ["x,name,y", "0,z,0", "0,z,0"]
    parsed = read(head, "".join(f"{line}\n" for _, line in body), chunk=chunk)
    counts = {**parsed.report.counters(), "rows": parsed.report.rows}
    expected = {kind: sum(it == kind for it, _ in body) for kind in KINDS}
    expected["rows"] += 2 + expected["continued_lines"]
    expected |= {"header_lines": 1, "preamble_lines": titles}
    assert {kind: counts[kind] for kind in expected} == expected
    assert counts["input_lines"] == sum(expected.values())


def saved(array, format, path):
    frame = pd.DataFrame(array).add_prefix(f"{path.name}_")
    match format:
        case "csv":
            frame.to_csv(path, index=False)
        case "jsonl":
            frame.to_json(path, orient="records", lines=True)
        case "orc":
            pyarrow.orc.write_table(pa.table(frame), path)
        case "parquet":
            frame.to_parquet(path)
        case "npy":
            np.save(path := path.with_suffix(".npy"), array)
        case "mtx":
            scipy.io.mmwrite(path := path.with_suffix(".mtx"), sp.coo_array(array))
        case "libsvm":
            dump_svmlight_file(array, np.ones(len(array)), str(path), zero_based=False)
    return path


@pytest.mark.slow
@pytest.mark.parametrize(
    ("first", "second", "through"),
    [
        ("csv", "npy", "cells"),
        ("jsonl", "mtx", "parquet"),
        ("orc", "libsvm", "rows"),
        ("npy", "parquet", "mtx"),
        ("libsvm", "csv", "npy"),
        ("mtx", "jsonl", "cells"),
    ],
)
@settings(max_examples=2)
@given(st.integers(0, 2**32), st.tuples(*[st.integers(2, 5)] * 4))
def test_a_product_is_the_same_through_every_format(
    spark, tmp_path_factory, first, second, through, seed, sizes
):
    rng, home = np.random.default_rng(seed), tmp_path_factory.mktemp("formats")
    shapes = itertools.pairwise(sizes)
    a, b, c = (rng.integers(1, 9, it) * (rng.random(it) < 0.6) / 4 for it in shapes)
    a[-1, -1] = b[-1, -1] = 1  # LIBSVM does not state its width

    def operand(array, format, name):
        options = {"libsvm": {"index_base": 1}, "npy": {}, "mtx": {}}.get(
            format, {"format": "rows"}
        )
        return Matrix.read(spark, saved(array, format, home / name), **options)

    (operand(a, first, "a") @ operand(b, second, "b")).write(home / "ab", through)
    product = Matrix.read(spark, home / "ab") @ Matrix.from_scipy(spark, sp.csr_array(c))
    assert product.to_numpy().tolist() == (a @ b @ c).tolist()


KEYS = {"text": ["b", "c 1", "a"], "ids": [30, 7, 12], "from 0": [2, 0, 1], "signed": [4, -2, 0]}


def written_cells(result):
    """The non-zeros of a result, read without mapmath, under their keys as text."""
    summary, parts = result.summary, sorted(result.out.glob("part-*"))
    if summary["format"] == "cells":
        cells = pd.Series(result.cells)
    elif summary["format"] == "parquet":
        frame = pd.concat(map(pd.read_parquet, parts))
        keys = [*frame.columns[: 1 if summary["wide"] else 2]]
        cells = frame.set_index(keys).stack().droplevel([] if summary["wide"] else [2])
    elif summary["wide"]:
        cells = pd.concat(pd.read_csv(it, sep="\t", index_col=0) for it in parts).stack()
    else:
        base = summary["index_base"]
        cells = as_cells([line.split("\t") for line in result.lines()], base)
    return {(str(i), str(j)): int(value) for (i, j), value in dict(cells).items() if int(value)}


@pytest.mark.slow
@pytest.mark.parametrize("to", ["cells", "rows", "parquet"])
@settings(max_examples=8)
@given(
    seed=st.integers(0, 99),
    kinds=st.tuples(*[st.sampled_from([*KEYS])] * 3),
    are_tables=st.tuples(st.booleans(), st.booleans()),
)
def test_keys_of_any_kind_come_back_in_every_format(spark, matmul, to, seed, kinds, are_tables):
    rng, (rows, inner, cols) = np.random.default_rng(seed), (KEYS[it] for it in kinds)
    a = pd.DataFrame(rng.integers(1, 99, (3, 3)), rows, inner)
    b = pd.DataFrame(rng.integers(1, 99, (3, 3)), inner[::-1], cols)
    operands, options = [], f"--header --to {to}"
    for side, frame, is_table in zip(("left", "right"), (a, b), are_tables, strict=True):
        frame = frame.rename_axis(index=f"{side}_i", columns=f"{side}_j")
        operands.append((frame if is_table else frame.stack().rename("n")).to_csv().splitlines())
        options += f" --{side}-" + (f"key {side}_i" if is_table else f"columns {side}_i,{side}_j,n")
    expected = {(str(i), str(j)): value for (i, j), value in (a @ b).stack().items()}
    result = matmul(*operands, options)
    assert written_cells(result) == expected
    if to != "rows" or result.summary["wide"]:  # else ids are positions
        back = Matrix.read(spark, result.out).to_pandas().stack()
        assert {(str(i), str(j)): value for (i, j), value in back.items()} == expected


READERS = {
    "pyarrow": lambda parts: pd.concat(pd.read_parquet(it, "pyarrow") for it in parts),
    "fastparquet": lambda parts: pd.concat(pd.read_parquet(it, "fastparquet") for it in parts),
    "duckdb": lambda parts: duckdb.read_parquet(parts).df(),
    "polars": lambda parts: polars.read_parquet(parts).to_pandas(),
}


@pytest.mark.parametrize("kind", ["wide integers", "text keys", "vectors"])
def test_every_reader_agrees_on_a_parquet_result(spark, matmul, tmp_path, kind):
    wide = np.random.default_rng(0).integers(-(2**63) + 1, 2**63 - 1, 300).tolist()
    left = {
        "wide integers": {"row": wide, "col": [0] * 300, "value": wide[::-1]},
        "text keys": {"row": [f"ü{it}" for it in wide], "col": [0] * 300, "value": [0.1] * 300},
        "vectors": {"row": [0, 1], "values": [[0.5, 1.0], [-3.0, 0.0]]},
    }[kind]
    pq.write_table(pa.table(left), tmp_path / "left")
    options = "--left-columns row,col,value" * (kind != "vectors")
    identity = cell_lines(np.eye(2 if kind == "vectors" else 1, dtype=int), base=0)
    out = matmul(tmp_path / "left", identity, options).out
    parts = [*map(str, out.glob("part-*"))]
    found = {name: reader(parts) for name, reader in READERS.items()}
    found["spark"] = spark.read.parquet(str(out)).toPandas()
    for name, frame in found.items():
        cells = zip(*([np.asarray(it).tolist() for it in frame[col]] for col in left), strict=True)
        assert sorted(cells) == sorted(zip(*left.values(), strict=True)), name
