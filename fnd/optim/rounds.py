"""An algorithm, a space and a budget, turned into batches of configurations to try."""

import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from fnd.errors import FndError
from fnd.optim.algorithms import Algorithm, resolve
from fnd.optim.checks import whole_number
from fnd.optim.pruning import Halving, Pruner, StopRule
from fnd.optim.space import Space

log = logging.getLogger(__name__)

IDLE_BATCHES = 3  # in a row with nothing new, after which a swarm counts as collapsed


@dataclass(slots=True)
class Candidate:
    """A configuration to try. `should_stop`, if any, takes its cost after each validation so far."""

    number: int
    batch: int
    generation: int
    params: dict[str, Any]
    should_stop: StopRule | None = None


@dataclass(slots=True)
class Outcome:
    """How a trial ended. The cost is minimised; one that is not finite marks a failure."""

    cost: float
    curve: Sequence[float] = ()
    pruned: bool = False


class Rounds:
    """Asks for batches of new configurations and is told how they did.

    The batches depend on the arguments and the outcomes alone, so telling stored outcomes replays a search.

    Args:
        algorithm: A name, a dotted path or an instance, which is copied and left as it was.
        space: What to search.
        budget: The number of trials. A sequence such as [30, 60] is a search that was extended: its first
            30 trials are those of budget 30.
        seed: Seeds the algorithm.
        first: A configuration to be trial 0. It may lie outside the space.
        prune: Whether to stop hopeless trials, or the rule to do it by. Hyperband always uses its own.
        max_epochs: The most validations that a trial can have, if known.
    """

    def __init__(
        self,
        algorithm: str | Algorithm,
        space: Space | Mapping[str, Any],
        budget: int | Sequence[int],
        seed: int,
        first: Mapping[str, Any] | None = None,
        prune: bool | Halving = False,
        max_epochs: int | None = None,
    ) -> None:
        stages = budget if isinstance(budget, Sequence) and not isinstance(budget, str) else [budget]
        self.budgets = [whole_number("budget", stage, 1) for stage in stages]
        if not self.budgets or self.budgets != sorted(self.budgets):
            raise FndError(f"A search can only be extended to a larger budget, not {self.budgets}.")
        seed = whole_number("seed", seed, 0)
        self.space = Space(space)
        self.algorithm = deepcopy(resolve(algorithm))
        self.algorithm.start([d.size for d in self.space.dimensions.values()], self.budgets[0], seed)
        self.spent = 0
        self._pruner: Pruner | None = self.algorithm.pruner(max_epochs)
        if self._pruner is None and prune:
            self._pruner = deepcopy(prune) if isinstance(prune, Halving) else Halving()
        self._rng = np.random.default_rng([seed, 1])
        self._first = None if first is None else dict(first)
        self._costs: dict[tuple | None, float] = {}  # the key None is a `first` outside the space
        self._proposals = self._propose()
        self._waiting: list[tuple | None] = []
        self._running: list[tuple | None] = []
        self._batch = 0

    def ask(self) -> list[Candidate]:
        """The next configurations, none seen before; empty once the budget is spent or the space used up."""
        if self._running:
            raise RuntimeError("Tell the outcomes of the last batch before asking for another.")
        budget = next((stage for stage in self.budgets if stage > self.spent), None)
        if budget is None:
            return []
        self.algorithm.budget = budget
        waiting = self._waiting or next(self._proposals, [])
        self._running, self._waiting = waiting[: budget - self.spent], waiting[budget - self.spent :]
        count = len(self._running)
        rules = self._pruner.rules(count) if self._pruner else [None] * count
        return [
            Candidate(number, self._batch, self.algorithm.generation, self._params(number, key), rule)
            for number, (key, rule) in enumerate(zip(self._running, rules, strict=True), start=self.spent)
        ]

    def tell(self, outcomes: Sequence[Outcome]) -> None:
        """Take the outcomes of the last batch, in its order."""
        if len(outcomes) != len(self._running):
            raise RuntimeError(f"The batch has {len(self._running)} trials, not {len(outcomes)}.")
        for key, outcome in zip(self._running, outcomes, strict=True):
            failed = not math.isfinite(outcome.cost)
            self._costs[key] = math.inf if failed else outcome.cost
            if self._pruner:
                self._pruner.record(() if failed else outcome.curve, outcome.pruned)
        self.spent += len(outcomes)
        self._batch += 1
        self._running = []

    def _params(self, number: int, key: tuple | None) -> dict[str, Any]:
        if key is None or (number == 0 and self._first is not None):
            return deepcopy(self._first or {})
        return self.space.params(key)

    def _propose(self) -> Iterator[list[tuple | None]]:
        """Lists of unseen keys. All of one list have their costs before the next is drawn."""
        ahead = [] if self._first is None else [self.space.key_of(self._first)]
        size, idle = self.space.size, 0
        while len(self._costs) - (None in self._costs) < size:
            if idle == IDLE_BATCHES:
                if not (new := list(islice(self._unseen(), self.algorithm.size))):
                    break
                yield new
                idle = 0
                continue
            keys = self.space.keys_at(self.algorithm.ask())
            new = [key for key in dict.fromkeys([*ahead, *keys]) if key not in self._costs]
            ahead, idle = [], 0 if new else idle + 1
            if new:
                yield new
            self.algorithm.tell([self._costs[key] for key in keys], self.spent)
        log.info("The search ends after %d trials: every configuration of its space is tried.", self.spent)

    def _unseen(self) -> Iterator[tuple | None]:
        """Distinct random keys that have no cost yet. Ends when draws stop finding any."""
        found: set[tuple] = set()
        misses = 0
        while misses < 30 * (len(self._costs) + len(found)):  # overlooks a last one with odds e**-30
            for key in self.space.keys_at(self._rng.random((64, len(self.space)))):
                if key in self._costs or key in found:
                    misses += 1
                else:
                    found.add(key)
                    misses = 0
                    yield key
