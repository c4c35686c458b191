"""Particle swarm optimisation."""

import numpy as np

from fnd.optim.algorithms.base import WIDTH, Algorithm, Batches, clip
from fnd.optim.algorithms.swarm import Swarm

MAX_SPEED = 0.2 * WIDTH


def inertia(progress: float) -> float:
    return 0.9 - 0.7 * progress


def attraction(x: np.ndarray, bests: Swarm, rng: np.random.Generator) -> np.ndarray:
    """Random pulls towards each particle's own best position and the swarm's."""
    own, shared = 2 * rng.random((2, *x.shape))
    return own * (bests.x - x) + shared * (bests.leader - x)


class PSO(Algorithm):
    """Particle swarm optimisation, with falling inertia and a speed limit.

    Args:
        population: The number of particles. By default it follows the budget.
    """

    def search(self) -> Batches:
        x = self.uniform(self.size)
        bests, v = Swarm(x, (yield x)), np.zeros_like(x)
        for t, T in self.generations():
            v = clip(inertia(t / T) * v + attraction(x, bests, self.rng), MAX_SPEED)
            x = clip(x + v)
            bests.keep_better(x, (yield x))
