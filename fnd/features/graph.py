"""Texts as nodes, each with edges from the training texts that are most like it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from torch import Tensor
from torch.nn import functional as F
from xxhash import xxh3_64_intdigest

from fnd.errors import FndError
from fnd.features.base import Featurizer
from fnd.features.cleaning import Cleaner
from fnd.features.marks import Mark
from fnd.features.tfidf import Tfidf

RELATIONS = 2  # alike in words, and alike in character 3-5-grams
MAX_NODES = 200_000  # every pair of training texts is compared
MAX_GRAMS = 20_000  # of each relation
SAMPLE = 10_000  # texts from which the n-grams and their SVD are learned, and texts transformed at a time
NO_EDGE = -1
# Unit vectors are rounded to whole multiples of 1/2048, whose products add up exactly in float32. So no
# rounding, which differs with the size of a batch, can change a text's neighbours.
_GRID = 2048


class Graph(NamedTuple):
    """The first `texts` of the `nodes` are to be judged, and send no edge. The others are the training texts
    within two steps of them. Edge `i`, of kind `relations[i]`, runs from `edges[0, i]` to `edges[1, i]`."""

    nodes: Tensor
    edges: Tensor
    relations: Tensor
    texts: int


class Nodes:
    """Each text's vector (texts, width), and its neighbours (texts, relations, count) among `training`."""

    marks: np.ndarray | None = None

    def __init__(self, vectors: Tensor, neighbours: Tensor, training: "Nodes | None" = None) -> None:
        self.vectors, self.neighbours, self.training = vectors, neighbours, training or self
        self.lengths = np.ones(len(vectors), np.int64)

    def take(self, rows: np.ndarray) -> Graph:
        own = self.neighbours[rows]
        near = own[own != NO_EDGE].unique()
        senders = torch.cat([own, self.training.neighbours[near]])
        reached = senders[senders != NO_EDGE].unique()
        members = torch.cat([near, reached[~torch.isin(reached, near)]])
        place = torch.empty(len(self.training.vectors), dtype=torch.long)
        place[members] = len(rows) + torch.arange(len(members))
        receiver, relation, rank = (senders != NO_EDGE).nonzero(as_tuple=True)
        edges = torch.stack([place[senders[receiver, relation, rank]], receiver])
        nodes = torch.cat([self.vectors[rows], self.training.vectors[members]])
        return Graph(nodes, edges, relation, len(rows))


