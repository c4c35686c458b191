"""Random search."""

from fnd.optim.algorithms.base import Algorithm, Batches


class RandomSearch(Algorithm):
    """Uniform random points: the baseline that any other algorithm has to beat.

    Args:
        population: The size of the first batch. By default it follows the budget.
    """

    min_population = 1

    def search(self) -> Batches:
        # A small first batch lets pruning start early. Later ones grow, as workers idle at a batch's end.
        yield self.uniform(self.size)
        for _ in self.generations():
            yield self.uniform(self.size * 2 ** min(self.generation, 3))
