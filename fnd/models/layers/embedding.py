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

    @classmethod
    def from_dense(cls, dense: Tensor, lengths: Tensor) -> "Embedded":
        """From the usual (texts, time, width) tensor."""
        rows = dense.flatten(0, 1)
        return cls(rows, torch.arange(rows.shape[0], device=rows.device).view(dense.shape[:2]), lengths)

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

    def softmax(self, scores: Tensor) -> Tensor:
        """Weights (texts, time) that sum to 1 within each text, given a score for each row of `vectors`."""
        return scores[self.positions].masked_fill(~self.mask, -torch.inf).softmax(dim=1)

    def weighted_sum(self, weights: Tensor) -> Tensor:
        """One vector per text, given a weight (texts, time) for each token."""
        if not self.suits_kernels:
            return (self.dense() * weights[..., None]).sum(dim=1)
        mask, starts = self.mask, self.lengths.cumsum(0) - self.lengths
        return F.embedding_bag(
            self.positions[mask], self.vectors, starts, mode="sum", per_sample_weights=weights[mask]
        )

    def mean(self) -> Tensor:
        """The mean of each text's vectors."""
        return self.weighted_sum(self.mask.to(self.vectors.dtype) / self.lengths[:, None])

    def last(self) -> Tensor:
        """Each text's last vector."""
        return F.embedding(self.positions.gather(1, self.lengths[:, None] - 1)[:, 0], self.vectors)


class Embedding(nn.Embedding):
    """A table that starts from `vectors`, and stays so if `frozen`. On a CPU its gradient is sparse: see
    `LazyAdam`."""

    def __init__(self, vectors: Tensor, frozen: bool = False) -> None:
        super().__init__(len(vectors), vectors.shape[1], _weight=vectors.clone(), _freeze=frozen, sparse=True)

    def forward(self, tokens: Tokens) -> Embedded:  # type: ignore[override]
        distinct, positions = tokens.ids.unique(return_inverse=True)
        vectors = F.embedding(distinct, self.weight, sparse=self.sparse and self.weight.is_cpu)
        return Embedded(vectors, positions, tokens.lengths)
