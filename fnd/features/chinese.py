"""jieba's default mode, compiled by Numba. It reads jieba's own dictionary and hidden Markov model, and adds
and breaks ties in jieba's order, so the cuts are the same."""

import math
import warnings
from functools import cache
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy import ndarray as Array

from fnd.features.codes import code_points

FIRST, LAST = 0x4E00, 0x9FD5  # the characters that jieba joins into words
BEGIN, END, MIDDLE, SINGLE = range(4)  # in the order of their initials, by which jieba breaks ties
_ROOT, _FREE, _NO_WORD = -1, 0, -np.inf
_BITS = 20  # twice as many slots as the dictionary has prefixes

kernel = njit(cache=True, nogil=True)


class Model(NamedTuple):
    """A trie in a hash table, whose nodes are its slots, and the HMM. All numbers are log probabilities."""

    keys: Array
    words: Array
    rarest: float
    start: Array
    transition: Array
    emission: Array


NO_MODEL = Model(np.empty(0, np.int64), np.empty(0), 0.0, np.empty(0), np.empty((0, 0)), np.empty((0, 0)))


@cache
def model() -> Model:
    with warnings.catch_warnings(action="ignore"):  # its source has invalid escape sequences
        from jieba import Tokenizer, finalseg
    with Tokenizer().get_dict_file() as file:
        fields = file.read().decode().split()  # a word, its count and its part of speech
    counts = np.fromiter(map(int, fields[1::3]), np.int64)
    total = math.log(counts.sum())
    emission = np.full((LAST + 1 - FIRST, 4), finalseg.MIN_FLOAT)
    for state, name in enumerate("BEMS"):
        for character, chance in finalseg.emit_P[name].items():
            if FIRST <= ord(character) <= LAST:
                emission[ord(character) - FIRST, state] = chance
    return Model(
        *_trie(code_points(" ".join(fields[::3]) + " "), counts, total),
        rarest=-total,
        start=np.array([finalseg.start_P[name] for name in "BEMS"]),
        transition=np.array([[finalseg.trans_P[a].get(b, -np.inf) for b in "BEMS"] for a in "BEMS"]),
        emission=emission,
    )


@kernel
def _slot(keys: Array, parent: int, code: int) -> tuple[int, int]:
    """Where a node's child is or would be, and its key."""
    key = (parent + 1) << 21 | code
    slot = (key * 0x1E3779B97F4A7C15 >> 40) & (len(keys) - 1)
    while keys[slot] != key and keys[slot] != _FREE:
        slot = (slot + 1) & (len(keys) - 1)
    return slot, key


@kernel
def _trie(listed: Array, counts: Array, total: float) -> tuple[Array, Array]:
    keys, words = np.zeros(1 << _BITS, np.int64), np.full(1 << _BITS, _NO_WORD)
    node, number = _ROOT, 0
    for code in listed:
        if code == ord(" "):
            words[node] = math.log(counts[number]) - total
            node, number = _ROOT, number + 1
        else:
            node, key = _slot(keys, node, code)
            keys[node] = key
    return keys, words


@kernel
def cut(codes: Array, model: Model, ends: Array) -> None:
    """Set `ends` at the last character of each word, for characters from FIRST to LAST."""
    size, keys, words = len(codes), model.keys, model.words
    best, after = np.zeros(size + 1), np.empty(size, np.int64)
    for start in range(size - 1, -1, -1):  # the likeliest route through the dictionary's words
        top, node = _NO_WORD, _ROOT
        for at in range(start, size):
            node, key = _slot(keys, node, codes[at])
            if keys[node] != key:
                break
            if words[node] + best[at + 1] >= top:
                top, after[start] = words[node] + best[at + 1], at + 1
        if top == _NO_WORD:
            top, after[start] = model.rarest + best[start + 1], start + 1
        best[start] = top
    start = 0
    while start < size:
        stop = start
        while stop < size and after[stop] == stop + 1:
            stop += 1
        if stop - start > 1 and not _is_word(codes[start:stop], keys, words):
            _viterbi(codes[start:stop], model, ends[start:stop])  # lone characters may form a new word
        else:
            ends[start:stop] = True
        start = after[stop] if stop < size else size
        ends[start - 1] = True


@kernel
def _is_word(codes: Array, keys: Array, words: Array) -> bool:
    node = _ROOT
    for code in codes:
        node, key = _slot(keys, node, code)
        if keys[node] != key:
            return False
    return words[node] != _NO_WORD


@kernel
def _viterbi(codes: Array, model: Model, ends: Array) -> None:
    chance, before = np.empty((len(codes), 4)), np.zeros((len(codes), 4), np.int64)
    for at, code in enumerate(codes):
        for state in range(4):
            emitted = model.emission[code - FIRST, state]
            chance[at, state] = -np.inf if at else model.start[state] + emitted
            for last in range(4 if at else 0):
                value = chance[at - 1, last] + model.transition[last, state] + emitted
                if value >= chance[at, state]:
                    chance[at, state], before[at, state] = value, last
    state = END if chance[-1, END] > chance[-1, SINGLE] else SINGLE
    for at in range(len(codes) - 1, -1, -1):
        ends[at] = state in (END, SINGLE)
        state = before[at, state]
