"""A detector's constructor arguments."""

from functools import cache

from jsonargparse import ArgumentParser

from fnd.errors import FndError


@cache
def argument_names(cls: type) -> set[str]:
    """What the class takes, also through `**kwargs`, less what it fixes in its call to the base class."""
    added = ArgumentParser().add_class_arguments(cls, fail_untyped=False)
    return {name.partition(".")[0] for name in added}


def require_positive(**settings: float) -> None:
    for name, value in settings.items():
        if not value > 0:
            raise FndError(f"`{name}` must be above 0, not {value!r}.")


def require_share(**settings: float) -> None:
    for name, value in settings.items():
        if not 0 <= value < 1:
            raise FndError(f"`{name}` must be at least 0 and below 1, not {value!r}.")
