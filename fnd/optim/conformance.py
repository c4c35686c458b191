"""What every algorithm must do, as a check that users can run on their own."""

import json
import math
import pickle
import random
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from typing import Any

import numpy as np

from fnd.optim.algorithms import Algorithm, resolve
from fnd.optim.rounds import Outcome, Rounds
from fnd.optim.space import Space

MIXED = {
    "units": [64, 128, 256],
    "layers": {"integer": [1, 4]},
    "dropout": {"uniform": [0.2, 0.6]},
    "lr": {"log_uniform": [1e-4, 1e-2]},
}
Params = dict[str, Any]


def _bowl(params: Params) -> float:
    return (params["dropout"] - 0.27) ** 2 + (math.log10(params["lr"]) + 2.4) ** 2 / 9 + params["layers"] / 50


def _trials(
    algorithm: Algorithm,
    budget: int | Sequence[int],
    cost: Callable[[Params], float] = _bowl,
    space: Mapping[str, Any] = MIXED,
    seed: int = 0,
) -> list[Params]:
    rounds = Rounds(algorithm, space, budget, seed, prune=True, max_epochs=3)
    trials = []
    while batch := rounds.ask():
        pickle.dumps(batch)  # candidates travel to workers
        trials += [candidate.params for candidate in batch]
        costs = [cost(candidate.params) for candidate in batch]
        rounds.tell([Outcome(value, [value + 0.1, value]) for value in costs])
    return trials


def _require(holds: object, promise: str) -> None:
    if not holds:
        raise AssertionError(promise)  # a plain assert would vanish under python -O


def _global_state() -> bytes:
    return pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002


def check_algorithm(algorithm: str | type[Algorithm] | Algorithm, budget: int = 100) -> None:
    """Raise AssertionError, naming the broken promise, unless the algorithm is fit for a search.

    Args:
        algorithm: An instance, a class, a name or a dotted path.
        budget: The length of the trial searches. It should cover several generations.
    """
    algorithm = resolve(algorithm)
    trials = _trials(algorithm, budget)
    state = _global_state()
    _require(len(trials) == budget and len(_trials(algorithm, 1)) == 1, "It must spend exactly its budget.")
    _require(len({json.dumps(params) for params in trials}) == budget, "It must try no configuration twice.")
    _require(all(Space(MIXED).key_of(params) for params in trials), "It must stay within the bounds.")

    extended = _trials(algorithm, [budget, budget + 1])
    _require(_global_state() == state, "It must draw from self.rng, not from a global generator.")
    _require(extended[:budget] == trials, "The same seed must give the same trials.")
    _require(len(extended) == budget + 1, "A larger budget must extend a finished search.")
    short = min(budget, 8)
    _require(
        _trials(algorithm, short, seed=1) != _trials(algorithm, short),
        "Distinct seeds must give distinct trials.",
    )

    small = _trials(algorithm, budget, lambda params: params["a"] / 7, {"a": [1, 2, 3], "b": [True, False]})
    _require(len(small) == min(budget, 6), "It must use up a space smaller than the budget, then stop.")
    hard_costs: dict[str, Callable[[Params], float]] = {
        "fail": lambda params: math.nan,
        "fail in part": lambda params: math.inf if params["x"] < 0.4 else params["x"],
        "tie": lambda params: 0.5,
        "are large or negative": lambda params: 1e6 * (params["x"] - 0.7),
    }
    for trouble, cost in hard_costs.items():
        count = len(_trials(algorithm, budget, cost, {"x": {"uniform": [0, 1]}}))
        _require(count == budget, f"It must go on when costs {trouble}.")

    # `Rounds` answers a stuck algorithm with random points, which would hide one that never moves.
    alone = deepcopy(algorithm)
    alone.start([math.inf] * 3, budget, seed=0)
    batches = []
    for _ in range(3):
        batches.append(points := alone.ask())
        alone.tell(((points - [0.2, 0.9, 0.6]) ** 2).mean(axis=1))
    distinct = len(np.unique(np.concatenate(batches), axis=0))
    _require(
        distinct > len(np.unique(batches[0], axis=0)), "It must propose new points after its first batch."
    )
