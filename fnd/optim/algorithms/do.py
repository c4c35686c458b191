"""Dandelion optimiser, after Zhao et al.'s MATLAB code."""

import numpy as np

from fnd.optim.algorithms.base import TINY, Algorithm, Batches, clip
from fnd.optim.algorithms.swarm import levy


def lognormal_density(y: np.ndarray) -> np.ndarray:
    y = np.maximum(y, TINY)
    return np.exp(-(np.log(y) ** 2) / 2) / (y * np.sqrt(2 * np.pi))


class DO(Algorithm):
    """Dandelion optimiser: seeds rise, descend and land near the best point, where they are evaluated.

    Args:
        population: The number of seeds. By default it follows the budget.
    """

    def search(self) -> Batches:
        x = self.uniform(self.size)
        yield x
        for t, T in self.generations():
            reach = self.reach(t, T)
            x = self.rise(x, reach) if self.rng.standard_normal() < 1.5 else self.rain(x, t, T)
            x = self.land(self.descend(x, reach), reach, t / T)
            yield x

    def reach(self, t: float, T: float) -> float:
        """The papers' alpha, which scales every move of a generation."""
        return self.rng.random() * (1 - t / T) ** 2

    def rise(self, x: np.ndarray, reach: float) -> np.ndarray:
        angle = self.rng.uniform(-np.pi, np.pi, (len(x), 1))
        eddy = np.exp(-2 * angle) * np.cos(angle) * np.sin(angle)
        wind = lognormal_density(np.abs(self.rng.standard_normal(x.shape)))
        return clip(x + reach * eddy * wind * (self.uniform(len(x)) - x))

    def rain(self, x: np.ndarray, t: float, T: float) -> np.ndarray:
        return x * (1 - self.rng.random() * (1 - ((t - 1) / max(T - 1, 1)) ** 2))

    def descend(self, x: np.ndarray, reach: float) -> np.ndarray:
        drift = reach * self.rng.standard_normal(x.shape)
        return clip(x - drift * (x.mean(axis=0) - drift * x))

    def land(self, x: np.ndarray, reach: float, progress: float) -> np.ndarray:
        return clip(self.best + reach * levy(self.rng, x.shape) * (self.best - 2 * progress * x))
