"""Early stopping that ends with the best epoch's weights."""

import logging
import math
from typing import Any

from lightning.pytorch import Callback, Trainer
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.trainer.states import TrainerFn
from torch import Tensor

from fnd.errors import FndError
from fnd.models.calibration import Calibration
from fnd.models.metrics import log_confusion

log = logging.getLogger(__name__)

# On a small corpus the first epochs do no better than chance. For this many, that uses up no patience.
WARM_UP = 4


class BestEpoch(Callback):
    """Follows the detector's `monitor` and `patience`. Of two equal scores the lower loss wins, since ties
    are the rule on a small validation split."""

    def __init__(self) -> None:
        self.rank = (-math.inf, -math.inf)
        self.waited = 0
        self.epoch = 0
        self.scores: dict[str, float] = {}
        self.weights: dict[str, Tensor] = {}
        self.calibration: list[Any] = []

    def setup(self, trainer: Trainer, pl_module: Any, stage: str) -> None:
        if stage != "fit":
            return
        self.load_state_dict(BestEpoch().state_dict())
        for callback in trainer.callbacks:  # type: ignore[attr-defined]
            if getattr(callback, "refit", False):  # a search has left no validation split to choose it on
                pl_module.threshold = callback.best_metrics["val/raw_threshold"]
        # Lightning's own checkpoint follows no metric, which would make its "best" the last epoch.
        saver = trainer.checkpoint_callback
        untouched = type(saver) is ModelCheckpoint and saver.state_key == ModelCheckpoint().state_key
        if isinstance(saver, ModelCheckpoint) and untouched and saver.save_top_k == 1 and pl_module.validates:
            saver.monitor = pl_module.monitor
            if pl_module.monitor != "val/loss":
                saver.mode, saver.kth_value = "max", -saver.kth_value

    def on_validation_end(self, trainer: Trainer, pl_module: Any) -> None:
        if trainer.state.fn == TrainerFn.FITTING and not trainer.sanity_checking:
            self.judge(trainer, pl_module)

    def judge(self, trainer: Trainer, pl_module: Any) -> None:
        if self.keep_if_best(trainer, pl_module):
            self.waited = 0
        elif (
            self.scores.get("kappa", 0) > 0 and not pl_module.one_answer
        ) or trainer.current_epoch >= WARM_UP:
            self.waited += 1
        trainer.should_stop |= self.waited >= pl_module.patience or math.isnan(
            pl_module.scores["val"]["loss"]
        )

    def keep_if_best(self, trainer: Trainer, pl_module: Any) -> bool:
        scores, name = pl_module.scores["val"], pl_module.monitor.removeprefix("val/")
        if math.isnan(scores["loss"]) and not self.weights:
            raise FndError("Training diverged: the network's scores are NaN. Lower `lr`.")
        rank = (-scores[name] if name == "loss" else scores[name], -scores["raw_loss"])
        if better := rank > self.rank:
            self.rank, self.epoch, self.scores = rank, trainer.current_epoch, scores
            self.calibration = list(pl_module.calibration)
            self.weights = {key: value.to("cpu", copy=True) for key, value in pl_module.state_dict().items()}
        return better

    def on_train_start(self, trainer: Trainer, pl_module: Any) -> None:
        trainer.should_stop |= self.waited >= pl_module.patience  # resumed after its last epoch

    def on_fit_end(self, trainer: Trainer, pl_module: Any) -> None:
        if self.weights:
            pl_module.load_state_dict(self.weights)
            pl_module.scores["val"], pl_module.threshold = self.scores, self.scores["threshold"]
            pl_module.calibration = Calibration(*self.calibration)
            log_confusion(trainer.loggers, "val", self.scores)
            _warn_if_weak(self.scores, pl_module.skewed)

    def state_dict(self) -> dict[str, Any]:
        return {
            name: getattr(self, name)
            for name in ("rank", "waited", "epoch", "scores", "weights", "calibration")
        }

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        vars(self).update(state_dict)


def _warn_if_weak(scores: dict[str, float], skewed: bool) -> None:
    if not scores["kappa"] > 0:
        log.warning(
            "This detector does no better than chance on the validation split. Raise `max_epochs`, lower "
            "`batch_size` or, on a small corpus, use TfidfLinear."
        )
    if skewed and (rare := min(scores["tp"] + scores["fn"], scores["tn"] + scores["fp"])) < 10:
        log.warning("Only %d validation rows are of the rare class. Raise the second of the `ratios`.", rare)
