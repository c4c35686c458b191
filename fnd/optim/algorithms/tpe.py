"""Optuna's tree-structured Parzen estimator."""

from typing import TYPE_CHECKING

from fnd.optim.algorithms.optuna_sampler import OptunaSampler

if TYPE_CHECKING:
    from optuna.samplers import BaseSampler


class TPE(OptunaSampler):
    """Samples where good trials are denser than bad ones, after ten random trials.

    Args:
        population: The size of each batch. By default it follows the budget.
    """

    def sampler(self, seed: int) -> "BaseSampler":
        from optuna.samplers import TPESampler

        # The constant liar keeps the points of one batch apart.
        return TPESampler(seed=seed, multivariate=True, constant_liar=True)
