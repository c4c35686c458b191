"""The quasi-oppositional "sandpiper" optimiser, whose printed equations are Satin Bowerbird's and Rao's."""

import numpy as np
from numpy.typing import ArrayLike

from fnd.optim.algorithms.base import WIDTH, Algorithm, Batches, clip
from fnd.optim.algorithms.swarm import Swarm, fitness, partners

JUMP_RATE = 0.3


def quasi_opposite(x: np.ndarray, low: ArrayLike, high: ArrayLike, R: np.ndarray) -> np.ndarray:
    """Points between the middle of the range and the mirror image of x."""
    middle = np.add(low, high) / 2
    return middle + R * (middle - x)


class QOSPO(Algorithm):
    """Bowerbird moves, Rao moves and occasional quasi-opposite jumps.

    Args:
        population: The number of birds. By default it follows the budget.
    """

    moves = 2 + JUMP_RATE

    def search(self) -> Batches:
        n = self.size
        x = self.uniform(n)
        x = np.concatenate([x, quasi_opposite(x, -1, 1, self.vectors(n))])
        cost = yield x
        birds = Swarm(x[:n], cost[:n])
        birds.merge(x[n:], cost[n:])
        for _ in self.generations():
            x = self.bowerbird(birds)
            birds.merge(x, (yield x))
            x = self.rao(birds)
            birds.keep_better(x, (yield x))
            if self.rng.random() < JUMP_RATE:
                x = quasi_opposite(birds.x, birds.x.min(axis=0), birds.x.max(axis=0), self.vectors(n))
                birds.merge(x, (yield x))

    def bowerbird(self, birds: Swarm) -> np.ndarray:
        """Each coordinate moves to between the leader's and that of a bird drawn by fitness."""
        x, failed = birds.x, np.isinf(birds.cost)
        weight = fitness(np.where(failed, birds.cost[~failed].max(initial=1), birds.cost))
        chance = weight / weight.sum()
        target = self.rng.choice(len(x), x.shape, p=chance)
        goal = (np.take_along_axis(x, target, axis=0) + birds.leader) / 2
        mutation = (self.vectors(len(x)) < 0.05) * 0.02 * WIDTH * self.rng.standard_normal(x.shape)
        return clip(x + 0.94 / (1 + chance[target]) * (goal - x) + mutation)

    def rao(self, birds: Swarm) -> np.ndarray:
        """Each bird takes Rao's rule 1, 2 or 3 at random."""
        x, n = birds.x, self.size
        best, worst, partner = birds.leader, x[birds.cost.argmax()], partners(self.rng, n)
        ahead = (birds.cost < birds.cost[partner])[:, None]
        better, worse = np.where(ahead, x, x[partner]), np.where(ahead, x[partner], x)
        rule = self.rng.integers(3, size=(n, 1))
        away = np.choose(rule, [best - worst, best - worst, best - np.abs(worst)])
        pair = np.choose(rule, [0 * x, np.abs(better) - np.abs(worse), np.abs(better) - worse])
        return clip(x + self.vectors(n) * away + self.vectors(n) * pair)