@dataclass
class TextGraph(Featurizer):
    """A node's vector joins the two relations' TF-IDF, each reduced by SVD to half of `size`. Its neighbours
    in a relation are the nearest by cosine in that half."""

    cleaner: Cleaner
    neighbours: int = 10
    size: int = 256
    max_chars: int = 2000

    def __post_init__(self) -> None:
        self.kinds = [
            Tfidf(Cleaner(()), word_ngrams=1, char_ngrams=0, max_chars=self.max_chars, max_grams=MAX_GRAMS),
            Tfidf(Cleaner(()), 0, 5, max_chars=self.max_chars, shortest_chars=3, max_grams=MAX_GRAMS),
        ]

    def fit(self, rows: pd.DataFrame, seed: int) -> Nodes:
        if len(rows) > MAX_NODES:
            raise FndError(
                f"A graph detector compares all pairs of training texts, and takes at most {MAX_NODES:,}; "
                f"there are {len(rows):,}. Lower the first of the data's `ratios`, or use another detector."
            )
        texts = self._cleaned(rows)
        sample = texts.sample(SAMPLE, random_state=seed % 2**32) if len(texts) > SAMPLE else texts
        try:
            matrices = [kind.fit(sample, seed).matrix for kind in self.kinds]
        except FndError as error:
            raise FndError(
                "The training texts share no word or no three characters, so they form no graph. Check that "
                "the text column holds the texts."
            ) from error
        self.directions = [_directions(matrix, self.size // RELATIONS, seed) for matrix in matrices]
        vectors = self._reduced(matrices) if sample is texts else self._vectors(texts)[0]
        self.keys = _keys(texts)
        self.training = Nodes(vectors, self._nearest(vectors, self.keys, vectors))
        return self.training

    def transform(self, rows: pd.DataFrame) -> Nodes:
        texts = self._cleaned(rows)
        vectors, marks = self._vectors(texts)
        nodes = Nodes(vectors, self._nearest(vectors, _keys(texts), self.training.vectors), self.training)
        nodes.marks = np.maximum(marks, np.where(texts["cut"], Mark.TRUNCATED, Mark.NONE))
        return nodes

    def state_dict(self) -> dict[str, Any]:
        return {
            "kinds": [kind.state_dict() for kind in self.kinds],
            "directions": self.directions,
            "keys": self.keys,
            "vectors": self.training.vectors,
            "neighbours": self.training.neighbours,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for kind, learned in zip(self.kinds, state["kinds"], strict=True):
            kind.load_state_dict(learned)
        self.directions, self.keys = state["directions"], state["keys"]
        self.training = Nodes(state["vectors"], state["neighbours"])

    def _cleaned(self, rows: pd.DataFrame) -> pd.DataFrame:
        texts = pd.Series([text[: self.max_chars + 1] for text in self.cleaner(rows)], dtype=object)
        heads, cut = texts.str[: self.max_chars], texts.str.len() > self.max_chars
        return pd.DataFrame({"title": "", "text": heads, "cut": cut})

    def _vectors(self, texts: pd.DataFrame) -> tuple[Tensor, np.ndarray]:
        """Each text's vector, and its mark by its words."""
        vectors, marks = [torch.empty(0, self.size)], [np.empty(0, int)]
        for start in range(0, len(texts), SAMPLE):
            words, characters = (kind.transform(texts.iloc[start : start + SAMPLE]) for kind in self.kinds)
            vectors.append(self._reduced([words.matrix, characters.matrix]))
            marks.append(words.marks)
        return torch.cat(vectors), np.concatenate(marks)

    def _reduced(self, matrices: list[sparse.csr_array]) -> Tensor:
        halves = [
            torch.from_numpy(matrix.sorted_indices() @ directions.numpy())
            for matrix, directions in zip(matrices, self.directions, strict=True)
        ]
        return torch.cat([F.normalize(half, eps=1e-4) for half in halves], dim=1)

    def _nearest(self, vectors: Tensor, keys: Tensor, training: Tensor) -> Tensor:
        count, step = min(self.neighbours, len(training)), max(1, 2**24 // len(training))
        found = torch.empty(len(vectors), RELATIONS, count, dtype=torch.int32)
        ours, theirs = ((each * _GRID).round().chunk(RELATIONS, dim=1) for each in (vectors, training))
        for start in range(0, len(vectors), step):
            block = slice(start, start + step)
            itself = keys[block, None] == self.keys
            for relation in range(RELATIONS):
                likeness = (ours[relation][block] @ theirs[relation].T).masked_fill_(itself, 0)
                best, neighbours = likeness.topk(count)
                found[block, relation] = neighbours.where(best > 0, NO_EDGE)
        return found


def _keys(texts: pd.DataFrame) -> Tensor:
    hashes = (xxh3_64_intdigest(text.encode(errors="surrogatepass")) for text in texts["text"])
    return torch.from_numpy(np.fromiter(hashes, np.uint64).view(np.int64))


def _directions(matrix: sparse.csr_array, count: int, seed: int) -> Tensor:
    """The leading right singular vectors as columns, and zeros for those that a small corpus lacks."""
    from sklearn.utils.extmath import randomized_svd

    _, values, directions = randomized_svd(matrix, count, n_iter=2, random_state=seed % 2**32)
    kept = directions[values > 1e-4 * values[0]]
    return torch.from_numpy(np.pad(kept, ((0, count - len(kept)), (0, 0))).T.copy())
