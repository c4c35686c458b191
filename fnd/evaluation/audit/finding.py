"""One thing that an audit found, and how its text is quoted."""

import json
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fnd.data.table import documents

WEAKEST = 0.6  # the balanced accuracy from which a rule counts as a shortcut
CHANCE = 0.01  # how often a corpus without shortcuts may seem to have one, per search


@dataclass(frozen=True)
class Finding:
    kind: str
    name: str
    strength: float  # a shortcut's balanced accuracy; otherwise the share of rows affected
    fake: int
    real: int
    summary: str
    example: str
    advice: str
    setting: str | None = None  # command-line flags; None if the defaults see to it, or no flag can


def excerpt(text: str, around: int = 0, width: int = 120) -> str:
    """One line of a text, from a little before the position `around`."""
    start = max(0, around - width // 3)
    words = " ".join(text[start : start + width].split())
    return "…" * (start > 0) + words + "…" * (start + width < len(text))


def first_example(rows: pd.DataFrame) -> str:
    first = rows.head(1)
    return f"id {first['id'].iloc[0]}: {excerpt(documents(first).iloc[0]) or '(no text)'}"


def list_flag(name: str, values: Sequence[str]) -> str:
    """A flag that adds to a list, safe to paste into a shell."""
    return f"--{name}+={shlex.quote(json.dumps(list(values), ensure_ascii=False))}"


def balanced_accuracy(says_fake: np.ndarray, labels: np.ndarray) -> float:
    """The mean of the two classes' recalls. A rule with no answer for a row says 0.5."""
    return float(says_fake[labels == 1].mean() + 1 - says_fake[labels == 0].mean()) / 2
