"""Detectors that are fitted in one call."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from torch import Tensor

from fnd.errors import FndError
from fnd.features import DEFAULT_CLEANING, Tfidf
from fnd.models.arguments import require_positive
from fnd.models.batches import Batch
from fnd.models.detector import Detector


class Estimator(Detector):
    """Gets the whole training split as one batch, once. The network holds the result as tensors."""

    several_devices = False

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.automatic_optimization = False

    def fit_network(self, batch: Batch) -> None:
        """Fill `self.network`'s weights from all training rows."""
        raise NotImplementedError

    def rows_per_batch(self, rows: pd.DataFrame, train: bool) -> int:
        return len(rows) if train else 1024

    def configure_optimizers(self) -> Any:
        return torch.optim.SGD([torch.zeros((), device=self.device, requires_grad=True)])

    def training_step(self, batch: Batch, batch_idx: int) -> None:
        with torch.no_grad():
            self.fit_network(batch)
        optimizer: Any = self.optimizers()
        # A step on a stand-in, since Lightning saves no checkpoint before one is counted.
        self.manual_backward(optimizer.param_groups[0]["params"][0].sum())
        optimizer.step()
        self.trainer.should_stop = True


class TfidfEstimator(Estimator):
    """An estimator on the TF-IDF of n-grams. A subclass implements `build_network` and `fit_matrix`.

    Args:
        word_ngrams: Longest word n-gram; 0 for none.
        char_ngrams: Longest character n-gram; 0 for none.
        max_grams: Keep only this many of the commonest n-grams of each kind; null keeps all.
        min_count: An n-gram in fewer training texts is left out.
        max_chars: Characters read of each text.
        monitor: The metric for a search. By default `val/accuracy`, unless one class is rare.
        class_weight: `balanced` weighs both classes equally. `auto` does so where one is rare.
        threshold: The P(fake) from which a text is called fake. By default 0.5, unless one class is rare.
        cleaning: Steps applied to each text, in order.
        ignore_words: Words or phrases removed from each text.
    """

    def __init__(
        self,
        word_ngrams: int = 1,
        char_ngrams: int = 0,
        max_grams: int | None = 20_000,
        min_count: int = 2,
        max_chars: int = 20_000,
        monitor: str | None = None,
        class_weight: Literal["auto", "balanced", "none"] = "auto",
        threshold: float | None = None,
        cleaning: Sequence[str] = DEFAULT_CLEANING,
        ignore_words: Sequence[str] = (),
    ) -> None:
        super().__init__(
            monitor=monitor,
            class_weight=class_weight,
            threshold=threshold,
            cleaning=cleaning,
            ignore_words=ignore_words,
        )
        require_positive(max_chars=max_chars, max_grams=1 if max_grams is None else max_grams)
        if min(word_ngrams, char_ngrams) < 0 or not (word_ngrams or char_ngrams):
            raise FndError("`word_ngrams` and `char_ngrams` cannot be negative, and one must be above 0.")
        self._ngrams, self._max_grams = (word_ngrams, char_ngrams, min_count, max_chars), max_grams

    def fit_matrix(self, matrix: sparse.csr_array, labels: np.ndarray) -> None:
        """Fill `self.network` from the training rows' TF-IDF and their labels (1 = fake)."""
        raise NotImplementedError

    @property
    def random_state(self) -> int:
        """The run's seed, in the range that scikit-learn takes."""
        return torch.initial_seed() % 2**32

    def row_weights(self, labels: np.ndarray) -> np.ndarray:
        return np.where(labels, self.fake_weight, 1.0)

    def build_featurizer(self) -> Tfidf:
        return Tfidf(self.cleaner, *self._ngrams, max_grams=self._max_grams)

    def fit_network(self, batch: Batch) -> None:
        self.fit_matrix(as_matrix(batch.inputs, self.featurizer.size), batch.labels.int().cpu().numpy())


def as_matrix(inputs: Sequence[Tensor], width: int) -> sparse.csr_array:
    """A batch from the `Tfidf` featurizer, with a row for each text."""
    columns, offsets, values = (part.detach().cpu() for part in inputs)
    parts = values.float().numpy(), columns.numpy(), offsets.numpy()
    return sparse.csr_array(parts, shape=(len(offsets) - 1, width))
