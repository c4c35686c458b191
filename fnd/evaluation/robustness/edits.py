"""Everyday edits of a text. A strength is a share of its words, and a greater one adds further edits."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from random import Random

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from fnd.evaluation.explain.passage import Passage
from fnd.evaluation.robustness.lookalikes import LOOKALIKES
from fnd.models import Detector

ROWS_AT_ONCE = 500


@dataclass(frozen=True)
class Edit:
    """A change to single words, and the places in a word at which it can be made."""

    places: Callable[[str], Sequence[int]]
    change: Callable[[str, int, Random], str]

    def __call__(self, passage: Passage, strengths: Sequence[float], rng: Random) -> Iterator[np.ndarray]:
        changed, turns = passage.parts.copy(), np.ones(len(passage.parts))
        for at in passage.words.tolist():
            if places := self.places(changed[at]):
                changed[at], turns[at] = self.change(changed[at], rng.choice(places), rng), rng.random()
        return (np.where(turns < strength, changed, passage.parts) for strength in strengths)

    def reach(self, passages: Sequence[Passage]) -> float:
        """The share of the words of letters that it can change."""
        words = [part for passage in passages for part in passage.parts if part[0].isalpha()]
        return sum(bool(self.places(word)) for word in words) / max(len(words), 1)


def _typo(word: str, at: int, rng: Random) -> str:
    first, second = word[at], word[at + 1]
    slips = [first, second, first + first + second, first + second + second]
    return word[:at] + rng.choice(slips + [second + first] * 2 * (first != second)) + word[at + 2 :]


typos = Edit(lambda word: [at for at in range(len(word) - 1) if word[at : at + 2].isalpha()], _typo)
case = Edit(
    lambda word: range(word.lower() != word.upper()),
    lambda word, *_: word.lower() if word.isupper() else word.upper(),
)
lookalikes = Edit(
    lambda word: [at for at, sign in enumerate(word) if sign in LOOKALIKES],
    lambda word, at, _: word[:at] + LOOKALIKES[word[at]] + word[at + 1 :],
)


def truncation(passage: Passage, strengths: Sequence[float], rng: Random) -> Iterator[np.ndarray]:
    """Cut from the end, so the title goes last."""
    return (passage.head(round(len(passage) * (1 - strength))).parts for strength in strengths)


Editor = Callable[[Passage, Sequence[float], Random], Iterator[np.ndarray]]


def passages(rows: pd.DataFrame) -> list[Passage]:
    return list(map(Passage.of, rows["title"], rows["text"]))


def edited(edit: Editor, rows: pd.DataFrame, strengths: Sequence[float], rng: Random) -> list[pd.DataFrame]:
    """The rows at each strength."""
    versions = [list(map(each.joined, edit(each, strengths, rng))) for each in passages(rows)]
    tables = (zip(*pairs, strict=True) for pairs in zip(*versions, strict=True))
    return [rows.assign(title=titles, text=texts) for titles, texts in tables]


def edited_logits(
    edit: Editor, detector: Detector, rows: pd.DataFrame, strengths: Sequence[float], seed: int
) -> Iterator[Tensor]:
    rng = Random(seed)
    for start in range(0, len(rows), ROWS_AT_ONCE):
        tables = edited(edit, rows.iloc[start : start + ROWS_AT_ONCE], strengths, rng)
        yield torch.stack([detector.logits(table) for table in tables])
