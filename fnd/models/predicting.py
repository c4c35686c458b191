"""What a trained detector does with new text."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch
from lightning.pytorch import LightningModule
from torch import Tensor
from torch.utils.data import DataLoader

from fnd.data.extra import with_columns
from fnd.errors import FndError
from fnd.features.marks import WARNINGS
from fnd.models.batches import Batch
from fnd.models.calibration import Calibration
from fnd.models.network import evaluating
from fnd.models.tables import table_of
from fnd.text import strings

PREDICT_ROWS = 10_000  # rows featurized at a time


class Predicting(LightningModule):
    """The part of `Detector` that needs no corpus and no trainer."""

    extra_columns: Sequence[str] = ()
    reads_images: bool | None = False
    calibration = Calibration()
    threshold: float
    featurizer: Any
    on_judged: Callable[[int], None] | None = None  # told the size of each batch, for a progress bar

    def loader(self, rows: pd.DataFrame, train: bool = False) -> DataLoader:
        raise NotImplementedError

    def predict_step(self, batch: Batch, batch_idx: int) -> dict[str, Tensor]:
        return {"row": batch.rows, "p_fake": self.calibration(self(batch.inputs)).sigmoid()}

    def map_rows(self, judge: Callable[[Any], Iterable[Any]], rows: pd.DataFrame) -> list[Any]:
        """The rows' results in their order, from a function that gives one for each text of a batch."""
        return self.map_and_mark(judge, rows)[0]

    @torch.inference_mode()
    def map_and_mark(
        self, judge: Callable[[Any], Iterable[Any]], rows: pd.DataFrame
    ) -> tuple[list[Any], np.ndarray]:
        """What `map_rows` gives, and each row's `Mark`."""
        rows = with_columns(rows, self.extra_columns)
        rows = rows.assign(title=strings(rows, "title"), text=strings(rows, "text"), label=0)
        results: list[Any] = [None] * len(rows)
        marks = np.zeros(len(rows), int)
        with evaluating(self):
            for start in range(0, len(rows), PREDICT_ROWS):
                part = rows.iloc[start : start + PREDICT_ROWS]
                loader: Any = self.loader(part)
                features = getattr(loader.dataset, "features", None)  # a user's own loader may have none
                marks[start : start + PREDICT_ROWS] = self.featurizer.marks(part, features)
                for batch in loader:
                    inputs = self.transfer_batch_to_device(batch.inputs, self.device, 0)
                    for row, result in zip(batch.rows.tolist(), judge(inputs), strict=True):
                        results[start + row] = result
                    if self.on_judged:
                        self.on_judged(len(batch.rows))
        return results, marks

    def raw_logits(self, rows: pd.DataFrame) -> Tensor:
        """The network's output for each row of a table with `text` and perhaps `title`, in its order."""
        return torch.tensor(self.map_rows(lambda inputs: self(inputs).tolist(), rows))

    def logits(self, rows: pd.DataFrame) -> Tensor:
        """The logit of each row's calibrated P(fake)."""
        return self.calibration(self.raw_logits(rows))

    def predict(
        self,
        texts: Iterable[str] | pd.DataFrame,
        titles: Iterable[str] | None = None,
        images: Iterable[Any] | None = None,
    ) -> np.ndarray:
        """P(fake) for each text, or for each row of a table with `text` and perhaps `title` and `image`."""
        return self.logits(self.rows_of(texts, titles, images)).sigmoid().numpy()

    def judge(
        self,
        texts: Iterable[str] | pd.DataFrame,
        titles: Iterable[str] | None = None,
        images: Iterable[Any] | None = None,
    ) -> pd.DataFrame:
        """Each text's `p_fake`, its `prediction`, and a `warning` where the verdict deserves less trust."""
        rows = self.rows_of(texts, titles, images)
        return self.verdicts(*self.map_and_mark(lambda inputs: self(inputs).tolist(), rows))

    def verdicts(self, raw_logits: Sequence[float], marks: np.ndarray) -> pd.DataFrame:
        p_fake = self.calibration(torch.tensor(raw_logits)).sigmoid().numpy()
        prediction = np.where(p_fake >= self.threshold, "fake", "real")
        return pd.DataFrame({"p_fake": p_fake, "prediction": prediction, "warning": WARNINGS[marks]})

    def rows_of(
        self, texts: Iterable[str] | pd.DataFrame, titles: Iterable[str] | None, images: Iterable[Any] | None
    ) -> pd.DataFrame:
        if images is not None and not self.reads_images:
            raise FndError(
                f"This {type(self).__name__} reads no images. An MT5 that was trained with them does."
            )
        return table_of(texts, titles, images)
