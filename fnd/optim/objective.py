"""The metric that a search optimises, and its direction."""

import re
from dataclasses import dataclass

from fnd.errors import FndError

LOWER_IS_BETTER = {
    "loss",
    "error",
    "err",
    "mse",
    "mae",
    "rmse",
    "nll",
    "brier",
    "ece",
    "perplexity",
    "fpr",
    "fnr",
}
HIGHER_IS_BETTER = {
    *("accuracy", "acc", "precision", "recall", "f1", "auc", "auroc", "ap", "kappa", "mcc"),
    *("specificity", "jaccard", "iou", "r2"),
}


@dataclass(frozen=True)
class Objective:
    monitor: str
    mode: str

    @classmethod
    def of(cls, monitor: str, mode: str | None) -> "Objective":
        """Without a `mode`, the metric's name must settle it: a wrong guess would pick the worst trial."""
        if mode is None:
            words = set(re.findall(r"[a-z0-9]+", monitor.lower()))
            if not words & (LOWER_IS_BETTER | HIGHER_IS_BETTER):
                raise FndError(
                    f"Unknown metric {monitor!r}. Check its spelling or, if the module logs it, "
                    "say whether higher is better with mode='max' or mode='min'."
                )
            mode = "min" if words & LOWER_IS_BETTER else "max"
        return cls(monitor, mode)

    def cost(self, score: float) -> float:
        """What the algorithms minimise: for an accuracy, the error rate."""
        return 1 - score if self.mode == "max" else score
