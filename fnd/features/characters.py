"""Texts as words and as characters."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fnd.features.codes import code_points
from fnd.features.marks import Mark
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

    @property
    def marks(self) -> np.ndarray:
        return np.maximum(self.words.marks, self.characters.marks)  # type: ignore[arg-type]

    def take(self, rows: np.ndarray) -> Spelled:
        return Spelled(self.words.take(rows), self.characters.take(rows))


@dataclass
class WordsAndCharacters(WordSequences):
    """The words, and the first `max_chars` characters of the same cleaned text.

    `alphabet` has the code points seen `min_count` times. An empty text becomes one space.
    """

    max_chars: int = 1024

    def fit(self, rows: pd.DataFrame, seed: int) -> SpelledSequences:  # type: ignore[override]
        words = super().fit(rows, seed)
        codes, lengths = self._code_points(self.cleaner(rows))
        self.alphabet = np.flatnonzero(np.bincount(codes) >= max(self.min_count, 1))
        return SpelledSequences(words, self._spelled(codes, lengths))

    def transform(self, rows: pd.DataFrame) -> SpelledSequences:  # type: ignore[override]
        texts = list(self.cleaner(rows))
        words = self._numbered(self._segmented(texts))
        return SpelledSequences(words, self._spelled(*self._code_points(texts)))

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"alphabet": self.alphabet.tolist()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.alphabet = np.array(state["alphabet"], dtype=np.int64)

    @property
    def character_count(self) -> int:
        """The rows that a table of character vectors needs."""
        return FIRST_WORD + len(self.alphabet)

    def _code_points(self, texts: Iterable[str]) -> tuple[np.ndarray, np.ndarray]:
        """Those of the texts' heads, end to end, and the lengths of the whole texts."""
        texts = [text or " " for text in texts]
        heads = (text[: self.max_chars] for text in texts)
        codes = code_points("".join(heads))
        return codes, np.array([len(text) for text in texts], dtype=np.int64)

    def _spelled(self, codes: np.ndarray, lengths: np.ndarray) -> Sequences:
        numbers = np.full(max(codes.max(initial=0), self.alphabet.max(initial=0)) + 1, UNKNOWN, np.int32)
        numbers[self.alphabet] = np.arange(FIRST_WORD, self.character_count)
        marks = np.where(lengths > self.max_chars, Mark.TRUNCATED, Mark.NONE)
        return Sequences(numbers[codes], lengths.clip(max=self.max_chars), marks)
