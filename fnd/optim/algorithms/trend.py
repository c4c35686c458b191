"""The trend-aware mechanism (Lian et al., TAM.m): nudge a move by what lay along its owner's last step."""

from collections.abc import Sequence

import numpy as np

from fnd.optim.algorithms.base import TINY
from fnd.optim.algorithms.swarm import Swarm


def line_distances(a: np.ndarray, b: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The distance of every point (columns) from every line through a and b (rows)."""
    along = (b - a) / np.maximum(np.linalg.norm(b - a, axis=1, keepdims=True), TINY)
    offset = points - a[:, None]
    squared = np.einsum("lpd,lpd->lp", offset, offset) - np.einsum("lpd,ld->lp", offset, along) ** 2
    return np.sqrt(np.maximum(squared, 0))


def votes(costs: np.ndarray, newer: np.ndarray, older: np.ndarray) -> np.ndarray:
    """Each neighbour's vote, by its cost against the costs at the two ends of the step."""
    between = np.where(newer < older, 0.4, 0.0)
    return np.where(
        costs > np.maximum(newer, older), 1, np.where(costs <= np.minimum(newer, older), -1, between)
    )


def correction(back: np.ndarray, noise: np.ndarray, score: np.ndarray, progress: float) -> np.ndarray:
    """What to add to each move; zero where there is no direction. `back` points to the older position."""
    blend = progress * back + (1 - progress) * noise
    length, norm = np.linalg.norm(back, axis=1), np.linalg.norm(blend, axis=1)
    scale = np.where(
        np.minimum(length, norm) < TINY, 0, length / np.maximum(norm, TINY) * (1 - progress) / 10
    )
    return blend * np.where(score < 0, scale, -scale)[:, None]


class Trend:
    """What the latest generations, oldest first, say about each individual's last step."""

    def __init__(self, history: Sequence[Swarm], neighbours: int, progress: float) -> None:
        newer, older = history[-1], history[-2]
        points = np.concatenate([swarm.x for swarm in history])
        costs = np.concatenate([swarm.cost for swarm in history])
        self.progress = progress
        self.spread = (newer.x - newer.x.mean(axis=0)) / np.sqrt(len(newer.x))
        self.back, self.score = older.x - newer.x, np.zeros(len(newer.x))

        moved = np.flatnonzero(self.back.any(axis=1))
        a, b = newer.x[moved], older.x[moved]
        distances = line_distances(a, b, points)
        # The step's own ends lie on its line, and would take two of three votes every time.
        distances[(points == a[:, None]).all(axis=2) | (points == b[:, None]).all(axis=2)] = np.inf
        nearest = distances.argsort(axis=1, kind="stable")[:, :neighbours]
        present = np.take_along_axis(distances, nearest, axis=1) < np.inf
        cast = votes(costs[nearest], newer.cost[moved, None], older.cost[moved, None])
        self.score[moved] = (cast * present).sum(axis=1)
        self.back[moved[~present.any(axis=1)]] = 0

    def nudges(self, who: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A correction for one move of each individual in `who`."""
        # Normal with the population's covariance, even where that is singular.
        noise = rng.standard_normal((len(who), len(self.spread))) @ self.spread
        return correction(self.back[who], noise, self.score[who], self.progress)
