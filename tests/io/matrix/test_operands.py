"""Each way of writing a matrix down."""

import io

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io
import scipy.sparse as sp

from mapmath import InputError, Matrix
from support import cell_lines, table

A = [[1, 2], [0, 4]]
CELLS = [(1, 1, 1), (1, 2, 2), (2, 2, 4)]


@pytest.mark.parametrize(
    ("top", "line", "options"),
    [
        ([], "{},{}\t{}", {}),
        (["# edges", ""], "{}, {}\t{}\r", {}),
        (["row;col;value"], "{};{};{},0", {}),
        (["value\tcol\trow"], "{2}\t{1}\t{0}", {}),
        ([], "M,{},{},{}", {}),
        ([], "L,{},{}\t{}", {}),
        ([], "{} {} {} A", {}),
        ([], "{}\t{}\t{}", {"format": "cells", "sep": "tab"}),
        (["N,9,9,9"], "M,{},{},{}", {"tag": "M"}),
        ([], "{},{},{}", {"format": "cells"}),
        ([], "{},{} {}", {"format": "cells"}),
        ([], '"{},{}"\t{}', {}),
        ([], "{},{};{}", {"format": "cells"}),
        ([], "{}::{}::{}::880000001", {"columns": [1, 2, 3]}),
        ([], "{}.000e+00 {}.0 {}.0", {"format": "cells"}),
        (["from,to,when,n"], "{},{},today,{}", {"columns": ["from", "to", "n"]}),
    ],
)
def test_cell_lists(spark, write, top, line, options):
    path = write("m", [*top, *(line.format(*cell) for cell in CELLS)])
    assert Matrix.read(spark, path, **options).to_numpy().tolist() == A


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["1,1,5", "2,2,6"], "format='cells' or format='rows'"),
        (["1 2", "2 3"], r"columns=\[row, col"),
        (["0,0\t1,5", "0,1\t2,5"], "rows with decimal commas"),
        (["0,0\tabout 1.5", "0,1\t2", "1,1\t3"], "line 1: 'about 1.5'"),
        (["0.0e+00 1.0e+00 1.5e+00", "4.0e+00 2.0e+00 1.0e+00"], "format='cells'"),
        (["ann,tea,1", "bob,jam,2"], r"columns=\[row, col"),
        (["user,item", "ann,tea"], "header=True or header=False"),
        (["1\t10\t5\t880000001", "2\t20\t3\t880000002"], "cells or dense rows"),
        (["userId,movieId,rating,timestamp", "1,10,5,880000001"], "cells or dense rows"),
        (["1,2,3,4", ",,,", "5,6,7,8.5"], "line 2: it has no values"),
        (["M,1,1,5", "N,1,1,6"], "the tags 'M', 'N'"),
        (["row,col,weight", "1,1,5"], "no value"),
        (["1,1\t5", "1,2\tNaN"], "line 2: 'NaN'"),
        (["1,1\t5", "1,2\t-inf"], "line 2: '-inf' in column '3' is infinite"),
        (["1,1\t5", "1,2\t6", "-1,2\t5"], "line 3: -1 is not an index"),
        (["1.5 2 3 4", "5 NA 7 8"], "line 2"),
    ],
)
def test_what_is_ambiguous_or_wrong(spark, write, lines, message):
    with pytest.raises(InputError, match=message):
        Matrix.read(spark, write("m", lines))


def test_dense_rows_take_the_features_that_kmeans_would(spark, write):
    path = write("m.csv", ["id,name,a,b", "7,x,1,2", "8,y,0,4"])
    assert Matrix.read(spark, path).to_numpy().tolist() == A


