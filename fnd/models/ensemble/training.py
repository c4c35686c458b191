"""Training one member, on a Trainer of its own."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from lightning.pytorch import Trainer
from lightning.pytorch.utilities.seed import isolate_rng

from fnd.data import Corpus
from fnd.data.splits import Splitter
from fnd.data.table import PARTS, by_class
from fnd.models.detector import Detector
from fnd.models.stopping import BestEpoch
from fnd.optim.inner import inner_trainer
from fnd.optim.recipe import seed_generators


class Divided(Corpus):
    """Rows whose `part` is decided already."""

    def __init__(self, table: pd.DataFrame) -> None:
        super().__init__()
        self._table = table
        self._record = {"rows": {part: by_class(table["label"][table["part"] == part]) for part in PARTS}}


def known_rows(corpus: Corpus) -> pd.DataFrame:
    """The table without its test rows, so that no member can read them."""
    table = corpus.without_test().table
    return table.assign(part="train") if corpus.fit_on_validation else table


def held_out_folds(table: pd.DataFrame, folds: int, seed: int) -> Iterator[np.ndarray]:
    """For each fold, which rows of the table are in it. Near-duplicates share a fold."""
    train = (table["part"] == "train").to_numpy()
    rows = table[train].reset_index(drop=True)
    for fold in range(folds):
        held = np.zeros(len(table), bool)
        held[train] = Splitter("grouped", seed, (1, 0, 1), folds, fold, []).parts(rows) == "test"
        yield held


def train(member: Detector, table: pd.DataFrame, epochs: int, seed: int, outer: Trainer) -> int:
    """Train on the device and within the limits of `outer`. Returns the epochs that the kept weights had."""
    device = outer.strategy.root_device
    trainer = inner_trainer(
        device,
        precision=outer.precision,
        max_epochs=epochs,
        limit_train_batches=outer.limit_train_batches if member.automatic_optimization else None,
        limit_val_batches=float((table["part"] == "val").any()),
    )
    with isolate_rng():
        seed_generators(seed)
        trainer.fit(member, datamodule=Divided(table))
    member.to(device).trainer = None
    callbacks: list[Any] = trainer.callbacks  # type: ignore[attr-defined]
    return next(
        (each.epoch + 1 for each in callbacks if isinstance(each, BestEpoch) and each.weights), epochs
    )
