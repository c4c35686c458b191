"""The caps that scale any comparison down to a trial run."""

from typing import NamedTuple, Self

from fnd.errors import FndError, unknown
from fnd.optim.checks import whole_number


class Scale(NamedTuple):
    """At most so many rows of a corpus, seeds, folds, epochs of a training and trials of a search."""

    rows: int = 400
    seeds: int = 2
    folds: int = 2
    epochs: int = 2
    budget: int = 4

    @classmethod
    def parse(cls, text: str) -> Self:
        """From changes to the defaults, such as `rows=100,seeds=1`."""
        caps = {}
        for setting in text.replace(",", " ").split():
            name, _, value = setting.partition("=")
            if not value.isdecimal():
                raise FndError(f"--scale_down takes caps such as rows=100,seeds=1, or nothing; got {text!r}.")
            if name not in cls._fields:
                raise unknown("cap of --scale_down", name, cls._fields)
            caps[name] = whole_number(f"The cap `{name}`", int(value), 2 if name in ("rows", "folds") else 1)
        return cls(**caps)

    def __str__(self) -> str:
        return ",".join(f"{name}={value}" for name, value in self._asdict().items())
