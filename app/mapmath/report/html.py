"""The templates of the pages. They escape whatever they are given."""

from collections.abc import Callable
from typing import Any

import jinja2

from mapmath.report import colors, wording


def template(name: str, **filters: Callable[..., Any]) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("mapmath.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        counted=wording.counted,
        number=wording.number,
        percent=wording.percent,
        printable=wording.printable,
        signed=wording.signed,
        shade=colors.shade,
        **filters,
    )
    return environment.get_template(name)
