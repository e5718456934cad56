"""Column names and numbers as the page prints them. Escaping is left to the template."""

import math
import re
from collections.abc import Mapping
from typing import Any

MAX_NAME = 64

# Controls, marks that reorder the text around them, and surrogates, which UTF-8 cannot encode.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str, limit: int = MAX_NAME) -> str:
    """Spell out invisible characters, and shorten in the middle: names often differ at the end."""
    if len(text) > limit:
        text = f"{text[: limit // 2]}…{text[1 - limit // 2 :]}"
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def column_name(summary: Mapping[str, Any], column: str) -> str:
    if not summary["named"] and column.isdigit():
        return f"column {column}"
    return printable(column) if column.strip() else "(unnamed)"


def feature_name(summary: Mapping[str, Any], index: int) -> str:
    if names := summary.get("assembled_from"):
        return printable(names[index])
    if summary["vector"]:
        return f"{column_name(summary, summary['features'][0])}[{index}]"
    categories = summary.get("categories", {})
    if index < (numbers := len(summary["features"]) - len(categories)):
        return column_name(summary, summary["features"][index])
    name, value = [(name, it) for name, values in categories.items() for it in values][
        index - numbers
    ]
    return f"{column_name(summary, name)} = {printable(value) or '(missing)'}"


def number(value: float, spread: float = 0.0, digits: int = 4) -> str:
    """That many significant digits, or enough to tell apart values that differ by `spread`."""
    if value == 0 or not math.isfinite(value):
        return f"{abs(value):g}"
    magnitude = math.floor(math.log10(abs(value)))
    if spread > 0:
        digits = min(15, max(digits, magnitude - math.floor(math.log10(spread)) + 2))
    if -4 <= magnitude < max(9, digits):
        text = f"{value:,.{max(0, digits - 1 - magnitude)}f}"
        text = text.rstrip("0").rstrip(".") if "." in text else text
    else:
        text = f"{value:.{digits}g}"
    return text.replace("-", "−")


def signed(value: float) -> str:
    text = f"{value:+.1f}" if abs(value) < 99.95 else f"{value:+,.0f}"
    return "0.0" if text[1:] == "0.0" else text.replace("-", "−")


def percent(share: float) -> str:
    """A share as a percentage, which never rounds a part to 0% or to 100%."""
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1 - 1e-12:
        return ">99.9%"
    return f"{share:.1%}"


def counted(n: int, noun: str = "") -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}" if noun else f"{n:,}"
