"""The members' features side by side, and the weighted sum of their logits."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.special import expit
from torch import Tensor, nn

from fnd.features import Featurizer
from fnd.features.marks import Mark
from fnd.models.detector import Detector
from fnd.models.network import Network

PRIOR = 10.0  # holds a weight within about 0.2 of an equal share, until some hundreds of rows say otherwise


class Together:
    def __init__(self, parts: list[Any]) -> None:
        self.parts = parts
        self.lengths: np.ndarray = np.sum([each.lengths / max(each.lengths.mean(), 1) for each in parts], 0)

    def take(self, rows: np.ndarray) -> tuple[Any, ...]:
        return tuple(part.take(rows) for part in self.parts)


class Members(Featurizer):
    """Asks each member for its own features, and stores all that its checkpoint would but the weights."""

    def __init__(self, members: Sequence[Detector]) -> None:
        self.members = members

    def fit(self, rows: pd.DataFrame, seed: int) -> Together:
        return self.transform(rows)  # each member fits its own as it trains

    def transform(self, rows: pd.DataFrame) -> Together:
        return Together([member.encoded(rows) for member in self.members])

    def marks(self, rows: pd.DataFrame, encoded: Together) -> np.ndarray:
        pairs = zip(self.members, encoded.parts, strict=True)
        marks = np.array([member.featurizer.marks(rows, part) for member, part in pairs])
        # A text can be judged if any member knows it.
        return np.maximum(marks.min(axis=0), (marks == Mark.TRUNCATED).any(axis=0) * Mark.TRUNCATED)

    def state_dict(self) -> dict[str, Any]:
        stored: list[dict[str, Any]] = [{} for _ in self.members]
        for member, checkpoint in zip(self.members, stored, strict=True):
            member.on_save_checkpoint(checkpoint)
        return {"members": stored}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for member, checkpoint in zip(self.members, state["members"], strict=True):
            member.on_load_checkpoint(checkpoint)


class Vote(Network):
    """The features are the members' raw logits."""

    head: nn.Linear

    def __init__(self, members: Sequence[Detector]) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)
        self.head = nn.Linear(len(members), 1, bias=False).requires_grad_(False)

    def features(self, inputs: tuple[Any, ...]) -> Tensor:
        logits = [member(part) for member, part in zip(self.members, inputs, strict=True)]
        return torch.stack(logits, dim=1).to(self.head.weight)


def best_shares(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Weights of 0 or more for the columns: those with the least cross-entropy, drawn towards equal ones."""
    from scipy.optimize import minimize

    equal = np.full(logits.shape[1], 1 / logits.shape[1])

    def loss(shares: np.ndarray) -> tuple[float, np.ndarray]:
        total, away = logits @ shares, shares - equal
        value = (np.logaddexp(0, total) - labels * total).sum() + PRIOR * away @ away
        return value, (expit(total) - labels) @ logits + 2 * PRIOR * away

    return minimize(loss, equal, jac=True, bounds=[(0, None)] * len(equal), method="L-BFGS-B").x
