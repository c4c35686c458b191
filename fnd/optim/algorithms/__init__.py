"""Search algorithms: ask/tell objects on the unit cube, each with its own random generator."""

from fnd.optim.algorithms.base import Algorithm
from fnd.optim.algorithms.bayesian import BayesianOptimization
from fnd.optim.algorithms.bka import BKA
from fnd.optim.algorithms.bwo import BWO
from fnd.optim.algorithms.do import DO
from fnd.optim.algorithms.gwo import GWO
from fnd.optim.algorithms.hoa import HOA
from fnd.optim.algorithms.hyperband import Hyperband
from fnd.optim.algorithms.ihoa import IHOA
from fnd.optim.algorithms.lookup import available, resolve
from fnd.optim.algorithms.pso import PSO
from fnd.optim.algorithms.psodo import PSODO
from fnd.optim.algorithms.qospo import QOSPO
from fnd.optim.algorithms.random_search import RandomSearch
from fnd.optim.algorithms.sto import STO
from fnd.optim.algorithms.tpe import TPE
from fnd.optim.algorithms.woa import WOA

BUILT_IN = tuple(name for name, kind in available().items() if kind.__module__.startswith(__name__))

__all__ = [
    "BKA", "BUILT_IN", "BWO", "DO", "GWO", "HOA", "IHOA", "PSO", "PSODO", "QOSPO", "STO", "TPE", "WOA",
    "Algorithm", "BayesianOptimization", "Hyperband", "RandomSearch", "available", "resolve",
]  # fmt: skip
