"""The ask/tell interface that every algorithm shares."""

import inspect
import json
import logging
import math
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fnd.errors import FndError
from fnd.optim.checks import whole_number
from fnd.optim.pruning import Pruner

log = logging.getLogger(__name__)

Batches = Generator[np.ndarray, np.ndarray, None]
"""Yields points of [-1, 1]^D, one per row, and is sent their costs."""

WIDTH = 2.0  # of [-1, 1]
MAX_POPULATION = 1000
TINY = 1e-12


def clip(x: np.ndarray, limit: float = 1.0) -> np.ndarray:
    """Keep every coordinate within [-limit, limit]."""
    return np.minimum(np.maximum(x, -limit), limit)  # np.clip has three times the overhead


class Algorithm(ABC):
    """Minimises a cost over the unit cube, a batch at a time. A subclass writes `search`.

    Args:
        population: The number of individuals. By default it follows the budget.
    """

    population: int | None = None
    min_population = 4
    moves: float = 1
    """Evaluations per individual and generation, from which population and horizon are planned."""

    def __init__(self, population: int | None = None) -> None:
        if population is not None:
            self.population = whole_number("population", population, self.min_population, MAX_POPULATION)

    @abstractmethod
    def search(self) -> Batches:
        """The update rule, as an endless generator: `costs = yield points`.

        Points lie in [-1, 1]^D, since many rules pull towards the origin, which there is the middle of every
        range. A failed trial costs +inf. All randomness comes from `self.rng`.
        """

    def pruner(self, max_epochs: int | None) -> Pruner | None:
        """The algorithm's own way to stop trials early, if that is part of it."""
        return None

    def settings(self) -> dict[str, Any]:
        """The class's name and the constructor's options (kept under the same names), as plain JSON."""
        inits = (vars(kind).get("__init__") for kind in type(self).__mro__[:-1])
        names = [name for init in inits if init for name in inspect.signature(init).parameters]
        options = {name: getattr(self, name) for name in names if hasattr(self, name)}
        return json.loads(json.dumps({"name": type(self).__name__} | options, default=_describe))

    def start(self, levels: Sequence[float], budget: int, seed: int) -> None:
        """Begin a search. `levels` has each coordinate's number of values, `math.inf` for a real number."""
        self.levels, self.dimensions = list(levels), len(levels)
        self.budget, self.spent, self.generation = budget, 0, 0
        # About as many generations as individuals, and an even number of those, to fill two workers.
        self.size = self.population or min(max(2 * round(math.sqrt(budget / self.moves) / 2), 4), 50)
        if self.population and self.population >= budget:
            log.warning(
                "A population of %d uses the whole budget of %d, so %s never gets past its first points. "
                "Raise the budget, or leave the population unset.",
                *(self.population, budget, type(self).__name__),
            )
        self.rng = np.random.default_rng(seed)
        self.best, self.best_cost = np.zeros(self.dimensions), math.inf
        self._batches = self.search()
        self._costs: Any = None

    def ask(self) -> np.ndarray:
        """The next points, in the unit cube, one per row; never none."""
        name = type(self).__name__
        try:
            points = self._batches.send(self._costs)
            while not len(points):
                points = self._batches.send(np.empty(0))
        except StopIteration:
            raise FndError(
                f"{name}.search ended early. Loop over self.generations(), which never ends."
            ) from None
        self._asked = clip(np.asarray(points, dtype=float))
        if self._asked.shape[1:] != (self.dimensions,) or np.isnan(self._asked).any():
            raise FndError(
                f"{name}.search must yield an array of shape (points, {self.dimensions}) without NaN. "
                f"It gave shape {self._asked.shape} with {np.isnan(self._asked).sum()} NaN."
            )
        return (self._asked + 1) / 2

    def tell(self, costs: ArrayLike, spent: int | None = None) -> None:
        """Take the costs of the last points, in their order. One that is not finite marks a failure.

        `spent` is the budget used so far, for a caller that does not pay for every point.
        """
        costs = np.asarray(costs, dtype=float)
        if costs.shape != (len(self._asked),):
            raise RuntimeError(f"The batch has {len(self._asked)} points, but {costs.size} costs were told.")
        self._costs = np.where(np.isfinite(costs), costs, np.inf)
        best = self._costs.argmin()
        if self._costs[best] < self.best_cost:
            self.best, self.best_cost = self._asked[best], float(self._costs[best])
        self.spent = self.spent + len(costs) if spent is None else spent

    def generations(self) -> Iterator[tuple[float, float]]:
        """The papers' t and T for each generation, without end.

        The clock runs on trials spent, from t = 1 to t = T at the end of the budget. So schedules in t / T
        finish with the budget, however many proposals are repeats that cost nothing. The share of the
        generations' budget that is spent is (t - 1) / (T - 1).
        """
        start, per_generation = self.spent, self.moves * self.size
        while True:
            self.generation += 1
            horizon = 1 + max(self.budget - start, 1) / per_generation
            yield min(1 + (self.spent - start) / per_generation, horizon), horizon

    def uniform(self, count: int) -> np.ndarray:
        """Random points of [-1, 1]^D."""
        return self.rng.uniform(-1, 1, (count, self.dimensions))

    def scalars(self, count: int) -> np.ndarray:
        """The papers' r: one U(0, 1) number per individual, as a column."""
        return self.rng.random((count, 1))

    def vectors(self, count: int) -> np.ndarray:
        """The papers' R: one U(0, 1) number per individual and coordinate."""
        return self.rng.random((count, self.dimensions))


def _describe(option: Any) -> Any:
    """A JSON form that is the same in every process, which a repr with an address is not."""
    if isinstance(option, np.generic | np.ndarray):
        return option.tolist()
    return getattr(option, "__qualname__", type(option).__qualname__)
