"""Text as an array of code points, and what kind of character each is."""

import sys
from functools import cache

import numpy as np
import regex

from fnd.text import HAN

SIGN, SPACE, CHINESE, INSIDE, OPENS = range(5)  # the last two make up a `fnd.text.WORD`
_PATTERNS = {
    SPACE: r"[\s\x1c-\x1f]",  # as for `str.split`
    INSIDE: r"[\p{M}\u200c\u200d]",
    OPENS: r"[\p{L}\p{N}]",
    CHINESE: HAN,
}


def code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<i4")


@cache
def character_kinds() -> np.ndarray:
    """The kind of every code point."""
    everything = np.arange(sys.maxunicode + 1, dtype="<i4").tobytes().decode("utf-32-le", "surrogatepass")
    kinds = np.full(len(everything), SIGN, np.uint8)
    for kind, pattern in _PATTERNS.items():
        for run in regex.finditer(f"{pattern}+", everything):
            kinds[run.start() : run.end()] = kind
    return kinds
