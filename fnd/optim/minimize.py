"""Minimising a plain Python function."""

import logging
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fnd.errors import FndError
from fnd.optim.algorithms import Algorithm
from fnd.optim.rounds import Outcome, Rounds
from fnd.optim.space import Space

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Minimum:
    """The best configuration evaluated, its cost, and every (configuration, cost) in order."""

    params: dict[str, Any]
    cost: float
    trials: list[tuple[dict[str, Any], float]] = field(repr=False)

    @property
    def x(self) -> np.ndarray:
        """The best configuration as a vector."""
        return np.array(list(self.params.values()))


def minimize(
    function: Callable[..., float],
    space: Space | Mapping[str, Any] | Sequence[Sequence[float]],
    algorithm: str | Algorithm = "IHOA",
    budget: int = 1000,
    seed: int = 0,
) -> Minimum:
    """Search for the lowest value of a function. A call that raises or is not finite ranks last.

    Args:
        function: Gets keyword arguments if `space` names them, and one vector if it is a list of bounds.
        space: A search space, or a (low, high) pair for each coordinate.
        algorithm: A name, a dotted path or an instance.
        budget: The number of calls. No configuration is evaluated twice.
        seed: Seeds the algorithm.
    """
    named = isinstance(space, Space | Mapping)
    if not isinstance(space, Space | Mapping):
        bounds = np.array(space, dtype=object)
        if bounds.shape[1:] != (2,):
            raise FndError(f"Give a (low, high) pair for each coordinate, as in [(-5, 5)], not {space!r}.")
        space = {f"x{index}": {"uniform": ends} for index, ends in enumerate(bounds.tolist())}
    rounds = Rounds(algorithm, space, budget, seed)
    trials: list[tuple[dict[str, Any], float]] = []
    first_error: Exception | None = None
    while batch := rounds.ask():
        for candidate in batch:
            params = candidate.params
            try:
                cost = float(function(**params) if named else function(np.array([*params.values()])))
            except Exception as error:
                cost, first_error = math.inf, first_error or error
            trials.append((params, cost if math.isfinite(cost) else math.inf))
        rounds.tell([Outcome(cost) for _, cost in trials[-len(batch) :]])

    params, cost = min(trials, key=lambda trial: trial[1])
    if failures := sum(cost == math.inf for _, cost in trials):
        cause = f"The first error: {first_error!r}" if first_error else "Their values were not finite."
        if failures == len(trials):
            raise FndError(f"All {failures} calls of the function failed. {cause}") from first_error
        log.warning("%d of %d calls of the function failed. %s", failures, len(trials), cause)
    return Minimum(params, cost, trials)
