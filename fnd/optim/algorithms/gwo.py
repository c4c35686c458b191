"""Grey wolf optimiser."""

import numpy as np

from fnd.optim.algorithms.base import Algorithm, Batches, clip
from fnd.optim.algorithms.swarm import Swarm


class GWO(Algorithm):
    """Grey wolf optimiser: each wolf goes to the mean of three points around the three best so far.

    Args:
        population: The number of wolves. By default it follows the budget.
    """

    def search(self) -> Batches:
        x = self.uniform(self.size)
        cost = yield x
        leaders = Swarm(x[:3], cost[:3])
        leaders.merge(x[3:], cost[3:])
        for t, T in self.generations():
            a, lead = 2 - 2 * (t - 1) / (T - 1), leaders.x[:, None]
            R1, R2 = self.rng.random((2, 3, *x.shape))
            x = clip((lead - a * (2 * R1 - 1) * np.abs(2 * R2 * lead - x)).mean(axis=0))
            leaders.merge(x, (yield x))
