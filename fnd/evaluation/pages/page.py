"""Templates to pages. Every value is escaped, so news text stays text."""

import math
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

import fnd
from fnd.storage import write_text


def number(value: Any, spec: str = ".3f") -> str:
    """A formatted number, or a dash for one that is missing."""
    return "–" if value is None or math.isnan(value) else format(value, spec)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(fnd.__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": number, "percent": lambda value: number(value, ".1%")}
    environment.globals["version"] = fnd.__version__
    return environment


def render_page(template: str, /, **values: Any) -> str:
    # A file's name may hold bytes that are no UTF-8.
    return _environment().get_template(template).render(values).encode(errors="replace").decode()


def write_page(path: Path, template: str, /, **values: Any) -> None:
    """The page appears whole or not at all."""
    write_text(path, render_page(template, **values))
