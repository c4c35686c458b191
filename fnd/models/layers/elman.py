"""A stacked tanh RNN that reads each text to its own end."""

from itertools import pairwise
from typing import Any

import torch
from numpy import float32 as f32
from numpy import ndarray as Array
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn import functional as F

from fnd.models.layers.embedding import Embedded
from fnd.models.layers.kernels import NEGLIGIBLE, ONE, kernel, tanh
from fnd.models.layers.packing import Packing, empty
from fnd.models.layers.projections import projected


class Elman(nn.RNN):
    """`nn.RNN` that returns its top layer's state at each token. `.mean()` or `.last()` pools them."""

    def __init__(self, inputs: int, units: int, layers: int = 1) -> None:
        super().__init__(inputs, units, layers, batch_first=True)

    def forward(self, words: Embedded) -> Embedded:  # type: ignore[override]
        if not words.suits_kernels:
            return Embedded.from_dense(super().forward(words.dense())[0], words.lengths)

        text, step, counts = packing = Packing.of(words)
        rows = packing.unpack(step, words).positions
        previous = rows[text, step - 1][counts[0] :]
        states = words.vectors
        for layer, (w_input, w_state, b_input, b_state) in enumerate(self.all_weights):
            if layer == 0:
                vectors, positions, _ = projected(self, words, w_input, b_input + b_state)
                inputs = vectors.index_select(0, positions[text, step])
            else:
                inputs = F.linear(states, w_input, b_input + b_state)
            states = _Recurrence.apply(inputs, w_state, previous, counts)
        return Embedded(states, rows, words.lengths)


class _Recurrence(torch.autograd.Function):
    """One layer, whose states overwrite its projected inputs. Step `t` has the next `counts[t]` rows, and
    `previous` names the row before each row of a later step."""

    @staticmethod
    def forward(ctx: Any, states: Tensor, weight: Tensor, previous: Tensor, counts: list[int]) -> Tensor:
        steps, transposed = states.detach().split(counts), weight.T.contiguous()
        _squash(steps[0].numpy())
        for before, now in pairwise(steps):
            _squash(now.addmm_(before[: len(now)], transposed).numpy())
        ctx.mark_dirty(states)
        ctx.save_for_backward(states, weight, previous)
        ctx.counts = counts
        return states

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor | None, None, None]:
        states, weight, previous = ctx.saved_tensors
        grad = empty(*grad.shape).copy_(grad)
        later = grad[:0]
        for now, state in zip(grad.split(ctx.counts)[::-1], states.split(ctx.counts)[::-1], strict=True):
            now[: len(later)].addmm_(later, weight)
            _squash_backward(now.numpy(), state.numpy())
            later = now
        if not ctx.needs_input_grad[1]:
            return grad, None, None, None
        entering = torch.index_select(states, 0, previous, out=empty(len(previous), len(weight)))
        return grad, grad[ctx.counts[0] :].T @ entering, None, None


@kernel
def _squash(rows: Array) -> None:
    for row in rows:
        for j in range(len(row)):
            row[j] = tanh(row[j])


@kernel
def _squash_backward(grads: Array, states: Array) -> None:
    for row in range(len(grads)):
        grad, state = grads[row], states[row]
        for j in range(len(grad)):
            grad[j] = f32(0) if abs(grad[j]) < NEGLIGIBLE else grad[j] * (ONE - state[j] * state[j])
