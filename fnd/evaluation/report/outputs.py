"""A detector's logits and features on the rows of a split, from the pass that scores them."""

import logging
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import torch
from lightning.pytorch import Trainer
from torch import Tensor

from fnd.models import Detector
from fnd.models.network import Network
from fnd.models.predicting import PREDICT_ROWS
from fnd.models.stopping import BestEpoch
from fnd.runs.keeper import RunHook

log = logging.getLogger(__name__)

SAMPLE = 250  # rows of each class whose features are kept, which bounds the t-SNE's time


def sampled(rows: pd.DataFrame) -> np.ndarray:
    """For each row, whether it is in the t-SNE."""
    shuffled = rows["label"].reset_index(drop=True).sample(frac=1, random_state=0)
    return (shuffled.groupby(shuffled).cumcount() < SAMPLE).sort_index().to_numpy()


class Tap:
    """Notes what a `Network`'s `features` gives, while the detector runs as it always does."""

    def __init__(self, detector: Detector) -> None:
        self.network, self.taken = getattr(detector, "network", None), list[Any]()

    def __enter__(self) -> Self:
        if isinstance(self.network, Network):
            features = self.network.features

            def noted(*inputs: Any, **options: Any) -> Any:
                self.taken.append(features(*inputs, **options))
                return self.taken[-1]

            self.own = {name: value for name, value in vars(self.network).items() if name == "features"}
            vars(self.network)["features"] = noted
        return self

    def __exit__(self, *_: object) -> None:
        if isinstance(self.network, Network):
            del vars(self.network)["features"]
            vars(self.network).update(self.own)

    def vectors(self, count: int) -> list[np.ndarray | None]:
        """The vector of each text of the latest batch, or None if the network gave no such thing."""
        taken, self.taken = self.taken, []
        if len(taken) != 1 or not isinstance(taken[0], Tensor) or taken[0].shape[:1] != (count,):
            return [None] * count
        return [row.copy() for row in taken[0].detach().reshape(count, -1).float().cpu().numpy()]


class Outputs(NamedTuple):
    """The calibrated logit of each row, and the features of the `sampled` rows if the network has any."""

    logits: Tensor
    features: np.ndarray | None

    @classmethod
    def of(cls, detector: Detector, rows: pd.DataFrame) -> Self:
        if not isinstance(getattr(detector, "network", None), Network) or _scores_its_own_way(detector):
            return cls(detector.logits(rows), None)

        def judge(inputs: Any) -> Any:
            logits = detector(inputs).tolist()
            return zip(logits, tap.vectors(len(logits)), strict=True)

        results, shown = [], sampled(rows)
        with Tap(detector) as tap:
            for start in range(0, len(rows), PREDICT_ROWS):  # so that all rows' features are never held
                judged = enumerate(detector.map_rows(judge, rows.iloc[start : start + PREDICT_ROWS]), start)
                results += [(logit, vector if shown[row] else None) for row, (logit, vector) in judged]
        return cls.joined(detector, results, shown)

    @classmethod
    def joined(cls, detector: Detector, results: list[tuple[float, Any]], shown: np.ndarray) -> Self:
        """From each row's raw logit and vector."""
        vectors = [vector for (_, vector), keep in zip(results, shown, strict=True) if keep]
        alike = all(vector is not None and vector.shape == vectors[0].shape for vector in vectors)
        logits = detector.calibration(torch.tensor([logit for logit, _ in results]))
        return cls(logits, np.stack(vectors) if alike else None)


def _scores_its_own_way(detector: Detector) -> bool:
    return any(
        getattr(type(detector), name) is not getattr(Detector, name) for name in ("logits", "raw_logits")
    )


class ValidationRecorder(RunHook):
    """Keeps the outputs of the best epoch's validation. Epochs are told apart by their loss."""

    def __init__(self) -> None:
        self.epochs: dict[float | None, dict[int, tuple[float, Any]]] = {}
        self.rows: dict[int, tuple[float, Any]] = {}
        self.shown = np.zeros(0, bool)

    def on_validation_epoch_start(self, trainer: Trainer, pl_module: Any) -> None:
        callbacks: list[Any] = trainer.callbacks  # type: ignore[attr-defined]
        best = [each.scores.get("raw_loss") for each in callbacks if isinstance(each, BestEpoch)]
        self.epochs, self.rows = {loss: rows for loss, rows in self.epochs.items() if loss in best}, {}
        if not len(self.shown):
            self.shown = sampled(pl_module.corpus.rows("val"))

    def on_validation_batch_start(self, trainer: Trainer, pl_module: Any, *_: Any, **__: Any) -> None:
        self.tap = Tap(pl_module).__enter__()

    def on_validation_batch_end(
        self, trainer: Trainer, pl_module: Any, outputs: Any, batch: Any, *_: Any, **__: Any
    ) -> None:
        self.tap.__exit__()
        try:
            rows, logits = batch.rows.tolist(), pl_module.outputs[-1][0].tolist()
            for row, logit, vector in zip(rows, logits, self.tap.vectors(len(rows)), strict=True):
                self.rows[row] = logit, vector if self.shown[row] else None
        except Exception:  # a subclass that validates in its own way is run again for the report
            log.debug("This validation cannot be recorded.", exc_info=True)

    def on_validation_end(self, trainer: Trainer, pl_module: Any) -> None:
        self.epochs.setdefault(pl_module.scores.get("val", {}).get("raw_loss"), self.rows)

    def outputs_of(self, detector: Detector) -> Outputs | None:
        """None unless this process saw the kept epoch on every row: a resumed run may not have."""
        loss = detector.scores.get("val", {}).get("raw_loss")
        rows = self.epochs.get(loss, {})
        if loss is None or not rows or len(rows) != len(self.shown) or _scores_its_own_way(detector):
            return None
        return Outputs.joined(detector, [rows[row] for row in sorted(rows)], self.shown)
