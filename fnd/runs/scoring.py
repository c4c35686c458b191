"""Test scores that no training row has a part in."""

import logging
from collections.abc import Callable

import numpy as np
import pandas as pd
import torch

from fnd.data import Corpus, Files
from fnd.data.table import by_class, flaws
from fnd.errors import FndError
from fnd.models import Detector
from fnd.models.metrics import scores
from fnd.models.seen import SeenTexts

log = logging.getLogger(__name__)

UNLEAKED = ("n", "accuracy", "f1", "macro_f1", "auc")


def score_test_split(
    detector: Detector, corpus: Corpus, logits_of: Callable[[pd.DataFrame], torch.Tensor] | None = None
) -> dict[str, float]:
    """The scores on the split that the detector was trained with. Where test rows have a near-duplicate in
    training, `unleaked_*` are the scores without them. `logits_of` stands in for `detector.logits`."""
    rows = held_out_rows(detector, corpus, "test")
    detector.precompute(rows)
    logits, labels = (logits_of or detector.logits)(rows), _labels(rows)
    result = scores(logits, labels, detector.threshold)
    if (leaked := corpus.leaked()[rows.index]).any():
        log.info("%d of %d test rows have a near-duplicate in train or validation.", leaked.sum(), len(rows))
        result["leaked"] = int(leaked.sum())
        if not leaked.all():
            clean = torch.from_numpy(~leaked)
            unleaked = scores(logits[clean], labels[clean], detector.threshold)
            result |= {f"unleaked_{name}": unleaked[name] for name in UNLEAKED}
    return result


def score_file(detector: Detector, corpus: Corpus) -> dict[str, float]:
    """The scores on all usable rows of another corpus, less those that the detector has seen."""
    rows, left_out = unseen_rows(detector, corpus)
    return scores(detector.logits(rows), _labels(rows), detector.threshold) | left_out


def held_out_rows(detector: Detector, corpus: Corpus, part: str) -> pd.DataFrame:
    """The "val" or "test" rows of the split that the detector was trained with."""
    then, now = detector.data_record, corpus.record()
    if then.get("fingerprint") != now["fingerprint"]:
        raise FndError(
            "This is not the data and split that the checkpoint was trained with, so its test rows may have "
            f"been trained on (then {then.get('rows')}; now {now['rows']}). Restore the data and its "
            "settings, or score a labelled file with --input, which leaves out the rows seen in training "
            "(a named corpus: --input PATH --data NAME)."
        )
    rows = corpus.rows(part, detector.extra_columns)
    if rows.empty or (part == "val" and then.get("refit")):
        name = "validation rows that it was not trained on" if part == "val" else "test rows"
        raise FndError(f"This split has no {name}. Give a labelled file with --input.")
    if part == "test" and then.get("recalibrated"):
        trained = SeenTexts()
        trained.add(corpus.without_test().table)
        if (used := detector.trained_on.has(rows) & ~trained.has(rows)).all():
            raise FndError(
                "This checkpoint was calibrated on all the test rows. Give another file with --input."
            )
        if used.any():
            log.warning("Left out, since the checkpoint was calibrated on them: %d test rows.", used.sum())
        return rows[~used]
    return rows


def unseen_rows(detector: Detector, corpus: Corpus) -> tuple[pd.DataFrame, dict[str, int]]:
    """The usable rows of a corpus that the detector has not seen, and how many others there are, by cause."""
    if isinstance(corpus, Files):
        corpus.prefer_columns(detector.data_record.get("columns", {}))
    table = corpus.published()
    if detector.reads_images and "image" not in table:
        log.warning(
            "The input has no image column, so the text alone is scored. --data.image_column names one."
        )
    seen = detector.trained_on.has(table)
    unwanted = {"seen_in_training": seen} | {
        name: mask.to_numpy() & ~seen for name, mask in flaws(table).items()
    }
    counts = {name: int(mask.sum()) for name, mask in unwanted.items()}
    for name, mask in unwanted.items():
        if mask.any():
            log.info("Left out, %s: %s.", name.replace("_", " "), _classes(table[mask]))
    rows = table[~np.any(list(unwanted.values()), axis=0)]
    if rows.empty:
        seen_count = f"{counts['seen_in_training']} of {len(table)}"
        if detector.data_record.get("recalibrated"):
            raise FndError(
                f"No row is left to score: {seen_count} were trained or calibrated on. To choose another "
                "threshold on the same rows, start from the checkpoint that `fit` wrote."
            )
        raise FndError(f"No row is left to score: {seen_count} were trained on.")
    return rows, counts


def _labels(rows: pd.DataFrame) -> torch.Tensor:
    return torch.tensor(rows["label"].to_numpy())


def _classes(rows: pd.DataFrame) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in by_class(rows["label"]).items())
