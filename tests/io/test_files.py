"""Files, folders and paths, through Spark's readers."""

import bz2
import gzip

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from chispa import assert_df_equality
from pyspark.ml.linalg import Vectors

from mapmath.io.formats import open_table
from mapmath.io.listing import find_input
from mapmath.io.options import ReadOptions
from mapmath.io.points.read import PointSource, read_points
from mapmath.io.table.features import FeatureChoice, choose_features
from mapmath.io.table.frame import FrameTable
from mapmath.spark.job import Job
from parsing import asks, read

TABLE = "name;x\r\nZoë;0,5\r\nb;1,5\r\nc;10\r\n"
LABELLED = "name;x;cluster;distance\r\nZoë;0,5;0;0,5\r\nb;1,5;0;0,5\r\nc;10;1;0\r\n"


@pytest.mark.parametrize(
    ("name", "pack"),
    [
        ("t.csv.gz", gzip.compress),
        ("t.csv.bz2", bz2.compress),
        ("_u.txt", bytes),
        ("10:30.csv", bytes),
        ("a, b {c}/50% ü+*.csv", bytes),
    ],
)
def test_any_name_and_compression(kmeans, write, name, pack):
    done = kmeans(write(name, pack(TABLE.encode())), "-k 2")
    assert (done.out / "labels" / "part-00000.csv").read_bytes() == LABELLED.encode()


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_labels_keep_the_encoding(kmeans, encoding):
    assert "--encoding" in kmeans(TABLE.encode(encoding), "-k 2", status=2).stderr
    done = kmeans(TABLE.encode(encoding), f"-k 2 --encoding {encoding}")
    assert (done.out / "labels" / "part-00000.csv").read_bytes() == LABELLED.encode(encoding)


@pytest.mark.parametrize(
    ("lines", "labelled"),
    [
        (["x,y,", "1,2,", "1,4,"], ["x,y,cluster,distance", "1,2,0,1", "1,4,0,1"]),
        (['"x"', '"a" 2', '"b" 4'], ['"" "x" cluster distance', '"a" 2 0 1', '"b" 4 0 1']),
        (["  1   2 ", "  1   4"], ["  1   2 0 1", "  1   4 0 1"]),
    ],
)
def test_labels_line_up_with_their_header(kmeans, lines, labelled):
    assert kmeans(lines, "-k 1").lines("labels") == labelled


def test_a_path_that_exists_is_not_a_glob(kmeans, write, tmp_path):
    write("run1/a b%20.txt", [100])
    write("run[1]/a b%20.txt", [1])
    write("run[1]/sub/deep.txt", [2])
    write("run[1]/_u.txt", [6])
    write("run[1]/_SUCCESS", "done")
    assert kmeans(tmp_path / "run[1]", "-k 1", out=tmp_path / "o[1], x").centers.tolist() == [[3]]
    assert kmeans(tmp_path / "run?/*.txt", "-k 1").centers.tolist() == [[100]]


def test_labels_follow_the_input_through_files_and_splits(kmeans, write):
    sizes, number = {"part-1": 30, "part-2": 9000, "part-10": 400}, iter(range(10**6))
    for name, size in sizes.items():
        path = write(
            f"in/{name}",
            ["# note", "id,x", *(f"{next(number)},{i % 7}.000000001" for i in range(size))],
        )
    lines = kmeans(path.parent, "-k 2 --partitions 5").lines("labels")
    assert lines.count("id,x,cluster,distance") > 3
    assert [int(line.split(",")[0]) for line in lines if line[0] != "i"] == list(range(9430))


def test_many_small_files_share_a_part_in_their_order(kmeans, write):
    for number in range(70):  # Spark reads the largest first
        path = write(f"in/{number}.csv", ["id,x", *[f"{number},1"] * (1 + number * 7 % 5)])
    lines = kmeans(path.parent, "-k 1").lines("labels")
    numbers = [int(line.split(",")[0]) for line in lines[1:]]
    assert (lines[0], len(numbers), numbers) == ("id,x,cluster,distance", 210, sorted(numbers))


def test_the_exact_line_deep_in_a_split_file(kmeans, write):
    path = write("big.csv", "x,y\n" + "1,2\n\n" * 1_499_999 + "3,oops\n" + "5,6\n" * 200_000)
    done = kmeans(path, "-k 2 --partitions 5", status=2)
    assert "big.csv, line 3000000: 'oops' in column 'y' is not a number" in done.stderr
    assert "Traceback" not in done.stderr


def test_files_whose_headers_differ(kmeans, write):
    write("in/a.csv", ["x,y", "1,2"])
    done = kmeans(write("in/b.csv", ["y,x", "3,4"]).parent, "-k 1 --max-bad-rows 100%", status=2)
    assert "b.csv, line 1: it is not the header" in done.stderr


