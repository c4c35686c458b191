"""Whale optimisation."""

import numpy as np

from fnd.optim.algorithms.base import Algorithm, Batches, clip


class WOA(Algorithm):
    """Whale optimisation: a whale either encircles a target or spirals around the best point.

    Args:
        population: The number of whales. By default it follows the budget.
    """

    def search(self) -> Batches:
        n = self.size
        x = self.uniform(n)
        yield x
        for t, T in self.generations():
            elapsed = (t - 1) / (T - 1)
            A, C = (2 - 2 * elapsed) * (2 * self.scalars(n) - 1), 2 * self.scalars(n)
            strangers = np.take_along_axis(x, self.rng.integers(n, size=x.shape), axis=0)
            target = np.where(np.abs(A) < 1, self.best, strangers)
            encircle = target - A * np.abs(C * target - x)
            turn = 1 - (2 + elapsed) * self.scalars(n)
            spiral = self.best + np.abs(self.best - x) * np.exp(turn) * np.cos(2 * np.pi * turn)
            x = clip(np.where(self.scalars(n) < 0.5, encircle, spiral))
            yield x
