"""Improved hippopotamus optimisation: HOA with a chaotic start and the trend-aware mechanism."""

import logging
from collections.abc import Generator

import numpy as np

from fnd.optim.algorithms.base import TINY, Batches, clip
from fnd.optim.algorithms.hoa import HOA
from fnd.optim.algorithms.swarm import Swarm
from fnd.optim.algorithms.trend import Trend
from fnd.optim.checks import whole_number

log = logging.getLogger(__name__)


def logistic_tent(z: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """The next `count` points of the Logistic-Tent map, with one orbit for each coordinate of `z`."""
    orbit = np.empty((count, len(z)))
    for n in range(count):
        share = 0.5 + 0.3 * np.sin(2 * np.pi * n / count)
        z = (share * 4 * z * (1 - z) + (1 - share) * 2 * np.minimum(z, 1 - z)) % 1
        stuck = np.minimum(z, 1 - z) < TINY  # 0 is a fixed point
        z[stuck] = rng.random(stuck.sum())
        orbit[n] = z
    return orbit


class IHOA(HOA):
    """Improved hippopotamus optimisation. With both switches off it is exactly HOA.

    Args:
        population: The number of hippos. By default it follows the budget.
        chaotic_init: Start from the Logistic-Tent map. Off is the paper's ablation "w/o LT".
        trend_aware: Also try each move with a trend correction. Off is the ablation "w/o TAM".
        memory: The generations that a trend is read from. The paper uses 5; by default 2 to 5, by budget.
        neighbours: The past positions that vote on a trend.
    """

    def __init__(
        self,
        population: int | None = None,
        chaotic_init: bool = True,
        trend_aware: bool = True,
        memory: int | None = None,
        neighbours: int = 3,
    ) -> None:
        super().__init__(population)
        self.chaotic_init, self.trend_aware = chaotic_init, trend_aware
        self.memory = None if memory is None else whole_number("memory", memory, 2)
        self.neighbours = whole_number("neighbours", neighbours, 1)

    def search(self) -> Batches:
        per_generation = int(self.moves * self.size)
        self._memory = self.memory or min(5, max(2, (self.budget - self.size) // per_generation // 3))
        self._history: list[Swarm] = []
        self._trend: Trend | None = None
        wait = self.size + self._memory * per_generation
        if self.trend_aware and self.budget < wait + per_generation:
            log.info(
                "IHOA's trend-aware mechanism starts after about %d trials, "
                "so it has little or no part in the first %d.",
                *(wait, self.budget),
            )
        return super().search()

    def first_positions(self) -> np.ndarray:
        if not self.chaotic_init:
            return super().first_positions()
        return 2 * logistic_tent(self.rng.random(self.dimensions), self.size, self.rng) - 1

    def step(self, hippos: Swarm, progress: float) -> Batches:
        if self.trend_aware and len(self._history) == self._memory:
            self._trend = Trend(self._history, self.neighbours, progress)
        yield from super().step(hippos, progress)
        self._history = [*self._history, Swarm(hippos.x, hippos.cost)][-self._memory :]

    def attempt(
        self, hippos: Swarm, who: np.ndarray, moves: np.ndarray, predators: np.ndarray
    ) -> Generator[np.ndarray, np.ndarray, np.ndarray]:
        if self._trend:
            nudges = self._trend.nudges(who, self.rng)
            nudged = nudges.any(axis=1)
            who = np.concatenate([who, who[nudged]])
            moves = np.concatenate([moves, (clip(moves) + nudges)[nudged]])
        return super().attempt(hippos, who, moves, predators)
