"""Data stream clustering: a Dirichlet-process mixture of word pairs.

A text with L pairs joins the cluster k that maximises m_k * prod_i (n_k[pair_i] + beta) / (n_k + B * beta +
i - 1), where m_k counts its texts, n_k its pairs, and B the distinct pairs of all texts. In logs, and less
the L * ln(beta) that all share, that is the `appeal` of k plus each pair's ln(1 + n_k[pair] / beta).
"""

from collections import Counter, defaultdict
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import gammaln

from fnd.errors import FndError
from fnd.models.arguments import require_positive
from fnd.models.batches import Batch
from fnd.models.classical.fitted import SPARSE, Fitted, joined, parts_of, require, within
from fnd.models.estimator import TfidfEstimator, as_matrix
from fnd.optim.space import Choice, LogUniform

MAX_WORDS = 100  # a text has half their square in pairs


def word_pairs(matrix: sparse.csr_array, words: int) -> list[np.ndarray]:
    """For each text, a number for each unordered pair of its heaviest words."""
    pairs = []
    for start, end in pairwise(matrix.indptr):
        columns = matrix.indices[start:end].astype(np.int64)
        top = columns[np.lexsort([columns, -matrix.data[start:end]])[:words]]
        pairs.append((top[:, None] * matrix.shape[1] + top)[top[:, None] < top])
    return pairs


def appeal(texts: Any, held: Any, length: Any, smoothing: float) -> np.ndarray:
    """The log score of a cluster that shares none of a text's `length` pairs. `smoothing` is B * beta."""
    return np.log(texts) + gammaln(held + smoothing) - gammaln(held + smoothing + length)


def cluster(texts: list[np.ndarray], distinct: int, alpha: float, beta: float) -> np.ndarray:
    """Each text's cluster, in one pass. A text lists its pairs, numbered from 0 up to `distinct`."""
    lengths, kinds = np.unique([len(pairs) for pairs in texts], return_inverse=True)
    appeals = np.empty((len(lengths), len(texts)))  # kept for each length, since a text changes one cluster
    members, held, chosen = (np.zeros(len(texts), np.int64) for _ in range(3))
    repeated = np.bincount(np.concatenate(texts), minlength=distinct) > 1  # most are not, and join no texts
    holders: defaultdict[int, Counter[int]] = defaultdict(Counter)
    count, smoothing = 0, distinct * beta
    for seen, pairs in enumerate(texts):
        shared = [holders[pair] for pair in pairs[repeated[pairs]].tolist()]
        bonus = np.log1p(np.array([times for holder in shared for times in holder.values()]) / beta)
        owners = np.array([owner for holder in shared for owner in holder], np.int64)
        scores = appeals[kinds[seen], :count] + np.bincount(owners, bonus, minlength=count)
        new = not count or appeal(alpha * seen, 0, len(pairs), smoothing) > scores.max()
        chosen[seen] = best = count if new else int(scores.argmax())
        count += new
        members[best] += 1
        held[best] += len(pairs)
        appeals[:, best] = appeal(members[best], held[best], lengths, smoothing)
        for holder in shared:
            holder[best] += 1
    return chosen


class Clusters(Fitted):
    """The sparse matrix counts each of the `pairs` in each cluster. `odds` are the clusters' logits."""

    layout = SPARSE | {"pairs": (np.int64, 1), "members": (np.int64, 1), "odds": (np.float64, 1)}

    def __init__(self, width: int, words: int, beta: float) -> None:
        super().__init__(width)
        self.words, self.beta = words, beta

    def prepare(self, pairs: np.ndarray, members: np.ndarray, odds: np.ndarray, **parts: np.ndarray) -> None:
        require(len(members) == len(odds) > 0 and (members > 0).all(), "clusters")
        require(len(pairs) and within(pairs[1:], pairs[:-1] + 1, self.width**2), "pairs")
        counts = joined((len(pairs), len(members)), **parts).astype(np.float64)
        self.pairs, self.members, self.odds = pairs, members, odds
        self.held, self.bonus = counts.sum(axis=0), (counts / self.beta).log1p()

    def logits(self, matrix: sparse.csr_array) -> np.ndarray:
        texts, smoothing = word_pairs(matrix, self.words), len(self.pairs) * self.beta
        appeals = {size: appeal(self.members, self.held, size, smoothing) for size in set(map(len, texts))}
        bonus, best = incidence(texts, self.pairs) @ self.bonus, []
        for pairs, (start, end) in zip(texts, pairwise(bonus.indptr), strict=True):
            scores = appeals[len(pairs)].copy()
            scores[bonus.indices[start:end]] += bonus.data[start:end]
            best.append(scores.argmax())
        return self.odds[best]


def incidence(texts: list[np.ndarray], known: np.ndarray) -> sparse.csr_array:
    """Which of the sorted `known` pairs each text has."""
    pairs, rows = np.concatenate(texts), np.repeat(np.arange(len(texts)), list(map(len, texts)))
    places = np.searchsorted(known, pairs).clip(max=len(known) - 1)
    found = known[places] == pairs
    return sparse.csr_array((np.ones(found.sum()), (rows[found], places[found])), (len(texts), len(known)))


class DSC(TfidfEstimator):
    """Clusters the training texts in order of date, and answers with the nearest cluster's share of fakes.

    Args:
        words: A text is the pairs among this many of its words, those with the highest TF-IDF.
        alpha: How readily a text founds a new cluster.
        beta: The count that each cluster assumes of every pair.
    """

    search_space = {
        "words": Choice([10, 15, 20, 30]),
        "alpha": LogUniform(0.003, 1.0),
        "beta": LogUniform(0.002, 0.2),
    }
    network: Clusters

    def __init__(self, words: int = 15, alpha: float = 0.03, beta: float = 0.02, **kwargs: Any) -> None:
        super().__init__(word_ngrams=1, char_ngrams=0, max_grams=None, **kwargs)
        require_positive(alpha=alpha, beta=beta)
        if not 2 <= words <= MAX_WORDS:
            raise FndError(f"`words` must lie between 2 and {MAX_WORDS}, not {words}.")
        self.words, self.alpha, self.beta = words, alpha, beta

    def build_network(self) -> Clusters:
        return Clusters(self.featurizer.size, self.words, self.beta)

    def fit_network(self, batch: Batch) -> None:
        # The batch is sorted by length. Texts of one date, or of none, come in random order.
        rows = self.corpus.rows("train").iloc[batch.rows.tolist()].reset_index(drop=True)
        rows = rows.sample(frac=1, random_state=self.random_state)
        order = (rows.sort_values("date", kind="stable") if "date" in rows else rows).index.to_numpy()
        self.fit_matrix(as_matrix(batch.inputs, self.featurizer.size)[order], rows["label"][order].to_numpy())

    def fit_matrix(self, matrix: sparse.csr_array, labels: np.ndarray) -> None:
        texts = word_pairs(matrix, self.words)
        if not len(pairs := np.unique(np.concatenate(texts))):
            raise FndError("DSC reads pairs of words, and no training text has two. Lower `min_count`.")
        has = incidence(texts, pairs)
        chosen = cluster(np.split(has.indices, has.indptr[1:-1]), len(pairs), self.alpha, self.beta)
        counts = has.T @ sparse.csr_array((np.ones(len(chosen)), (np.arange(len(chosen)), chosen)))
        members, fakes = np.bincount(chosen), np.bincount(chosen, labels)
        odds = np.log((self.fake_weight * fakes + 1) / (members - fakes + 1))
        self.network.fill(**parts_of(counts.tocsr()), pairs=pairs, members=members, odds=odds)
