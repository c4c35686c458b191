"""The callback that tunes a LightningModule at the start of `Trainer.fit`."""

import logging
import math
import os
import signal
from datetime import datetime
from pathlib import Path
from typing import Any, Literal
from uuid import uuid4

import pandas as pd
import torch
from lightning.pytorch import Callback, LightningDataModule, LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint, EarlyStopping, ModelCheckpoint
from lightning.pytorch.utilities.seed import isolate_rng

from fnd.errors import FndError, unknown
from fnd.optim.algorithms import Algorithm, resolve
from fnd.optim.checks import whole_number
from fnd.optim.driver import Driver
from fnd.optim.handover import before_ranks
from fnd.optim.objective import Objective
from fnd.optim.plan import Once, Plan
from fnd.optim.progress import Progress, describe, log_table, ranked
from fnd.optim.pruning import Halving
from fnd.optim.recipe import Template
from fnd.optim.record import Record, plain_json
from fnd.optim.rounds import Rounds
from fnd.optim.space import Space
from fnd.optim.workers import open_workers

log = logging.getLogger(__name__)

OUTCOME = ("winner", "best_score", "best_epochs", "best_metrics", "folder")


class MetaheuristicSearch(Callback):
    """Searches the module's arguments before `fit`, which then trains the winner.

    Afterwards it holds `winner`, `best_score`, `best_epochs`, `best_metrics`, `trials` and `folder`.

    Args:
        algorithm: The algorithm that proposes trials, by name or with its options.
        budget: The number of trainings. Raising it extends a finished search in the same directory.
        workers: Trainings at once. 0 trains in this process; by default, as many as the hardware holds.
        space: For each argument to search, a list of choices, {integer: [low, high]}, {uniform: [low, high]}
            or {log_uniform: [low, high]}. By default the module's `search_space`.
        monitor: The validation metric to optimise. By default the module's `monitor`, or val/accuracy.
        mode: Whether the metric is to be high or low. By default its name decides.
        prune: Stop trials that lag behind those of earlier batches; a `Halving` sets how harshly.
        time_limit: Start no trial after this long, in seconds or as in "90min" or "2h".
        refit: Train the winner on train and validation together, for its best number of epochs.
        seed: Seeds the algorithm and every training. By default that of `seed_everything`, or 0.
        directory: Holds trials.csv and search.db; a search found there is resumed. By default a new folder.
        threads: CPU threads per trial.
        gpus: GPUs per trial; 0.5 lets two share one. By default 1 if the trainer is on a GPU.
        ray: Run trials on Ray: "local" for this machine, "auto" for a running cluster, or its address.
    """

    winner: dict[str, Any]
    best_score: float
    best_epochs: int
    best_metrics: dict[str, float]
    trials: pd.DataFrame
    folder: Path

    def __init__(
        self,
        algorithm: Algorithm | str = "RandomSearch",
        budget: int = 30,
        workers: int | None = None,
        space: dict[str, Any] | Space | None = None,
        monitor: str | None = None,
        mode: Literal["min", "max"] | None = None,
        prune: bool | Halving = True,
        time_limit: float | str | None = None,
        refit: bool = False,
        seed: int | None = None,
        directory: str | Path | None = None,
        threads: int = 1,
        gpus: float | None = None,
        ray: str | None = None,
    ) -> None:
        if mode not in (None, "min", "max"):
            raise unknown("mode", mode, ("min", "max"))
        self.algorithm, self.prune = resolve(algorithm), prune
        self.seed = None if seed is None else whole_number("seed", seed, 0, 2**32 - 1)
        self.budget = whole_number("budget", budget, 1)
        self.space = None if space is None else Space(space)
        self.monitor, self.mode, self.refit = monitor, mode, refit
        self.time_limit = _seconds(time_limit)
        self.directory = directory
        self.workers, self.threads, self.gpus, self.ray = workers, threads, gpus, ray

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        if stage != "fit":
            return
        if hasattr(self, "folder") and getattr(pl_module, "_winner_of", None) == str(self.folder):
            if trainer.world_size == 1:
                log.info("This module is already the search's winner, so its training goes on.")
        elif trainer.world_size > 1:
            raise FndError(
                f"A search cannot run inside a training on {trainer.world_size} devices. Use `fnd fit`, set "
                "devices=1, or search first with `search.run(trainer, module, data)` and train its winner."
            )
        else:
            self._make_winner(trainer, pl_module)

    def apply(self, trainer: Trainer, module: LightningModule, datamodule: LightningDataModule) -> None:
        """Do now what `fit` would begin with: search, and make the module the winner."""
        _attach(trainer, module, datamodule)
        module.configure_callbacks()  # where a module refuses a trainer
        self._make_winner(trainer, module)

    def _make_winner(self, trainer: Trainer, pl_module: LightningModule) -> None:
        datamodule: Any = trainer.datamodule  # type: ignore[attr-defined]
        if self.refit and not hasattr(datamodule, "fit_on_validation"):
            raise FndError(
                "refit needs a DataModule with a `fit_on_validation` switch, as every fnd corpus has."
            )

        try:
            template, once = self._search(trainer, pl_module)
        except KeyboardInterrupt:  # This early in a fit, Lightning would leave Ctrl-C switched off for good.
            log.info("The search was stopped. Run it again in the same folder to resume it.")
            raise SystemExit(128 + signal.SIGINT) from None
        template.recipe(self.winner, once.seed).build(once.seed, into=pl_module)
        vars(pl_module)["_winner_of"] = str(self.folder)
        _renew_callbacks(trainer, pl_module)
        if self.refit:
            datamodule.fit_on_validation = True
            _train_blind(trainer, self.best_epochs)
            once = Once(once.seed)  # What the trials shared was made from the training rows alone.
        once.offer(pl_module, datamodule)

    def run(
        self, trainer: Trainer, module: LightningModule, datamodule: LightningDataModule
    ) -> dict[str, Any]:
        """Search outside `fit`, before any ranks start, and return the winner. The module stays as it is."""

        def search() -> dict[str, Any]:
            _attach(trainer, module, datamodule)
            self._search(trainer, module)
            return {name: getattr(self, name) for name in OUTCOME}

        vars(self).update(before_ranks(trainer, search))
        if not hasattr(self, "trials"):
            self.trials = pd.read_csv(self.folder / "trials.csv")
        return self.winner

    def state_dict(self) -> dict[str, Any]:
        return {"winner": plain_json(self.winner)} if hasattr(self, "winner") else {}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if hasattr(self, "winner") and state_dict != self.state_dict():
            raise FndError(
                f"The checkpoint was trained with {describe(state_dict['winner'])}, but the search now ends "
                f"with {describe(self.winner)}. Fit without the checkpoint."
            )

    def _search(self, trainer: Trainer, module: LightningModule) -> tuple[Template, Once]:
        template = Template(module)
        space = self._space(module, template)
        first = {name: template.saved[name] for name in space.dimensions}
        if self.monitor and self.monitor not in (known := getattr(module, "monitors", [self.monitor])):
            raise unknown("metric", self.monitor, known)
        objective = Objective.of(
            self.monitor or getattr(module, "monitor", None) or "val/accuracy", self.mode
        )
        if self.monitor and "monitor" in template.saved:
            template.saved["monitor"] = self.monitor
        default_seed = torch.initial_seed() % 2**32 if "PL_GLOBAL_SEED" in os.environ else 0
        seed = default_seed if self.seed is None else self.seed
        plan = Plan.of(trainer, objective, seed)
        gpus = float(plan.device.type == "cuda") if self.gpus is None else self.gpus
        workers = open_workers(self.workers, self.threads, gpus, self.ray)
        # A worker sees only the GPUs that it was given, so its own is the first.
        in_workers = torch.device("cuda" if gpus else "cpu")
        device = plan.device if self.workers == 0 or plan.device.type == "mps" else in_workers

        identity = plan.identity() | template.identity(but=first)
        identity |= {"space": space.to_dict(), "order of the space": list(first), "first trial": first}
        identity |= {"algorithm": self.algorithm.settings()}
        identity |= {"prune": self.prune.settings() if isinstance(self.prune, Halving) else self.prune}
        folder = Path(self.directory or _new_folder(trainer))
        once = Once(seed, plan=plan, folder=folder)
        with Record(folder, identity, self.budget, objective) as record, workers:
            stored = f", after {len(record.trials)} stored trials" if record.trials else ""
            log.info(
                f"Searching with {type(self.algorithm).__name__}, budget {self.budget}, in {folder}{stored}."
            )
            shown = trainer.progress_bar_callback is not None
            with Progress(record.trials, self.budget, objective, shown) as progress, isolate_rng():
                driver = Driver(
                    template, plan, device, once, record, workers, progress, trainer.loggers, self.time_limit
                )
                epochs = trainer.max_epochs if (trainer.max_epochs or 0) > 0 else None
                driver.run(Rounds(self.algorithm, space, record.budgets, seed, first, self.prune, epochs))

        best = ranked(record.trials.values(), objective)[0]
        assert best.score is not None and best.best_epochs is not None
        self.folder, self.trials, self.winner = folder, record.table(), driver.params[best.number]
        self.best_score, self.best_epochs, self.best_metrics = best.score, best.best_epochs, best.metrics
        log_table(trainer.loggers, self.trials)
        log.info(
            f"Trial {best.number} wins among {len(self.trials)}, {objective.monitor} {best.score:.4f}: "
            f"{describe(self.winner)}. All trials are in {folder / 'trials.csv'}."
        )
        return template, once

    def _space(self, module: LightningModule, template: Template) -> Space:
        space = self.space or getattr(module, "search_space", None)
        if not space:
            raise FndError(
                f"{type(module).__name__} has no search_space, so give the search a space, "
                f"such as {{name: [1, 2]}}. It can search: {', '.join(template.saved)}."
            )
        space = Space(space)
        for name in space.dimensions:
            if name not in template.saved:
                raise unknown("hyperparameter", name, template.saved)
        if check := getattr(module, "check_space", None):
            check(list(space.dimensions))
        return space


