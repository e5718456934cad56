"""Each format as points, and its labels."""

import json
import re
import shlex
import uuid
from datetime import datetime, time
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pyspark
import pytest
import scipy.io
import scipy.sparse as sp

from mapmath import Matrix

POINTS = np.array([[1.0, 1], [50, 50], [2, 2], [51, 51]])
CENTERS = [[1.5, 1.5], [50.5, 50.5]]
BY_NUMBER = ["row\tcluster", "1\t0", "2\t1", "3\t0", "4\t1"]


def without_distances(done):
    return [line.rpartition("\t")[0] for line in done.lines("labels")]


def test_libsvm_labels_are_no_features(kmeans, mapmath, write):
    done = kmeans(["0 1:1 2:1", "1 1:50 2:50", "2 1:2 2:2", "3 1:51 2:51"], "-k 2")
    assert (done.centers.tolist(), without_distances(done)) == (CENTERS, BY_NUMBER)
    lacks_the_last = mapmath("predict", done.out, write("new", ["7 1:1.5"]))
    assert lacks_the_last.lines("labels")[1] == "1\t0\t1.5"


def test_sparks_own_sample(kmeans):
    sample = Path(pyspark.__file__).parent / "data/mllib/sample_kmeans_data.txt"
    assert kmeans(sample, "-k 2").summary["inertia"] == pytest.approx(0.12)


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, np.int16, "coordinate", "array"])
def test_arrays_as_points(kmeans, tmp_path, form):
    if isinstance(form, str):
        path = tmp_path / "a.mtx"
        scipy.io.mmwrite(path, POINTS if form == "array" else sp.coo_array(POINTS))
    else:
        np.save(path := tmp_path / "a.npy", form(POINTS))
    done = kmeans(path, "-k 2 --partitions 3")
    labels = [line for line in without_distances(done) if line[0] != "r"]
    assert (done.centers.tolist(), labels) == (CENTERS, BY_NUMBER[1:])


def test_json_lines_give_json_lines(kmeans):
    records = [{"text": f'"ü"\n{i}', "n": i, "embedding": [*row]} for i, row in enumerate(POINTS)]
    done = kmeans([*map(json.dumps, records)], "-k 2")
    assert done.centers.tolist() == CENTERS
    expected = [{**it, "cluster": it["n"] % 2, "distance": 0.5**0.5} for it in records]
    assert [*map(json.loads, done.lines("labels"))] == expected


def test_orc_gives_orc(kmeans, tmp_path):
    table = pa.table({"name": [*"abcd"], "x": POINTS[:, 0], "y": POINTS[:, 1]})
    pyarrow.orc.write_table(table, tmp_path / "t")
    done = kmeans(tmp_path / "t", "-k 2")
    labels = pyarrow.orc.read_table(done.out / "labels/part-00000.orc")
    assert (done.centers.tolist(), labels["cluster"].to_pylist()) == (CENTERS, [0, 1, 0, 1])
    assert labels.select(table.column_names).equals(table)


def test_line_breaks_far_down_a_split_file_are_kept(kmeans, write):
    rows = ["x,y,note", *["2,2,c"] * 30_000, '1,1,"a\r\n2,2,b\nc"', *["2,2,c"] * 30_000]
    done = kmeans(write("t.csv", rows), "-k 2 --partitions 4 --quotes csv")
    labels = b"".join(part.read_bytes() for part in sorted((done.out / "labels").iterdir()))
    assert done.summary["sizes"] == [1, 60_000]
    assert b'\n1,1,"a\r\n2,2,b\nc",0,0\n' in labels


def test_a_users_own_cluster_and_distance_stay_in_the_labels(kmeans):
    done = kmeans(["star,cluster,distance,mag", "a,Hyades,47,3.5"], "-k 1")
    assert done.lines("labels") == [
        "star,cluster,distance,mag,cluster_2,distance_2",
        "a,Hyades,47,3.5,0,0",
    ]


