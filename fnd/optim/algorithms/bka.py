"""Black-winged kite algorithm."""

import numpy as np

from fnd.optim.algorithms.base import Algorithm, Batches, clip
from fnd.optim.algorithms.swarm import Swarm


class BKA(Algorithm):
    """Black-winged kite algorithm: a small attack move, then a Cauchy migration relative to the leader.

    Args:
        population: The number of kites. By default it follows the budget.
    """

    moves = 2

    def search(self) -> Batches:
        n = self.size
        x = self.uniform(n)
        kites = Swarm(x, (yield x))
        for t, T in self.generations():
            leader, rho, reach = kites.leader, self.scalars(n), 0.05 * np.exp(-2 * (t / T) ** 2)
            x = clip(kites.x + reach * np.where(rho > 0.9, 1 + np.sin(rho), self.uniform(n)) * kites.x)
            kites.keep_better(x, (yield x))

            ahead = kites.cost < kites.cost[self.rng.integers(n, size=n)]
            heading = np.where(ahead[:, None], kites.x - leader, leader - 2 * np.cos(rho) * kites.x)
            x = clip(kites.x + np.tan(np.pi * (self.vectors(n) - 0.5)) * heading)
            kites.keep_better(x, (yield x))
