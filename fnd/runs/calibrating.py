"""Fitting a trained detector's probabilities and threshold to labelled rows."""

from typing import Any

import pandas as pd
import torch

from fnd.data.table import by_class
from fnd.errors import FndError
from fnd.models import Detector
from fnd.models.calibration import (
    SLOPES,
    Calibration,
    best_threshold,
    threshold_for_false_positive_rate,
    threshold_for_precision,
)
from fnd.models.detector import SKEWED
from fnd.models.metrics import scores

FEWEST = 10  # rows of each class


def calibrate(
    detector: Detector,
    rows: pd.DataFrame,
    precision: float | None = None,
    false_positive_rate: float | None = None,
    refit: bool = True,
) -> dict[str, Any]:
    """Change the detector in place, and return its scores on the rows, which must be new to it.

    `rows` has `text` and `label` (1 = fake). Without `refit` only the threshold changes.
    """
    check_targets(precision, false_positive_rate)
    if "label" not in rows or not rows["label"].isin((0, 1)).all():
        raise FndError("The rows need a `label` column with 1 for fake and 0 for real.")
    counts = by_class(rows["label"].astype(int))
    if refit and min(counts.values()) < FEWEST:
        raise FndError(
            f"Calibration needs at least {FEWEST} unseen rows of each class, and there are {counts['fake']} "
            f"fake and {counts['real']} real."
        )
    raw, labels = detector.raw_logits(rows), torch.tensor(rows["label"].to_numpy(int))
    calibration = Calibration.fit(raw, labels) if refit else detector.calibration
    if refit and calibration.slope <= SLOPES[0]:
        raise FndError(
            "On these rows the detector does no better than chance. Check that fake and real are not "
            "swapped (--data.fake_label), or train on texts like these."
        )
    logits = calibration(raw)
    if precision is not None:
        threshold = threshold_for_precision(logits, labels, precision)
    elif false_positive_rate is not None:
        threshold = threshold_for_false_positive_rate(logits, labels, false_positive_rate)
    else:
        rare = min(counts.values()) < SKEWED * len(rows)
        threshold = detector.hparams.get("threshold") or (best_threshold(logits, labels) if rare else 0.5)
    detector.calibration, detector.threshold = calibration, threshold
    detector.trained_on.add(rows)
    detector.data_record = detector.data_record | {"recalibrated": True}
    return scores(logits, labels, threshold) | {"slope": calibration.slope, "offset": calibration.offset}


def check_targets(precision: float | None, false_positive_rate: float | None) -> None:
    if precision is not None and false_positive_rate is not None:
        raise FndError("One threshold meets one target. Give either a precision or a false-positive rate.")
    for name, value in (("precision", precision), ("false_positive_rate", false_positive_rate)):
        if value is not None and not 0 < value < 1:
            raise FndError(f"`{name}` is a share between 0 and 1, such as 0.95 or 0.01, not {value:g}.")
