"""The speed tables and the chart of docs/performance.md."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

SPARK_PEERS = "MLlib", "Spark SQL", "Spark SQL, hinted", "nearestByJoin"
OTHER_PEERS = "scikit-learn", "faiss", "NumPy", "SuperKMeans", "sp-matmul-rs"


class Versus(NamedTuple):
    work: str
    ours: float
    peer: str
    theirs: float
    note: str = ""

    def __str__(self) -> str:
        digits = 2 if min(self.ours, self.theirs) < 1 else 1
        times = f"{self.ours:.{digits}f} | {self.peer} | {self.theirs:.{digits}f}"
        return f"| {self.work} | {times} | {self.theirs / self.ours:.2f} | {self.note} |"


class Growth(NamedTuple):
    work: str
    tenth: float
    whole: float
    tenth_driver: float | None = None
    whole_driver: float | None = None

    def __str__(self) -> str:
        driver = " | ".join("" if mib is None else f"{mib:.0f}" for mib in self[3:])
        return f"| {self.work} | {self.tenth:.1f} | {self.whole:.1f} | {driver} |"


_HEADINGS = {
    Versus: "| work | mapmath, s | against | s | ratio | note |\n"
    "| --- | --: | --- | --: | --: | --- |",
    Growth: "| work | a tenth, s | whole, s | driver's Python at a tenth, MiB | whole, MiB |\n"
    "| --- | --: | --: | --: | --: |",
}


def markdown(rows: Sequence[Versus | Growth]) -> str:
    lines = []
    for kind, heading in _HEADINGS.items():
        lines += ["", heading, *(str(row) for row in rows if isinstance(row, kind))]
    return "\n".join(lines)


def draw(rows: Sequence[Versus | Growth], path: Path) -> None:
    groups = {
        title: [row for row in rows if isinstance(row, Versus) and row.peer in peers]
        for title, peers in (("On Spark", SPARK_PEERS), ("On one machine", OTHER_PEERS))
    }
    groups = {title: group for title, group in groups.items() if group}
    heights = [*map(len, groups.values())]
    figure = Figure(figsize=(9, 0.34 * sum(heights) + 1.4), layout="constrained")
    panels = figure.subplots(len(groups), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for axes, (title, group) in zip(panels, groups.items(), strict=True):
        ratios = [row.theirs / row.ours for row in group]
        colors = ["#2a6fb0" if ratio >= 1 else "#c8553d" for ratio in ratios]
        bars = axes.barh([f"{row.work}: {row.peer}" for row in group], ratios, color=colors)
        axes.bar_label(bars, [f"{ratio:.1f}×" for ratio in ratios], padding=3)
        axes.axvline(1, color="#999", linewidth=0.8, zorder=0)
        axes.set_title(title, loc="left", fontweight="bold")
        axes.invert_yaxis()
        axes.margins(x=0.1, y=0.02)
        axes.spines[["top", "right"]].set_visible(False)
    panels[-1].set_xlabel("the peer's time ÷ mapmath's: above 1, mapmath is faster")
    figure.savefig(path, dpi=110)
