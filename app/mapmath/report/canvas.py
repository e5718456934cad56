"""Matplotlib figures in the page's style, as images to embed.

No column name is ever drawn: the template sets axis titles in HTML, where a dollar sign is not
mathtext and the browser finds a font for any script.
"""

import base64
import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, ScalarFormatter

from mapmath.report.colors import MUTED, RULE

_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "mapmath",  # ids are otherwise random, and no two pages the same
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans"],
    "axes.edgecolor": "#c3ccd5",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": RULE,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.major.pad": 6,
    "ytick.major.pad": 6,
}
_LEFT, _RIGHT, _TOP, _BOTTOM = 0.72, 0.3, 0.22, 0.3  # inches


class _Ticks(ScalarFormatter):
    """Thousands separators, and an offset only where the labels would not fit the margin."""

    def __init__(self) -> None:
        super().__init__()
        self.set_powerlimits((-4, 7))

    def __call__(self, x: float, pos: int | None = None) -> str:
        label = super().__call__(x, pos)
        digits = label.lstrip("−")
        return label.replace(digits, f"{int(digits):,}") if digits.isdigit() else label


@contextmanager
def canvas(width: float, height: float) -> Iterator[Axes]:
    """Axes with fixed margins, in a figure sized in inches, whatever the user's matplotlibrc."""
    settings: Any = {**matplotlib.rcParamsDefault, **_STYLE}
    del settings["backend"]
    with matplotlib.rc_context(settings):
        figure = Figure(figsize=(width, height))
        inner = (width - _LEFT - _RIGHT) / width, (height - _TOP - _BOTTOM) / height
        axes = figure.add_axes((_LEFT / width, _BOTTOM / height, *inner))
        for axis, inches in ((axes.xaxis, width), (axes.yaxis, height)):
            axis.set_major_locator(MaxNLocator(min(9, int(inches) + 4), steps=[1, 2, 5, 10]))
            axis.set_major_formatter(_Ticks())
        # Placing the (empty) titles by hand saves Matplotlib measuring every tick label for them.
        axes.set_title("", y=1)
        axes.xaxis.set_label_coords(0, 0)
        axes.yaxis.set_label_coords(0, 0)
        yield axes


def data_uri(axes: Axes) -> str:
    """Call inside `canvas`. As an image, the SVG keeps its ids and styles out of the page's."""
    # A multiplier or offset under the x axis needs a line of its own.
    axes.xaxis.get_majorticklabels()
    figure: Any = axes.figure
    if axes.xaxis.get_major_formatter().get_offset():
        box, line = axes.get_position(), 0.2 / figure.get_figheight()
        axes.set_position((box.x0, box.y0 + line, box.width, box.height - line))
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    # The browser draws the text, so it can be in the page's own font.
    drawing = svg.getvalue().replace(b"'DejaVu Sans'", b"system-ui")
    return "data:image/svg+xml;base64," + base64.b64encode(drawing).decode()
