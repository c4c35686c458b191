"""Parts that several update rules share."""

import math

import numpy as np

from fnd.optim.algorithms.base import TINY

LEVY_INDEX = 1.5
LEVY_SCALE = (
    math.gamma(1 + LEVY_INDEX)
    * math.sin(math.pi * LEVY_INDEX / 2)
    / (math.gamma((1 + LEVY_INDEX) / 2) * LEVY_INDEX * 2 ** ((LEVY_INDEX - 1) / 2))
) ** (1 / LEVY_INDEX)


def levy(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Heavy-tailed steps, by Mantegna's method."""
    above, below = rng.standard_normal((2, *shape))
    return LEVY_SCALE * above / np.maximum(np.abs(below), TINY) ** (1 / LEVY_INDEX)


def partners(rng: np.random.Generator, count: int) -> np.ndarray:
    """For each individual, the index of a random other one."""
    return (np.arange(count) + rng.integers(1, count, count)) % count


def fitness(cost: np.ndarray) -> np.ndarray:
    """A weight that falls as any cost rises, negative ones too; 0 for a failure."""
    return np.where(cost < 0, 1 - cost, 1 / (1 + np.abs(cost)))


class Swarm:
    """Positions and their costs. Accuracies often tie, and a tie always goes to the incumbent."""

    def __init__(self, x: np.ndarray, cost: np.ndarray) -> None:
        self.x, self.cost = x.copy(), cost.copy()

    @property
    def leader(self) -> np.ndarray:
        """A copy of the best position."""
        return self.x[self.cost.argmin()].copy()

    def keep_better(self, x: np.ndarray, cost: np.ndarray, who: np.ndarray | None = None) -> None:
        """Greedy selection, in order: row k challenges individual `who[k]`, by default individual k."""
        who = np.arange(len(x)) if who is None else who
        for row in np.flatnonzero(cost < self.cost[who]):
            if cost[row] < self.cost[who[row]]:  # an earlier row may have taken the place
                self.x[who[row]], self.cost[who[row]] = x[row], cost[row]

    def merge(self, x: np.ndarray, cost: np.ndarray) -> None:
        """Keep the best of old and new, best first, as many as before."""
        x, cost = np.concatenate([self.x, x]), np.concatenate([self.cost, cost])
        best = cost.argsort(kind="stable")[: len(self.x)]
        self.x, self.cost = x[best], cost[best]
