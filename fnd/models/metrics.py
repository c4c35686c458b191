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
    }
    counts = dict(zip(COUNTS, tm.binary_confusion_matrix(said, truth).flatten().tolist(), strict=True))
    # torchmetrics divides in float32, so further digits are noise.
    rounded = {name: round(float(value), 6) for name, value in values.items()}
    return {"n": len(truth)} | rounded | counts | {"threshold": threshold}


def best_threshold(logits: Tensor, labels: Tensor) -> float:
    """The P(fake) that gives the highest macro-F1, halfway between two neighbouring logits."""
    ranked, order = logits.cpu().double().sort(descending=True)
    fakes, total = labels.sum().item(), len(labels)
    flagged, found = torch.arange(1, total), labels.cpu().double()[order].cumsum(0)[:-1]
    cleared = total - flagged - (fakes - found)
    f1 = found / (flagged + fakes) + cleared / (2 * total - flagged - fakes)
    cuts = (ranked[:-1] > ranked[1:]).nonzero().flatten()
    if not len(cuts):
        return 0.5
    best = cuts[f1[cuts].argmax()]
    return ((ranked[best] + ranked[best + 1]) / 2).sigmoid().item()


def log_confusion(loggers: Iterable[Logger], part: str, scored: dict[str, float]) -> None:
    """Send the confusion matrix to W&B. Other loggers have its four counts."""
    for logger in loggers:
        if isinstance(logger, WandbLogger):
            import wandb

            cells = np.repeat(range(4), [int(scored[name]) for name in COUNTS])
            truth, said = (cells // 2).tolist(), (cells % 2).tolist()
            plot = wandb.plot.confusion_matrix(y_true=truth, preds=said, class_names=["real", "fake"])
            logger.experiment.log({f"{part}/confusion_matrix": plot})
