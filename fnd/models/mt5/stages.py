"""Which weights each stage of the training hands to the next."""

import logging
import math
from typing import Any

from lightning.pytorch import Trainer

from fnd.errors import FndError
from fnd.models.stopping import BestEpoch

log = logging.getLogger(__name__)

RECORDED = ("accuracy", "macro_f1", "auc", "rouge1")


def require_suitable(trainer: Any, epochs: int) -> None:
    """Refuse the trainer's settings under which a stage would be lost without a word."""
    searches = [each for each in trainer.callbacks if hasattr(each, "refit")]
    if trainer.check_val_every_n_epoch != 1 or any(search.refit for search in searches):
        raise FndError(
            "MT5 keeps or undoes each stage by its validation scores. Leave `check_val_every_n_epoch` at 1, "
            "and a search's `refit` off."
        )
    if 0 < (trainer.max_epochs or 0) < epochs:
        cut = f"`max_epochs` ends MT5's training after {trainer.max_epochs} of its {epochs} epochs"
        if searches:
            raise FndError(f"{cut}, before the stage that is searched. Leave it out, and set `phase_epochs`.")
        log.warning("%s. To shorten each phase, set `phase_epochs`.", cut)


class BestOfStage(BestEpoch):
    """Each phase ends with its best epoch. PPO is undone if it lowers the validation score.

    `history` holds the validation scores after each stage, under keys such as `encoder_accuracy`.
    """

    def __init__(self) -> None:
        super().__init__()
        self.history: dict[str, float] = {}

    def setup(self, trainer: Trainer, pl_module: Any, stage: str) -> None:
        super().setup(trainer, pl_module, stage)
        self.history = {}
        if pl_module.after_phases:  # a search has trained them already
            self.load_state_dict(pl_module.after_phases)

    def on_train_start(self, trainer: Trainer, pl_module: Any) -> None:
        trainer.should_stop |= trainer.current_epoch >= len(pl_module.stages)  # resumed after its last epoch

    def on_train_epoch_start(self, trainer: Trainer, pl_module: Any) -> None:
        if pl_module.stage_begins:
            if self.weights:
                pl_module.load_state_dict(self.weights)
            self.rank = (self.rank[0] if pl_module.stage == "ppo" else -math.inf, -math.inf)

    def judge(self, trainer: Trainer, pl_module: Any) -> None:
        kept, stage, scores = self.keep_if_best(trainer, pl_module), pl_module.stage, pl_module.scores["val"]
        if kept or stage == "ppo":
            self.history = self.history | {f"{stage}_{name}": scores[name] for name in RECORDED}
        if stage == "ppo":
            self.history["ppo_kept"] = int(kept)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        trainer.should_stop |= trainer.current_epoch + 1 >= len(pl_module.stages)

    def on_fit_end(self, trainer: Trainer, pl_module: Any) -> None:
        super().on_fit_end(trainer, pl_module)
        if self.history:
            pl_module.scores["val"] = self.scores | self.history
        if self.history.get("ppo_kept") == 0:
            log.info("PPO lowered %s, so the model from before it is kept.", pl_module.monitor)

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"history": self.history}
