"""Why the verdict on a text may mean little."""

from enum import IntEnum

import numpy as np

LEAST_KNOWN = 0.25  # of a text's letters


class Mark(IntEnum):
    """From the mildest up, so the gravest of several marks is their maximum."""

    NONE = 0
    TRUNCATED = 1
    UNKNOWN_WORDS = 2
    EMPTY = 3


WARNINGS = np.array([mark.name.lower() if mark else "" for mark in Mark])


def marked(known: np.ndarray, size: np.ndarray, truncated: np.ndarray) -> np.ndarray:
    """Each text's mark, from how much of its size the model knows."""
    cases = [size == 0, known < LEAST_KNOWN * size, truncated]
    return np.select(cases, [Mark.EMPTY, Mark.UNKNOWN_WORDS, Mark.TRUNCATED], Mark.NONE)


def weight(text: str) -> float:
    """Its letters. Digits and signs, which all languages share, decide only where there is no letter."""
    return len(text) if text.isalpha() else sum(map(str.isalpha, text)) or 1e-6 * len(text)
