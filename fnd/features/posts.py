"""What a summarising detector reads: a text, perhaps an image, and a reference summary."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from fnd.features.images import Picture, find_pictures, usable_pictures
from fnd.features.marks import Mark
from fnd.features.sequences import Sequences, Tokens
from fnd.features.subwords import Subwords
from fnd.text import strings

LEAD_WORDS = 40


class PostBatch(NamedTuple):
    """`view` picks one augmentation of each picture, and 0 none."""

    text: Tokens
    summary: Tokens
    pictures: list[Picture | None]
    view: int = 0


class EncodedPosts:
    def __init__(self, texts: Sequences, summaries: Sequences, pictures: list[Picture | None]) -> None:
        self.texts, self.summaries, self.pictures, self.lengths = texts, summaries, pictures, texts.lengths

    def take(self, rows: np.ndarray) -> PostBatch:
        return PostBatch(
            self.texts.take(rows), self.summaries.take(rows), [self.pictures[row] for row in rows]
        )


@dataclass
class Posts(Subwords):
    """`summary` is "headline", "lead" or a column. A row without that summary has its first words for one."""

    summary: str = "headline"
    summary_tokens: int = 48
    images: bool = False

    def fit(self, rows: pd.DataFrame, seed: int) -> EncodedPosts:
        self.require_known(rows)
        return self._encoded(rows, find_pictures(self._paths(rows))[0])

    def transform(self, rows: pd.DataFrame) -> EncodedPosts:
        advice = "leave the images out (--image_column '') to judge the text alone"
        return self._encoded(rows, usable_pictures(self._paths(rows), advice))

    def marks(self, rows: pd.DataFrame, encoded: EncodedPosts) -> np.ndarray:
        marks = super().marks(rows, encoded.texts)
        pictured = np.array([picture is not None for picture in encoded.pictures])
        return np.where(pictured & (marks == Mark.EMPTY), Mark.NONE, marks)

    def _paths(self, rows: pd.DataFrame) -> list[str]:
        return list(strings(rows, "image")) if self.images else [""] * len(rows)

    def _encoded(self, rows: pd.DataFrame, pictures: list[Picture | None]) -> EncodedPosts:
        given = strings(rows, self.summary).str.strip() if self.summary not in ("headline", "lead") else ""
        if self.summary == "headline":  # taken out of the input, where it could just be copied
            summarises = rows["text"].str.strip().str.len() > rows["title"].str.strip().str.len()
            given, rows = (
                rows["title"].where(summarises, ""),
                rows.assign(title=rows["title"].mask(summarises, "")),
            )
        texts = list(self.cleaner(rows))
        summaries = (
            summary or " ".join(text.split(maxsplit=LEAD_WORDS)[:LEAD_WORDS])
            for summary, text in zip(self.cleaner(rows.assign(title="", text=given)), texts, strict=True)
        )
        return EncodedPosts(self.numbered(texts), self.numbered(summaries, self.summary_tokens), pictures)
