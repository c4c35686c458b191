"""A title and a text as their author typed them, cut into words that can be deleted."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import regex

from fnd.features.segmentation import segment
from fnd.features.words import LETTER
from fnd.text import HAN

# Chinese, in stretches that jieba cuts quickly; a word; or a sign, an emoji or a run of the same one.
_UNIT = regex.compile(rf"(?V1)({HAN}{{1,1000}})|{LETTER}++(?:['’\u200c\u200d]{LETTER}++)*+|(?=\S)(\X)\2*")
_LETTER = regex.compile(f"(?V1){LETTER}")


def split(text: str) -> Iterator[str]:
    """Words, signs and the white space between them, which join to exactly the text."""
    end = 0
    for match in _UNIT.finditer(text):
        if match.start() > end:
            yield text[end : match.start()]
        yield from segment(match[0], len(match[0])) if match[1] else [match[0]]
        end = match.end()
    if end < len(text):
        yield text[end:]


@dataclass(frozen=True)
class Passage:
    """The `parts` before `cut` are the title. `words` are the places of those that can be deleted, which then
    leave their `blanks`. `columns` holds the rest of the row, such as an image."""

    parts: np.ndarray
    blanks: np.ndarray
    cut: int
    words: np.ndarray
    columns: dict[str, Any]

    @classmethod
    def of(cls, title: str, text: str, columns: dict[str, Any] | None = None) -> Self:
        heading = list(split(title))
        parts = [*heading, *split(text)]
        # Deleting the hyphen of "well-known" must not make a new word.
        blanks = [" " if _LETTER.match(before[-1:]) else "" for before in ["", *parts][:-1]]
        words = np.flatnonzero([not part.isspace() for part in parts])
        return cls(
            np.array(parts, dtype=object), np.array(blanks, dtype=object), len(heading), words, columns or {}
        )

    def __len__(self) -> int:
        return len(self.words)

    def rows(self, kept: np.ndarray | None = None) -> pd.DataFrame:
        """The passage as a table, or a copy of it for each row of `kept`, which is a mask of the words."""

        def copy(mask: np.ndarray) -> tuple[str, str]:
            parts, gone = self.parts.copy(), self.words[~mask]
            parts[gone] = self.blanks[gone]
            return self.joined(parts)

        titles, texts = zip(*map(copy, np.ones((1, len(self)), bool) if kept is None else kept), strict=True)
        return pd.DataFrame({"title": titles, "text": texts} | self.columns)

    def joined(self, parts: np.ndarray) -> tuple[str, str]:
        """The title and the text that a version of the parts makes."""
        return "".join(parts[: self.cut].tolist()), "".join(parts[self.cut :].tolist())

    def head(self, count: int) -> Self:
        """All that stands before the word of that number."""
        end = self.words[count] if count < len(self) else None
        return replace(self, parts=self.parts[:end], blanks=self.blanks[:end], words=self.words[:count])

    def without(self, gone: np.ndarray) -> Self:
        """With a space for each word of the mask, as cleaning leaves one."""
        parts = self.parts.copy()
        parts[self.words[gone]] = " "
        return replace(self, parts=parts, words=self.words[~gone])

    def phrases(self, most: int) -> np.ndarray:
        """Each word's phrase, when neighbours are joined into about so many. None runs on from the title."""
        even = np.arange(len(self)) * most // len(self)
        return np.unique(even + (self.words >= self.cut), return_inverse=True)[1]
