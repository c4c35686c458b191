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
from fnd.models import Detector

MAX_CHARS = 200_000
METHODS = {
    "deletion": deleting.deletion,
    "shap": deleting.shap,
    "gradients": inside.gradients,
    "attention": inside.attention,
}
FROM_CAPTUM = ("shap", "gradients")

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
    possible = {"gradients": inside.has_gradients(detector), "attention": inside.attention_of(detector)}
    return [method for method in METHODS if possible.get(method, True)]


def choose_method(detector: Detector, method: str | None) -> str:
    if method is None:
        return "deletion"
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
    return method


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
        method: `deletion`, `shap`, `gradients` or `attention`.
        image: The file of its image, which stays as it is.
        columns: The cells of the detector's `extra_columns`, which stay as they are.
        seed: Of the orders that `shap` draws.
    """
    method, title = choose_method(detector, method), title or ""
    if not (isinstance(text, str) and isinstance(title, str)):
        raise FndError("`explain` takes one text and one title, each as a string.")
    if (size := len(title) + len(text)) > MAX_CHARS:
        raise FndError(f"A text to explain may have {MAX_CHARS:,} characters, and this has {size:,}. Cut it.")
    if image and not detector.reads_images:
        raise FndError(
            f"This {type(detector).__name__} reads no images. An MT5 that was trained with them does."
        )
    given = {**(columns or {}), "title": title, "text": text} | ({"image": str(image)} if image else {})
    row = with_columns(pd.DataFrame([given]), detector.extra_columns)
    verdict = detector.judge(row).iloc[0]

    typed = Passage.of(title, text, row.drop(columns=["title", "text"]).iloc[0].to_dict())
    read = what_is_read(detector, typed)
    phrases, weights = METHODS[method](detector, read, seed) if len(read) else np.empty((2, 0), int)
    return Explanation(
        float(verdict["p_fake"]),
        str(verdict["prediction"]),
        str(verdict["warning"]),
        method,
        len(typed),
        len(read),
        *_pieces(typed, read.words, phrases, weights),
    )


def _pieces(
    typed: Passage, places: np.ndarray, phrases: np.ndarray, weights: np.ndarray
) -> tuple[Pieces, Pieces]:
    """The title's and the text's. A phrase is one piece, and so is all that lies between two."""
    starts = places[phrases.searchsorted(np.arange(len(weights)))]
    ends = places[phrases.searchsorted(np.arange(len(weights)), side="right") - 1] + 1
    weight_at = dict(zip(starts.tolist(), weights.tolist(), strict=True))
    pieces: tuple[Pieces, Pieces] = [], []
    for start, end in pairwise(np.unique([0, typed.cut, len(typed.parts), *starts, *ends]).tolist()):
        pieces[start >= typed.cut].append(("".join(typed.parts[start:end]), weight_at.get(start, 0.0)))
    return pieces
