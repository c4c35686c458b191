"""The extreme learning machine: a random hidden layer, and output weights by ridge regression."""

from typing import Any

import numpy as np
from scipy import linalg, sparse

from fnd.errors import FndError
from fnd.models.arguments import require_positive
from fnd.models.classical.fitted import Fitted, require
from fnd.models.estimator import TfidfEstimator
from fnd.optim.space import Choice, LogUniform

MAX_UNITS = 20_000  # the regression holds their square: 3.2 GB
CHUNK = 2048  # rows whose hidden layer is held at a time


def hidden_layer(matrix: sparse.csr_array, signs: np.ndarray, biases: np.ndarray) -> np.ndarray:
    """The input weights are 1 or -1, and `signs` holds them as bits: a thirty-second of the size."""
    used = np.unique(matrix.indices)
    weights = np.unpackbits(signs[used], axis=1, count=len(biases)).view(np.int8) * 2 - 1
    return np.tanh(matrix[:, used] @ weights + biases, dtype=np.float64)


class Machine(Fitted):
    layout = {"signs": (np.uint8, 2), "biases": (np.float32, 1), "weights": (np.float64, 1)}

    def prepare(self, signs: np.ndarray, biases: np.ndarray, weights: np.ndarray) -> None:
        require(len(biases) == len(weights) and signs.shape == (self.width, -(-len(biases) // 8)), "layers")

    def logits(self, matrix: sparse.csr_array) -> np.ndarray:
        return hidden_layer(matrix, self.arrays["signs"], self.arrays["biases"]) @ self.arrays["weights"]


class ELM(TfidfEstimator):
    """An extreme learning machine on the TF-IDF of words.

    Args:
        units: Width of the random hidden layer.
        c: Inverse strength of the L2 penalty on the output weights.
    """

    search_space = {"units": Choice([500, 1000, 2000, 4000]), "c": LogUniform(1e-4, 1.0)}
    network: Machine

    def __init__(self, units: int = 2000, c: float = 0.001, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        require_positive(units=units, c=c)
        if units > MAX_UNITS:
            raise FndError(f"`units` can be at most {MAX_UNITS}, as memory grows with its square.")
        self.units, self.c = units, c

    def build_network(self) -> Machine:
        return Machine(self.featurizer.size)

    def fit_matrix(self, matrix: sparse.csr_array, labels: np.ndarray) -> None:
        random = np.random.default_rng(self.random_state)
        signs = random.integers(256, size=(matrix.shape[1], -(-self.units // 8)), dtype=np.uint8)
        biases = random.uniform(-1, 1, self.units).astype(np.float32)
        scales, targets = np.sqrt(self.row_weights(labels)), 2 * labels - 1
        gram, moments = np.eye(self.units) / self.c, np.zeros(self.units)
        for start in range(0, len(labels), CHUNK):
            rows = slice(start, start + CHUNK)
            hidden = hidden_layer(matrix[rows], signs, biases) * scales[rows, None]
            gram += hidden.T @ hidden
            moments += hidden.T @ (scales[rows] * targets[rows])
        self.network.fill(signs=signs, biases=biases, weights=linalg.solve(gram, moments, assume_a="pos"))
