"""Beluga whale optimisation, after the authors' BWO.m."""

import numpy as np

from fnd.optim.algorithms.base import WIDTH, Algorithm, Batches, clip
from fnd.optim.algorithms.swarm import Swarm, levy, partners


class BWO(Algorithm):
    """Beluga whale optimisation: whales swim in pairs or hunt, and a few fall and are replaced.

    Args:
        population: The number of whales. By default it follows the budget.
    """

    moves = 1.1

    def search(self) -> Batches:
        n = self.size
        x = self.uniform(n)
        whales = Swarm(x, (yield x))
        for t, T in self.generations():
            balance, fall_rate = self.scalars(n) * (1 - t / (2 * T)), 0.1 - 0.05 * t / T
            x, other = whales.x, whales.x[partners(self.rng, n)]
            r3, r4 = self.scalars(n), self.scalars(n)
            flight = 2 * r4 * (1 - t / T) * 0.05 * levy(self.rng, x.shape) * (other - x)
            hunt = r3 * whales.leader - r4 * x + flight
            x = clip(np.where(balance > 0.5, self.swim(x, other), hunt) if self.dimensions > 1 else hunt)
            whales.keep_better(x, (yield x))

            fallen = np.flatnonzero(balance <= fall_rate)
            r5, r6, r7 = self.rng.random((3, len(fallen), 1))
            other = whales.x[self.rng.integers(n, size=len(fallen))]
            x = clip(r5 * whales.x[fallen] - r6 * other + r7 * WIDTH * np.exp(-2 * n * fall_rate * t / T))
            whales.keep_better(x, (yield x), fallen)

    def swim(self, x: np.ndarray, other: np.ndarray) -> np.ndarray:
        """Mirrored moves in shuffled coordinates: in two of them if whales are many, else in all pairs."""
        n, rows = len(x), np.arange(len(x))[:, None]
        order = self.vectors(n).argsort(axis=1)
        stride, phase = 1 + self.scalars(n), 2 * np.pi * self.scalars(n)
        mirror = np.hstack([np.sin(phase), np.cos(phase)])
        guide, moved = other[rows, order[:, :1]], x.copy()
        if self.dimensions <= n / 5:
            moved[rows, order[:, :2]] += stride * (guide - x[rows, order[:, 1:2]]) * mirror
        else:
            pairs = self.dimensions // 2
            own = x[rows, order[:, : 2 * pairs]]
            moved[:, : 2 * pairs] = own + stride * (guide - own) * np.tile(mirror, pairs)
        return moved
