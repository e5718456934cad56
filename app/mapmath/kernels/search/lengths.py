"""The lengths of rows, for the searches that bound a dot product by them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from mapmath.data.arrays import Values
from mapmath.kernels.jit import compiled


class Lengths(NamedTuple):
    to_unit: np.ndarray  # the factor that takes each row to length 1; 0 for a row of zeros
    scales: np.ndarray  # the factor that it has in the product: `to_unit` for cosines, else 1
    norms: np.ndarray  # its length then
    longest: float
    relative: np.ndarray  # norms / longest, in float32

    @classmethod
    def of_rows(cls, rows: Values, normalize: bool) -> Lengths:
        if sp.issparse(rows):
            data, starts = rows.data, rows.indptr.astype(np.int64)
        else:
            data, starts = rows, np.arange(len(rows) + 1) * rows.shape[1]
        data = data if data.dtype.kind == "f" else data.astype(np.float64)
        flat = np.require(data, requirements=["C", "W"]).reshape(-1)
        return cls.from_norms(_lengths(flat, starts), normalize)

    @classmethod
    def from_norms(cls, lengths: np.ndarray, normalize: bool) -> Lengths:
        to_unit = np.where(lengths > 0, 1 / np.maximum(lengths, 1e-308), 0.0)
        scales, norms = (
            (to_unit, np.sign(lengths)) if normalize else (np.ones(len(lengths)), lengths)
        )
        longest = float(norms.max(initial=0)) or 1.0
        return cls(to_unit, scales, norms, longest, (norms / longest).astype(np.float32))


@compiled(allocates=True, reassociate=True)
def _lengths(data: np.ndarray, starts: np.ndarray) -> np.ndarray:
    found = np.empty(len(starts) - 1)
    for row in range(len(found)):
        values, total = data[starts[row] : starts[row + 1]], 0.0
        for k in range(len(values)):
            total += np.float64(values[k]) ** 2
        found[row] = np.sqrt(total)
        if not 1e-280 < total < 1e280:  # the squares may have overflowed, or underflowed
            found[row] = 0
            for k in range(len(values)):
                found[row] = np.hypot(found[row], np.float64(values[k]))
    return found
