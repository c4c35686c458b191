"""Logistic regression and the support vector machine, from scikit-learn."""

from typing import Any

import numpy as np
from scipy import sparse

from fnd.models.arguments import require_positive
from fnd.models.classical.fitted import SPARSE, Fitted, joined, parts_of
from fnd.models.estimator import TfidfEstimator
from fnd.models.tfidf_linear import Regression, SparseLinear
from fnd.optim.space import LogUniform


class LogisticRegression(Regression):
    """Logistic regression on the TF-IDF of words.

    Args:
        c: Inverse strength of the L2 penalty.
    """

    def __init__(self, c: float = 10.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        require_positive(c=c)
        self.c = c


class SupportVectors(Fitted):
    layout = SPARSE | {"weights": (np.float64, 1), "bias": (np.float64, 0)}

    def __init__(self, width: int, gamma: float) -> None:
        super().__init__(width)
        self.gamma = gamma

    def prepare(self, weights: np.ndarray, bias: np.ndarray, **vectors: np.ndarray) -> None:
        self.vectors = joined((len(weights), self.width), **vectors)
        self.weights, self.bias = weights, bias

    def logits(self, matrix: sparse.csr_array) -> np.ndarray:
        from sklearn.metrics.pairwise import rbf_kernel

        return rbf_kernel(matrix, self.vectors, self.gamma) @ self.weights + self.bias


class SVM(TfidfEstimator):
    """A support vector machine on the TF-IDF of words.

    Args:
        c: Inverse strength of the L2 penalty.
        gamma: Use the kernel exp(-gamma * squared distance), whose training time grows with the square of
            the rows. 1 is a good start. By default the machine is linear.
    """

    search_space = {"c": LogUniform(0.03, 30.0)}
    network: Any

    def __init__(self, c: float = 1.0, gamma: float | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        require_positive(c=c, gamma=1 if gamma is None else gamma)
        self.c, self.gamma = c, gamma

    def build_network(self) -> SparseLinear | SupportVectors:
        width = self.featurizer.size
        return SupportVectors(width, self.gamma) if self.gamma else SparseLinear(width, 1)

    def fit_matrix(self, matrix: sparse.csr_array, labels: np.ndarray) -> None:
        from sklearn.svm import SVC, LinearSVC

        shared = {"C": self.c, "class_weight": {0: 1.0, 1: self.fake_weight}}
        if not self.gamma:
            linear = LinearSVC(**shared, random_state=self.random_state)
            self.network.fill(linear.fit(matrix, labels))
            return
        svm = SVC(**shared, gamma=self.gamma).fit(matrix, labels)
        weights, bias = svm.dual_coef_.toarray()[0], svm.intercept_[0]
        self.network.fill(**parts_of(svm.support_vectors_), weights=weights, bias=bias)
