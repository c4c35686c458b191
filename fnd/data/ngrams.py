"""Hashed n-grams for comparing texts in any script.

A text gives its words and word pairs or, if its script has no spaces, its runs of two and three characters.
"""

import sys
from functools import cache
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
import pandas as pd
import regex
from numba import njit

from fnd.text import HAN, WORD

OTHER, SPACE, INSIDE_WORD, STARTS_WORD, UNSPACED = range(5)
UNSPACED_SCRIPTS = rf"[{HAN}\p{{Hiragana}}\p{{Katakana}}\p{{Thai}}\p{{Lao}}\p{{Khmer}}\p{{Myanmar}}]"
CHUNK = 1 << 20  # characters handled at a time


class Ngrams(NamedTuple):
    """Text i has the distinct n-grams `ids[starts[i]:starts[i + 1]]`, each `counts` times."""

    starts: np.ndarray
    ids: np.ndarray
    counts: np.ndarray


def ngrams(texts: pd.Series) -> Ngrams:
    pieces = []
    for _, chunk in texts.groupby(texts.str.len().cumsum().to_numpy() // CHUNK):
        folded = [normalize("NFKC", text).lower() for text in chunk.tolist()]
        codes = np.frombuffer("".join(folded).encode("utf-32-le"), "<u4")
        pieces.append(_count(codes, np.cumsum([0, *map(len, folded)]), _kinds()))
    sizes, ids, counts = map(np.concatenate, zip(*pieces, strict=True))
    return Ngrams(np.append(0, np.cumsum(sizes)), ids, counts)


@cache
def _kinds() -> np.ndarray:
    """The kind of every code point."""
    kinds = np.zeros(sys.maxunicode + 1, np.uint8)
    # Planes above 3 hold no letters.
    everything = np.arange(4 << 16, dtype="<u4").tobytes().decode("utf-32-le", "replace")
    starts_word, inside_word = regex.findall(r"\[.*?\]", WORD)
    for kind, pattern in enumerate([r"\s", inside_word, starts_word, UNSPACED_SCRIPTS], SPACE):
        for run in regex.finditer(pattern + "+", everything):
            kinds[run.start() : run.end()] = kind
    return kinds


@njit(cache=True)
def _mix(state: np.uint64, value: np.uint64) -> np.uint64:
    state = (state ^ np.uint64(value)) * np.uint64(0x9E3779B97F4A7C15)
    return state ^ (state >> np.uint64(29))


@njit(cache=True)
def _words(text: np.ndarray, kinds: np.ndarray, out: np.ndarray) -> int:
    size, at, previous = 0, 0, np.uint64(0)
    while at < len(text):
        start, word = at, np.uint64(1)
        if kinds[text[at]] >= STARTS_WORD:
            while at < len(text) and kinds[text[at]] >= INSIDE_WORD:
                word = _mix(word, text[at])
                at += 1
        if at - start > 1:  # as in scikit-learn, a single letter is no word
            out[size] = word
            size += 1
            if previous:
                out[size] = _mix(_mix(previous, np.uint64(0)), word)
                size += 1
            previous = word
        at += 1
    return size


@njit(cache=True)
def _characters(text: np.ndarray, kinds: np.ndarray, out: np.ndarray) -> int:
    size, one, two, after_space = 0, np.uint64(0), np.uint64(0), False
    for code in text:
        space = kinds[code] == SPACE
        if not (space and after_space):
            value = np.uint64(32 if space else code)
            for before in (one, two):
                if before:
                    out[size] = _mix(before, value)
                    size += 1
            one, two = _mix(np.uint64(2), value), _mix(one, value) if one else one
        after_space = space
    return size


@njit(cache=True)
def slot_of(table: np.ndarray, mask: int, key: int | np.int64) -> int:
    """Where a key is, or belongs, in an open-addressing table whose free slots hold -1."""
    slot = (key * 0x9E3779B1 >> 15) & mask
    while table[slot] != key and table[slot] != -1:
        slot = (slot + 1) & mask
    return int(slot)


@njit(cache=True)
def mask_for(size: int) -> int:
    """The mask of a table that `size` keys fill to a quarter at most."""
    mask = 15
    while mask < 4 * size:
        mask = 2 * mask + 1
    return mask


@njit(cache=True)
def _count(
    codes: np.ndarray, bounds: np.ndarray, kinds: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    sizes, total = np.zeros(len(bounds) - 1, np.int64), 0
    ids, counts = np.empty(2 * len(codes), np.int32), np.zeros(2 * len(codes), np.uint8)
    for row in range(len(sizes)):
        text = codes[bounds[row] : bounds[row + 1]]
        grams, unspaced = np.empty(2 * len(text), np.uint64), 0
        for code in text:
            unspaced += kinds[code] == UNSPACED
        # A few characters decide, since links and markup can fill most of a Chinese post.
        size = _words(text, kinds, grams) if 50 * unspaced < len(text) else 0
        size = size or _characters(text, kinds, grams)

        mask, first = mask_for(size), total
        table, places = np.full(mask + 1, -1, np.int32), np.empty(mask + 1, np.int32)
        for gram in grams[:size]:
            key = np.int64(gram >> np.uint64(33))
            slot = slot_of(table, mask, key)
            if table[slot] == -1:
                table[slot], places[slot], ids[total] = key, total, key
                total += 1
            counts[places[slot]] += counts[places[slot]] < 255
        sizes[row] = total - first
    return sizes, ids[:total].copy(), counts[:total].copy()
