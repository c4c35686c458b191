"""Optuna's samplers behind our interface. Optuna is imported only when one of them runs."""

import math
from abc import abstractmethod
from typing import TYPE_CHECKING, Any

import numpy as np

from fnd.optim.algorithms.base import Algorithm, Batches

if TYPE_CHECKING:
    import optuna


def quiet_study(**options: Any) -> "optuna.Study":
    """A study in memory, made without Optuna's announcement."""
    import optuna

    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        return optuna.create_study(**options)
    finally:
        optuna.logging.set_verbosity(verbosity)


class OptunaSampler(Algorithm):
    """Base for an algorithm that is an Optuna sampler. A subclass writes `sampler`.

    Args:
        population: The size of each batch. By default it follows the budget.
    """

    min_population = 1
    moves = 3  # plans small batches, since a model learns nothing within one

    @abstractmethod
    def sampler(self, seed: int) -> "optuna.samplers.BaseSampler":
        """A new sampler."""

    def search(self) -> Batches:
        from optuna.distributions import BaseDistribution, FloatDistribution, IntDistribution
        from optuna.trial import TrialState

        study = quiet_study(sampler=self.sampler(int(self.rng.integers(2**32))))
        # Choices are whole numbers to the sampler, or it would explore differences that do not exist.
        axes: dict[str, BaseDistribution] = {
            f"x{index}": FloatDistribution(0, 1) if math.isinf(count) else IntDistribution(0, int(count) - 1)
            for index, count in enumerate(self.levels)
        }
        levels, worst = np.array(self.levels, dtype=float), -math.inf
        generations = self.generations()
        while True:
            trials = [study.ask(axes) for _ in range(self.size)]
            values = np.array([[params[name] for name in axes] for params in (t.params for t in trials)])
            costs = yield 2 * np.where(np.isinf(levels), values, (values + 0.5) / levels) - 1
            # Samplers ignore failed trials and would go back there, so a failure ranks just below the worst.
            worst = costs[np.isfinite(costs)].max(initial=worst)
            failure = math.nextafter(worst, math.inf) if math.isfinite(worst) else math.inf
            for trial, cost in zip(trials, np.minimum(costs, failure), strict=True):
                if math.isfinite(cost):
                    study.tell(trial, float(cost))
                else:
                    study.tell(trial, state=TrialState.FAIL)
            next(generations)
