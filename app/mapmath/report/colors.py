"""The colours of clusters and of deviations from the mean."""

import numpy as np

PALETTE = (
    "#3b75af", "#e8873a", "#3f9b6d", "#cf4f57", "#8a6bbe",
    "#35a9bd", "#c9a227", "#d678b0", "#8c6650", "#8fae3e",
)  # fmt: skip
INK, MUTED, RULE, ACCENT = "#1d2733", "#5d6b7a", "#e6eaee", PALETTE[0]

FULL_SHADE = 2.5  # standard deviations
_BELOW, _LEVEL, _ABOVE = (104, 160, 214), (247, 248, 250), (235, 143, 96)


def assign(k: int, drawn: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Give each cluster an index into PALETTE, shape (k,).

    Where colours have to repeat, each cluster in `drawn` (n,), whose centres are at
    `positions` (n, 1 or 2), takes the colour that has been used farthest from it.
    """
    colors = np.arange(k) % len(PALETTE)
    if k <= len(PALETTE):
        return colors
    extent = np.ptp(positions, axis=0)
    on_page = (positions - positions.min(axis=0)) / np.where(extent > 0, extent, 1)
    nearest_use = np.full((len(PALETTE), len(drawn)), np.inf)
    for i, cluster in enumerate(drawn):
        color = colors[cluster] = nearest_use[:, i].argmax()
        gaps = np.square(on_page - on_page[i]).sum(axis=1)
        np.minimum(nearest_use[color], gaps, out=nearest_use[color])
    return colors


def shade(deviation: float) -> str:
    """Blue below the mean and orange above it, always light enough for dark text."""
    strength = min(abs(deviation) / FULL_SHADE, 1)
    end = _ABOVE if deviation > 0 else _BELOW
    channels = (round(a + (b - a) * strength) for a, b in zip(_LEVEL, end, strict=True))
    return "#" + "".join(f"{channel:02x}" for channel in channels)
