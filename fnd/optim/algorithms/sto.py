"""Sea turtle foraging: the fake-news paper's equations, repaired. The original text was not available."""

import numpy as np

from fnd.optim.algorithms.base import TINY, WIDTH, Algorithm, Batches, clip
from fnd.optim.algorithms.swarm import fitness

MAX_SPEED = 0.1 * WIDTH
FOOD_PERIOD = 5  # generations


def accuracies(*costs: np.ndarray) -> list[np.ndarray]:
    """The scores that the rule maximises: 1 - cost for error rates, and a like weight for other costs."""
    rates = all(np.all((cost >= 0) & (cost <= 1) | np.isinf(cost)) for cost in costs)
    return [np.maximum(1 - cost, 0) if rates else fitness(cost) for cost in costs]


def scent(
    x: np.ndarray, score: np.ndarray, food: np.ndarray, quality: np.ndarray, spread: float
) -> np.ndarray:
    """How strongly each turtle (rows) smells each food source (columns); not at all if it is worse."""
    share = quality / quality.sum() if quality.any() else quality
    squared = ((x[:, None] - food) ** 2).sum(axis=2)
    return share * np.exp(-squared / (2 * spread**2)) * (score[:, None] <= quality)


class STO(Algorithm):
    """Sea turtle foraging: turtles drift towards the best of them and the food that smells strongest.

    Args:
        population: The number of turtles. By default it follows the budget.
    """

    moves = 1 + 0.5 / FOOD_PERIOD

    def search(self) -> Batches:
        n, sources = self.size, max(2, self.size // 2)
        x, food = self.uniform(n), self.uniform(sources)
        v = MAX_SPEED * self.uniform(n)
        cost, food_cost = np.split((yield np.concatenate([x, food])), [n])
        last_x, last_cost = x, cost
        for _ in self.generations():
            age = (self.generation - 1) % FOOD_PERIOD
            score, last_score, quality = accuracies(cost, last_cost, food_cost)
            gain = clip((score - last_score) / np.maximum(last_score, TINY))
            v = clip(v + 0.5 * (x[cost.argmin()] - x) + gain[:, None] * (x - last_x), MAX_SPEED)
            spread = 0.5 * WIDTH * np.sqrt(self.dimensions) * np.exp(-age / FOOD_PERIOD)
            smell = scent(x, score, food, quality, spread)
            last_x, last_cost = x, cost
            x = clip(x + 0.5 * v + smell.max(axis=1, keepdims=True) * (food[smell.argmax(axis=1)] - x))
            if age < FOOD_PERIOD - 1:
                cost = yield x
            else:  # new food depends on nothing, so it shares the batch before its first use
                food = self.uniform(sources)
                cost, food_cost = np.split((yield np.concatenate([x, food])), [n])
