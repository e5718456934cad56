"""K-means and matrix multiplication for data that lives on Spark."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mapmath.errors import InputError, LimitError, MapmathError, SetupError

if TYPE_CHECKING:
    from mapmath.api.estimator import KMeans
    from mapmath.api.matrix import Matrix
    from mapmath.api.model import KMeansModel, KMeansSummary
    from mapmath.api.neighbors import dedup, nearest

__version__ = "0.2.0"
__all__ = [
    "InputError",
    "KMeans",
    "KMeansModel",
    "KMeansSummary",
    "LimitError",
    "MapmathError",
    "Matrix",
    "SetupError",
    "dedup",
    "nearest",
]

# Executors import this package too, and must not pay for pyspark.ml.
_LAZY = {
    "KMeans": "estimator",
    "KMeansModel": "model",
    "KMeansSummary": "model",
    "Matrix": "matrix",
    "nearest": "neighbors",
    "dedup": "neighbors",
}


def __getattr__(name: str) -> Any:
    if name in _LAZY:
        return getattr(import_module(f"mapmath.api.{_LAZY[name]}"), name)
    raise AttributeError(f"module 'mapmath' has no attribute {name!r}")
