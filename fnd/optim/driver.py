"""The loop of a search: ask for a batch, train what the record lacks, tell the results."""

import logging
import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from lightning.pytorch.loggers import Logger
from lightning.pytorch.utilities.seed import isolate_rng

from fnd.errors import FndError
from fnd.optim.plan import Once, Plan
from fnd.optim.progress import Progress, log_trials, plain
from fnd.optim.recipe import Recipe, Template
from fnd.optim.record import Record, plain_json
from fnd.optim.rounds import Candidate, Outcome, Rounds
from fnd.optim.trial import Trial, check_metric, run_trial
from fnd.optim.workers import Job, Result, Shared, Workers
from fnd.optim.workers.base import failure

log = logging.getLogger(__name__)

FAILURES_TO_GIVE_UP = 3  # with no success; a first batch of one or two may just be unlucky


@dataclass
class Driver:
    """Resuming is this same loop: the seeded algorithm proposes the stored trials again, at no cost."""

    template: Template
    plan: Plan
    device: torch.device  # of the trials; the plan's is the driver's own
    once: Once
    record: Record
    workers: Workers
    progress: Progress
    loggers: Sequence[Logger]
    time_limit: float
    params: dict[int, dict[str, Any]] = field(default_factory=dict)  # by trial, not yet turned into JSON
    shared_plan: Shared | None = None
    shared_work: dict[str, Shared] = field(default_factory=dict)

    def __post_init__(self) -> None:
        spent = max((trial.elapsed for trial in self.record.trials.values()), default=0)
        self.started = time.monotonic() - spent

    def run(self, rounds: Rounds) -> None:
        trials = self.record.trials
        done: list[Trial] = []
        while batch := rounds.ask():
            if any(
                each.number in trials and trials[each.number].params != plain_json(each.params)
                for each in batch
            ):
                raise FndError(
                    f"The algorithm no longer proposes the trials stored in {self.record.folder}; its code "
                    "or a library has changed. Restore it to resume the search, or use another folder."
                )
            self.params |= {each.number: each.params for each in batch}
            self.train([each for each in batch if each.number not in trials])
            ended = [trials[each.number] for each in batch if each.number in trials]
            log_trials(self.loggers, ended, done, self.plan.objective)
            done += ended
            if len(ended) < len(batch):
                log.info("The search reached its time limit after %d trials.", len(trials))
                break
            if len(done) >= FAILURES_TO_GIVE_UP and not self.any_worked():
                break
            rounds.tell([self.outcome(trial) for trial in ended])
        if not self.any_worked():
            first = done[0]
            where = f" Each cause is in {self.record.folder / 'trials.csv'}, with tracebacks in search.db."
            error = FndError(f"All {len(done)} trials failed.{where} The first: {first.error}")
            error.add_note(first.details)  # shown in Python, but not by the commands
            raise error

    def any_worked(self) -> bool:
        return any(trial.state != "failed" for trial in self.record.trials.values())

    def out_of_time(self) -> bool:
        return time.monotonic() - self.started >= self.time_limit and self.any_worked()

    def outcome(self, trial: Trial) -> Outcome:
        if trial.score is None:
            return Outcome(math.inf)
        cost = self.plan.objective.cost
        return Outcome(cost(trial.score), [cost(score) for score in trial.curve], trial.state == "pruned")

    def train(self, candidates: list[Candidate]) -> None:
        if not candidates or self.out_of_time():
            return
        self.workers.warm(len(candidates))  # They import while the shared work is done here.
        self.shared_plan = self.shared_plan or self.workers.share(replace(self.plan, device=self.device))
        if not self.record.trials:
            first = self.template.recipe({}, self.plan.seed)
            self.shared_keys(first)  # here its notices show, and it may take long
            check_metric(self.plan, first, self.once)
        for result in self.workers.run(self.jobs(candidates)):
            self.store(result)

    def jobs(self, candidates: list[Candidate]) -> Iterator[Job]:
        for candidate in candidates:
            if self.out_of_time():
                return
            trial = Trial(
                candidate.number, candidate.batch, candidate.generation, plain_json(candidate.params)
            )
            try:
                with isolate_rng():
                    recipe = self.template.recipe(candidate.params, self.plan.seed)
                    keys = self.shared_keys(recipe)
            except Exception as error:
                self.store(failure(error, trial))
                continue
            for key in keys:
                if key not in self.shared_work:
                    self.shared_work[key] = self.workers.share(self.once.values[key])
            values = [self.shared_work[key] for key in keys]
            yield Job(
                trial,
                run_trial,
                (self.shared_plan, recipe, replace(trial, curve=[]), candidate.should_stop, keys, *values),
            )

    def shared_keys(self, recipe: Recipe) -> list[str]:
        """Do the shared work that this module asks for."""
        if not hasattr(recipe.kind, "share_work"):
            return []
        return self.once.offer(recipe.build(self.plan.seed), self.plan.data.get("datamodule"))

    def store(self, result: Result) -> None:
        trial: Trial = result.value or replace(result.key, error=result.error, details=result.details)
        trial.elapsed = time.monotonic() - self.started
        self.record.add(trial)
        if trial.error:
            log.warning("Trial %d failed: %s", trial.number, plain(trial.error))
        self.progress.show(trial)
