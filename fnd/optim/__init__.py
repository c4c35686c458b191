"""Hyperparameter search for any LightningModule: algorithms, spaces, and the callback that runs them."""

from fnd.optim.algorithms import (
    BKA,
    BWO,
    DO,
    GWO,
    HOA,
    IHOA,
    PSO,
    PSODO,
    QOSPO,
    STO,
    TPE,
    WOA,
    Algorithm,
    BayesianOptimization,
    Hyperband,
    RandomSearch,
)  # fmt: skip
from fnd.optim.minimize import minimize
from fnd.optim.pruning import Halving
from fnd.optim.search import MetaheuristicSearch
from fnd.optim.space import Choice, Integer, LogUniform, Space, Uniform

__all__ = [
    "BKA", "BWO", "DO", "GWO", "HOA", "IHOA", "PSO", "PSODO", "QOSPO", "STO", "TPE", "WOA",
    "Algorithm", "BayesianOptimization", "Choice", "Halving", "Hyperband", "Integer", "LogUniform",
    "MetaheuristicSearch", "RandomSearch", "Space", "Uniform", "minimize",
]  # fmt: skip
