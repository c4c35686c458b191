"""Cutting texts into words and signs."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from fnd.features.codes import code_points
from fnd.features.cutting import tokens
from fnd.features.marks import marked, weight

CHUNK = 2_000_000  # characters cut at a time


class Segmented(NamedTuple):
    """Texts end to end, as `places` in the list of their distinct `words`, so that each is looked up once."""

    words: list[str]
    places: np.ndarray
    lengths: np.ndarray
    truncated: np.ndarray

    @classmethod
    def of(cls, texts: list[str], limit: int) -> "Segmented":
        """The first `limit` tokens of each text. Chinese is cut as jieba does, so a text may mix scripts."""
        return cls(*tokens(texts, limit))

    @classmethod
    def by_character(cls, texts: list[str]) -> "Segmented":
        places, codes = pd.factorize(code_points("".join(texts)))
        lengths = np.array(list(map(len, texts)), np.int64)
        return cls(list(map(chr, codes.tolist())), places, lengths, np.zeros(len(texts), bool))

    def lists(self) -> list[list[str]]:
        tokens = map(self.words.__getitem__, self.places.tolist())
        return [list(islice(tokens, length)) for length in self.lengths.tolist()]

    def marks(self, known: np.ndarray) -> np.ndarray:
        """Each text's mark, given which of `words` the model knows."""
        weights = np.fromiter(map(weight, self.words), float, len(self.words))
        text = np.repeat(np.arange(len(self.lengths)), self.lengths)
        sums = (
            np.bincount(text, each[self.places], len(self.lengths)) for each in (weights * known, weights)
        )
        return marked(*sums, truncated=self.truncated)  # type: ignore[misc]


def segment(text: str, limit: int) -> list[str]:
    """The first `limit` tokens of one text."""
    return Segmented.of([text], limit).lists()[0]


def chunks(texts: Iterable[str], size: int = CHUNK) -> Iterator[list[str]]:
    """The texts in lists of about `size` characters. No texts give one empty list."""
    chunk: list[str] = []
    filled = 0
    for text in texts:
        if filled >= size:
            yield chunk
            chunk, filled = [], 0
        chunk.append(text)
        filled += len(text) + 1
    yield chunk
