"""Convolution over time."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn import functional as F

from fnd.models.layers import kernels
from fnd.models.layers.embedding import Embedded
from fnd.models.layers.projections import projected


class Conv(nn.Conv1d):
    """`nn.Conv1d` and ReLU on each window that lies inside the text.

    A text shorter than the filter has one window, filled up with zeros.
    """

    def __init__(self, inputs: int, filters: int, width: int) -> None:
        super().__init__(inputs, filters, width)

    def forward(self, words: Embedded) -> Embedded:  # type: ignore[override]
        (width,) = self.kernel_size
        scores = super().forward(F.pad(words.dense().transpose(1, 2), (0, width - 1)))
        return Embedded.from_dense(scores.relu().transpose(1, 2), (words.lengths - width).clamp(min=0) + 1)


class MaxConv(Conv):
    """`Conv`, then the maximum over time."""

    def forward(self, words: Embedded) -> Tensor:  # type: ignore[override]
        if not words.suits_kernels:
            return super().forward(words).dense().max(dim=1).values
        by_tap = self.weight.permute(2, 0, 1).contiguous()
        taps = projected(self, words._replace(vectors=words.vectors.detach()), by_tap.detach().flatten(0, 1))
        return F.relu(_BestWindow.apply(*words, by_tap, taps) + self.bias)


class _BestWindow(torch.autograd.Function):
    """`taps` holds the product of `vectors` and `by_tap`, and the gradient goes straight to those two."""

    @staticmethod
    def forward(
        ctx: Any, vectors: Tensor, positions: Tensor, lengths: Tensor, by_tap: Tensor, taps: Embedded
    ) -> Tensor:
        shares = taps.vectors.unflatten(1, by_tap.shape[:2])
        best = torch.zeros(len(lengths), by_tap.shape[1])
        where = torch.zeros_like(best, dtype=torch.int32)
        kernels.max_over_windows(*(t.numpy() for t in (shares, taps.positions, lengths, best, where)))
        ctx.save_for_backward(where, positions, lengths, vectors, by_tap)
        return best

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None, Tensor, None]:
        saved = ctx.saved_tensors
        vectors_grad, weight_grad = (torch.zeros(t.shape) for t in saved[-2:])
        kernels.max_over_windows_backward(
            *(t.contiguous().numpy() for t in (grad, *saved, vectors_grad, weight_grad))
        )
        return vectors_grad, None, None, weight_grad, None
