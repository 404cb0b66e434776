"""The templates of a subpackage, under one set of rules."""

from collections.abc import Callable
from typing import Any

import jinja2


def templates(package: str, **filters: Callable[..., Any]) -> jinja2.Environment:
    """Those in the package's folder `templates`. HTML is escaped. A missing name is an error."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(package),
        autoescape=jinja2.select_autoescape(),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= filters
    return environment