def test_bad_cells_may_be_skipped_but_not_bad_rows(matmul):
    done = matmul(["1,1\t2", "1,2\t?", "2,2\t1"], cell_lines(A), "--max-bad-rows 1")
    assert (done.cells, done.summary["counters"]["bad_rows"]) == (
        {(1, 1): 2, (1, 2): 4, (2, 2): 4},
        1,
    )
    assert '"line": 2' in done.lines("_rejected")[0]
    assert matmul(done.out, cell_lines(A)).summary["nonzeros"] == 3
    assert (
        "line 2"
        in matmul(["1.5 2", "? 4"], table(A), "--max-bad-rows 1 --format rows", status=2).stderr
    )


def test_a_float_far_down_makes_the_operand_float(matmul):
    done = matmul(
        [f"{i},1\t1" for i in range(1, 3000)] + ["3000,1\t0.5"], ["1,1\t3"], "--partitions 3"
    )
    assert (done.summary["dtype"], done.cells[3000, 1], done.cells[1, 1]) == ("float64", 1.5, 3)


@pytest.mark.parametrize("layout", ["coordinate", "array"])
@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric"])
def test_matrix_market_split_among_tasks_is_scipys(matmul, write, layout, symmetry):
    rng = np.random.default_rng(0)
    a = rng.integers(-9, 9, (30, 30)) * (rng.random((30, 30)) < 0.4)
    a = {"general": a[:, :20] / 2, "symmetric": a + a.T, "skew-symmetric": a - a.T}[symmetry]
    scipy.io.mmwrite(
        text := io.BytesIO(), a if layout == "array" else sp.coo_array(a), symmetry=symmetry
    )
    path = write("a.mtx", text.getvalue())
    done = matmul(path, path, "--transpose-right --partitions 3")
    product = scipy.io.mmread(done.out / "product.mtx").toarray()
    assert (product.dtype, product.tolist()) == (a.dtype, (a @ a.T).tolist())


def mtx(kind, *lines):
    return [f"%%MatrixMarket matrix {kind}", *lines]


def test_matrix_market_is_free_in_form(spark, write):
    lines = [
        "%%matrixmarket  MATRIX Coordinate\tReal General",
        "% é",
        "",
        "  2  2   4",
        "",
        "1 1 1.",
    ]
    path = write("m", [*lines, "%", "\t1  2 0.2D+01 ", "2 2 4", "2 2 0"])  # 2 2 4 is no size line
    assert Matrix.read(spark, path).to_numpy().tolist() == A
    pattern = write("p", mtx("coordinate pattern symmetric", "3 3 2", "2 1", "2 2"))
    assert Matrix.read(spark, pattern).to_numpy().tolist() == [[0, 1, 0], [1, 1, 0], [0, 0, 0]]
    assert Matrix.read(
        spark, write("e", mtx("coordinate real general", "2 1 0"))
    ).to_numpy().tolist() == [[0], [0]]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (
            mtx("coordinate real general", "2 2 3", "1 1 1", "2 2 1"),
            "should have 3 entries.* has 2",
        ),
        (mtx("array real general", "1 1", "1", "2"), "should have 1 entries.* has 2"),
        (mtx("coordinate complex general", "1 1 1", "1 1 1 1"), "complex"),
        (mtx("coordinate real general", "2 2 1", "0 1 1"), "line 3: row 0 is outside"),
        (mtx("coordinate integer general", "2 2 1", "1 1 1.5"), "line 3: it has a fraction"),
        (mtx("coordinate real symmetric", "2 3 0"), "cannot be 2 × 3"),
        (mtx("coordinate real general", "2 2"), "line 2"),
        (mtx("tensor real general", "2 2 0"), "banner"),
    ],
)
def test_a_wrong_matrix_market_file(spark, write, lines, message):
    with pytest.raises(InputError, match=message):
        Matrix.read(spark, write("m.mtx", lines))


