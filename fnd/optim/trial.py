"""One training inside a search, and what it reports."""

import io
import logging
import math
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass, field
from typing import Any

from lightning.pytorch import Callback, LightningModule, Trainer, callbacks
from lightning.pytorch.utilities.seed import isolate_rng

from fnd.errors import FndError, unknown
from fnd.optim.objective import Objective
from fnd.optim.plan import Once, Plan
from fnd.optim.recipe import Recipe


@dataclass
class Trial:
    """A finished trial, in plain values. `state` is "complete", "pruned" or "failed"."""

    number: int
    batch: int
    generation: int
    params: dict[str, Any]
    state: str = "failed"
    score: float | None = None
    curve: list[float] = field(default_factory=list)  # the score after each validation
    metrics: dict[str, float] = field(default_factory=dict)  # all that the best validation logged
    best_epochs: int | None = None
    epochs: int = 0
    seconds: float = 0.0
    elapsed: float = 0.0  # seconds into the search, over all its sittings, at which the trial ended
    error: str | None = None
    details: str = ""


@contextmanager
def quiet() -> Iterator[None]:
    level = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()):
            yield
    finally:
        logging.disable(level)


class _Stop(Exception):
    """Ends a training from a callback."""


class _Tidy(Callback):
    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        """Take out what the module's `configure_callbacks` adds for the user's own fit."""
        from fnd.optim.search import MetaheuristicSearch

        found: list[Callback] = trainer.callbacks  # type: ignore[attr-defined]
        found[:] = [
            each for each in found if not isinstance(each, callbacks.Checkpoint | MetaheuristicSearch)
        ]


class _Watcher(_Tidy):
    """Writes each validation into the trial, and stops a training that is hopeless or has diverged."""

    def __init__(
        self, trial: Trial, objective: Objective, should_stop: Callable[[Sequence[float]], bool] | None
    ) -> None:
        self.trial, self.objective, self.should_stop = trial, objective, should_stop
        self.hopeless = False

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        trial, objective = self.trial, self.objective
        metrics = {
            name: float(value) for name, value in trainer.callback_metrics.items() if value.numel() == 1
        }
        if (score := metrics.get(objective.monitor)) is None:
            return
        trial.epochs = trainer.current_epoch + 1
        if not math.isfinite(score):
            raise FndError(f"{objective.monitor} was {score} in epoch {trial.epochs}.")
        # A network of NaNs answers one class, which is a fine accuracy on skewed data.
        if any(
            weights.detach().sum().isnan() and weights.isnan().any() for weights in pl_module.parameters()
        ):
            raise FndError(f"The weights became NaN in epoch {trial.epochs}.")
        trial.curve.append(score)
        # Ties are the rule on a small validation split. The lower loss settles them, as in a detector.
        loss = "val/raw_loss" if "val/raw_loss" in metrics else "val/loss"
        rank = objective.cost(score), metrics.get(loss, 0)
        if trial.score is None or rank < (objective.cost(trial.score), trial.metrics.get(loss, 0)):
            trial.score, trial.best_epochs = score, trial.epochs
            trial.metrics = {name: value for name, value in metrics.items() if math.isfinite(value)}
        self.hopeless = bool(
            self.should_stop and self.should_stop([objective.cost(each) for each in trial.curve])
        )

    def on_train_batch_start(self, trainer: Trainer, *_: Any) -> None:
        # Only here is it certain that training would go on: a trial that ends by itself is complete.
        if self.hopeless and trainer.fit_loop._can_stop_early:
            raise _Stop


def run_trial(
    plan: Plan,
    recipe: Recipe,
    trial: Trial,
    should_stop: Callable[[Sequence[float]], bool] | None,
    keys: Sequence[str],
    *values: Any,
) -> Trial:
    """Train one configuration. `keys` and `values` are the shared work that it needs."""
    started = time.perf_counter()
    with quiet(), isolate_rng():
        once = Once(plan.seed, dict(zip(keys, values, strict=True)), plan)
        trainer, module, data = plan.prepare(recipe, once, _Watcher(trial, plan.objective, should_stop))
        try:
            trainer.fit(module, **data)
            trial.state = "complete"
        except _Stop:
            trial.state = "pruned"
    if trial.score is None:
        raise FndError(
            f"No validation logged {plan.objective.monitor!r}. "
            "The search needs validation data, and a validation_step that logs the metric."
        )
    trial.seconds = time.perf_counter() - started
    return trial


def check_metric(plan: Plan, recipe: Recipe, once: Once) -> None:
    """Refuse a metric that the module does not log, by validating one batch before any training."""
    logged: dict[str, Any] = {}
    with quiet(), isolate_rng():
        limits = {"max_epochs": 0, "min_epochs": 0, "limit_val_batches": 1, "overfit_batches": 0}
        trainer, module, data = plan.prepare(recipe, once, _Tidy(), **limits)
        # A module that cannot validate untrained is judged by its first trials instead.
        with suppress(Exception):
            trainer.fit(module, **data)
            trainer.validate(
                module, data.get("val_dataloaders"), datamodule=data.get("datamodule"), verbose=False
            )
            logged = trainer.callback_metrics
    if logged and plan.objective.monitor not in logged:
        raise unknown("metric", plan.objective.monitor, logged)
