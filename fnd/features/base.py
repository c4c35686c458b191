"""What a detector asks of its featurizer."""

from abc import ABC, abstractmethod
from typing import Any, Protocol

import numpy as np
import pandas as pd

from fnd.features.marks import Mark


class Encoded(Protocol):
    """The features of many rows."""

    @property
    def lengths(self) -> np.ndarray:
        """The size of each row, by which batches are formed."""

    def take(self, rows: np.ndarray) -> Any:
        """These rows as one input of the network."""


class Featurizer(ABC):
    """Learns from the training rows alone.

    Subclasses are dataclasses whose fields are their settings: two with the same `repr` do the same work,
    which lets the trials of a search share it.
    """

    @abstractmethod
    def fit(self, rows: pd.DataFrame, seed: int) -> Encoded:
        """Learn from the rows' `title` and `text`, and return their features."""

    @abstractmethod
    def transform(self, rows: pd.DataFrame) -> Encoded:
        """The features of other rows."""

    def marks(self, rows: pd.DataFrame, encoded: Any) -> np.ndarray:
        """Each row's `Mark`, given what `transform` made of the rows: its `marks`, or else blank is empty."""
        if (marks := getattr(encoded, "marks", None)) is not None:
            return marks
        return np.where((rows["title"] + rows["text"]).str.strip() == "", Mark.EMPTY, Mark.NONE)

    @abstractmethod
    def state_dict(self) -> dict[str, Any]:
        """What `fit` learned, as tensors and plain values."""

    @abstractmethod
    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Take the place of `fit`."""
