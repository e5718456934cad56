"""What a release has stored opens whole. Each sample is named for its format version."""

import hashlib
import shutil

import pytest
from pyspark.ml.linalg import Vectors

from mapmath import InputError, KMeansModel, Matrix
from support import ROOT

STORED = ROOT / "tests" / "stored"


@pytest.mark.parametrize("format", ["cells", "rows", "mtx", "parquet", "npy"])
def test_a_product_of_format_1(spark, format):
    assert Matrix.read(spark, STORED / "product-1" / format).to_numpy().tolist() == [[1, 2], [0, 4]]


def test_one_with_keys(spark):
    cells = Matrix.read(spark, STORED / "product-1" / "keyed").to_dataframe().collect()
    assert {(row + col): value for row, col, value in cells} == {
        "annann": 5,
        "annbob": 8,
        "bobann": 8,
        "bobbob": 16,
    }


def test_one_that_is_cut_short_is_refused_without_its_file_sizes(spark, tmp_path):
    part = shutil.copytree(STORED / "product-1" / "cells", tmp_path / "p") / "part-00000"
    part.write_text("1,1\t1\n1,2\t2\n")
    with pytest.raises(InputError, match="not whole"):
        Matrix.read(spark, part.parent)


def test_labels_of_format_1_are_known_as_ours(kmeans):
    assert kmeans(STORED / "labelled-1" / "labels", "-k 1").summary["features"] == ["x"]


def test_a_checkpoint_of_format_1_resumes(kmeans, write, tmp_path):
    points = write("p", ["x", 0, 1, 2, 3, 4, 5, 6, 20])
    identity = (
        f"('0.1.0', [('file:{points}', 19, {points.stat().st_mtime_ns // 10**6})], "
        "TextOptions(sep=None, decimal=None, header=None, encoding='utf-8'), {'features': ['x'], "
        "'named': True, 'positions': {'features': [0], 'weight': None}, 'vector': False, "
        "'weight': None, 'left_out': []}, Settings(ks=range(2, 3), max_iter=300, tol=0.0, seed=0, "
        "cosine=False, standardize=False, sample=None), " + repr(bytes(14) + b"\xf0?") + ")"
    )
    name = f"{hashlib.sha256(identity.encode()).hexdigest()[:24]}-2-000000002.npz"
    write(f"out/_mapmath/checkpoints/{name}", (STORED / "checkpoint-1.npz").read_bytes())
    done = kmeans(points, f"--centers {write('c', [0, 1])} --tol 0", out=tmp_path / "out")
    assert done.centers.tolist() == [[3], [20]]
    assert "iteration 3:" in done.stderr
    assert "iteration 1:" not in done.stderr


def test_a_prepared_model_of_format_2(mapmath, write):
    rows = write("new.csv", ["income,age,plan", "3000,21,a", "95000,,b"])
    done = mapmath("predict", STORED / "prepared-2", rows)
    assert [line.split(",")[3] for line in done.lines("labels")[1:]] == ["0", "1"]
    assert done.summary["drift"]["features"][0]["means"] == pytest.approx([66_700, 49_000])


def test_a_sparse_model_of_format_2(spark):
    model = KMeansModel.load(str(STORED / "sparse-2"))
    assert model.predict(Vectors.sparse(1 << 20, {22: 1, (1 << 20) - 1: 23})) == 2


def test_a_wide_table_of_format_2(spark):
    table = Matrix.read(spark, STORED / "table-2").to_pandas()
    assert table.to_dict() == {"u": {"ann": 3, "bob": 7}, "v": {"ann": 4, "bob": 8}}
