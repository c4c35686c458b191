import random

import numpy as np
import pytest

from fnd.errors import FndError
from fnd.optim.algorithms import BUILT_IN, TPE, Algorithm, BayesianOptimization
from fnd.optim.conformance import check_algorithm

# Optuna's models are slow, and take over after ten trials.
SHORT = {
    "TPE": (TPE(), 20),
    "BayesianOptimization": (BayesianOptimization(population=2), 12),
    "Hyperband": ("Hyperband", 20),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", BUILT_IN)
def test_every_algorithm_conforms(name):
    check_algorithm(*SHORT.get(name, [name]))


def faulty(propose):
    class Faulty(Algorithm):
        def search(self):
            self.fixed = np.random.default_rng(0)
            costs = yield self.fixed.random((8, self.dimensions))
            while True:
                costs = yield propose(self, costs)

    return Faulty


@pytest.mark.parametrize(
    ("propose", "message"),
    [
        (lambda self, costs: self.uniform(4) * random.random(), "self.rng"),
        (lambda self, costs: np.random.default_rng().random((4, self.dimensions)), "same seed"),
        (lambda self, costs: self.fixed.random((4, self.dimensions)), "Distinct seeds"),
        (lambda self, costs: self.uniform(4)[0], "shape"),
        (lambda self, costs: self.uniform(4) * np.nan, "NaN"),
    ],
)
def test_faults_are_named(propose, message):
    with pytest.raises((AssertionError, FndError), match=message):
        check_algorithm(faulty(propose), budget=20)


def test_an_algorithm_that_never_moves_is_caught():
    class Still(Algorithm):
        def search(self):
            x = self.uniform(self.size)
            while True:
                yield x

    with pytest.raises(AssertionError, match="new points"):
        check_algorithm(Still, budget=20)
