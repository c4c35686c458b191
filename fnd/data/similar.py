"""Finds similar texts in time that grows in step with the corpus.

Similarity is the cosine of sublinear TF-IDF. Each text takes as candidates the earlier texts that share its
rare n-grams, and a few that share each common one, which is what chains a story with thousands of reposts.
The likeliest candidates are then compared exactly.
"""

import numpy as np
import pandas as pd
from numba import njit

from fnd.data.ngrams import mask_for, ngrams, slot_of
from fnd.errors import FndError

MAX_NGRAMS = 1_000_000_000  # about two million articles; offsets into the index have 32 bits
THRESHOLD = 0.48  # just under 0.5, so that hash collisions and details of tokenising lose no pair above it
OVERLAP = 0.8  # texts that share so many n-grams pass as well: TF-IDF discounts a story that fills the corpus
RARE = 100  # an n-gram in at most so many texts proposes them all
COMMON = 300  # the candidates that a text's common n-grams may propose between them, shared out by weight
LIKELY = 0.1  # the part of the cosine that a candidate must show to be compared
MISSES = 8  # failed comparisons after which a text's less likely candidates are left
CROWDED = 16  # past so many pairs, a text keeps only those that join it to another group
DAMPED = np.log(np.arange(256).clip(1)).astype(np.float32) + 1  # the weight of each count


def similar_pairs(texts: pd.Series, known: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of positions of near-duplicate texts, and their cosines.

    With `known`, only the pairs between the first so many texts and the others.
    """
    starts, ids, counts = ngrams(texts)
    if len(ids) > MAX_NGRAMS:
        raise FndError(
            f"The corpus is too large to search for near-duplicates: {len(ids):,} n-grams, and the limit is "
            f"{MAX_NGRAMS:,}. Use a sample of it, or `split: random`."
        )
    buckets = 1 << int(np.clip(np.log2(len(ids) + 1) + 2, 20, 26))
    # NumPy, unlike Numba, asks for huge pages, which speed up scattered reads. Untouched ones cost nothing.
    index = np.empty(2 * len(ids), np.int32)
    scale = _index(starts, ids, counts, np.full(buckets, 0, np.int32), index)
    # A candidate's partial cosine and its scale are read together, so they lie side by side.
    partial, scale = np.stack([np.zeros_like(scale), scale], axis=1).T
    return _search(starts, ids, counts, index, partial, scale, known)


@njit(cache=True)
def root(parent: np.ndarray, node: int | np.int64) -> int:
    """The representative of a node's set in a union-find forest."""
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return int(node)


@njit(cache=True)
def _idf(texts: int) -> np.ndarray:
    idf = np.empty(texts + 1, np.float32)
    for frequency in range(texts + 1):
        idf[frequency] = np.log((1 + texts) / (1 + frequency)) + 1
    return idf


@njit(cache=True)
def _index(
    starts: np.ndarray, ids: np.ndarray, counts: np.ndarray, frequency: np.ndarray, index: np.ndarray
) -> np.ndarray:
    """Lay out an empty inverted index and give 1 / norm of each text.

    An n-gram's entry is [frequency, texts listed so far, text, text, ...], so that one read from memory
    finds it all. `ids` become the entries' offsets, or -1 for an n-gram of one text alone.
    """
    texts, mask, offset = len(starts) - 1, len(frequency) - 1, 0
    for gram in ids:
        frequency[gram & mask] += 1
    for bucket in range(len(frequency)):
        found, frequency[bucket] = frequency[bucket], -1
        if found > 1:
            index[offset], index[offset + 1], frequency[bucket] = min(found, texts), 0, offset
            offset += found + 2
    for at in range(len(ids)):
        ids[at] = frequency[ids[at] & mask]

    idf, scale = _idf(texts), np.zeros(texts, np.float32)
    for text in range(texts):
        square = 1e-9
        for at in range(starts[text], starts[text + 1]):
            square += (DAMPED[counts[at]] * idf[index[ids[at]] if ids[at] >= 0 else 1]) ** 2
        scale[text] = square**-0.5
    return scale


@njit(cache=True)
def _search(
    starts: np.ndarray,
    ids: np.ndarray,
    counts: np.ndarray,
    index: np.ndarray,
    partial: np.ndarray,
    scale: np.ndarray,
    known: int,
) -> tuple[np.ndarray, np.ndarray]:
    texts = len(scale)
    idf, parent = _idf(texts), np.arange(texts)
    met, doubt = np.empty(texts + 1, np.int32), np.empty(texts, np.float32)
    pairs, cosines, found = np.empty((1024, 2), np.int32), np.empty(1024, np.float32), 0
    for text in range(texts):
        length = starts[text + 1] - starts[text]
        mask, size = mask_for(length), 0
        table, weights = np.full(mask + 1, -1, np.int32), np.zeros(mask + 1, np.float32)
        # A prefetch: in a loop this tight the reads overlap, where below each would wait for memory.
        for entry in ids[starts[text] : starts[text + 1]]:
            met[texts] ^= index[entry + 1 + index[entry + 1]] if entry >= 0 else 0
        for at in range(starts[text], starts[text + 1]):
            entry = ids[at]
            if entry < 0:
                continue
            slot = slot_of(table, mask, np.int64(entry))
            if table[slot] == entry:  # two of the text's n-grams fell into one bucket
                continue
            frequency, listed = index[entry], index[entry + 1]
            weight = DAMPED[counts[at]] * idf[frequency] * scale[text]
            product = weight * idf[frequency]
            table[slot], weights[slot] = entry, product
            reach = listed if frequency <= RARE else min(listed, 2 + int(COMMON * weight * weight))
            end = entry + 2 + listed
            for place in range(end - reach * (text >= known), end):
                other = index[place]
                met[size] = other
                size += partial[other] == 0
                partial[other] += product
            if not known or text < known:
                index[end], index[entry + 1] = text, listed + 1

        likely = 0
        for place in range(size):
            other = met[place]
            shown, partial[other] = partial[other] * scale[other], 0
            met[likely], doubt[likely] = other, -shown
            likely += shown >= LIKELY

        hits = misses = 0
        while likely and misses < MISSES:
            place = int(doubt[:likely].argmin())
            other = met[place]
            likely -= 1
            met[place], doubt[place] = met[likely], doubt[likely]
            if hits >= CROWDED and root(parent, text) == root(parent, np.int64(other)):
                continue
            cosine, shared = 0.0, 0
            for at in range(starts[other], starts[other + 1]):
                product = weights[slot_of(table, mask, np.int64(ids[at]))]
                cosine += product * DAMPED[counts[at]]
                shared += product > 0
            cosine *= scale[other]
            if cosine < THRESHOLD and shared < OVERLAP * max(length, starts[other + 1] - starts[other]):
                misses += 1
                continue
            if found == len(cosines):
                pairs, cosines = np.concatenate((pairs, pairs)), np.concatenate((cosines, cosines))
            pairs[found, 0], pairs[found, 1], cosines[found] = other, text, cosine
            parent[root(parent, text)] = root(parent, np.int64(other))
            found += 1
            hits += 1
    return pairs[:found].copy(), cosines[:found].copy()
