"""k nearest neighbours, found by scikit-learn."""

from typing import Any

import numpy as np
from scipy import sparse

from fnd.models.arguments import require_positive
from fnd.models.classical.fitted import SPARSE, Fitted, joined, parts_of, require, vote_logits
from fnd.models.estimator import TfidfEstimator
from fnd.optim.space import Choice

PRIOR = 1e-6  # the vote of all training texts together: it decides for a text that resembles none


class Neighbours(Fitted):
    layout = SPARSE | {"labels": (np.bool_, 1), "weights": (np.float64, 1)}

    def __init__(self, width: int, count: int) -> None:
        super().__init__(width)
        self.count = count

    def prepare(self, labels: np.ndarray, weights: np.ndarray, **texts: np.ndarray) -> None:
        from sklearn.neighbors import NearestNeighbors

        require(len(weights) == len(labels) and (weights > 0).all(), "weights")
        self.index = NearestNeighbors(n_neighbors=min(self.count, len(labels)), metric="cosine")
        self.index.fit(joined((len(labels), self.width), **texts))
        self.labels, self.weights, self.share = labels, weights, np.average(labels, weights=weights)

    def logits(self, matrix: sparse.csr_array) -> np.ndarray:
        distances, nearest = self.index.kneighbors(matrix)
        votes = (1 - distances) * self.weights[nearest]
        fake = (votes * self.labels[nearest]).sum(axis=1)
        return vote_logits((fake + PRIOR * self.share) / (votes.sum(axis=1) + PRIOR))


class KNN(TfidfEstimator):
    """The vote of the nearest training texts, each weighted by the cosine similarity of its TF-IDF.

    Args:
        neighbours: Training texts that vote.
    """

    search_space = {"neighbours": Choice([1, 3, 5, 9, 15, 25, 45, 75])}
    network: Neighbours

    def __init__(self, neighbours: int = 15, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        require_positive(neighbours=neighbours)
        self.neighbours = neighbours

    def build_network(self) -> Neighbours:
        return Neighbours(self.featurizer.size, self.neighbours)

    def fit_matrix(self, matrix: sparse.csr_array, labels: np.ndarray) -> None:
        self.network.fill(**parts_of(matrix), labels=labels, weights=self.row_weights(labels))
