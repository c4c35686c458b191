"""After Wang and Manning's "Baselines and Bigrams" (2012), but on TF-IDF, and with rows of unit length."""

from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from fnd.errors import FndError
from fnd.models.arguments import require_positive
from fnd.models.estimator import TfidfEstimator
from fnd.models.tfidf_linear import SparseLinear
from fnd.optim.space import LogUniform, Uniform


class RescaledLinear(nn.Module):
    """A linear layer on the row that has its columns scaled, and then unit length."""

    scales: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("scales", torch.ones(width))
        self.linear = SparseLinear(width, 1)

    def forward(self, inputs: tuple[Tensor, Tensor, Tensor]) -> Tensor:
        columns, offsets, values = inputs
        values = values.to(self.scales) * self.scales[columns]
        rows = torch.repeat_interleave(offsets.diff())
        lengths = values.new_zeros(len(offsets) - 1).index_add(0, rows, values.square()).sqrt()
        return self.linear((columns, offsets, values / lengths.clamp(min=1e-12)[rows]))


class NBSVM(TfidfEstimator):
    """A linear SVM on TF-IDF, with each n-gram weighted by how unevenly the two classes use it.

    Args:
        c: Inverse strength of the L2 penalty.
        contrast: The power of naive Bayes's log ratio in an n-gram's weight. 0 gives a plain SVM.
        word_ngrams: Longest word n-gram; 0 for none.
        char_ngrams: Longest character n-gram; 0 for none.
    """

    network: RescaledLinear
    search_space = {"c": LogUniform(0.1, 10.0), "contrast": Uniform(0.0, 1.0)}

    def __init__(
        self, c: float = 1.0, contrast: float = 0.5, word_ngrams: int = 2, char_ngrams: int = 4, **kwargs: Any
    ) -> None:
        super().__init__(word_ngrams=word_ngrams, char_ngrams=char_ngrams, max_grams=None, **kwargs)
        require_positive(c=c)
        if not 0 <= contrast <= 2:
            raise FndError(f"`contrast` must be from 0 to 2, not {contrast}.")
        self.c, self.contrast = c, contrast

    def build_network(self) -> RescaledLinear:
        return RescaledLinear(self.featurizer.size)

    def fit_matrix(self, matrix: sparse.csr_array, labels: np.ndarray) -> None:
        from sklearn.preprocessing import normalize
        from sklearn.svm import LinearSVC

        fake, real = (
            1 + np.bincount(matrix[labels == label].indices, minlength=matrix.shape[1]) for label in (1, 0)
        )
        scales = (np.abs(np.log(fake / fake.sum() / (real / real.sum()))) ** self.contrast).astype(np.float32)
        scaled = sparse.csr_array(
            (matrix.data * scales[matrix.indices], matrix.indices, matrix.indptr), matrix.shape
        )
        weights = {0: 1.0, 1: self.fake_weight}
        svm = LinearSVC(C=self.c, tol=1e-2, class_weight=weights, random_state=self.random_state)
        self.network.scales.copy_(torch.from_numpy(scales))
        self.network.linear.fill(svm.fit(normalize(scaled, copy=False), labels))
