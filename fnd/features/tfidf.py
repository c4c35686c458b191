"""Sublinear TF-IDF of word and character n-grams.

An n-gram is known by a 64-bit hash that numpy computes for many texts at once, so none is ever built as a
string. Among ten million distinct n-grams, the chance that any two share a hash is 3 in a million.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from torch import Tensor
from xxhash import xxh3_64_intdigest

from fnd.errors import FndError
from fnd.features.base import Featurizer
from fnd.features.cleaning import Cleaner
from fnd.features.segmentation import segment

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_CHUNK = 200_000  # characters hashed at a time


class SparseRows:
    def __init__(self, matrix: sparse.csr_array) -> None:
        self.matrix, self.lengths = matrix, np.diff(matrix.indptr)

    def take(self, rows: np.ndarray) -> tuple[Tensor, Tensor, Tensor]:
        """Columns, row offsets and values, as `nn.EmbeddingBag` takes them."""
        part = self.matrix[rows]
        return torch.from_numpy(part.indices), torch.from_numpy(part.indptr), torch.from_numpy(part.data)


@dataclass
class Tfidf(Featurizer):
    """Word and character n-grams of 1 up to the given lengths, each kind scaled to unit length.

    Character n-grams start at `shortest_chars`, and `max_grams` keeps only the commonest of each kind.
    """

    cleaner: Cleaner
    word_ngrams: int = 2
    char_ngrams: int = 4
    min_count: int = 2
    max_chars: int = 20_000
    shortest_chars: int = 1
    max_grams: int | None = None

    @property
    def size(self) -> int:
        return sum(map(len, self.idf))

    def fit(self, rows: pd.DataFrame, seed: int) -> SparseRows:
        self.grams: list[pd.Index] = []
        self.idf: list[np.ndarray] = []
        counted = self._count(rows)
        for chunks in counted:
            codes, grams = pd.factorize(np.concatenate([grams for grams, _ in chunks]))
            texts = np.bincount(codes, np.concatenate([np.bincount(counts.indices) for _, counts in chunks]))
            kept = texts >= self.min_count
            if self.max_grams:
                kept[np.argsort(-texts, kind="stable")[self.max_grams :]] = False
            self.grams.append(pd.Index(grams[kept]))
            self.idf.append((np.log((1 + len(rows)) / (1 + texts[kept])) + 1).astype(np.float32))
        if not self.size:
            raise FndError(f"No n-gram occurs in {self.min_count} training texts. Lower `min_count`.")
        return self._weigh(counted)

    def transform(self, rows: pd.DataFrame) -> SparseRows:
        return self._weigh(self._count(rows))

    def state_dict(self) -> dict[str, Any]:
        return {
            "grams": [torch.tensor(grams.to_numpy()) for grams in self.grams],
            "idf": [torch.tensor(idf) for idf in self.idf],
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.grams = [pd.Index(grams.numpy()) for grams in state["grams"]]
        self.idf = [idf.numpy() for idf in state["idf"]]

    def _count(self, rows: pd.DataFrame) -> list[list[tuple[np.ndarray, sparse.csr_array]]]:
        """Per kind of n-gram and chunk of texts: the distinct n-grams, and their counts in each text."""
        texts = [text[: self.max_chars] for text in self.cleaner(rows)]
        kinds = [(self._words, 1, self.word_ngrams), (_characters, self.shortest_chars, self.char_ngrams)]
        return [
            [_ngrams(*units(chunk), shortest, longest) for chunk in _chunks(texts)]
            for units, shortest, longest in kinds
            if longest
        ]

    def _words(self, texts: Sequence[str]) -> tuple[np.ndarray, list[int]]:
        words = [segment(text, self.max_chars) for text in texts]
        encoded = (word.encode(errors="surrogatepass") for word in chain.from_iterable(words))
        return np.fromiter(map(xxh3_64_intdigest, encoded), np.uint64), list(map(len, words))

    def _weigh(self, counted: list[list[tuple[np.ndarray, sparse.csr_array]]]) -> SparseRows:
        blocks = []
        for chunks in zip(*counted, strict=True):
            kinds = [
                _weighted(*chunk, *known) for chunk, *known in zip(chunks, self.grams, self.idf, strict=True)
            ]
            blocks.append(sparse.hstack(kinds, format="csr"))
        return SparseRows(sparse.vstack(blocks, format="csr"))


def _chunks(texts: list[str]) -> Iterator[list[str]]:
    chunk_of_text = np.cumsum([len(text) + 1 for text in texts]) // _CHUNK
    for start, end in pairwise([0, *(np.flatnonzero(np.diff(chunk_of_text)) + 1), len(texts)]):
        yield texts[start:end]


def _characters(texts: Sequence[str]) -> tuple[np.ndarray, list[int]]:
    points = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), np.uint32)
    return points.astype(np.uint64) + np.uint64(1), list(map(len, texts))


def _ngrams(
    units: np.ndarray, lengths: list[int], shortest: int, longest: int
) -> tuple[np.ndarray, sparse.csr_array]:
    text = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    hashes, owners, rolling = [units], [text], units
    for n in range(1, longest):
        rolling = rolling[:-1] * _MULTIPLIER + units[n:]
        inside = text[:-n] == text[n:]
        hashes.append(rolling[inside])
        owners.append(text[n:][inside])
    columns, grams = pd.factorize(np.concatenate(hashes[shortest - 1 :]).view(np.int64))
    cells = (
        np.ones(len(columns), np.float32),
        (np.concatenate(owners[shortest - 1 :]), columns.astype(np.int32)),
    )
    # By way of columns, whose few entries are quick to sort and sum.
    return grams, sparse.csc_array(cells, shape=(len(lengths), len(grams))).tocsr()


def _weighted(
    grams: np.ndarray, counts: sparse.csr_array, known: pd.Index, idf: np.ndarray
) -> sparse.csr_array:
    place = known.get_indexer(grams).astype(np.int32)
    columns = place[counts.indices]
    kept = columns >= 0
    columns = columns[kept]
    values = (1 + np.log(counts.data[kept])) * idf[columns]
    offsets = np.concatenate([[0], np.cumsum(kept)])[counts.indptr].astype(np.int32)
    text = np.repeat(np.arange(counts.shape[0]), np.diff(offsets))
    values /= np.sqrt(np.bincount(text, values**2))[text]
    return sparse.csr_array((values, columns, offsets), shape=(counts.shape[0], len(idf)))
