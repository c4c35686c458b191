"""A checkpoint after each epoch, from which a training goes on as if it had never stopped."""

import logging
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import Callback, Trainer

from fnd.storage import atomic

log = logging.getLogger(__name__)


class EpochSaver(Callback):
    def __init__(self, path: Path) -> None:
        self.path = path
        self.random_state: torch.Tensor | None = None

    def on_train_start(self, trainer: Trainer, pl_module: Any) -> None:
        if self.random_state is not None:
            torch.set_rng_state(self.random_state)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        # Every rank takes part in saving, and only the first writes.
        with atomic(self.path) if trainer.is_global_zero else nullcontext(self.path) as scratch:
            trainer.save_checkpoint(scratch, weights_only=False)
        monitor = getattr(pl_module, "monitor", "")
        if (score := trainer.callback_metrics.get(monitor)) is not None:
            log.info("Epoch %d: %s %.4f", trainer.current_epoch + 1, monitor, score)

    def state_dict(self) -> dict[str, Any]:
        return {"random_state": torch.get_rng_state()}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.random_state = state_dict["random_state"]
