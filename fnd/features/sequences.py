"""Texts as sequences of word numbers, with a starting vector for each word."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from torch import Tensor

from fnd.errors import FndError
from fnd.features.base import Featurizer
from fnd.features.cleaning import Cleaner
from fnd.features.segmentation import Segmented, chunks
from fnd.features.vectors import DIRECTIONS, find_vectors, read_vectors, train_word2vec
from fnd.features.words import stemming

PADDING, UNKNOWN, FIRST_WORD = 0, 1, 2
MAX_WORDS = 100_000


class Tokens(NamedTuple):
    """Word numbers (texts, time), padded with 0, and each text's length, which is at least 1."""

    ids: Tensor
    lengths: Tensor


class Sequences:
    """Sequences of any lengths, stored end to end."""

    def __init__(self, ids: np.ndarray, lengths: np.ndarray, marks: np.ndarray | None = None) -> None:
        self.ids, self.lengths, self.starts, self.marks = ids, lengths, np.cumsum(lengths) - lengths, marks

    def take(self, rows: np.ndarray) -> Tokens:
        lengths = self.lengths[rows]
        time = np.arange(lengths.max())
        ids = self.ids.take(self.starts[rows, None] + time, mode="clip")
        padded = np.where(time < lengths[:, None], ids, PADDING)
        return Tokens(torch.from_numpy(padded).long(), torch.from_numpy(lengths))


@dataclass
class WordSequences(Featurizer):
    """The first `max_tokens` words of each text. An empty text becomes one unknown word."""

    cleaner: Cleaner
    max_tokens: int = 256
    min_count: int = 2
    vector_size: int = 300
    vector_file: str | None = None
    word2vec_epochs: int = 5

    @property
    def directions(self) -> int:
        """How many of Word2Vec's directions are kept."""
        return DIRECTIONS

    def fit(self, rows: pd.DataFrame, seed: int) -> Sequences:
        if self.vector_file:
            find_vectors(self.vector_file)
        parts = list(self._segmented(self.cleaner(rows)))
        texts = [text for part in parts for text in part.lists()]
        counts = Counter(chain.from_iterable(texts)).most_common(MAX_WORDS)
        self.words = [word for word, count in counts if count >= self.min_count]
        if not self.words:
            raise FndError(
                f"No word occurs {self.min_count} times in the training texts. Check that the text column "
                "holds the texts, or lower `min_count`."
            )
        if self.vector_file:
            vectors = read_vectors(self.vector_file, self.words, seed, self._unstemmed(rows))
        else:
            vectors = train_word2vec(
                texts, self.words, self.vector_size, self.word2vec_epochs, seed, self.directions
            )
        self.vectors = torch.from_numpy(np.pad(vectors, ((FIRST_WORD, 0), (0, 0))))
        self._number_words()
        return self._numbered(parts)

    def transform(self, rows: pd.DataFrame) -> Sequences:
        return self._numbered(self._segmented(self.cleaner(rows)))

    def state_dict(self) -> dict[str, Any]:
        # One string loads a hundred times faster than a list. The trained vectors are the network's to store.
        return {"words": json.dumps(self.words), "vector_size": self.vectors.shape[1]}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.words = json.loads(state["words"])
        self.vectors = torch.zeros(FIRST_WORD + len(self.words), state["vector_size"])
        self._number_words()

    def _unstemmed(self, rows: pd.DataFrame) -> list[set[str]] | None:
        """The training words behind each stem. A file has vectors for those, and seldom for the stem."""
        steps = [step for step in self.cleaner.steps if step != "stemming"]
        if len(steps) == len(self.cleaner.steps):
            return None
        forms: dict[str, set[str]] = {stem: set() for stem in self.words}
        parts = self._segmented(replace(self.cleaner, steps=steps)(rows))
        for word in set(chain.from_iterable(part.words for part in parts)):
            if (stem := stemming(word)) in forms:
                forms[stem].add(word)
        return [found or {stem} for stem, found in forms.items()]

    def _number_words(self) -> None:
        self._numbers = {word: number for number, word in enumerate(self.words, start=FIRST_WORD)}

    def _segmented(self, texts: Iterable[str]) -> Iterator[Segmented]:
        return (Segmented.of(chunk, self.max_tokens) for chunk in chunks(texts))

    def _numbered(self, parts: Iterable[Segmented]) -> Sequences:
        numbered = []
        for part in parts:
            numbers = np.fromiter(map(self._numbers.get, part.words, repeat(UNKNOWN)), np.int32)
            ids = np.insert(numbers[part.places], np.cumsum(part.lengths)[part.lengths == 0], UNKNOWN)
            numbered.append((ids, part.lengths.clip(min=1), part.marks(numbers != UNKNOWN)))
        return Sequences(*map(np.concatenate, zip(*numbered, strict=True)))


@dataclass
class MeanVectors(WordSequences):
    """For networks that read a text's mean vector and leave the vectors frozen. These are shifted and scaled
    so that the training texts' means are standardised. An unknown word is the average word."""

    @property
    def directions(self) -> int:
        return self.vector_size  # frozen vectors cannot learn back what is cut

    def fit(self, rows: pd.DataFrame, seed: int) -> Sequences:
        texts = super().fit(rows, seed)
        weights = np.repeat(1 / texts.lengths, texts.lengths)
        shape = len(rows), len(self.vectors)
        shares = sparse.csr_array((weights, texts.ids, [*texts.starts, len(weights)]), shape=shape)
        vectors = self.vectors.double().numpy()
        vectors[UNKNOWN] = np.average(vectors[FIRST_WORD:], axis=0, weights=shares.sum(axis=0)[FIRST_WORD:])
        means = shares @ vectors
        spread = means.std(axis=0)
        vectors = (vectors - means.mean(axis=0)) / np.where(spread > 1e-9, spread, 1)
        vectors[PADDING] = 0
        self.vectors = torch.from_numpy(vectors).float()
        return texts
