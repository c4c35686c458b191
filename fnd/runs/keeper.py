"""The callback that keeps a run's folder current while it trains."""

import logging
from typing import Any

import torch
from lightning.pytorch import Callback, Trainer

from fnd.runs.config import RunConfig
from fnd.runs.folder import RunFolder
from fnd.storage import atomic

log = logging.getLogger(__name__)


class Keeper(Callback):
    """Comes after any search among the callbacks, so its `setup` sees the winner."""

    def __init__(self, config: RunConfig, folder: RunFolder, resumed: bool) -> None:
        self.config, self.folder, self.resumed = config, folder, resumed
        self.random_state: torch.Tensor | None = None

    def setup(self, trainer: Trainer, pl_module: Any, stage: str) -> None:
        if not self.resumed:  # an extended search trains its winner afresh
            self.folder.last.unlink(missing_ok=True)
        self.folder.update_record(settings=self.config.settings, finished=False)
        settings = self.config.winner_settings(trainer.max_epochs)
        self.folder.write_config(settings)
        if self.config.search:
            self.folder.write_config(self.config.settings, "search.yaml")
        described = {"detector": type(pl_module).__name__, "seed": settings["seed_everything"]}
        described |= {"data": settings["data"], "trainer": self.config.settings["trainer"]}
        for logger in trainer.loggers:
            logger.log_hyperparams(described)

    def on_train_start(self, trainer: Trainer, pl_module: Any) -> None:
        if self.random_state is not None:
            torch.set_rng_state(self.random_state)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        with atomic(self.folder.last) as scratch:
            trainer.save_checkpoint(scratch, weights_only=False)
        if (score := trainer.callback_metrics.get(pl_module.monitor)) is not None:
            log.info("Epoch %d: %s %.4f", trainer.current_epoch + 1, pl_module.monitor, score)

    def state_dict(self) -> dict[str, Any]:
        return {"random_state": torch.get_rng_state()}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.random_state = state_dict["random_state"]
