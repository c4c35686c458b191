"""Detectors that are fitted in one call."""

from typing import Any

import pandas as pd
import torch

from fnd.models.batches import Batch
from fnd.models.detector import Detector


class Estimator(Detector):
    """Gets the whole training split as one batch, once. The network holds the result as tensors."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.automatic_optimization = False

    def fit_network(self, batch: Batch) -> None:
        """Fill `self.network`'s weights from all training rows."""
        raise NotImplementedError

    def rows_per_batch(self, rows: pd.DataFrame, train: bool) -> int:
        return len(rows) if train else 1024

    def configure_optimizers(self) -> Any:
        return torch.optim.SGD([torch.zeros((), device=self.device, requires_grad=True)])

    def training_step(self, batch: Batch, batch_idx: int) -> None:
        with torch.no_grad():
            self.fit_network(batch)
        optimizer: Any = self.optimizers()
        # A step on a stand-in, since Lightning saves no checkpoint before one is counted.
        self.manual_backward(optimizer.param_groups[0]["params"][0].sum())
        optimizer.step()
        self.trainer.should_stop = True