def test_parquet_types_that_spark_lacks(kmeans, tmp_path):
    key = uuid.UUID(int=7)
    columns = {
        "key": pa.array([key.bytes], pa.uuid()),
        "keys": pa.ListArray.from_arrays([0, 1], pa.array([key.bytes], pa.uuid())),
        "at": pa.array([time(10, 30)], pa.time64("us")),
        "v": pa.array([np.float16([0.5, 3])], pa.list_(pa.float16())),
    }
    pq.write_table(pa.table(columns), path := tmp_path / "t.parquet.gz", compression="gzip")
    if pyspark.__version__.startswith("3."):
        assert "'v' is float16" in kmeans(path, "-k 1", status=2).stderr
        pq.write_table(pa.table({**columns, "v": [[0.5, 3]]}), path, compression="gzip")
    done = kmeans(path, "-k 1")
    expected = {"key": str(key), "at": "10:30:00", "v": [0.5, 3], "cluster": 0, "distance": 0}
    assert pq.read_table(done.out / "labels").to_pylist() == [expected | {"keys": [str(key)]}]


def test_parquet_booleans_and_naive_times_in_another_zone(kmeans, tmp_path):
    noon = datetime(2024, 3, 10, 2, 30)  # New York has no such time
    columns = {"paid": [True, False], "when": pa.array([noon] * 2, pa.timestamp("ns"))}
    pq.write_table(pa.table(columns), path := tmp_path / "t.parquet.snappy")
    done = kmeans(path, "-k 1 --conf spark.sql.session.timeZone=America/New_York")
    assert done.centers.tolist() == [[0.5]]
    assert pq.read_table(done.out / "labels")["when"].to_pylist() == [noon] * 2


def test_numbers_that_parquet_has_as_strings(kmeans, tmp_path):
    pq.write_table(pa.table({"x": [1, 3], "name": [*"ab"], "y": ["2.5", "3.5"]}), tmp_path / "t")
    assert "row 1: column 'y' could be text" in kmeans(tmp_path / "t", "-k 1", status=2).stderr
    assert kmeans(tmp_path / "t", "-k 1 --columns x,y").centers.tolist() == [[2, 3]]


def test_what_pandas_stores_as_numbers_is_not_always_a_feature(kmeans, tmp_path):
    columns = {
        "x": [1.0, 3.0],
        "month": pd.period_range("2020-01", periods=2, freq="M"),
        "took": pd.to_timedelta([1, 2], "h"),
        "visits": [[pd.Timestamp("2024-01-01")]] * 2,
        "note": [None, None],
        "shop_id": [7.0, np.nan],
    }
    frame = pd.DataFrame(columns, pd.RangeIndex(101, 103, name="customer"))
    frame.to_parquet(path := tmp_path / "t")
    assert "'took' could be durations" in kmeans(path, "-k 1", status=2).stderr
    done = kmeans(path, "-k 1 --ignore took")
    assert done.summary["features"] == ["x"]
    assert pq.read_table(done.out / "labels")["customer"].to_pylist() == [101, 102]
    frame.assign(shop_id=[0.5, 1]).to_parquet(path)
    assert "'shop_id' is named like an identifier" in kmeans(path, "-k 1", status=2).stderr


def test_parquet_files_that_were_written_one_by_one(kmeans, tmp_path):
    day = datetime(2024, 1, 1)
    (folder := tmp_path / "in").mkdir()
    for name, x, note, unit in ("a", 1, None, "ns"), ("b", 2.5, "hi", "us"):
        columns = {"note": [note], "x": [x], "at": pa.array([day], pa.timestamp(unit))}
        pq.write_table(pa.table(columns), folder / name)
    labels = pq.read_table(kmeans(folder, "-k 1").out / "labels").sort_by("x")
    assert [[*it.values()] for it in labels.to_pylist()] == [
        [None, 1, day, 0, 0.75],
        ["hi", 2.5, day, 0, 0.75],
    ]
    pq.write_table(pa.table({"x": ["3"]}), folder / "c")
    assert re.search(
        "'x' is int64 in .*a, and string in .*c", kmeans(folder, "-k 1", status=2).stderr
    )


