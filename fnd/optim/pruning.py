"""Stopping hopeless trials early.

A rule is fixed before its batch starts, from earlier batches alone, so no decision depends on which
worker finishes first.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from fnd.errors import FndError
from fnd.optim.checks import whole_number

StopRule = Callable[[Sequence[float]], bool]
"""Given a trial's cost after each validation so far, whether to stop it. Picklable."""

CHECKS_PER_TRIAL = 5


def best_so_far(curve: Sequence[float]) -> np.ndarray:
    """The lowest cost up to each validation, where one that is not finite counts as the worst."""
    costs = np.asarray(curve, dtype=float)
    return np.minimum.accumulate(np.where(np.isfinite(costs), costs, np.inf))


class Pruner(Protocol):
    """What `Rounds` needs of a pruning method."""

    def record(self, curve: Sequence[float], pruned: bool) -> None:
        """Learn of the next trial, in order of trial number. A failed trial has an empty curve."""

    def rules(self, count: int) -> Sequence[StopRule | None]:
        """The rules for the next `count` trials."""


@dataclass(frozen=True)
class Bars:
    """Stops a trial whose best cost would miss that validation's bar even if its latest gain came again.

    That credit spares the late starters, which on a small corpus are often the best. The last bar stays in
    force.
    """

    bars: tuple[float, ...]

    def __call__(self, curve: Sequence[float]) -> bool:
        if not len(curve):
            return False
        *earlier, best = best_so_far(curve).tolist()
        gain = earlier[-1] - best if earlier and earlier[-1] > best else 0
        return best - gain > self.bars[min(len(curve), len(self.bars)) - 1]


class Halving:
    """After its k-th check, a trial goes on if it is among the best `keep ** k` of earlier trials, or is
    rising fast enough to get there.

    Trials are compared by their best cost up to the same validation, and a tie goes on. So a pruned trial
    is always behind an earlier one. Every validation is a check, unless whole trials take ten or more: then
    the checks are spread out, to about five a trial.

    Args:
        keep: The share of trials that passes each check. Lower is faster and riskier.
        floor: The share that is never stopped, however many checks there have been.
        warmup: The first check that may stop a trial.
        min_trials: How many trials must have ended before any is stopped.
    """

    def __init__(self, keep: float = 0.4, floor: float = 0.1, warmup: int = 1, min_trials: int = 4) -> None:
        if not (0 < keep <= 1 and 0 <= floor <= 1):
            raise FndError(f"Pruning needs 0 < keep <= 1 and 0 <= floor <= 1, not {keep} and {floor}.")
        self.keep, self.floor = keep, floor
        self.warmup = whole_number("warmup", warmup, 1)
        self.min_trials = whole_number("min_trials", min_trials, 1)
        self._curves: list[np.ndarray] = []
        self._whole_lengths: list[int] = []

    def settings(self) -> dict[str, float]:
        """The constructor's arguments."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def record(self, curve: Sequence[float], pruned: bool) -> None:
        if len(curve):
            self._curves.append(best_so_far(curve))
            if not pruned:
                self._whole_lengths.append(len(curve))

    def rules(self, count: int) -> Sequence[StopRule | None]:
        if len(self._curves) < self.min_trials or not self._whole_lengths:
            return [None] * count
        costs = np.empty((len(self._curves), max(map(len, self._curves))))
        for row, curve in zip(costs, self._curves, strict=True):
            row[: len(curve)], row[len(curve) :] = curve, curve[-1]  # an ended trial keeps its best
        costs.sort(axis=0)
        stride = max(1, int(np.median(self._whole_lengths)) // CHECKS_PER_TRIAL)
        bars = []
        for validation, ranked in enumerate(costs.T, start=1):
            check = validation // stride
            passing = max(1, math.ceil(len(ranked) * max(self.keep**check, self.floor)))
            judged = check >= self.warmup and validation % stride == 0 and self.keep < 1
            bars.append(float(ranked[passing - 1]) if judged else math.inf)
        return [Bars(tuple(bars))] * count
