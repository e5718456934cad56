"""Every file is read, is known to be bookkeeping or uncommitted, or is an error."""

import json
import os

import numpy as np
import pytest

from mapmath import InputError, Matrix
from mapmath.io.listing import find_input
from mapmath.kmeans.settings import Settings
from mapmath.pipelines.common import Files
from mapmath.pipelines.kmeans import KMeansCommand, run_kmeans
from mapmath.progress import Progress
from support import cell_lines


def listed(spark, path):
    return [file.path.name for file in find_input(spark, str(path)).files]


@pytest.mark.parametrize(
    "name",
    ["b.csv._COPYING_", "_tmp.-ext-10000/b.csv", "_impala_insert_staging/x/b.csv", ".b.csv.crc"],
)
@pytest.mark.parametrize("pattern", ["", "/*", "/*/*"])
def test_what_spark_passes_over_is_no_data(spark, write, tmp_path, name, pattern):
    write("in/day=1/a.csv", [1])
    write(f"in/{name}", [2])
    write(f"in/day=1/{name}", [3])
    assert listed(spark, f"{tmp_path}/in{pattern}") == ["a.csv"]


@pytest.mark.parametrize(
    ("log", "file", "given", "kind"),
    [
        ("_delta_log/0.json", "day=a/p.parquet", "day=a", "Delta"),
        ("_delta_log/0.json", "p.parquet", "*.parquet", "Delta"),
        ("_delta_log/0.json", "p.parquet", "..", "Delta"),
        ("metadata/v1.metadata.json", "data/p.parquet", "data", "Iceberg"),
        (".hoodie/a.commit", "day=a/p.parquet", "day=a/p.parquet", "Hudi"),
        ("_started_7", "part-0-tid-7.csv", ".", "has not finished"),
        ("_started_7", "part-0-tid-7.csv", "part-*", "has not finished"),
    ],
)
def test_files_that_a_log_may_disown_are_refused(spark, write, tmp_path, log, file, given, kind):
    write(f"lake/t/{log}", "{}")
    write(f"lake/t/{file}", [1])
    with pytest.raises(InputError, match=kind):
        listed(spark, os.path.normpath(tmp_path / "lake/t" / given))


def test_files_that_a_commit_has_removed_are_not_read(spark, write, tmp_path):
    for name in "old.csv", "new.csv", "_started_8":
        write(f"t/{name}", [1])
    write("t/_committed_8", json.dumps({"added": ["new.csv"], "removed": ["old.csv"]}))
    assert listed(spark, tmp_path / "t") == listed(spark, tmp_path / "t/*.csv") == ["new.csv"]


@pytest.mark.parametrize("pattern", ["", "/*.csv"])
def test_a_file_that_java_cannot_list_is_an_error(spark, write, tmp_path, pattern):
    write("links/a.csv", [1])
    (tmp_path / "links/b.csv").symlink_to(tmp_path / "gone")
    with pytest.raises(InputError, match=r"b\.csv is a link to nothing"):
        listed(spark, f"{tmp_path}/links{pattern}")
    write("names/a.csv", [1])
    write(os.fsdecode(b"names/M\xfcnchen.csv"), [2])
    with pytest.raises(InputError, match=r"nchen\.csv, because of the letters"):
        listed(spark, f"{tmp_path}/names{pattern}")


def test_skip_takes_no_rows_from_a_file_without_a_preamble(kmeans, write):
    write("in/a.csv", ["A title", "1,2,3", "4,5,6"])
    folder = write("in/b.csv", ["7,8,9", "1,1,1"]).parent
    assert "b.csv has no preamble" in kmeans(folder, "-k 1 --skip 1", status=2).stderr


def test_each_file_has_its_own_spelling(kmeans, write):
    write("in/a.csv", ["a;b", "1,5;1.200"])
    folder = write("in/b.csv", ["a;b", "1.5;1200"]).parent
    assert kmeans(folder, "-k 1").centers.tolist() == [[1.5, 1200]]
    write("in/b.csv", ["a;b", "1.500;1200"])
    assert "b.csv, line 2: the point in '1.500'" in kmeans(folder, "-k 1", status=2).stderr


@pytest.mark.parametrize("same_time", [False, True])
def test_an_input_that_is_replaced_during_the_run(spark, write, tmp_path, same_time):
    path = write("in.csv", [1, 2, 8, 9])

    class Replacing(Progress):
        def phase(self, name, message):
            if name == "init":
                before = path.stat()
                write("in.csv", [1, 2, 3, 9])
                os.utime(path, ns=(0, before.st_mtime_ns if same_time else 0))
            return super().phase(name, message)

    command = KMeansCommand(str(path), Files(str(tmp_path / "out")), Settings(range(2, 3)))
    with pytest.raises(InputError, match=r"in\.csv changed while it was in use"):
        run_kmeans(spark, command, Replacing())
    assert not (tmp_path / "out" / "_summary.json").exists()


@pytest.mark.parametrize("format", ["cells", "rows"])
def test_a_result_with_a_part_cut_short(spark, tmp_path, format):
    Matrix.from_numpy(spark, np.eye(3)).write(tmp_path / "out", format)
    part = tmp_path / "out" / "part-00000"
    part.write_text("".join(part.read_text().splitlines(True)[:-1]))
    with pytest.raises(InputError, match="not whole: part-00000"):
        Matrix.read(spark, tmp_path / "out")


def test_a_matrix_keeps_the_values_that_it_was_made_from(spark, write):
    for lines in cell_lines([[1.5, 2], [3, 4]]), ["1.5 2", "3 4"]:
        matrix = Matrix.read(spark, write("m", lines))
        write("m", [line.replace("3", "9") for line in lines])
        assert matrix.to_numpy().tolist() == [[1.5, 2], [3, 4]]


def test_also_from_a_dataframe_that_is_random_each_time(spark):
    random = "cast(reflect('java.lang.Math', 'random') as double) as value"
    frame = spark.range(3, numPartitions=1).selectExpr("id as row", "0 as col", random)
    matrix = Matrix.from_dataframe(frame)
    first = matrix.to_numpy()
    assert matrix.to_numpy().tolist() == first.tolist()
    np.testing.assert_allclose((matrix.T @ matrix).to_numpy(), first.T @ first)
