"""The baseline that a deep model must beat."""

from collections.abc import Sequence
from typing import Literal

import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional as F

from fnd.errors import FndError
from fnd.features import DEFAULT_CLEANING, Tfidf
from fnd.models.arguments import require_positive
from fnd.models.batches import Batch
from fnd.models.estimator import Estimator
from fnd.optim.space import LogUniform


class SparseLinear(nn.Linear):
    def forward(self, inputs: tuple[Tensor, Tensor, Tensor]) -> Tensor:  # type: ignore[override]
        columns, offsets, values = inputs
        weight = self.weight.view(-1, 1)
        total = F.embedding_bag(
            columns,
            weight,
            offsets,
            mode="sum",
            per_sample_weights=values.to(weight),
            include_last_offset=True,
        )
        return total + self.bias


class TfidfLinear(Estimator):
    """Logistic regression on TF-IDF of word and character n-grams.

    Args:
        c: Inverse strength of the L2 penalty.
        word_ngrams: Longest word n-gram; 0 for none.
        char_ngrams: Longest character n-gram; 0 for none.
        min_count: An n-gram in fewer training texts is left out.
        max_chars: Characters read of each text.
        monitor: The metric for a search. By default `val/accuracy`, unless one class is rare.
        class_weight: `balanced` weighs both classes equally. `auto` does so where one is rare.
        threshold: The P(fake) from which a text is called fake. By default 0.5, unless one class is rare.
        cleaning: Steps applied to each text, in order.
        ignore_words: Words or phrases removed from each text.
    """

    search_space = {"c": LogUniform(0.3, 1000.0)}

    def __init__(
        self,
        c: float = 100.0,
        word_ngrams: int = 2,
        char_ngrams: int = 4,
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
        require_positive(c=c, max_chars=max_chars)
        if min(word_ngrams, char_ngrams) < 0 or not (word_ngrams or char_ngrams):
            raise FndError("`word_ngrams` and `char_ngrams` cannot be negative, and one must be above 0.")
        self.c, self._ngrams = c, (word_ngrams, char_ngrams, min_count, max_chars)

    def build_featurizer(self) -> Tfidf:
        return Tfidf(self.cleaner, *self._ngrams)

    def build_network(self) -> SparseLinear:
        return SparseLinear(self.featurizer.size, 1)

    def fit_network(self, batch: Batch) -> None:
        from sklearn.linear_model import LogisticRegression

        columns, offsets, values = (part.cpu().numpy() for part in batch.inputs)
        matrix = sparse.csr_array((values, columns, offsets), shape=(len(batch.rows), self.featurizer.size))
        # The dual problem is the smaller one, with fewer texts than n-grams.
        regression = LogisticRegression(
            C=self.c,
            solver="liblinear",
            dual=True,
            tol=1e-2,
            max_iter=1000,
            class_weight={0: 1.0, 1: self.fake_weight},
            random_state=torch.initial_seed() % 2**32,
        ).fit(matrix, batch.labels.int().cpu().numpy())
        self.network.load_state_dict(
            {"weight": torch.from_numpy(regression.coef_), "bias": torch.from_numpy(regression.intercept_)}
        )
