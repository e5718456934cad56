"""The page's plots, each returned as the source of an image."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from mapmath.report.canvas import canvas, data_uri
from mapmath.report.colors import ACCENT, INK, PALETTE
from mapmath.report.projection import Projection

_FULL, _HALF = 10.4, 5.0  # inches
_MAX_MARKED_POINTS = 40
_MAX_CURVE_POINTS = 1_000

Badge = tuple[int, str]  # a centre's number and colour


def scatter(view: Projection, colors: np.ndarray, badges: Sequence[Badge]) -> str:
    """`colors` (m,) index PALETTE; `badges` go on the first centres, and the rest get a dot."""
    size = float(np.interp(len(view.points), [200, 5_000], [6, 3.2]))
    with canvas(_FULL, 5.4) as axes:
        for color in np.unique(colors):
            x, y = view.points[colors == color].T
            axes.plot(x, y, "o", color=PALETTE[color], ms=size, mew=0, alpha=0.65)
        _mark_centers(axes, view.centers, badges)
        return data_uri(axes)


def histogram(view: Projection, colors: np.ndarray, badges: Sequence[Badge]) -> str:
    """The one-feature counterpart of `scatter`: stacked bars, with the centres above them."""
    values, centers = view.points[:, 0], view.centers[:, 0]
    low, high = values.min(), values.max()
    if high - low <= 1e-13 * abs(high):  # too narrow to cut into bins
        pad = max(0.5, 1e-9 * abs(high))
        low, high = low - pad, high + pad
    edges = np.linspace(low, high, int(np.clip(2 * np.sqrt(len(values)), 15, 99)) + 1)
    with canvas(_FULL, 3.6) as axes:
        floor = np.zeros(len(edges) - 1)
        for color in np.unique(colors):
            top = floor + np.histogram(values[colors == color], edges)[0]
            axes.stairs(top, edges, baseline=floor, fill=True, color=PALETTE[color], alpha=0.8)
            floor = top
        level = 1.12 * floor.max()
        axes.vlines(centers[: len(badges)], 0, level, color=INK, lw=0.7, linestyles=":")
        _mark_centers(axes, np.column_stack([centers, np.full(len(centers), level)]), badges)
        axes.set_ylim(0, 1.1 * level)
        axes.yaxis.set_major_locator(_whole_numbers())
        return data_uri(axes)


def ranked_sizes(sizes: np.ndarray) -> str:
    ranks = _thinned(len(sizes))
    ranked = np.sort(sizes)[::-1][ranks]
    with canvas(_FULL, 2.0) as axes:
        axes.fill_between(ranks + 1, ranked, color=ACCENT, alpha=0.15, lw=0)
        axes.plot(ranks + 1, ranked, color=ACCENT)
        axes.set_xlim(1, len(sizes))
        axes.set_ylim(0, 1.1 * ranked[0])
        axes.xaxis.set_major_locator(_whole_numbers())
        axes.yaxis.set_major_locator(_whole_numbers(4))
        return data_uri(axes)


def curve(x: Sequence[int], y: Sequence[float], chosen: int | None = None) -> str:
    """A line over whole numbers, with a ring around its point at x = `chosen`."""
    shown = _thinned(len(x))
    marker = "o" if len(x) <= _MAX_MARKED_POINTS else ""
    with canvas(_HALF, 2.5) as axes:
        axes.plot(np.array(x)[shown], np.array(y, float)[shown], color=ACCENT, marker=marker, ms=4)
        if chosen is not None:
            axes.plot(chosen, y[x.index(chosen)], "o", ms=12, mfc="none", mec=PALETTE[1], mew=2)
        axes.margins(y=0.1)
        axes.xaxis.set_major_locator(_whole_numbers())
        return data_uri(axes)


def by_threshold(thresholds: Sequence[float], counts: Sequence[int]) -> str:
    """A line from the run's own threshold, which has a ring, to the strictest on the right."""
    with canvas(_FULL, 2.6) as axes:
        axes.fill_between(thresholds, counts, color=ACCENT, alpha=0.12, lw=0)
        axes.plot(thresholds, counts, color=ACCENT, marker="o", ms=4)
        axes.plot(thresholds[0], counts[0], "o", ms=12, mfc="none", mec=PALETTE[1], mew=2)
        axes.set_ylim(0, 1.15 * max(counts[0], 1))
        axes.xaxis.set_inverted(thresholds[-1] < thresholds[0])
        axes.yaxis.set_major_locator(_whole_numbers(5))
        return data_uri(axes)


def cumulative(edges: Sequence[float], before: Sequence[int], after: Sequence[int]) -> str:
    """The percentage of rows up to each edge, from the counts of the bins between them."""
    with canvas(_HALF, 2.3) as axes:
        for counts, color in (before, "#a9b4bf"), (after, ACCENT):
            axes.plot(edges, 100 * np.cumsum(counts)[:-1] / sum(counts), color=color, lw=2)
        axes.set_ylim(0, 100)
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        return data_uri(axes)


def _mark_centers(axes: Axes, positions: np.ndarray, badges: Sequence[Badge]) -> None:
    dots = positions[len(badges) :]
    size, alpha = (4.5, 1.0) if len(dots) < 200 else (2.4, 0.6)
    axes.plot(*dots.T, "o", color=INK, ms=size, mew=0, alpha=alpha)
    axes.update_datalim(positions)
    # Last to first, so that where badges collide the largest cluster's is on top.
    for (x, y), (cluster, color) in reversed(list(zip(positions, badges, strict=False))):
        box = {"boxstyle": "round,pad=0.3,rounding_size=0.75", "fc": "white", "ec": color}
        axes.text(
            x,
            y,
            f"\xa0{cluster}\xa0" if cluster < 10 else str(cluster),
            bbox={**box, "lw": 1.8},
            color=INK,
            weight="bold",
            ha="center",
            va="center_baseline",
        )


def _whole_numbers(most: int = 8) -> MaxNLocator:
    return MaxNLocator(most, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1)


def _thinned(n: int) -> np.ndarray:
    return np.linspace(0, n - 1, min(n, _MAX_CURVE_POINTS)).round().astype(int)
