"""What the trials of a search inherit from the user's trainer, and the work that they share."""

import warnings
from collections.abc import Callable, Sequence
from copy import copy, deepcopy
from dataclasses import asdict, dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import Callback, LightningDataModule, LightningModule, Trainer, callbacks
from lightning.pytorch.utilities.seed import isolate_rng

from fnd.errors import FndError
from fnd.optim.fingerprint import fingerprint
from fnd.optim.inner import inner_trainer
from fnd.optim.objective import Objective
from fnd.optim.recipe import Recipe, seed_generators
from fnd.optim.resuming import EpochSaver

LIMITS = (
    *("max_epochs", "min_epochs", "max_steps", "min_steps", "limit_train_batches", "limit_val_batches"),
    *("overfit_batches", "check_val_every_n_epoch", "accumulate_grad_batches", "gradient_clip_val"),
    *("gradient_clip_algorithm", "reload_dataloaders_every_n_epochs", "precision"),
)
# These change what is trained. Any other callback may write files or read the test split, so it stays out.
KEPT_CALLBACKS = (
    callbacks.EarlyStopping,
    callbacks.Timer,
    callbacks.GradientAccumulationScheduler,
    callbacks.StochasticWeightAveraging,
    callbacks.WeightAveraging,
    callbacks.BaseFinetuning,
    callbacks.ModelPruning,
)


class Once:
    """The `once` of `share_work`: computes each key's value one time, under the search's seed."""

    def __init__(
        self,
        seed: int,
        values: dict[str, Any] | None = None,
        plan: "Plan | None" = None,
        folder: Path | None = None,
    ) -> None:
        self.seed, self.plan, self.folder = seed, plan, folder
        self.values = values or {}

    def __call__(self, key: str, compute: Callable[[], Any]) -> Any:
        if key not in self.values:
            with isolate_rng():
                seed_generators(self.seed)
                self.values[key] = compute()
        return self.values[key]

    def _train(self, key: str, module: LightningModule) -> Trainer:
        """Fit a module as a trial would be fitted, for shared work that is itself a training. It is saved in
        the search's folder after each epoch, and resumed from there."""
        assert self.plan and self.folder
        path = self.folder / f"shared-{fingerprint([key, self.plan.identity()])[:12]}.ckpt"
        with warnings.catch_warnings(action="ignore"):
            trainer = self.plan.trainer(EpochSaver(path))
            trainer.fit(
                module,
                **deepcopy(self.plan.data),
                ckpt_path=path if path.exists() else None,
                weights_only=True,
            )
        return trainer

    def offer(self, module: LightningModule, datamodule: LightningDataModule | None) -> list[str]:
        """Call the module's hook, if it has one, and return the keys that it asked for."""
        keys: list[str] = []

        def once(key: str, compute: Callable[[], Any]) -> Any:
            keys.append(key)
            return self(key, compute)

        if self.plan:
            once.train = self._train  # type: ignore[attr-defined]
        if share_work := getattr(module, "share_work", None):
            share_work(datamodule, once)
        return list(dict.fromkeys(keys))


def _already_done(*_: Any, **__: Any) -> None:
    """Stands in for a DataModule's hooks: setting up again could draw another split than the winner's."""


@dataclass
class Plan:
    """All that the trials of a search have in common. It travels to each worker once."""

    objective: Objective
    seed: int
    limits: dict[str, Any]
    callbacks: Sequence[Callback]
    data: dict[str, Any]  # the arguments of `Trainer.fit` after the module
    device: torch.device
    matmul_precision: str = field(default_factory=torch.get_float32_matmul_precision)
    dtype: torch.dtype = field(default_factory=torch.get_default_dtype)

    @classmethod
    def of(cls, trainer: Any, objective: Objective, seed: int) -> "Plan":
        record: dict[str, Any] = getattr(trainer.datamodule, "record", dict)()
        if not any(record.get("rows", {}).get("val", {"unknown": 1}).values()):
            raise FndError("A search judges trials on validation rows. Keep a share for them in `ratios`.")
        if not trainer.enable_validation or getattr(trainer.datamodule, "fit_on_validation", False):
            raise FndError(
                "A search judges trials on validation data, so it needs a validation loader, a "
                "validation_step, limit_val_batches above 0 and fit_on_validation off. To train the winner "
                "on train and validation together, set the search's refit."
            )
        limits = {name: getattr(trainer, name) for name in LIMITS}
        seconds = trainer._val_check_time_interval
        limits["val_check_interval"] = timedelta(seconds=seconds) if seconds else trainer.val_check_interval
        limits["inference_mode"] = trainer.validate_loop.inference_mode
        if torch.are_deterministic_algorithms_enabled():
            limits["deterministic"] = (
                "warn" if torch.is_deterministic_algorithms_warn_only_enabled() else True
            )

        kept = [copy(each) for each in trainer.callbacks if isinstance(each, KEPT_CALLBACKS)]
        for callback in kept:  # Lightning has tied these two to the user's module.
            vars(callback).pop("log", None)
            vars(callback).pop("log_dict", None)

        if (datamodule := trainer.datamodule) is not None:
            datamodule = copy(
                datamodule.without_test() if hasattr(datamodule, "without_test") else datamodule
            )
            vars(datamodule).update(dict.fromkeys(("prepare_data", "setup", "teardown"), _already_done))
            datamodule.trainer = None
            data = {"datamodule": datamodule}
        else:
            loop = trainer.fit_loop
            sources = {
                "train_dataloaders": loop._data_source,
                "val_dataloaders": loop.epoch_loop.val_loop._data_source,
            }
            data = {name: source.instance for name, source in sources.items() if not source.is_module()}

        return cls(objective, seed, limits, kept, data, trainer.strategy.root_device)

    def identity(self) -> dict[str, Any]:
        """What decides a trial's training. The hardware does not count, so a search can move."""
        record: dict[str, Any] = getattr(self.data.get("datamodule"), "record", dict)()
        return {
            "the data": f"sha1:{record.get('fingerprint') or fingerprint(self.data)}",
            "trainer": self.limits,
            "callback": {type(each).__name__: each for each in self.callbacks},
            "seed": self.seed,
            **asdict(self.objective),
        }

    def prepare(
        self, recipe: Recipe, once: Once, watcher: Callback, **changes: Any
    ) -> tuple[Trainer, LightningModule, dict[str, Any]]:
        """A trainer, a module and data that no other trial has touched."""
        trainer, module = self.trainer(watcher, **changes), recipe.build(self.seed)
        data = deepcopy(self.data)  # A loader's generator, for one, moves on as it is used.
        once.offer(module, data.get("datamodule"))
        return trainer, module, data

    def trainer(self, watcher: Callback, **changes: Any) -> Trainer:
        torch.set_float32_matmul_precision(self.matmul_precision)
        torch.set_default_dtype(self.dtype)
        return inner_trainer(
            self.device, **self.limits | changes, callbacks=[watcher, *deepcopy(self.callbacks)]
        )
