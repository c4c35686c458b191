"""Checks of the numbers that users give to a search."""

from numbers import Integral
from typing import Any

from fnd.errors import FndError


def whole_number(name: str, value: Any, least: int, most: int | None = None) -> int:
    """`value` as an int, or an error that names the setting and its limits."""
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not whole or value < least or (most is not None and value > most):
        limits = f"of at least {least}" if most is None else f"from {least} to {most}"
        raise FndError(f"{name} must be a whole number {limits}, not {value!r}.")
    return int(value)
