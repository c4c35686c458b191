"""Sublinear TF-IDF of word and character n-grams.

An n-gram is known by a 64-bit hash that numpy computes for many texts at once, so none is ever built as a
string. Among ten million distinct n-grams, the chance that any two share a hash is 3 in a million.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import regex
import torch
from scipy import sparse
from torch import Tensor
from xxhash import xxh3_64_intdigest

from fnd.errors import FndError
from fnd.features.base import Featurizer
from fnd.features.cleaning import Cleaner
from fnd.features.codes import code_points
from fnd.features.segmentation import Segmented, chunks

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_CHUNK = 200_000  # characters hashed at a time
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=Complex_Context}]")


class _Counted(NamedTuple):
    """A chunk of texts as their words, or else characters, with a hash of each distinct one. And for each
    kind of n-gram the distinct ones, with their counts in each text."""

    units: Segmented
    hashes: np.ndarray
    kinds: list[tuple[np.ndarray, sparse.csr_array]]


class SparseRows:
    def __init__(self, matrix: sparse.csr_array, marks: np.ndarray) -> None:
        self.matrix, self.lengths, self.marks = matrix, np.diff(matrix.indptr), marks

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
        counted = list(self._count(rows))
        for parts in zip(*(chunk.kinds for chunk in counted), strict=True):
            codes, grams = pd.factorize(np.concatenate([grams for grams, _ in parts]))
            texts = np.bincount(codes, np.concatenate([np.bincount(counts.indices) for _, counts in parts]))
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

    def _count(self, rows: pd.DataFrame) -> Iterator[_Counted]:
        for longer in chunks((text[: self.max_chars + 1] for text in self.cleaner(rows)), _CHUNK):
            texts, kinds = [text[: self.max_chars] for text in longer], []
            if self.word_ngrams:
                units = Segmented.of(texts, self.max_chars)
                encoded = (word.encode(errors="surrogatepass") for word in units.words)
                hashes = np.fromiter(map(xxh3_64_intdigest, encoded), np.uint64)
                kinds.append(_ngrams(hashes[units.places], units.lengths, 1, self.word_ngrams))
            else:
                units = Segmented.by_character(texts)
                hashes = _characters(units.words)
            if self.char_ngrams:
                lengths = np.array(list(map(len, texts)), np.int64)
                kinds.append(_ngrams(_characters(texts), lengths, self.shortest_chars, self.char_ngrams))
            truncated = np.array([len(text) > self.max_chars for text in longer], bool)
            yield _Counted(units._replace(truncated=truncated), hashes, kinds)

    def _weigh(self, counted: Iterable[_Counted]) -> SparseRows:
        blocks, marks = [], []
        for chunk in counted:
            kinds = zip(chunk.kinds, self.grams, self.idf, strict=True)
            blocks.append(sparse.hstack([_weighted(*kind, *known) for kind, *known in kinds], format="csr"))
            marks.append(chunk.units.marks(self._known(chunk)))
        return SparseRows(sparse.vstack(blocks, format="csr"), np.concatenate(marks))

    def _known(self, chunk: _Counted) -> np.ndarray:
        """Which words occurred in training. In a script without spaces, a known first character will do."""
        words, single = chunk.units.words, self.char_ngrams and self.shortest_chars == 1
        known = self.grams[0].get_indexer(chunk.hashes.view(np.int64)) >= 0
        if not self.word_ngrams:
            return known | (not single)
        if single:
            runs = [place for place in np.flatnonzero(~known).tolist() if _UNSPACED.match(words[place])]
            firsts = _characters([words[place][0] for place in runs])
            known[runs] = self.grams[1].get_indexer(firsts.view(np.int64)) >= 0
        return known


def _characters(texts: list[str]) -> np.ndarray:
    return code_points("".join(texts)).astype(np.uint64) + np.uint64(1)


def _ngrams(
    units: np.ndarray, lengths: np.ndarray, shortest: int, longest: int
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
