"""A batch as one row per token, with no padding."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from fnd.models.layers.embedding import Embedded


class Packing(NamedTuple):
    """Row `r` is token `step[r]` of `text[r]`, and step `t` has the next `counts[t]` rows.

    Within a step the longest text comes first, so the texts still being read are adjacent rows.
    """

    text: Tensor
    step: Tensor
    counts: list[int]

    @classmethod
    def of(cls, words: Embedded) -> "Packing":
        order = words.lengths.argsort(descending=True, stable=True)
        step, rank = words.mask[order].T.nonzero(as_tuple=True)
        return cls(order[rank], step, step.bincount().tolist())

    def unpack(self, rows: Tensor, words: Embedded) -> Embedded:
        """`rows` in place of the words that were packed."""
        positions = torch.zeros_like(words.positions)
        positions[self.text, self.step] = torch.arange(len(rows))
        return Embedded(rows, positions, words.lengths)


def empty(*shape: int) -> Tensor:
    """Room for a value per token. NumPy asks Linux for huge pages; torch's small ones make the first write to
    a large tensor several times slower."""
    return torch.from_numpy(np.empty(shape, np.float32))
