"""The scores of a detector. Fake is the positive class."""

import math
from collections.abc import Iterable

import numpy as np
import torch
from lightning.pytorch.loggers import Logger, WandbLogger
from torch import Tensor
from torch.nn import functional as F
from torchmetrics.functional import classification as tm

COUNTS = ("tn", "fp", "fn", "tp")
MONITORS = tuple(
    f"val/{name}"
    for name in (
        *("accuracy", "balanced_accuracy", "precision", "recall", "f1", "macro_f1", "specificity"),
        *("kappa", "mcc", "jaccard", "auc", "average_precision", "loss"),
    )
)


def scores(logits: Tensor, labels: Tensor, threshold: float = 0.5) -> dict[str, float]:
    """Every metric. Those that need both classes are NaN with one, and all are NaN if a logit is."""
    if logits.isnan().any():
        return {"n": len(labels)} | {name.removeprefix("val/"): math.nan for name in MONITORS}
    logits, truth = logits.cpu().double(), labels.cpu().long()
    p_fake = logits.sigmoid()
    said = (p_fake >= threshold).long()
    f1, recall = tm.binary_f1_score(said, truth), tm.binary_recall(said, truth)
    specificity = tm.binary_specificity(said, truth)
    both = bool(truth.any() and not truth.all())
    varied = bool(said.any() and not said.all())  # for a constant answer torchmetrics's MCC is not quite 0
    values = {
        "accuracy": tm.binary_accuracy(said, truth),
        "balanced_accuracy": (recall + specificity) / 2 if both else math.nan,
        "precision": tm.binary_precision(said, truth),
        "recall": recall,
        "f1": f1,
        "macro_f1": (f1 + tm.binary_f1_score(1 - said, 1 - truth)) / 2 if both else math.nan,
        "specificity": specificity,
        "kappa": tm.binary_cohen_kappa(said, truth) if both else math.nan,
        "mcc": tm.binary_matthews_corrcoef(said, truth) * varied if both else math.nan,
        "jaccard": tm.binary_jaccard_index(said, truth),
        "auc": tm.binary_auroc(p_fake, truth) if both else math.nan,
        "average_precision": tm.binary_average_precision(p_fake, truth) if both else math.nan,
        "loss": F.binary_cross_entropy_with_logits(logits, truth.to(torch.float64)),
        "brier": (p_fake - truth).square().mean(),
        "ece": _calibration_error(p_fake, truth),
    }
    counts = dict(zip(COUNTS, tm.binary_confusion_matrix(said, truth).flatten().tolist(), strict=True))
    # torchmetrics divides in float32, so further digits are noise.
    rounded = {name: round(float(value), 6) for name, value in values.items()}
    return {"n": len(truth)} | rounded | counts | {"threshold": threshold}


def _calibration_error(p_fake: Tensor, truth: Tensor) -> Tensor:
    """The gap between mean P(fake) and the share of fakes in ten equal bins, weighted by their rows."""
    bins = torch.bucketize(p_fake, torch.linspace(0, 1, 11, dtype=torch.float64)[1:-1])
    return bins.bincount(p_fake - truth).abs().sum() / len(truth)


def log_confusion(loggers: Iterable[Logger], part: str, scored: dict[str, float]) -> None:
    """Send the confusion matrix to W&B. Other loggers have its four counts."""
    for logger in loggers:
        if isinstance(logger, WandbLogger):
            import wandb

            cells = np.repeat(range(4), [int(scored[name]) for name in COUNTS])
            truth, said = (cells // 2).tolist(), (cells % 2).tolist()
            plot = wandb.plot.confusion_matrix(y_true=truth, preds=said, class_names=["real", "fake"])
            logger.experiment.log({f"{part}/confusion_matrix": plot})
