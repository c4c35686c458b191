"""The hybrid of particle swarm and dandelion (Biomimetics 9(5):298, Algorithm 2)."""

import numpy as np

from fnd.optim.algorithms.base import Batches, clip
from fnd.optim.algorithms.do import DO
from fnd.optim.algorithms.pso import MAX_SPEED, attraction, inertia
from fnd.optim.algorithms.swarm import Swarm


class PSODO(DO):
    """Dandelion seeds that also carry a particle's velocity, which decays over the search.

    Args:
        population: The number of seeds. By default it follows the budget.
    """

    def search(self) -> Batches:
        x = self.uniform(self.size)
        bests, v = Swarm(x, (yield x)), np.zeros_like(x)
        for t, T in self.generations():
            reach, v = self.reach(t, T), inertia(t / T) * v
            if self.rng.standard_normal() < 0.7:
                x = self.rise(x, reach)
                v = clip(v + attraction(x, bests, self.rng), MAX_SPEED * (1 - 0.9 * t / T))
            else:
                x = self.rain(x, t, T)
            x = self.land(self.descend(clip(x + v), reach), reach, t / T)
            bests.keep_better(x, (yield x))
