"""Hippopotamus optimisation, after the authors' HO.m (Amiri et al., 2024)."""

import math
from collections.abc import Generator

import numpy as np

from fnd.optim.algorithms.base import TINY, WIDTH, Algorithm, Batches, clip
from fnd.optim.algorithms.swarm import Swarm, levy


class HOA(Algorithm):
    """Hippopotamus optimisation: half the animals follow the leader, half fend off predators, all then flee.

    Args:
        population: The number of hippos. By default it follows the budget.
    """

    moves = 3

    def search(self) -> Batches:
        x = self.first_positions()
        hippos = Swarm(x, (yield x))
        for t, T in self.generations():
            yield from self.step(hippos, t / T)

    def first_positions(self) -> np.ndarray:
        return self.uniform(self.size)

    def step(self, hippos: Swarm, progress: float) -> Batches:
        """One generation, in three batches."""
        everyone = np.arange(self.size)
        herd, defenders = everyone[: self.size // 2], everyone[self.size // 2 :]
        predators = self.uniform(len(defenders))
        moves = self.follow(hippos, herd, progress)
        danger = yield from self.attempt(hippos, np.concatenate([herd, herd]), moves, predators)
        moves = self.defend(hippos.x[defenders], predators, danger < hippos.cost[defenders])
        yield from self.attempt(hippos, defenders, moves, predators[:0])
        yield from self.attempt(hippos, everyone, self.flee(hippos.x), predators[:0])

    def attempt(
        self, hippos: Swarm, who: np.ndarray, moves: np.ndarray, predators: np.ndarray
    ) -> Generator[np.ndarray, np.ndarray, np.ndarray]:
        """Keep the moves that improve, and return the costs of the predators, which share their batch."""
        moves = clip(moves)
        cost = yield np.concatenate([moves, predators])
        hippos.keep_better(moves, cost[: len(moves)], who)
        return cost[len(moves) :]

    def follow(self, hippos: Swarm, herd: np.ndarray, progress: float) -> np.ndarray:
        """The male move of each herd member, then the female move of each."""
        x, leader, n = hippos.x[herd], hippos.leader, len(herd)
        i1, i2 = self.rng.integers(1, 3, (2, n, 1))
        males = x + self.scalars(n) * (leader - i1 * x)

        # The mean of a random group of random size: those whose random number is at most a random one's.
        lots = self.rng.random((n, self.size))
        members = lots <= lots[np.arange(n), self.rng.integers(self.size, size=n), None]
        group = members @ hippos.x / members.sum(axis=1, keepdims=True)
        q, R = self.rng.integers(2, size=(n, 1)), self.vectors(n)
        h = np.choose(self.rng.integers(5, size=(n, 1)), [i2 * R + q, 2 * R - 1, R, i1 * R + q, R[:, :1]])
        if math.exp(-progress) > 0.6:
            females = x + h * (leader - i2 * group)
        else:
            females = np.where(self.scalars(n) < 0.5, x + h * (group - leader), self.uniform(n))
        return np.concatenate([males, females])

    def defend(self, x: np.ndarray, predators: np.ndarray, outmatched: np.ndarray) -> np.ndarray:
        b, c, e, angle = self.rng.uniform([2, 1, 2, -2 * np.pi], [4, 1.5, 3, 2 * np.pi], (len(x), 4)).T
        divisor = c - e * np.cos(angle)
        force = b / np.copysign(np.maximum(np.abs(divisor), TINY), divisor)
        distance = np.maximum(np.abs(predators - x), TINY)
        distance = np.where(outmatched[:, None], distance, 2 * distance + self.vectors(len(x)))
        return 0.05 * levy(self.rng, x.shape) * predators + force[:, None] / distance

    def flee(self, x: np.ndarray) -> np.ndarray:
        """A local move, within bounds that shrink with each generation."""
        n = len(x)
        kinds = [self.uniform(n), self.scalars(n), self.rng.standard_normal((n, 1))]
        s = np.choose(self.rng.integers(3, size=(n, 1)), kinds)
        return x + self.scalars(n) * (-1 + s * WIDTH) / self.generation