@pytest.mark.parametrize("base", [0, 1])
def test_parquet_rows_of_vectors_give_rows_of_vectors(matmul, tmp_path, base):
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"row": [base + 1, base], "values": [[0.0, 4.0], [1.0, 2.0]]}), path)
    done = matmul(path, path)
    expected = [{"row": base, "values": [1, 10]}, {"row": base + 1, "values": [0, 16]}]
    assert pq.read_table(done.out).to_pylist() == expected
    assert matmul(done.out, path, "--to rows").lines() == ["1\t42", "0\t64"]
    assert matmul(path, path, "--top 1 --to cells").cells == {
        (base, base + 1): 10,
        (base + 1, base + 1): 16,
    }


def test_npy_in_and_out(matmul, tmp_path):
    np.save(tmp_path / "a.npy", np.asfortranarray(A, np.uint8))
    done = matmul(tmp_path / "a.npy", tmp_path / "a.npy")
    assert np.load(done.out / "product.npy").tolist() == [[1, 10], [0, 16]]
    np.save(tmp_path / "v.npy", [1, 1])
    assert matmul(tmp_path / "a.npy", tmp_path / "v.npy", "--to rows").lines() == ["3", "4"]
    np.save(tmp_path / "c.npy", np.ones((1, 1), complex))
    assert "complex" in matmul(tmp_path / "c.npy", tmp_path / "c.npy", status=2).stderr
    np.save(tmp_path / "o.npy", np.array([[{}]]))
    assert (
        "not a NumPy array of numbers"
        in matmul(tmp_path / "o.npy", tmp_path / "o.npy", status=2).stderr
    )


def test_zeros_are_listed_only_for_full_operands(matmul):
    assert len(matmul(cell_lines(A), cell_lines(A)).cells) == 4
    assert len(matmul(cell_lines(A), cell_lines(A, zeros=False)).cells) == 3
    assert len(matmul(cell_lines(A), cell_lines(A), "--threshold -1").cells) == 4


def test_a_result_that_lost_a_part_is_refused(matmul):
    done = matmul(cell_lines(A), cell_lines(A))
    (done.out / "part-00000").unlink()
    assert "part-00000 is missing" in matmul(done.out, done.out, status=2).stderr


def test_vectors_that_lack_a_stated_row_give_no_short_vectors(matmul, tmp_path):
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"row": [0, 2], "values": [[1, 0], [1, 1]]}), path)
    options = "--transpose-right --left-shape 3x2 --right-shape 3x2"
    assert pq.read_table(matmul(path, path, options).out)["col"].to_pylist() == [0, 2, 0, 2]
    filled = pq.read_table(matmul(path, path, f"{options} --keep-zeros").out)
    assert filled["values"].to_pylist() == [[1, 0, 1], [0, 0, 0], [1, 0, 2]]


def test_index_base_keeps_a_results_shape_and_must_agree_with_it(matmul):
    first = matmul(["1,1\t2"], ["1,1\t1"], "--left-shape 3x1 --right-shape 1x3").out
    assert matmul(first, first, "--index-base 1").summary["shape"] == [3, 3]
    assert "counts from 1" in matmul(first, first, "--index-base 0", status=2).stderr


def test_full_keys_must_fit_positions_but_not_other_keys(matmul):
    keys, columns = ["1,1,5", "1,2,6"], "--left-columns 1,2,3"
    assert "inner sizes 2 and 3" in matmul(keys, ["0.5"] * 3, columns, status=2).stderr
    assert matmul(keys, ["1,1\t2"], columns).cells == {(1, 1): 10}


def test_an_empty_result_invents_no_keys(matmul):
    columns = "--left-columns 1,2,3 --right-columns 1,2,3"
    empty = matmul(["a,b,1"], ["c,d,1"], f"{columns} --top 1").out
    assert matmul(empty, empty, "--keep-zeros").lines() == []


def test_the_library_offers_no_option_that_it_lacks(spark, write):
    with pytest.raises(InputError, match=r"1 of 3 rows cannot be read\. Correct it\.$"):
        Matrix.read(spark, write("a.txt", ["1,1\t2", "1,2\tx", "2,2\t3"]))
