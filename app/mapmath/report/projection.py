"""Where the sample and the centres go on a flat page."""

from dataclasses import dataclass, field

import numpy as np

_SKETCH_WIDTH = 12
_POWER_ITERATIONS = 5
_MAX_LEADING = 3


@dataclass(frozen=True)
class Component:
    share: float  # of the sample's variance
    leading: list[int]  # the few features that make up most of it; none if it is spread thin


@dataclass(frozen=True)
class Projection:
    points: np.ndarray  # (m, 1 or 2)
    centers: np.ndarray  # (n, 1 or 2)
    components: list[Component] = field(default_factory=list)  # none if the axes are features


def project(points: np.ndarray, centers: np.ndarray) -> Projection:
    """Put points (m, d) and centres (n, d) on the points' first two principal components."""
    # Taking a row off first leaves a constant column exactly zero, however large its value.
    centered = points - points[0]
    shift = centered.mean(axis=0)
    centered -= shift
    # Power iteration squares the data, which could overflow or vanish at its own scale.
    unit = max(centered.max(), -centered.min()) or 1.0
    centered /= unit

    axes = _principal_axes(centered)
    flat = centered @ axes
    shares = np.square(flat).sum(axis=0) / (np.vdot(centered, centered) or 1.0)
    components = [Component(float(shares[i]), _leading(axes[:, i])) for i in range(2)]
    return Projection(flat * unit, (centers - points[0] - shift) @ axes, components)


def _principal_axes(centered: np.ndarray) -> np.ndarray:
    """Shape (d, 2); an axis along which nothing varies is zero.

    Randomized subspace iteration costs a few passes over the sample whatever its shape,
    where a full SVD of 5,000 × 768 takes seconds.
    """
    m, d = centered.shape
    basis = np.random.default_rng(0).standard_normal((m, min(m, d, _SKETCH_WIDTH)))
    for _ in range(_POWER_ITERATIONS):
        basis = np.linalg.qr(centered @ (centered.T @ basis))[0]
    sketch = basis.T @ centered
    variances, mixes = np.linalg.eigh(sketch @ sketch.T)

    axes = np.zeros((d, 2))
    for i, (variance, mix) in enumerate(zip(variances[:-3:-1], mixes.T[:-3:-1], strict=True)):
        if variance > 1e-14 * variances[-1]:
            axis = mix @ sketch
            # The sign is arbitrary; this way the heaviest feature grows along the axis.
            axes[:, i] = axis * np.sign(axis[np.abs(axis).argmax()]) / np.linalg.norm(axis)
    return axes


def _leading(axis: np.ndarray) -> list[int]:
    heaviest = np.argsort(-np.abs(axis), kind="stable")[:_MAX_LEADING]
    enough = np.cumsum(np.square(axis[heaviest])) > 2 / 3
    return heaviest[: enough.argmax() + 1].tolist() if enough.any() else []