def test_a_codec_that_spark_lacks(kmeans, tmp_path):
    pq.write_table(pa.table({"x": [1]}), tmp_path / "t", compression="brotli")
    assert re.search("'x' .* BROTLI.* snappy", kmeans(tmp_path / "t", "-k 1", status=2).stderr)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.xlsx", b"PK\x03\x04\x14\x00", "Excel workbook"),
        ("t.csv", b"\x1f\x8b\x08\x00", "ends in .gz"),
        ("t.csv.zst", pa.compress(b"1,2\n", "zstd", asbytes=True), "Decompress"),
        ("t.json", b'[{"x": 1},\n{"x": 2}]', "JSON lines"),
    ],
)
def test_other_formats_are_refused_by_name(kmeans, write, name, content, message):
    assert message in kmeans(write(name, content), "-k 1", status=2).stderr


def test_the_remedy_for_arff_gives_the_right_answer(kmeans):
    attributes = ["id integer", "x REAL", "'y z' numeric", "class {0,1}"]
    lines = ["% note", "@relation r", *(f"@attribute {it}" for it in attributes), "@data"]
    lines += [f"{i},{x},{y},{i % 2}" for i, (x, y) in enumerate(POINTS)]
    remedy = re.search(r"ARFF.* pass (.*)\.", kmeans(lines, "-k 2", status=2).stderr)[1]
    assert kmeans(lines, shlex.join(["-k2", *remedy.split()])).centers.tolist() == CENTERS


def test_text_that_begins_as_parquet_does(kmeans):
    assert kmeans(["PAR1,PAR2", "1,2"], "-k 1").summary["features"] == ["PAR1", "PAR2"]


def test_a_wholly_empty_column(kmeans):
    done = kmeans(["x,note,y", "1,,2", "3,,4"], "-k 1")
    assert done.summary["left_out"] == [{"column": "note", "reason": "empty"}]


def test_unsigned_matrix_market(spark, tmp_path):
    scipy.io.mmwrite(tmp_path / "a.mtx", sp.coo_array(np.uint64([[1, 0], [2, 3]])))
    assert "unsigned-integer" in (tmp_path / "a.mtx").read_text()
    assert Matrix.read(spark, tmp_path / "a.mtx").to_numpy().tolist() == [[1, 0], [2, 3]]


def test_a_huge_line_far_down_is_refused(kmeans):
    done = kmeans(b"1,2\n" * 100_000 + b"1" * (40 << 20) + b"\n", "-k 1", status=2)
    assert "line 100001: it is longer than 32.0 MiB" in done.stderr


def test_nested_times_keep_their_digits(kmeans, tmp_path):
    noon = pd.Timestamp("2024-01-01 12:00:00.000000005")
    last = pa.struct({"it's {}": pa.timestamp("ns"), "at": pa.time64("us"), "n": pa.uint8()})
    columns = {
        "x": [1.0, 2.0],
        "visits": pa.array([[noon, noon.floor("s")], None], pa.list_(pa.timestamp("ns"))),
        "last": pa.array([(noon, time(10, 30), 7), None], last),
    }
    pq.write_table(pa.table(columns), path := tmp_path / "t")
    labels = pq.read_table(kmeans(path, "-k 1 --columns x").out / "labels").to_pydict()
    assert labels["visits"] == [[str(noon), "2024-01-01 12:00:00"], None]
    assert labels["last"] == [{"it's {}": str(noon), "at": "10:30:00", "n": 7}, None]


def test_nested_types_of_spark_and_duckdb(spark, kmeans, tmp_path):
    frame = spark.sql("select 1.0d x, array(struct(timestamp'2024-01-01 10:00:00' t)) visits")
    frame.write.parquet(path := str(tmp_path / "spark"))
    labels = spark.read.parquet(str(kmeans(path, "-k 1").out / "labels"))
    assert labels.first().visits == frame.first().visits
    key, path = str(uuid.UUID(int=7)), tmp_path / "duck"
    duckdb.sql(f"select 1.5 x, map([1], [2]) m, {{'u': '{key}'::uuid}} s").to_parquet(str(path))
    labels = pq.read_table(kmeans(path, "-k 1 --columns x").out / "labels")
    assert labels.select(["m", "s"]).to_pylist() == [{"m": [(1, 2)], "s": {"u": key}}]