def test_a_row_of_totals_is_not_a_point(kmeans):
    rows = ["firm,x,y", "a,1,2", "b,3,4"]
    assert "line 4: it could be a row" in kmeans([*rows, "Total,4,6"], "-k 1", status=2).stderr
    for others in (
        [*rows, "Total,4,3"],  # the last is a mean
        [*rows, "All,2,3"],
        [rows[0], "Total,4,6", *rows[1:]],
        [*rows, "Subtotal,4,6", "Grand Total,4,6"],
        [*rows, "Total,7,9"],  # of more rows than are shown
    ):
        asks(others, "could be a row, or the total")
    assert len(read([*rows, "Total,7,9", "c,5,5"]).check().values) == 4  # a firm of that name


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"# nothing\n\n", "is empty"),
        (b"x,y\n", "no rows of data"),
        (bytes(range(256)), "binary"),
    ],
)
def test_an_input_with_nothing_to_read(kmeans, content, message):
    done = kmeans(content, "-k 1", status=2)
    assert message in done.stderr
    assert not done.out.exists()


def test_what_cannot_be_opened(kmeans, write, tmp_path):
    assert "does not exist" in kmeans(tmp_path / "nowhere", "-k 1", status=2).stderr
    assert "cannot be read" in kmeans(write("t.gz", "1,2\n"), "-k 1", status=2).stderr
    assert "as one Parquet table" in kmeans(write("t.parquet", "PAR1 cut"), "-k 1", status=2).stderr
    assert "Spark can reach" in kmeans("nosuch:/x", "-k 1", status=2).stderr
    write("delta/_delta_log/0.json", "{}")
    assert "Delta table" in kmeans(write("delta/a.csv", [1]).parent, "-k 1", status=2).stderr


def test_a_compressed_file_that_is_cut_short(kmeans, write):
    whole = gzip.compress("".join(f"{i},{i * i}\n" for i in range(200_000)).encode())
    done = kmeans(write("t.csv.gz", whole[:-5000]), "-k 1", status=2)
    assert ".gz" in done.stderr.splitlines()[-1]


def test_a_line_past_the_limit(kmeans):
    assert "32.0 MiB at most" in kmeans(b"1" * (34 << 20), "-k 1", status=2).stderr


def test_hive_columns_of_parquet_stay_as_they_are(kmeans, spark, tmp_path):
    schema = "x double, shop string, year int"
    frame = spark.createDataFrame([(1.0, "007", 2023), (3.0, "12", 2024)], schema)
    frame.write.partitionBy("shop", "year").parquet(str(tmp_path / "in[1]"))
    done = kmeans(tmp_path / "in[1]", "-k 1")
    assert done.summary["features"] == ["x"]
    expected = frame.selectExpr("*", "0 as cluster", "1d as distance")
    labels = spark.read.parquet(str(done.out / "labels"))
    assert_df_equality(labels, expected, ignore_row_order=True, ignore_nullable=True)


def test_hive_columns_of_text_are_carried(kmeans, write, tmp_path):
    write("in/shop=007/a.csv", ["x,y", "1,0"])
    write("in/shop=a%2Cb/a.csv", ["x,y", "3,0"])
    lines = kmeans(tmp_path / "in", "-k 1").lines("labels")
    assert lines[:2] + lines[3:] == ["x,y,shop,cluster,distance", "1,0,007,0,1", '3,0,"a,b",0,1']


def test_a_first_part_with_only_a_header(kmeans, write):
    write("in/a.csv", ["x,y"])
    assert kmeans(write("in/b.csv", ["x,y", "5,6"]).parent, "-k 1").centers.tolist() == [[5, 6]]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_vectors_are_cached_in_their_own_precision(spark, tmp_path, dtype):
    pq.write_table(pa.table({"v": [*np.eye(3, dtype=dtype)]}), path := tmp_path / "v.parquet")
    with Job(spark) as job:
        table = open_table(job, find_input(spark, str(path)), ReadOptions())
        points, _ = read_points(job, PointSource(table, choose_features(table, FeatureChoice())))
        found = points.map_reduce(lambda blocks: {b.values.dtype.type for b in blocks}, set.union)
    assert found == {dtype}


@pytest.mark.parametrize("mostly_sparse", [True, False])
def test_an_odd_first_vector_does_not_decide_how_all_are_kept(spark, mostly_sparse):
    thin, full = Vectors.sparse(2000, {7: 1.0}), Vectors.dense(np.ones(2000))
    first, usual = (full, thin) if mostly_sparse else (thin, full)
    table = FrameTable(spark.createDataFrame([(first,)] + [(usual,)] * 50, ["features"]))
    with Job(spark) as job:
        points, _ = read_points(job, PointSource(table, choose_features(table, FeatureChoice())))
        stored = points.map_reduce(lambda blocks: sum(b.values.size for b in blocks), int.__add__)
    assert stored == (2000 + 50 if mostly_sparse else 51 * 2000)
