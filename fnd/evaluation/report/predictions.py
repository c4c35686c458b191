"""A row for each scored text with all that the report shows of it, kept in the run folder."""

import logging
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from fnd.data import Corpus
from fnd.data.table import documents
from fnd.errors import FndError
from fnd.evaluation.audit.finding import excerpt
from fnd.evaluation.report.baseline import baseline_of
from fnd.evaluation.report.outputs import Outputs, sampled
from fnd.features import Tfidf
from fnd.models import Detector
from fnd.runs import RunFolder
from fnd.storage import atomic

log = logging.getLogger(__name__)

FORMAT = 1
GROUPINGS = ("domain", "language", "source")
MISTAKES = 5  # of each kind
FEWEST_POINTS = 8  # of a t-SNE

Opener = Callable[[], tuple[Detector, Corpus]]


def predictions(folder: RunFolder, part: str, opener: Opener | None, outputs: Outputs | None) -> pd.DataFrame:
    """The stored table, unless there are new outputs or it belongs to other scores than metrics.json's."""
    path, scores = folder.predictions(part), folder.metrics(part)
    if outputs is None and path.is_file():
        try:
            stored = pd.read_parquet(path)
        except (ValueError, OSError):
            log.warning("%s is damaged, and is made again.", path)
        else:
            if stored.attrs.get("format", FORMAT) > FORMAT:
                raise FndError(
                    f"{path} has format {stored.attrs['format']}; this fnd reads {FORMAT}. Upgrade fnd."
                )
            if stored.attrs.get("scores") == scores:
                return stored
    detector, corpus = opener() if opener else (Detector.load_from_checkpoint(folder.best), folder.corpus())
    if corpus.record()["fingerprint"] != folder.record()["data"]["fingerprint"]:
        raise FndError("The data is no longer what the run was trained with.")
    if part == "val" and outputs is None and detector.data_record.get("refit"):
        raise FndError("The detector has since been trained on the validation rows.")
    table = _collect(detector, corpus, part, outputs)
    table.attrs |= {"format": FORMAT, "scores": scores}
    with atomic(path) as scratch:
        table.to_parquet(scratch)
    return table


def _collect(detector: Detector, corpus: Corpus, part: str, outputs: Outputs | None) -> pd.DataFrame:
    rows = corpus.rows(part, detector.extra_columns)
    logits, features = outputs or Outputs.of(detector, rows)
    table = rows[[name for name in ("id", "label", *GROUPINGS) if name in rows]].assign(
        logit=logits.double().numpy(), p_fake=logits.double().sigmoid().numpy(), leaked=_leaked(corpus, part)
    )
    table["said"] = (table["p_fake"] >= detector.threshold).astype(int)
    facts: dict[str, Any] = {"threshold": detector.threshold, "calibrated": detector.calibration.rows > 0}

    wrong = table[table["said"] != table["label"]]
    worst = wrong.iloc[
        np.argsort(wrong["logit"].to_numpy() * (2 * wrong["label"].to_numpy() - 1), stable=True)
    ]
    texts = documents(rows.loc[worst.groupby("label").head(MISTAKES).index])
    table["excerpt"] = texts.map(lambda text: excerpt(text, width=240)).astype("str")

    shown = sampled(rows)
    if features is None and isinstance(detector.featurizer, Tfidf):
        features = detector.featurizer.transform(rows[shown]).matrix
    if features is not None and shown.sum() >= FEWEST_POINTS and np.isfinite(features.sum()):
        table.loc[shown, ["x", "y"]] = _embedded(features)

    try:
        baseline = baseline_of(detector, corpus, refit=part == "test" and "refit" in detector.data_record)
    except FndError as error:
        facts["no_baseline"] = str(error)
    else:
        rival = logits if baseline is detector else baseline.logits(rows)
        table["tfidf_logit"] = rival.double().numpy()
        table["tfidf_said"] = (rival.double().sigmoid() >= baseline.threshold).long().numpy()
        facts |= {"tfidf_threshold": baseline.threshold, "is_baseline": baseline is detector}
    table.attrs = facts
    return table


def _leaked(corpus: Corpus, part: str) -> np.ndarray:
    """For each row, whether the detector was fitted on a repeat or near-duplicate of it."""
    from fnd.data.grouping import Links

    if part == "test":
        return corpus.leaked()
    known = corpus.without_test().table
    val = (known["part"] == "val").to_numpy()
    return Links(known).reach(~val)[val]


def _embedded(features: Any) -> np.ndarray:
    from sklearn.manifold import TSNE

    perplexity = min(30, (features.shape[0] - 1) / 3)
    return TSNE(perplexity=perplexity, init="random", max_iter=500, angle=0.7, random_state=0).fit_transform(
        features
    )
