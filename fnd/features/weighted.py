"""Word sequences for a network that keeps its vectors frozen and also reads each text as a bag of words."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch

from fnd.features.sequences import FIRST_WORD, Sequences, WordSequences


@dataclass
class WeightedSequences(WordSequences):
    """`WordSequences` with standardised `vectors`, and `idf`: ln(texts / texts with the word) by number."""

    def fit(self, rows: pd.DataFrame, seed: int) -> Sequences:
        sequences, size = super().fit(rows, seed), len(self.vectors)
        known = self.vectors[FIRST_WORD:]
        known -= known.mean(dim=0)
        known /= known.std(dim=0, correction=0).clamp(min=1e-12)
        pairs = pd.unique(np.repeat(np.arange(len(rows)) * size, sequences.lengths) + sequences.ids)
        texts = np.bincount(pairs % size, minlength=size).clip(min=1)
        self.idf = torch.from_numpy(np.log(len(rows) / texts)).float()
        return sequences

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.idf = torch.zeros(len(self.vectors))  # like the vectors, it is the network's to store
