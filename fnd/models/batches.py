"""Rows to batches."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, Sampler

from fnd.features import Encoded


class Batch(NamedTuple):
    """The network's input, the labels (1 = fake), and each text's row, since batches come in length order."""

    inputs: Any
    labels: Tensor
    rows: Tensor


class Rows(Dataset):
    """One item per row. An item is the row's number, and a whole batch is cut from the features at once."""

    def __init__(self, features: Encoded, labels: np.ndarray) -> None:
        self.features, self.labels = features, torch.tensor(labels, dtype=torch.float32)

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, row: int) -> int:
        return range(len(self))[row]

    def collate(self, rows: Sequence[int]) -> Batch:
        index = torch.tensor(rows)
        return Batch(self.features.take(index.numpy()), self.labels[index], index)


class LengthBatches(Sampler[list[int]]):
    """Batches of similar lengths: shuffled anew each epoch given a seed, else shortest first.

    Only `pool` batches' worth of texts are sorted together. More would fill a batch with one class wherever
    length goes with the label, and the fast layers gain little from it.
    """

    def __init__(self, lengths: np.ndarray, batch_size: int, seed: int | None, pool: int = 4) -> None:
        self.lengths, self.batch_size, self.seed, self.pool = lengths, batch_size, seed, pool
        self.epoch = 0
        self.sampler = self  # Lightning calls `set_epoch` on a batch sampler's `sampler`

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return -(-len(self.lengths) // self.batch_size)

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """An epoch's rows."""
        return rng.permutation(len(self.lengths))

    def __iter__(self) -> Iterator[list[int]]:
        count = len(self.lengths)
        if self.seed is None:
            order, turns = np.argsort(self.lengths, kind="stable"), np.arange(len(self))
        else:
            rng = np.random.default_rng([self.seed, self.epoch])
            order, turns = self.draw(rng), rng.permutation(len(self))
            order = order[
                np.lexsort([self.lengths[order], np.arange(count) // (self.pool * self.batch_size)])
            ]
        for start in turns * self.batch_size:
            yield order[start : start + self.batch_size].tolist()


def batches(features: Encoded, labels: np.ndarray, sampler: Iterable[list[int]]) -> DataLoader:
    rows = Rows(features, labels)
    # With its own generator a loader leaves the global one alone, so a resumed run draws the same dropout.
    return DataLoader(rows, batch_sampler=sampler, collate_fn=rows.collate, generator=torch.Generator())
