"""Optuna's Gaussian-process sampler."""

from typing import TYPE_CHECKING

from fnd.optim.algorithms.optuna_sampler import OptunaSampler

if TYPE_CHECKING:
    from optuna.samplers import BaseSampler


class BayesianOptimization(OptunaSampler):
    """Maximises expected improvement under a Gaussian process, after ten random trials.

    Args:
        population: The size of each batch. By default it follows the budget.
    """

    def sampler(self, seed: int) -> "BaseSampler":
        from optuna.samplers import GPSampler

        return GPSampler(seed=seed)
