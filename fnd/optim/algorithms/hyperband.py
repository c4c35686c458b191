"""Random search under Optuna's Hyperband pruner."""

from fnd.optim.algorithms.base import Algorithm, Batches
from fnd.optim.checks import whole_number
from fnd.optim.pruning import Pruner


class Hyperband(Algorithm):
    """Random points, stopped early by successive halving in brackets of different patience.

    Stopping trials is the whole method, so it does so whether or not the search has pruning on.

    Args:
        population: The size of each batch. By default it follows the budget.
        reduction_factor: One trial in this many passes each rung.
    """

    min_population = 1

    def __init__(self, population: int | None = None, reduction_factor: int = 3) -> None:
        super().__init__(population)
        self.reduction_factor = whole_number("reduction_factor", reduction_factor, 2)

    def search(self) -> Batches:
        yield self.uniform(self.size)
        for _ in self.generations():
            yield self.uniform(self.size)

    def pruner(self, max_epochs: int | None) -> Pruner:
        from fnd.optim.algorithms.brackets import Brackets

        return Brackets(max_epochs, self.reduction_factor, name=str(self.rng.integers(2**32)))