def _attach(trainer: Trainer, module: LightningModule, datamodule: LightningDataModule) -> None:
    trainer.strategy.connect(module)
    trainer._data_connector.attach_data(module, datamodule=datamodule)
    datamodule.prepare_data()
    datamodule.setup("fit")


def _seconds(limit: float | str | None) -> float:
    if limit is None:
        return math.inf
    seconds = pd.to_numeric(limit, errors="coerce")
    if math.isnan(seconds):
        seconds = pd.to_timedelta(limit, errors="coerce").total_seconds()
    if not seconds > 0:
        raise FndError(
            f"time_limit must be a positive number of seconds, or like '90min' or '2h'; got {limit!r}."
        )
    return float(seconds)


def _new_folder(trainer: Trainer) -> Path:
    return Path(trainer.default_root_dir, "searches", f"{datetime.now():%Y%m%d-%H%M%S}-{uuid4().hex[:6]}")


def _renew_callbacks(trainer: Trainer, module: LightningModule) -> None:
    """Lightning asked the module for its callbacks before the search, so they have the old arguments."""
    made = module.configure_callbacks() or []
    fresh = {type(each): each for each in ([made] if isinstance(made, Callback) else made)}
    found: list[Callback] = trainer.callbacks  # type: ignore[attr-defined]
    for index, old in enumerate(found):  # in place, since Lightning is walking this list
        if type(old) in fresh and not isinstance(old, Checkpoint | MetaheuristicSearch):
            found[index] = fresh[type(old)]
    trainer._callback_connector._attach_model_logging_functions()


def _train_blind(trainer: Trainer, epochs: int) -> None:
    """With no validation left, train a fixed number of epochs and keep the last."""
    trainer.fit_loop.max_epochs = epochs
    trainer.limit_val_batches = 0
    for callback in trainer.callbacks:  # type: ignore[attr-defined]
        if isinstance(callback, EarlyStopping):
            callback._check_on_train_epoch_end = False  # It now waits for a validation that never comes.
        if isinstance(callback, ModelCheckpoint):
            callback.monitor, callback._save_on_train_epoch_end = None, True
