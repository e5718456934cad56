"""Generated inputs. Each is made once in the work folder, from a fixed seed."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
import scipy.sparse as sp


def made(path: Path, write: Callable[[Path], object]) -> Path:
    if not path.exists():
        write(draft := path.with_name(f"draft-{path.name}"))
        draft.rename(path)
    return path


def write_tsv(path: Path, columns: list[np.ndarray | pa.Array]) -> None:
    table = pa.table(columns, names=[*map(str, range(len(columns)))])
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
    pyarrow.csv.write_csv(table, path, options)


def blobs(rows: int, d: int = 32, k: int = 100) -> np.ndarray:
    """Unit noise around centres about 6.4 apart, so that neighbouring blobs overlap."""
    rng = np.random.default_rng(0)
    centers = rng.normal(0, 0.8, (k, d))
    return (centers[rng.integers(k, size=rows)] + rng.standard_normal((rows, d))).round(5)


def points(work: Path, rows: int) -> tuple[Path, Path]:
    """The points, and their first hundred as starting centres."""
    path = made(work / f"points-{rows}.tsv", lambda to: write_tsv(to, [*blobs(rows).T]))
    start = made(work / f"start-{rows}.tsv", lambda to: write_tsv(to, [*blobs(rows)[:100].T]))
    return path, start


def embedding_values(rows: int, d: int = 384, topics: int = 2000) -> np.ndarray:
    rng = np.random.default_rng(0)
    shares = 1 / np.arange(10, topics + 10)
    values = rng.standard_normal((topics, d), np.float32)[
        rng.choice(topics, rows, p=shares / shares.sum())
    ]
    values += rng.standard_normal((rows, d), np.float32)
    return values / np.linalg.norm(values, axis=1, keepdims=True)


def write_vectors(path: Path, values: np.ndarray) -> None:
    starts = np.arange(0, values.size + 1, values.shape[1], dtype=np.int32)
    lists = pa.ListArray.from_arrays(starts, values.ravel())
    table = pa.table({"id": np.arange(len(values)), "embedding": lists})
    pq.write_table(table, path, row_group_size=10_000, use_dictionary=False)


def read_vectors(path: Path | str) -> np.ndarray | sp.csr_array:
    """The `embedding` column: arrays, or Spark ML's sparse vectors."""
    column = pq.read_table(path)["embedding"].combine_chunks()
    if not pa.types.is_struct(column.type):
        return column.flatten().to_numpy().reshape(len(column), -1)
    _, size, indices, values = column.flatten()
    parts = (np.array(it) for it in (values.flatten(), indices.flatten(), indices.offsets))
    return sp.csr_array((*parts,), shape=(len(column), size[0].as_py()))


def embeddings(work: Path, rows: int, d: int, topics: int) -> Path:
    path = work / f"embeddings-{rows}-{d}-{topics}.parquet"
    return made(path, lambda to: write_vectors(to, embedding_values(rows, d, topics)))


def dense_values(side: int, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).random((side, side)).round(6)


def dense_cells(work: Path, side: int, seed: int) -> Path:
    def write(to: Path) -> None:
        i, j = (pa.array(index.ravel() + 1).cast(pa.string()) for index in np.indices((side, side)))
        write_tsv(to, [pc.binary_join_element_wise(i, j, ","), dense_values(side, seed).ravel()])

    return made(work / f"dense-{side}-{seed}.txt", write)


def sparse_values(side: int, seed: int, per_row: int = 10) -> sp.csr_array:
    rng = np.random.default_rng(seed)
    rows, cols = np.repeat(np.arange(side), per_row), rng.integers(side, size=side * per_row)
    return sp.coo_array((rng.random(len(rows)), (rows, cols)), shape=(side, side)).tocsr()


def write_cells(path: Path, matrix: sp.sparray) -> None:
    cells = matrix.tocoo()
    table = pa.table(
        {"row": cells.row.astype(np.int64), "col": cells.col.astype(np.int64), "value": cells.data}
    )
    pq.write_table(table, path, row_group_size=250_000)


def sparse_cells(work: Path, side: int, seed: int) -> Path:
    return made(
        work / f"sparse-{side}-{seed}.parquet",
        lambda to: write_cells(to, sparse_values(side, seed)),
    )
