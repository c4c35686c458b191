"""From a detector and a text to weighted pieces of that text."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import pairwise
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from fnd.data.extra import with_columns
from fnd.errors import FndError, unknown
from fnd.evaluation.explain import deleting, inside
from fnd.evaluation.explain.passage import Passage
from fnd.evaluation.explain.reading import what_is_read
from fnd.models import Detector, Ensemble

MAX_CHARS = 200_000
METHODS = {
    "deletion": deleting.deletion,
    "shap": deleting.shap,
    "gradients": inside.gradients,
    "attention": inside.attention,
}
FROM_CAPTUM = ("shap", "gradients")
UNREAD = -1

Pieces = list[tuple[str, float]]


@dataclass(frozen=True)
class Explanation:
    """`pieces` join to exactly the text, and `title_pieces` to the title. A weight is in log-odds, above 0
    towards fake; with `attention` it is a share with no direction. Of the `words`, so many were `read`."""

    p_fake: float
    prediction: str
    warning: str
    method: str
    words: int
    read: int
    title_pieces: Pieces
    pieces: Pieces

    def strongest(self, count: int, sign: int = 1) -> Pieces:
        """The pieces that weigh most towards fake, or with a `sign` of -1 towards real."""
        pulling = [piece for piece in self.title_pieces + self.pieces if sign * piece[1] > 0]
        return sorted(pulling, key=lambda piece: -abs(piece[1]))[:count]


def methods_of(detector: Detector) -> list[str]:
    """The methods that can explain this detector."""
    possible = {"gradients": inside.offers_gradients(detector), "attention": inside.attention_of(detector)}
    return [method for method in METHODS if possible.get(method, True)]


def check_method(detector: Detector, method: str | None) -> None:
    if method is None:
        return
    if method not in METHODS:
        raise unknown("method", method, methods_of(detector))
    if method not in (possible := methods_of(detector)):
        raise FndError(
            f"This {type(detector).__name__} cannot be explained by {method}. "
            f"Choose from: {', '.join(possible)}."
        )
    if method in FROM_CAPTUM and find_spec("captum") is None:
        raise FndError(
            f"The method {method} needs Captum, which is not installed. In the project's folder, run: "
            "pip install '.[explain]'"
        )


def explain(
    detector: Detector,
    text: str,
    title: str | None = None,
    method: str | None = None,
    *,
    image: str | PathLike | None = None,
    columns: Mapping[str, Any] | None = None,
    seed: int = 0,
) -> Explanation:
    """Weigh the words of a text by what they do to the detector's verdict.

    Args:
        detector: A trained detector.
        text: The text, as `predict` takes it.
        title: Its headline.
        method: `deletion`, `shap`, `gradients` or `attention`. By default the first, or the second where no
            single deletion moves the score.
        image: The file of its image, which stays as it is.
        columns: The cells of the detector's `extra_columns`, which stay as they are.
        seed: Of the orders that `shap` draws.
    """
    check_method(detector, method)
    title = title or ""
    if seed < 0:
        raise FndError(f"`seed` cannot be negative, as {seed} is.")
    if not (isinstance(text, str) and isinstance(title, str)):
        raise FndError("`explain` takes one text and one title, each as a string.")
    if (size := len(title) + len(text)) > MAX_CHARS:
        raise FndError(f"A text to explain may have {MAX_CHARS:,} characters, and this has {size:,}. Cut it.")
    row = detector.rows_of([text], [title], [image] if image else None)
    row = with_columns(pd.DataFrame([{**(columns or {}), **row.iloc[0]}]), detector.extra_columns)
    verdict = detector.judge(row).iloc[0]

    typed = Passage.of(title, text, row.drop(columns=["title", "text"]).iloc[0].to_dict())
    phrases, weights = _weighed(detector, typed, used := method or "deletion", seed)
    if not (method or weights.any()) and (phrases != UNREAD).any() and find_spec("captum"):
        phrases, weights = _weighed(detector, typed, used := "shap", seed)  # a tree may need no one word
    said = float(verdict["p_fake"]), str(verdict["prediction"]), str(verdict["warning"])
    read = int((phrases != UNREAD).sum())
    return Explanation(*said, used, len(typed), read, *_pieces(typed, phrases, weights))


def _weighed(detector: Detector, typed: Passage, method: str, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Each word's phrase, and its even part of that phrase's weight."""
    if isinstance(detector, Ensemble):
        # Weights add up as the logits do, so a costly member need not make the others' phrases longer.
        own = [_weighed(member, typed, method, seed) for member in detector.members]
        phrases, weights = (np.array(each) for each in zip(*own, strict=True))
        slopes = [detector.calibration.slope / member.calibration.slope for member in detector.members]
        shares = detector.network.head.weight[0].cpu().numpy() * np.array(slopes)
        finest = np.diff(phrases, prepend=UNREAD).any(axis=0).cumsum()
        return np.where((phrases != UNREAD).any(axis=0), finest, UNREAD), shares @ weights
    phrases, weights = np.full(len(typed), UNREAD), np.zeros(len(typed))
    if len(read := what_is_read(detector, typed)):
        joined, totals = METHODS[method](detector, read, seed)
        places = typed.words.searchsorted(read.words)
        phrases[places], weights[places] = joined, (totals / np.bincount(joined))[joined]
    return phrases, weights


def _pieces(typed: Passage, phrases: np.ndarray, weights: np.ndarray) -> tuple[Pieces, Pieces]:
    """The title's and the text's. A phrase is one piece, and so is all that lies between two."""
    words = pd.DataFrame({"place": typed.words, "weight": weights}).groupby(phrases)
    spans = words.agg(start=("place", "min"), last=("place", "max"), weight=("weight", "sum"))
    spans = spans[spans.index != UNREAD]
    weight_at = dict(zip(spans["start"], spans["weight"], strict=True))
    pieces: tuple[Pieces, Pieces] = [], []
    for start, end in pairwise(sorted({0, typed.cut, len(typed.parts), *spans["start"], *spans["last"] + 1})):
        pieces[start >= typed.cut].append(("".join(typed.parts[start:end]), weight_at.get(start, 0.0)))
    return pieces
