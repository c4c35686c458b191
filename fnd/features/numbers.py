"""Columns of numbers beside the text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from fnd.errors import FndError
from fnd.features.base import Encoded, Featurizer


class _Beside:
    def __init__(self, texts: Encoded, numbers: Tensor) -> None:
        self.texts, self.numbers, self.lengths = texts, numbers, texts.lengths

    def take(self, rows: np.ndarray) -> tuple[Any, Tensor]:
        return self.texts.take(rows), self.numbers[rows]


@dataclass
class WithNumbers(Featurizer):
    """Gives a pair: what the featurizer `text` gives, and a tensor (texts, columns).

    Counts such as shares have long tails, so each number passes through arsinh, a logarithm that also takes
    zero and negatives. It is then standardised over the training rows. A blank cell gets their mean, 0.
    """

    text: Featurizer
    columns: Sequence[str]

    def fit(self, rows: pd.DataFrame, seed: int) -> Encoded:
        numbers = self._numbers(rows)
        self.mean = numbers.nanmean(dim=0)
        if self.mean.isnan().any():
            name = self.columns[int(self.mean.isnan().int().argmax())]
            raise FndError(f"The column {name!r} is blank in all training rows. Fill it, or do without it.")
        spread = (numbers - self.mean).square().nanmean(dim=0).sqrt()
        self.spread = spread.where(spread > 1e-9, 1)
        return _Beside(self.text.fit(rows, seed), self._standardised(numbers))

    def transform(self, rows: pd.DataFrame) -> Encoded:
        return _Beside(self.text.transform(rows), self._standardised(self._numbers(rows)))

    def marks(self, rows: pd.DataFrame, encoded: _Beside) -> np.ndarray:
        return self.text.marks(rows, encoded.texts)

    def state_dict(self) -> dict[str, Any]:
        return {"text": self.text.state_dict(), "mean": self.mean, "spread": self.spread}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.text.load_state_dict(state["text"])
        self.mean, self.spread = state["mean"], state["spread"]

    def _standardised(self, numbers: Tensor) -> Tensor:
        return ((numbers - self.mean) / self.spread).nan_to_num().float()

    def _numbers(self, rows: pd.DataFrame) -> Tensor:
        return torch.from_numpy(np.arcsinh(np.stack([_parsed(rows[name]) for name in self.columns], axis=1)))


def _parsed(column: pd.Series) -> np.ndarray:
    cells = column.astype("str").fillna("").str.strip()
    numbers = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
    blank = cells.str.lower().isin(["", "na", "n/a", "nan", "null", "none"])
    if len(wrong := cells[~blank & ~np.isfinite(numbers)]):
        raise FndError(
            f"The column {column.name!r} must hold numbers such as 1200 or 0.5, or blanks, but has "
            f"{wrong.iloc[0][:40]!r}. Write them without separators or units."
        )
    return numbers
