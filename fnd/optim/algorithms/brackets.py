"""Optuna's Hyperband pruner, made to judge a trial against earlier batches only."""

import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import optuna
from optuna.trial import TrialState

from fnd.optim.algorithms.optuna_sampler import quiet_study
from fnd.optim.pruning import StopRule, best_so_far


class _Rungs(optuna.storages.InMemoryStorage):
    """The pruner notes each value that it judges. A closed copy forgets them, so trials cannot meet there."""

    closed = False

    def set_trial_system_attr(self, trial_id: int, key: str, value: Any) -> None:
        if not self.closed:
            super().set_trial_system_attr(trial_id, key, value)


@dataclass(frozen=True)
class _Verdict:
    study: optuna.Study
    number: int

    def __call__(self, curve: Sequence[float]) -> bool:
        if not len(curve):
            return False
        # The best cost never rises, so being judged again at the rungs that it has passed changes nothing.
        values = {len(curve): float(best_so_far(curve)[-1])}
        trial = optuna.trial.create_trial(state=TrialState.RUNNING, intermediate_values=values)
        trial.number = self.number
        return self.study.pruner.prune(self.study, trial)


class Brackets:
    """A `Pruner`. Optuna assigns brackets by a hash of `name` and the trial's number."""

    def __init__(self, max_epochs: int | None, reduction_factor: int, name: str) -> None:
        longest = max_epochs if max_epochs and max_epochs > 0 else "auto"
        self.storage, self.count = _Rungs(), 0
        self.study = quiet_study(
            storage=self.storage,
            study_name=name,
            sampler=optuna.samplers.RandomSampler(),
            pruner=optuna.pruners.HyperbandPruner(1, longest, reduction_factor),
        )

    def record(self, curve: Sequence[float], pruned: bool) -> None:
        trial, costs = self.study.ask(), best_so_far(curve).tolist()
        self.count += 1
        for step, cost in enumerate(costs, start=1):
            trial.report(cost, step)
            trial.should_prune()  # enters the cost at any rung that this step reaches
        if costs and not pruned:
            self.study.tell(trial, costs[-1])
        else:
            self.study.tell(trial, state=TrialState.PRUNED if costs else TrialState.FAIL)

    def rules(self, count: int) -> Sequence[StopRule | None]:
        if not self.count:
            return [None] * count
        study, storage = pickle.loads(pickle.dumps((self.study, self.storage)))  # a faster deepcopy
        storage.closed = True
        return [_Verdict(study, self.count + offset) for offset in range(count)]
