"""The scores of a split: of all rows, of each class, and of each domain."""

import math
from typing import Any

import numpy as np
import pandas as pd
import torch

from fnd.evaluation.report.intervals import from_counts, share_interval
from fnd.evaluation.report.predictions import GROUPINGS
from fnd.models.metrics import COUNTS, scores
from fnd.text import strings

Scores = dict[str, Any]

NAMES = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "macro_f1": "Macro-F1",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "specificity": "Specificity",
    "auc": "AUC",
    "average_precision": "Average precision",
    "kappa": "Cohen's kappa",
    "mcc": "MCC",
    "jaccard": "Jaccard",
    "loss": "Log loss",
    "brier": "Brier score",
    "ece": "Calibration error",
}
MOST_GROUPS = 30
FEWEST_OF_A_SOURCE = 5  # rows, since most sites have one or two
OTHERS = "(all others)"


def scores_of(table: pd.DataFrame, prefix: str = "") -> Scores:
    """The detector's scores on some predictions or, with "tfidf_", the baseline's."""
    logits, labels = (torch.tensor(table[name].to_numpy()) for name in (f"{prefix}logit", "label"))
    return scores(logits, labels, table.attrs[f"{prefix}threshold"])


def counts_of(scored: Scores) -> list[int]:
    return [int(scored[name]) for name in COUNTS]


def majority(train: dict[str, int], scored: Scores) -> Scores:
    """The scores of always answering with the training rows' commoner class."""
    tn, fp, fn, tp = counts_of(scored)
    answer = "fake" if train["fake"] > train["real"] else "real"
    labels = torch.tensor([0, 1]).repeat_interleave(torch.tensor([tn + fp, fn + tp]))
    constant = scores(torch.full(labels.shape, 1.0 if answer == "fake" else -1.0), labels)
    return constant | dict.fromkeys(("loss", "brier", "ece"), math.nan) | {"answer": answer}


def by_class(scored: Scores) -> list[Scores]:
    tn, fp, fn, tp = counts_of(scored)
    return [
        {
            "name": name,
            "rows": right + missed,
            "precision": right / max(right + strays, 1),
            "recall": right / (right + missed),
            "f1": 2 * right / (2 * right + missed + strays),
            "interval": share_interval(right, right + missed),
        }
        for name, right, missed, strays in (("fake", tp, fn, fp), ("real", tn, fp, fn))
        if right + missed
    ]


def by_group(table: pd.DataFrame) -> tuple[str, list[Scores]]:
    """The first of domain, language and source that varies, and the scores of its values, largest first."""
    column = next((name for name in GROUPINGS if strings(table, name).nunique() > 1), None)
    if column is None:
        return "", []
    names = strings(table, column).replace("", "(none)")
    sizes = names.value_counts()
    named = sizes[sizes >= (FEWEST_OF_A_SOURCE if column == "source" else 1)].index[:MOST_GROUPS]
    grouped = table.groupby(names.where(names.isin(named), OTHERS)) if len(named) else []
    groups = [{"name": name} | _group_scores(rows) for name, rows in grouped]
    return column, sorted(groups, key=lambda group: (group["name"] == OTHERS, -group["rows"]))


def _group_scores(rows: pd.DataFrame) -> Scores:
    counts = np.bincount(2 * rows["label"] + rows["said"], minlength=4)
    return {
        "rows": len(rows),
        "fake": rows["label"].mean(),
        "accuracy": float(from_counts("accuracy", counts)),
        "interval": share_interval(counts[0] + counts[3], len(rows)),
        "macro_f1": float(from_counts("macro_f1", counts)) if rows["label"].nunique() == 2 else math.nan,
        "tfidf": (rows["tfidf_said"] == rows["label"]).mean() if "tfidf_said" in rows else math.nan,
    }
