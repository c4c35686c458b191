"""Texts as words and as characters."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch

from fnd.features.base import Featurizer
from fnd.features.sequences import FIRST_WORD, UNKNOWN, Sequences, Tokens, WordSequences


class Spelled(NamedTuple):
    """A batch of texts, twice."""

    words: Tokens
    characters: Tokens


@dataclass
class SpelledSequences:
    words: Sequences
    characters: Sequences

    @property
    def lengths(self) -> np.ndarray:
        return self.characters.lengths

    def take(self, rows: np.ndarray) -> Spelled:
        return Spelled(self.words.take(rows), self.characters.take(rows))


@dataclass
class WordsAndCharacters(Featurizer):
    """`words`, and the first `max_chars` characters of the same cleaned text.

    `alphabet` has the code points seen `words.min_count` times, in order. An empty text becomes one space.
    """

    words: WordSequences
    max_chars: int = 1024

    def fit(self, rows: pd.DataFrame, seed: int) -> SpelledSequences:
        words = self.words.fit(rows, seed)
        codes, lengths = self._code_points(self.words.cleaner(rows))
        self.alphabet = np.flatnonzero(np.bincount(codes) >= max(self.words.min_count, 1))
        return SpelledSequences(words, self._numbered(codes, lengths))

    def transform(self, rows: pd.DataFrame) -> SpelledSequences:
        characters = self._numbered(*self._code_points(self.words.cleaner(rows)))
        return SpelledSequences(self.words.transform(rows), characters)

    def state_dict(self) -> dict[str, Any]:
        return self.words.state_dict() | {"alphabet": torch.from_numpy(self.alphabet)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.words.load_state_dict(state)
        self.alphabet = state["alphabet"].numpy()

    @property
    def character_count(self) -> int:
        """The rows that a table of character vectors needs."""
        return FIRST_WORD + len(self.alphabet)

    def _code_points(self, texts: Iterable[str]) -> tuple[np.ndarray, np.ndarray]:
        heads = [text[: self.max_chars] or " " for text in texts]
        codes = np.frombuffer("".join(heads).encode("utf-32-le", "surrogatepass"), "<i4")
        return codes, np.array([len(head) for head in heads], dtype=np.int64)

    def _numbered(self, codes: np.ndarray, lengths: np.ndarray) -> Sequences:
        numbers = np.full(max(codes.max(initial=0), self.alphabet[-1]) + 1, UNKNOWN, dtype=np.int32)
        numbers[self.alphabet] = np.arange(FIRST_WORD, self.character_count)
        return Sequences(numbers[codes], lengths)
