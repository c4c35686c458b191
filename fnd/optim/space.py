"""Search spaces: how a point of the unit cube becomes a configuration."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from fnd.errors import FndError, unknown

# YAML 1.1 reads 1e-4 as text, because its floats need a dot and a signed exponent.
_SCIENTIFIC = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+")
_LARGEST_INTEGER = 2**53  # decoding goes through a float


def _plain(value: Any) -> Any:
    """The value as YAML would give it back, so that equal settings compare equal."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, str) and _SCIENTIFIC.fullmatch(value):
        return float(value)
    return value


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


class Dimension(ABC):
    """The values of one argument. A code is a number that stands for exactly one of them."""

    @property
    def size(self) -> float:
        """How many values there are; infinite for a range of real numbers."""
        return math.inf

    @abstractmethod
    def codes(self, u: np.ndarray) -> np.ndarray:
        """The code at each position in [0, 1]."""

    @abstractmethod
    def code_of(self, value: Any) -> float | None:
        """The code of a value, or None if it is not one of this dimension's."""

    @abstractmethod
    def to_yaml(self) -> Any:
        """The form that a config file uses."""


@dataclass
class Choice(Dimension):
    """One of a list of values. Numbers are sorted, so that near positions mean near values.

    Args:
        options: The values.
    """

    options: list[Any]

    def __post_init__(self) -> None:
        if isinstance(self.options, str | set | Mapping) or not isinstance(self.options, Iterable):
            raise FndError(f"Choices must be a list, such as [32, 64], not {self.options!r}.")
        given, self.options = self.options, []
        for option in map(_plain, given):
            if option not in self.options:
                self.options.append(option)
        if not self.options:
            raise FndError("The list of choices is empty. Give at least one value.")
        if all(map(_is_number, self.options)):
            self.options.sort()

    @property
    def size(self) -> int:
        return len(self.options)

    def codes(self, u: np.ndarray) -> np.ndarray:
        return np.minimum(u * self.size, self.size - 1).astype(np.int64)

    def code_of(self, value: Any) -> int | None:
        return self.options.index(value) if value in self.options else None

    def to_yaml(self) -> list[Any]:
        return deepcopy(self.options)


@dataclass
class _Range(Dimension):
    low: float
    high: float
    keyword: ClassVar[str]

    def __post_init__(self) -> None:
        self.low, self.high = _plain(self.low), _plain(self.high)
        if not (_is_number(self.low) and _is_number(self.high) and _is_number(self.high - self.low)):
            raise FndError(f"The ends of {self.to_yaml()} must be finite numbers.")
        self.check()

    def check(self) -> None:
        if self.low >= self.high:
            raise FndError(
                f"The range {self.to_yaml()} is empty. Put the lower end first, "
                f"or write [{self.low}] for one fixed value."
            )
        self.low, self.high = float(self.low), float(self.high)

    def code_of(self, value: Any) -> float | None:
        return value if _is_number(value) and self.low <= value <= self.high else None

    def to_yaml(self) -> dict[str, list[float]]:
        return {self.keyword: [self.low, self.high]}


class Uniform(_Range):
    """A real number from `low` to `high`."""

    keyword = "uniform"

    def codes(self, u: np.ndarray) -> np.ndarray:
        return np.where(u < 1, self.low + u * (self.high - self.low), self.high)


class LogUniform(_Range):
    """A positive number from `low` to `high`, each order of magnitude equally likely."""

    keyword = "log_uniform"

    def check(self) -> None:
        super().check()
        if self.low <= 0:
            raise FndError(f"{self.to_yaml()} must start above 0. Raise its lower end, or use uniform.")

    def codes(self, u: np.ndarray) -> np.ndarray:
        return (self.low ** (1 - u) * self.high**u).clip(self.low, self.high)  # exact at both ends


class Integer(_Range):
    """A whole number from `low` to `high`, both included."""

    keyword = "integer"

    def check(self) -> None:
        if self.low != self.high:
            super().check()
        if self.low % 1 or self.high % 1 or max(-self.low, self.high) >= _LARGEST_INTEGER:
            raise FndError(f"The ends of {self.to_yaml()} must be whole numbers below 2**53, or use uniform.")
        self.low, self.high = int(self.low), int(self.high)

    @property
    def size(self) -> float:
        return self.high - self.low + 1

    def codes(self, u: np.ndarray) -> np.ndarray:
        return self.low + np.minimum(u * self.size, self.size - 1).astype(np.int64)

    def code_of(self, value: Any) -> float | None:
        return None if super().code_of(value) is None or value % 1 else value


