"""The baseline that a deep model must beat."""

from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional as F

from fnd.models.arguments import require_positive
from fnd.models.estimator import TfidfEstimator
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

    def fill(self, fitted: Any) -> None:
        """Take the weights of a linear model of scikit-learn."""
        self.load_state_dict(
            {"weight": torch.from_numpy(fitted.coef_), "bias": torch.from_numpy(fitted.intercept_)}
        )


class Regression(TfidfEstimator):
    """Logistic regression with the penalty `c`, on whichever n-grams a subclass reads."""

    search_space = {"c": LogUniform(0.3, 1000.0)}
    network: SparseLinear
    c: float

    def build_network(self) -> SparseLinear:
        return SparseLinear(self.featurizer.size, 1)

    def fit_matrix(self, matrix: sparse.csr_array, labels: np.ndarray) -> None:
        from sklearn.linear_model import LogisticRegression

        # The dual problem is the smaller one, with fewer texts than n-grams.
        regression = LogisticRegression(
            C=self.c,
            solver="liblinear",
            dual=True,
            tol=1e-2,
            max_iter=1000,
            class_weight={0: 1.0, 1: self.fake_weight},
            random_state=self.random_state,
        )
        self.network.fill(regression.fit(matrix, labels))


class TfidfLinear(Regression):
    """Logistic regression on TF-IDF of word and character n-grams.

    Args:
        c: Inverse strength of the L2 penalty.
        word_ngrams: Longest word n-gram; 0 for none.
        char_ngrams: Longest character n-gram; 0 for none.
    """

    def __init__(self, c: float = 100.0, word_ngrams: int = 2, char_ngrams: int = 4, **kwargs: Any) -> None:
        super().__init__(word_ngrams=word_ngrams, char_ngrams=char_ngrams, max_grams=None, **kwargs)
        require_positive(c=c)
        self.c = c
