"""Helpers that make inputs, and that read results back without mapmath."""

import json
import sysconfig
import venv
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mapmath.data.points import Block

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"


@dataclass
class Result:
    out: Path
    stdout: str = ""
    stderr: str = ""

    @property
    def summary(self):
        return json.loads((self.out / "_summary.json").read_text(encoding="utf-8"))

    @property
    def centers(self):
        return np.loadtxt(self.out / "centers.tsv", ndmin=2)

    def lines(self, folder="."):
        parts = sorted((self.out / folder).glob("*part-*"))
        return [line for part in parts for line in part.read_text(encoding="utf-8").splitlines()]

    @property
    def labels(self):
        """(cluster, distance) for each row of a table with no header."""
        rows = [line.replace(",", " ").split()[-2:] for line in self.lines("labels")]
        return np.array(rows, float)

    @property
    def cells(self):
        """{(i, j): value} in the order written, with keys as integers where they are."""
        cells = {}
        for line in self.lines():
            keys, value = line.split("\t")
            key = tuple(int(it) if it.lstrip("-").isdigit() else it for it in keys.split(","))
            assert key not in cells
            cells[key] = int(value) if value.lstrip("-").isdigit() else float(value)
        return cells


def table(array, sep="\t"):
    return [sep.join(map(repr, row)) for row in np.asarray(array).tolist()]


def cell_lines(array, base=1, zeros=True):
    cells = np.ndenumerate(np.asarray(array))
    return [f"{i + base},{j + base}\t{v.item()!r}" for (i, j), v in cells if zeros or v]


def as_cells(array, base=1, zeros=True):
    cells = np.ndenumerate(np.asarray(array))
    return {(i + base, j + base): v.item() for (i, j), v in cells if zeros or v}


def blobs(rows, k, d, seed=0, spread=1.0):
    rng = np.random.default_rng(seed)
    centers = rng.uniform(-10, 10, (k, d))
    return centers[rng.integers(k, size=rows)] + spread * rng.standard_normal((rows, d))


def squared_distances(points, centers):
    return ((points[:, None, :] - centers[None]) ** 2).sum(axis=2)


def snapshot(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def python_with(home, *packages):
    """A new environment's Python, which has only those of our installed packages."""
    venv.create(home, symlinks=True)
    (site,) = home.glob("lib/python*/site-packages")
    for package in packages:
        for folder in Path(sysconfig.get_path("purelib")).glob(f"{package}*"):
            (site / folder.name).symlink_to(folder)
    return home / "bin" / "python"


def unweighted(points):
    return Block(points, np.ones(points.shape[0]))


@contextmanager
def counting_jobs(spark):
    """Yields a list, which gets the number of Spark jobs that the block ran."""
    sc, counted = spark.sparkContext, []

    def next_job_id():
        sc.parallelize([0], 1).count()
        return max(sc.statusTracker().getJobIdsForGroup())

    before = next_job_id()
    yield counted
    counted.append(next_job_id() - before - 1)
