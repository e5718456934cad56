"""Real inputs. Each is fetched or derived once, into the work folder.

Tokens are the word embeddings of a sentence-transformers model (Reimers and Gurevych, 2020), from
Hugging Face. Descriptions are the one-line descriptions of Debian's packages, from `apt-cache`.
"""

from __future__ import annotations

import re
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import scipy.sparse as sp

from data import made, write_vectors

_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def tokens(work: Path, rows: int | None = None, part: int = 0) -> Path:
    """All 250,037 × 384 as Parquet; or the `part`-th draw of that many rows, without overlap."""

    def write(to: Path) -> None:
        from huggingface_hub import hf_hub_download
        from safetensors import safe_open

        with safe_open(hf_hub_download(_MODEL, "model.safetensors"), "np") as tensors:
            values = tensors.get_tensor("embeddings.word_embeddings.weight")
        drawn = np.random.default_rng(0).permutation(len(values))
        write_vectors(to, values[drawn[part * rows :][:rows]] if rows else values)

    return made(work / f"tokens-{rows or 'all'}-{part}.parquet", write)


def _packages() -> list[tuple[str, str]]:
    listed = subprocess.check_output(["apt-cache", "dumpavail"], text=True)
    found = re.findall(r"(?ms)^Package: (\S+).*?^Description(?:-en)?: ([^\n]*)", listed)
    assert len(found) > 10_000, "run apt-get update"
    return found


def description_texts(work: Path) -> Path:
    """A CSV of `package` and `text`."""

    def write(to: Path) -> None:
        pd.DataFrame(_packages(), columns=["package", "text"]).to_csv(to, index=False)

    return made(work / "descriptions.csv", write)


def descriptions(work: Path, terms: str) -> Path:
    """scikit-learn's TF-IDF of "3-grams", or of "words" and the name, as Spark ML vectors."""

    def write(to: Path) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer

        found = _packages()
        if terms == "words":
            matrix = TfidfVectorizer().fit_transform(f"{name} {text}" for name, text in found)
        else:
            vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3))
            matrix = vectorizer.fit_transform(text for _, text in found)
        _write_sparse_vectors(to, sp.csr_array(matrix).sorted_indices())

    return made(work / f"descriptions-{terms}.parquet", write)


def _write_sparse_vectors(path: Path, matrix: sp.csr_array) -> None:
    rows, size = matrix.shape
    parts = {
        "type": pa.array(np.zeros(rows, np.int8)),
        "size": pa.array(np.full(rows, size, np.int32)),
        "indices": pa.ListArray.from_arrays(matrix.indptr, matrix.indices),
        "values": pa.ListArray.from_arrays(matrix.indptr, matrix.data),
    }
    vectors = pa.StructArray.from_arrays([*parts.values()], [*parts])
    pq.write_table(pa.table({"id": np.arange(rows), "embedding": vectors}), path, 8192)