_RANGES = {kind.keyword: kind for kind in (Integer, Uniform, LogUniform)}


def _dimension(given: Any) -> Dimension:
    if isinstance(given, Dimension):
        return given
    if isinstance(given, list | range | np.ndarray):
        return Choice(list(given))
    if not isinstance(given, Mapping) or len(given) != 1:
        # A tuple is refused too: (0.2, 0.6) is as often meant as a range as it is as two choices.
        raise FndError(
            f"{given!r} is neither a list of choices, such as [32, 64], nor a range, such as "
            "{uniform: [0.2, 0.6]}, {log_uniform: [1e-4, 1e-2]} or {integer: [1, 4]}."
        )
    [(keyword, ends)] = given.items()
    if keyword not in _RANGES:
        raise unknown("kind of range", keyword, _RANGES)
    if not isinstance(ends, list | tuple) or len(ends) != 2:
        raise FndError(f"{keyword} takes its two ends, as in {{{keyword}: [1, 4]}}, not {ends!r}.")
    return _RANGES[keyword](*ends)


class Space:
    """The arguments to search, one coordinate of the unit cube each, in the order given.

    Args:
        dimensions: For each argument a `Choice`, `Integer`, `Uniform` or `LogUniform`, or its YAML form:
            a list of choices, `{integer: [a, b]}`, `{uniform: [a, b]}` or `{log_uniform: [a, b]}`.
    """

    def __init__(self, dimensions: "Mapping[str, Any] | Space") -> None:
        if isinstance(dimensions, Space):
            dimensions = dimensions.dimensions
        if not isinstance(dimensions, Mapping) or not dimensions:
            raise FndError(
                "A search space names at least one argument and its values, "
                f"such as {{dropout: {{uniform: [0.2, 0.6]}}}}; got {dimensions!r}."
            )
        self.dimensions: dict[str, Dimension] = {}
        for name, given in dimensions.items():
            try:
                self.dimensions[name] = _dimension(given)
            except FndError as error:
                raise FndError(f"Search space, {name!r}: {error}") from None
        self._choices = {name: d.options for name, d in self.dimensions.items() if isinstance(d, Choice)}

    def __len__(self) -> int:
        return len(self.dimensions)

    def __repr__(self) -> str:
        return f"Space({self.to_dict()})"

    @property
    def size(self) -> float:
        """The number of configurations; infinite if any argument is a real number."""
        return math.prod(float(dimension.size) for dimension in self.dimensions.values())

    def keys_at(self, points: np.ndarray) -> list[tuple]:
        """A hashable key for each row of points in the cube; equal keys mean equal configurations."""
        columns = (d.codes(u).tolist() for d, u in zip(self.dimensions.values(), points.T, strict=True))
        return list(zip(*columns, strict=True))

    def key_of(self, params: Mapping[str, Any]) -> tuple | None:
        """The key of a configuration, or None if it lies outside the space."""
        if params.keys() != self.dimensions.keys():
            return None
        key = tuple(dimension.code_of(_plain(params[name])) for name, dimension in self.dimensions.items())
        return None if None in key else key

    def params(self, key: tuple) -> dict[str, Any]:
        """The configuration of a key. Its values are copies, so a trial cannot edit the space."""
        params = dict(zip(self.dimensions, key, strict=True))
        for name, options in self._choices.items():
            option = options[params[name]]
            params[name] = deepcopy(option) if isinstance(option, list | dict) else option
        return params

    def decode(self, u: ArrayLike) -> dict[str, Any]:
        """The configuration at one point of the unit cube, in plain Python values."""
        return self.params(self.keys_at(np.array([u], dtype=float).clip(0, 1))[0])

    def to_dict(self) -> dict[str, Any]:
        """The YAML form, from which an equal space can be built."""
        return {name: dimension.to_yaml() for name, dimension in self.dimensions.items()}
