"""Word vectors, looked up once per distinct token of a batch."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fnd.features import Tokens


class Embedded(NamedTuple):
    """A batch of vector sequences: text `b` has `vectors[positions[b, t]]` at each `t < lengths[b]`."""

    vectors: Tensor
    positions: Tensor
    lengths: Tensor

    @property
    def mask(self) -> Tensor:
        """True where a position holds a token."""
        return torch.arange(self.positions.shape[1], device=self.lengths.device) < self.lengths[:, None]

    @property
    def suits_kernels(self) -> bool:
        """Whether the Numba kernels can take it. They know neither autocast nor tracing."""
        eager = not (
            torch.is_autocast_enabled("cpu") or torch.compiler.is_compiling() or torch.jit.is_tracing()
        )
        return eager and self.vectors.is_cpu and self.vectors.dtype == torch.float32

    def dense(self) -> Tensor:
        """The usual (texts, time, width) tensor, with zeros as padding."""
        return F.embedding(self.positions, self.vectors) * self.mask[..., None]


class Embedding(nn.Embedding):
    """A trainable table that starts from `vectors`. On a CPU its gradient is sparse: see `LazyAdam`."""

    def __init__(self, vectors: Tensor) -> None:
        super().__init__(len(vectors), vectors.shape[1], _weight=vectors.clone())

    def forward(self, tokens: Tokens) -> Embedded:  # type: ignore[override]
        distinct, positions = tokens.ids.unique(return_inverse=True)
        return Embedded(
            F.embedding(distinct, self.weight, sparse=self.weight.is_cpu), positions, tokens.lengths
        )
