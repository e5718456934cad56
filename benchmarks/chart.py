"""The chart of docs/performance.md."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

PEERS = "MLlib", "Spark SQL", "scikit-learn", "faiss", "NumPy"


def draw(rows: list[dict[str, Any]], path: Path) -> None:
    rows = [row for row in rows if row["peer"] in PEERS][::-1]
    ratios = [row["theirs"] / row["ours"] for row in rows]
    figure = Figure(figsize=(9, 0.34 * len(rows) + 1), layout="constrained")
    axes = figure.subplots()
    names = [f"{row['work']}, against {row['peer']}" for row in rows]
    bars = axes.barh(
        names, ratios, color=["#2a6fb0" if ratio >= 1 else "#c8553d" for ratio in ratios]
    )
    axes.bar_label(bars, [f"{ratio:.1f}×" for ratio in ratios], padding=3)
    axes.axvline(1, color="#444", linewidth=0.8, zorder=0)
    axes.set_xlabel("the peer's time ÷ mapmath's")
    axes.margins(x=0.1, y=0.02)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)
