"""The detector of "An Improved Hippopotamus Optimization Algorithm with Trend-Aware Mechanism for Fake
Information Detection"."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import torch
from torch import Tensor, nn

from fnd.features import Tokens
from fnd.models.arguments import require_positive, require_share
from fnd.models.detector import Detector
from fnd.models.layers import Embedding, FinalLSTM, MaxConv
from fnd.models.network import Network
from fnd.optim.space import Choice, LogUniform, Uniform

SCORING_BATCH = 256  # the LSTM's products reach full speed only with this many texts


class CNNBiLSTMNetwork(Network):
    def __init__(
        self,
        vectors: Tensor,
        filters: int,
        widths: Sequence[int],
        lstm_units: int,
        dense_units: int,
        dropout: float,
    ) -> None:
        super().__init__()
        size = vectors.shape[1]
        self.embedding = Embedding(vectors)
        self.convolutions = nn.ModuleList(MaxConv(size, filters, width) for width in widths)
        self.lstm = FinalLSTM(size, lstm_units, bidirectional=True)
        self.fusion = nn.Linear(filters * len(widths) + 2 * lstm_units, dense_units)
        self.head = nn.Sequential(nn.Dropout(dropout), nn.Linear(dense_units, 1))

    def features(self, inputs: Tokens) -> Tensor:
        words = self.embedding(inputs)
        branches = [branch(words) for branch in (*self.convolutions, self.lstm)]
        return self.fusion(torch.cat(branches, dim=1)).relu()


class CNNBiLSTM(Detector):
    """Convolutions and a bidirectional LSTM side by side over word vectors.

    Args:
        filters: Filters of each width.
        widths: The convolutions' widths, in words.
        lstm_units: LSTM units in each direction.
        dense_units: Units of the layer that fuses the branches.
        dropout: Dropout on the fused features.
    """

    search_space = {
        "filters": Choice([32, 64, 128]),
        "widths": Choice([[2, 3, 4], [2, 3, 5], [3, 4, 5]]),
        "lstm_units": Choice([64, 128, 256]),
        "dense_units": Choice([64, 128, 256]),
        "dropout": Uniform(0.2, 0.6),
        "lr": LogUniform(1e-4, 1e-2),
        "weight_decay": LogUniform(1e-5, 1e-3),
        "batch_size": Choice([32, 64, 128]),
    }

    def __init__(
        self,
        filters: int = 64,
        widths: Sequence[int] = (3, 4, 5),
        lstm_units: int = 128,
        dense_units: int = 128,
        dropout: float = 0.5,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        require_positive(
            filters=filters, widths=min(widths, default=1), lstm_units=lstm_units, dense_units=dense_units
        )
        require_share(dropout=dropout)
        self._sizes = filters, widths, lstm_units, dense_units, dropout

    def build_network(self) -> CNNBiLSTMNetwork:
        return CNNBiLSTMNetwork(self.featurizer.vectors, *self._sizes)

    def rows_per_batch(self, rows: pd.DataFrame, train: bool) -> int:
        # On a GPU, `batch_size` is the user's only way to limit memory.
        return self.batch_size if train or self.device.type != "cpu" else max(self.batch_size, SCORING_BATCH)
